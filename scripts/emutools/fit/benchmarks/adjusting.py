"""Moves one kind of cost until the emulation of the timings that show it agrees with them."""

import math
from collections import defaultdict
from collections.abc import Mapping
from statistics import median

import numpy as np

from emutools.fit.benchmarks.emulation import Emulator
from emutools.fit.benchmarks.model import SIZES, Key, Model, size_class
from emutools.fit.benchmarks.results import Timing

MOST_ROUNDS = 5
CLOSE = 0.02
LEAST_GAIN, MOST_GAIN = 0.4, 4

# For each timing, about how many times the cost lies on its longest path.
Evidence = Mapping[Timing, float]


def adjust(model: Model, emulator: Emulator, evidence: Mapping[Key, Evidence], least: Mapping[Key, float]) -> None:
    """The keys move together, in one emulation for each round, so no timing may depend on two of them."""
    pending = {key: rows for key, rows in evidence.items() if rows}
    model.fitted |= {name for name, _ in pending}
    earlier: dict[Key, tuple[float, float]] = {}
    for _ in range(MOST_ROUNDS):
        predicted = emulator.predict(model.platform(), {timing for rows in pending.values() for timing in rows})
        for key, rows in list(pending.items()):
            value = model.get(*key)
            missing = median((timing.seconds - predicted[timing]) / count for timing, count in rows.items())
            gain = 1.0
            if key in earlier and value != earlier[key][0]:
                gain = float(np.clip((earlier[key][1] - missing) / (value - earlier[key][0]), LEAST_GAIN, MOST_GAIN))
            earlier[key] = value, missing
            model.values[key] = max(value + missing / gain, least.get(key, 0))
            if abs(model.values[key] - value) <= CLOSE * median(each.seconds / count for each, count in rows.items()):
                del pending[key]


def adjust_curve(model: Model, emulator: Emulator, name: str, evidence: Evidence) -> list[int]:
    """Returns the sizes that were timed. The smallest is left to the fixed costs."""
    by_key: dict[Key, dict[Timing, float]] = defaultdict(dict)
    for timing, count in evidence.items():
        if SIZES[0] < size_class(message_size(timing)) and message_size(timing) < 1.5 * SIZES[-1]:
            by_key[name, size_class(message_size(timing))][timing] = count
    adjust(model, emulator, by_key, {})
    return sorted(size for _, size in by_key)


def message_size(timing: Timing) -> float:
    """Of an algorithm whose messages are all alike."""
    is_cut = (timing.pattern, timing.algorithm) in (("allreduce", "ring"), ("bcast", "scatter_ring"))
    return timing.size / timing.ranks if is_cut else timing.size * (1 + (timing.algorithm == "neighbor_exchange"))


def fill_curve(model: Model, name: str, timed: list[int], per_byte: bool, threshold: int = 0) -> None:
    """Gives the other sizes the costs of their neighbours on the same side of the threshold."""
    for side in (False, True):
        known = [size for size in timed if (size >= threshold) == side]
        if not known:
            continue
        scale = {size: size if per_byte else 1 for size in SIZES}
        costs = [model.get(name, size) / scale[size] for size in known]
        for size in SIZES[1:]:
            if not per_byte and known[-1] < size < threshold and not side:  # eager messages are copied
                model.values[name, size] = model.get(name, known[-1]) * math.sqrt(size / known[-1])
            elif (size >= threshold) == side and size not in known and size > known[0]:
                model.values[name, size] = float(np.interp(np.log(size), np.log(known), costs)) * scale[size]
            elif side and threshold <= size < known[0] and not per_byte:
                model.values[name, size] = model.get(name, known[0])

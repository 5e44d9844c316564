"""Reads a library's choice of algorithms from the times of its collectives."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from emutools.fit.benchmarks.emulation import Emulator
from emutools.fit.benchmarks.fitting import LEAST_LINEAR, is_affordable
from emutools.fit.benchmarks.model import Model, start_of
from emutools.fit.benchmarks.results import Timing
from emutools.output import toml_string

PRICE_OF_SWITCH = 0.4  # in logarithms of the error at one size
ALLGATHERS = ("ring", "bruck", "two_level", "two_level_gather_bcast")
# The first of each serves the sizes beyond those timed. Only algorithms that suit any number of ranks are here.
CANDIDATES = {
    "barrier": ("dissemination", "two_level", "tree"),
    "bcast": ("scatter_ring", "binomial", "knomial", "two_level", "scatter_bruck", "binary"),
    "reduce": ("rabenseifner", "binomial", "two_level", "binary"),
    "allreduce": ("rabenseifner", "recursive_doubling", "two_level", "reduce_bcast"),
    "gather": ("binomial", "linear"),
    "scatter": ("binomial", "linear"),
    "allgather": ALLGATHERS,
    "allgatherv": ALLGATHERS,
    "alltoall": ("pairwise", "bruck", "scattered"),
    "reduce_scatter": ("pairwise", "recursive_halving", "ring"),
}
BY_VECTOR = ("bcast", "reduce", "allreduce")
BLIND_TO_HOSTS = ("gather", "scatter", "reduce_scatter")
LINEAR_WHEN_LARGE = ("allgather", "allgatherv", "alltoall")


def cheapest_path(misfits: Mapping[int, Mapping[str, float]], last: str | None) -> dict[int, str]:
    """An algorithm for each size, with few switches. Sizes beyond them all use `last`, if it is given."""
    paths: dict[str, tuple[float, dict[int, str]]] = {}
    for size, by_name in sorted(misfits.items()):
        extended = {}
        for name, misfit in by_name.items():
            choices = [(cost + PRICE_OF_SWITCH * (before != name), path) for before, (cost, path) in paths.items()]
            cost, path = min(choices, key=lambda choice: choice[0], default=(0.0, {}))
            extended[name] = cost + misfit, path | {size: name}
        paths = extended
    return paths[min(paths, key=lambda name: paths[name][0] + PRICE_OF_SWITCH * (last not in (None, name)))][1]


def rules_for(pattern: str, condition: str, timings: Sequence[Timing], model: Model, emulator: Emulator) -> list[str]:
    last = CANDIDATES[pattern][0] if pattern in LINEAR_WHEN_LARGE else None
    timings = [timing for timing in timings if not last or timing.size < LEAST_LINEAR]
    if not timings:
        return []
    shares_hosts = all(timing.ranks > timing.hosts for timing in timings)
    names = [name for name in CANDIDATES[pattern] if name != "two_level" or shares_hosts or last]
    trials = [replace(timing, algorithm=name) for timing in timings for name in names]
    errors: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial, seconds in emulator.predict(model.platform(), trials).items():
        errors[trial.size][trial.algorithm].append(abs(math.log(max(seconds, 1e-9) / trial.seconds)))
    path = cheapest_path({size: {name: fmean(errors[size][name]) for name in names} for size in errors}, last)
    if pattern == "alltoall":
        # Where one job sends the very smallest blocks directly, a larger one cannot afford to.
        logarithmic = max((size for size, name in path.items() if name == "bruck"), default=0)
        path = {size: "bruck" if size <= logarithmic else name for size, name in path.items()}
    if last:
        path[2 * max(path)] = last

    sizes = list(path)
    bound = "bytes_below" if pattern in BY_VECTOR else "block_below"
    lines = []
    for size, following in zip(sizes, [*sizes[1:], None], strict=True):
        if following is None or path[following] != path[size]:
            limit = f"{bound} = {max(start_of(following), size + 1)}, " if following else ""
            lines.append(f'  {{ {condition}nonblocking = false, {limit}use = "{path[size]}" }},')
    return lines


def infer_rules(model: Model, timings: Sequence[Timing], emulator: Emulator) -> str:
    """The lists of a rule file; empty if no collective was timed."""
    lines = []
    for pattern in CANDIDATES:
        own = [each for each in timings if each.pattern == pattern and not each.algorithm and is_affordable(each)]
        own = [each for each in own if each.size > 0 or pattern == "barrier"]
        within, across = ([each for each in own if (each.hosts == 1) == alone] for alone in (True, False))
        rules = rules_for(pattern, "", across or within, model, emulator)
        if within and across and pattern not in BLIND_TO_HOSTS:
            rules = rules_for(pattern, "one_host = true, ", within, model, emulator) + rules
        if rules:
            lines += ["", f"{pattern} = [", *rules, "]"]
    return "".join(line + "\n" for line in lines)


def rule_file(description: str, lists: str) -> str:
    return f"format = 1\ndescription = {toml_string(description)}\n{lists}"

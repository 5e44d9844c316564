"""Says which timings show which cost, and fits the costs in an order in which each needs only those before it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median

from emutools.fit.benchmarks.adjusting import Evidence, adjust, adjust_curve, fill_curve, message_size
from emutools.fit.benchmarks.emulation import Emulator, by_run
from emutools.fit.benchmarks.model import REGISTERED_BUFFERS, SIZES, Hardware, Model, size_class
from emutools.fit.benchmarks.results import Timing

TINY = SIZES[0]
LEAST_LINEAR = 64 * 1024  # from this block on, every library gathers round a ring and transposes directly
LEAST_REDUCED = 64 * 1024
LEAST_STREAMED = 512 * 1024  # the time of so long a message is mostly that of its bytes
MOST_MESSAGES = 300_000  # in a timing that the fit emulates
WHOLE_AT_EACH_STEP = (
    ("reduce", "binomial"),
    ("allreduce", "recursive_doubling"),
    ("bcast", "binary"),
    ("bcast", "binomial_near_first"),
)
WIDE_TREES = ("binomial_near_first", "knomial")
USUAL_RENDEZVOUS = {"remote": 16384, "local": 8192}
MOST_OVERHEAD = 0.3  # of the smallest transfer, at each end
STANDS_OUT = 1.3  # a ring of hosts is that much slower than one host only if the cable holds it back
TRAFFIC_OF_COPY = 2.25  # for each byte, as STREAM counts it
# Until a machine's own timings, or a relative's, say better.
USUAL = {("cable", 0): 0.4e-6, ("overhead", 0): 0.2e-6, ("local_latency", 0): 0.08e-6, ("local_overhead", 0): 0.16e-6}
USUAL_COPY_RATE = 8e9


def per_host(timing: Timing) -> int:
    return timing.ranks // timing.hosts


def ring_steps(timing: Timing) -> int:
    """Zero unless it is known to go round a ring."""
    is_gathered = timing.pattern in ("allgather", "allgatherv") and not timing.algorithm
    if timing.algorithm == "ring" and timing.pattern != "alltoall" or is_gathered and timing.size >= LEAST_LINEAR:
        return (timing.ranks - 1) * (2 if timing.pattern == "allreduce" else 1)
    return timing.ranks - 1 if timing.algorithm == "scatter_ring" else 0


def is_direct_transpose(timing: Timing) -> bool:
    return timing.pattern == "alltoallv" or timing.pattern == "alltoall" and timing.size >= LEAST_LINEAR


def is_stream(timing: Timing) -> bool:
    return timing.pattern in ("uniband", "biband")


def is_affordable(timing: Timing, most_messages: int = MOST_MESSAGES) -> bool:
    is_quadratic = ring_steps(timing) or timing.pattern.startswith(("alltoall", "allgather"))
    return not is_quadratic or timing.ranks**2 <= most_messages


def smallest_transfer(timings: Sequence[Timing]) -> float | None:
    times = [timing.seconds for timing in timings if timing.pattern == "pingpong" and timing.size <= TINY]
    return median(times) if times else None


def rendezvous_size(timings: Sequence[Timing]) -> int | None:
    """A handshake shows as a step in the ping-pong that the bytes do not explain."""
    trips = [timing for timing in timings if timing.pattern == "pingpong"]
    curve = {size: median(each.seconds for each in trips if each.size == size) for size in {t.size for t in trips}}
    for size in SIZES:
        if 4096 <= size <= 262144 and curve.keys() >= {size, size // 2, size // 4}:
            step = curve[size] - curve[size // 2] - 2 * (curve[size // 2] - curve[size // 4])
            if step > min(curve.values()):
                return size
    return None


class Fit:
    def __init__(self, model: Model, timings: Sequence[Timing], emulator: Emulator) -> None:
        self.model, self.emulator = model, emulator
        self.local = [timing for timing in timings if timing.hosts == 1 and is_affordable(timing)]
        self.remote = [timing for timing in timings if timing.hosts > 1 and is_affordable(timing)]

    def one(self, name: str, evidence: Evidence, least: float = 0) -> None:
        adjust(self.model, self.emulator, {(name, 0): evidence}, {(name, 0): least})

    def curve(self, name: str, evidence: Evidence, per_byte: bool = True, threshold: int = 0) -> None:
        fill_curve(self.model, name, adjust_curve(self.model, self.emulator, name, evidence), per_byte, threshold)

    def underrated(self, evidence: Evidence) -> Evidence:
        predicted = self.emulator.predict(self.model.platform(), evidence)
        return {each: count for each, count in evidence.items() if each.seconds > STANDS_OUT * predicted[each]}

    def one_if_underrated(self, name: str, evidence: Evidence) -> None:
        """For a cost that most machines lack, and that a stray timing must not bring in."""
        if 2 * len(self.underrated(evidence)) > len(evidence):
            self.one(name, evidence)

    def fits_caches(self, timing: Timing) -> bool:
        buffers = 2 * timing.ranks if is_direct_transpose(timing) else timing.ranks if ring_steps(timing) else 2
        return buffers * timing.size * per_host(timing) <= self.model.hardware.cache

    def within_host(self) -> None:
        model = self.model
        if smallest := smallest_transfer(self.local):
            rescale_cores(model, smallest / (2 * model.get("local_overhead") + model.get("local_latency")))
            model.fitted.add("local_overhead")
        before = {size: model.get("local_copy", size) + model.get("local_overhead") for size in SIZES}
        trips = {timing: 1 for timing in self.local if timing.pattern == "pingpong"}
        self.curve(
            "local_copy", trips or {each: 1 for each in self.local if each.pattern == "uniband" and each.ranks == 2}
        )
        for size in SIZES:
            slowdown = (model.get("local_copy", size) + model.get("local_overhead")) / before[size]
            model.values["local_crowded", size] = model.get("local_crowded", size) * slowdown

        def turns(timing: Timing) -> float:
            """The messages that each rank receives."""
            if is_stream(timing) or timing.pattern == "sendrecv":
                return 0.5 if timing.pattern == "uniband" else 1
            return timing.ranks - 1 if is_direct_transpose(timing) else ring_steps(timing)

        crowd = most_ranks({timing: turns(timing) for timing in self.local if turns(timing)})
        self.one("local_isend", {timing: count for timing, count in crowd.items() if timing.size <= TINY})
        share = {timing: count * timing.ranks / model.hardware.cores for timing, count in crowd.items()}
        self.curve("local_crowded", {timing: count for timing, count in share.items() if self.fits_caches(timing)})
        # Beyond the caches a transposition also fills the link between the sockets, which the model lacks.
        uncached = {
            timing: count * timing.ranks * timing.size * TRAFFIC_OF_COPY / model.hardware.memory_bandwidth
            for timing, count in crowd.items()
            if not is_direct_transpose(timing) and not self.fits_caches(replace(timing, size=timing.size // 2))
        }
        if uncached:
            model.values.setdefault(("copies", 0), 1)
            self.one("copies", uncached, least=0.5)

    def single_messages(self) -> Evidence:
        """Of timings in which one message between two hosts follows another."""

        def steps_of(timing: Timing) -> int:
            if timing.algorithm == "neighbor_exchange":
                return timing.ranks // 2
            if timing.pattern == "pingpong":
                return 1
            if (timing.pattern, timing.algorithm) in WHOLE_AT_EACH_STEP and 2 * TINY < timing.size < LEAST_STREAMED:
                return (timing.ranks - 1).bit_length()
            return ring_steps(timing)

        steps = {timing: steps_of(timing) for timing in self.remote}
        return {timing: count for timing, count in steps.items() if count and per_host(timing) == 1}

    def is_connected(self, timing: Timing) -> bool:
        return timing.hosts not in self.model.hardware.connecting

    def smallest_between_hosts(self) -> None:
        model = self.model
        streams = {
            each: 1 for each in self.remote if each.pattern == "uniband" and each.ranks == 2 and each.size <= TINY
        }
        tiny = {each: count for each, count in self.single_messages().items() if message_size(each) <= 2 * TINY}
        # A stream waits out a latency after each window, so the two are found in turns.
        for _ in range(2 if streams else 1):
            self.one("overhead", streams, least=1e-8)
            if smallest := smallest_transfer(self.remote):
                model.values["overhead", 0] = min(model.get("overhead"), MOST_OVERHEAD * smallest)
            self.one("cable", {each: 2 * count for each, count in tiny.items() if self.is_connected(each)}, least=1e-8)
        self.connections({each: count for each, count in tiny.items() if not self.is_connected(each)})
        rings = {timing: 1.0 for timing in self.remote if timing.pattern == "sendrecv" and timing.size <= TINY}
        self.one_if_underrated("isend", rings)

    def connections(self, chains: Evidence) -> None:
        """Chains of messages show a connection's whole cost. A root with many children shows its sender's part."""
        fans = {
            each: (each.ranks - 1).bit_length()
            for each in self.remote
            if each.pattern == "bcast" and each.algorithm in WIDE_TREES and each.size <= 16 * TINY
            if not self.is_connected(each)
        }
        self.one("connection", chains)
        if chains and fans:
            self.one("connection_send", fans)
            self.one("connection", chains)

    def crowded_cable(self) -> None:
        def crossings(timing: Timing) -> int:
            """The messages that leave one host."""
            if timing.pattern == "uniband" and timing.hosts == 2:
                return per_host(timing)
            return per_host(timing) * (timing.ranks - per_host(timing)) if is_direct_transpose(timing) else 0

        crowd = most_ranks({timing: crossings(timing) for timing in self.remote if crossings(timing) > 1}, per_host)
        if any(timing.pattern == "alltoallv" for timing in crowd):
            crowd = {timing: count for timing, count in crowd.items() if timing.pattern == "alltoallv"}
        for timing, count in crowd.items():  # arithmetic comes close, and spares most of the emulation
            size = size_class(timing.size)
            if size > TINY:
                self.model.values["wire", size] = timing.seconds / count * size / timing.size
        self.one("card_gap", {timing: count for timing, count in crowd.items() if timing.size in (4, 8, 16)})
        self.curve("wire", crowd)

    def larger_between_hosts(self) -> None:
        threshold, rails = self.model.rendezvous["remote"], self.model.hardware.rails
        streams = {timing: 1 for timing in self.remote if timing.pattern == "uniband" and timing.ranks == 2}
        singles = self.single_messages()
        # Without a stream, only very long messages tell a rate from a delay.
        longest = {timing: count for timing, count in singles.items() if message_size(timing) >= LEAST_STREAMED}
        for size in SIZES[1:] if streams or longest else ():  # below this a limit would have no effect
            self.model.values["flow", size] = max(self.model.get("wire", size), self.model.line_time(size)) * rails
        self.curve("flow", streams or longest)
        if longest and not streams:
            first = min(size_class(message_size(timing)) for timing in longest)
            for size in SIZES[1 : SIZES.index(first)]:
                self.model.values["flow", size] = self.model.get("flow", first) * size / first
        singles = {timing: count for timing, count in singles.items() if streams or timing not in longest}
        if not any(message_size(timing) > 2 * TINY for timing in singles):
            rings = [each for each in self.remote if each.pattern == "sendrecv" and threshold <= each.size <= 2**17]
            adjust_curve(self.model, self.emulator, "delay", self.underrated(dict.fromkeys(rings, 1)))
            return
        self.curve("delay", singles, per_byte=False, threshold=threshold)

    def registration(self) -> None:
        """A ring sends each block from another place, which a ping-pong never does."""
        rings = [
            timing
            for timing in self.remote
            if timing.pattern == "allgather" and per_host(timing) > 1 and timing.ranks > REGISTERED_BUFFERS + 1
            if ring_steps(timing) and self.model.rendezvous["remote"] <= timing.size <= 2 * LEAST_LINEAR
        ]
        shortest = min((timing.size for timing in rings), default=0)
        evidence = {timing: timing.ranks - 1 for timing in rings if timing.size <= 4 * shortest}
        self.one_if_underrated("registration", evidence)

    def blocks(self) -> None:
        """A transposition of tiny blocks that beats the direct one is Bruck's, which handles each block often."""
        tiny = []
        short = [each for each in self.local + self.remote if each.pattern == "alltoall" and each.size <= 2 * TINY]
        for job in by_run(short).values():
            # A library may take a poor algorithm for the very smallest.
            fastest = min(job, key=lambda each: each.seconds)
            tiny += [each for each in job if each.size in (2, 4) and each.seconds < STANDS_OUT * fastest.seconds] or [
                fastest
            ]
        direct = self.emulator.predict(self.model.platform(), (replace(each, algorithm="pairwise") for each in tiny))
        brucks = [replace(each, algorithm="bruck") for each, time in direct.items() if STANDS_OUT * each.seconds < time]
        self.one("block", {timing: timing.ranks * (2 + math.log2(timing.ranks)) for timing in brucks})

    def reductions(self) -> None:
        def reduced(timing: Timing) -> float:
            return timing.size * (timing.ranks if timing.pattern == "reduce_scatter" else 1)

        is_known = bool(self.model.hardware.rules)
        rows = [each for each in self.local + self.remote if "reduce" in each.pattern and (is_known or each.algorithm)]
        if evidence := {timing: reduced(timing) for timing in rows if reduced(timing) >= LEAST_REDUCED}:
            self.model.values.setdefault(("reduce", 0), 1 / 5e9)
            self.one("reduce", evidence, least=1 / 50e9)

    def all_costs(self) -> None:
        self.within_host()
        self.smallest_between_hosts()
        self.larger_between_hosts()
        self.registration()
        self.crowded_cable()
        self.blocks()
        self.reductions()
        self.larger_between_hosts()  # again, now that the cable and the reductions take their part


def most_ranks(evidence: Evidence, ranks: Callable[[Timing], int] = lambda timing: timing.ranks) -> Evidence:
    most = max(map(ranks, evidence), default=0)
    return {timing: count for timing, count in evidence.items() if ranks(timing) == most}


def rescale_cores(model: Model, factor: float) -> None:
    """The library's own code takes as much longer as the shortest message within a host does."""
    for name in ("local_overhead", "local_latency", "local_isend", "isend", "block"):
        model.values[name, 0] = model.get(name) * factor


def first_guess(hardware: Hardware, timings: Sequence[Timing]) -> Model:
    model = Model(hardware, values=USUAL | {("local_copy", size): size / USUAL_COPY_RATE for size in SIZES[1:]})
    for link, usual in USUAL_RENDEZVOUS.items():
        found = rendezvous_size([timing for timing in timings if (timing.hosts == 1) == (link == "local")])
        model.rendezvous[link] = found or usual
    return model


def fastest_rate(timings: Sequence[Timing]) -> float:
    """Of one host's cable, in one direction."""

    def flows(timing: Timing) -> float:
        if is_direct_transpose(timing):
            return per_host(timing) * (timing.ranks - per_host(timing))
        if is_stream(timing) and timing.hosts == 2:
            return per_host(timing)
        return 1 if timing.pattern in ("pingpong", "sendrecv") else math.nan

    rates = [flows(timing) * timing.size / timing.seconds for timing in timings if timing.hosts > 1]
    return max((rate for rate in rates if rate > 0), default=0)

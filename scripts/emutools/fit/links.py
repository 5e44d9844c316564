"""Turns the timings of one link into the parameters of emurun's network model.

With S and R the overheads of a send and a receive, and T the transfer, that model gives:

    mode           send   late receive   half a round trip
    asynchronous   S      R              S + T + R
    detached       S      T + R          S + T + R
    rendezvous     T      T              T

So T is what the overheads leave of half a round trip. In detached mode nothing tells R from T, and T takes both.
Real overheads overlap the transfer, and may add up to more than the trip. The trip is then kept, and R gives
way first, since a late receive runs with cold caches.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from emutools.errors import InputError
from emutools.fit.measurements import Timings
from emutools.fit.segments import Array, Piecewise, Samples, fit_segments, fit_together, without_stalls
from emutools.fit.thresholds import FEWEST_SAMPLES, asynchronous_threshold, detached_threshold
from emutools.fit.validation import Error, error_of, left_out

CURVES = ("pingpong", "send", "isend", "recv")
FEWEST_TRIPS, FEWEST_TRIP_SIZES = 20, 10
MOST_OVERHEAD = 0.95  # of half a round trip
MOST_DEVIATION = 0.75  # a platform allows no more
STANDARD_ERRORS = 3
IMPLAUSIBLE_RATE = 1.5  # times that of the largest messages
MOST_TILT = 0.2  # of any round trip in the segment
NOTICEABLE = 1.08  # a ratio of rates


@dataclass
class Link:
    asynchronous_below: float
    detached_below: float
    send: Piecewise
    isend: Piecewise
    receive: Piecewise
    transfer: Piecewise
    deviations: Array
    largest: float
    origins: dict[str, str]  # how each parameter is known
    bandwidth: float = 0
    flows_are_capped: bool = False  # one message cannot fill the link
    limiter: float | None = None
    shared: bool = False
    errors: dict[str, Error] = field(default_factory=dict)

    def predict(self, operation: str, sizes: Array) -> Array:
        send, transfer, receive = self.send(sizes), self.transfer(sizes), self.receive(sizes)
        return {
            "pingpong": 2 * (send + transfer + receive),
            "send": np.where(sizes < self.detached_below, send, transfer),
            "isend": self.isend(sizes),
            "recv": np.where(sizes < self.asynchronous_below, receive, transfer + receive),
        }[operation]


def take_from(room: Piecewise, overhead: Piecewise, middles: Array, least_slope: float = 0) -> Piecewise:
    """What the overhead leaves. It is tilted, and if need be lowered, to leave a positive latency and rate."""
    most_fixed = MOST_OVERHEAD * room.intercepts
    most_slope = np.clip(room.slopes - least_slope, 0, MOST_OVERHEAD * room.slopes)
    at_middle = overhead.intercepts + overhead.slopes * middles
    too_fixed = overhead.intercepts > most_fixed
    overhead.slopes = np.minimum(np.where(too_fixed, (at_middle - most_fixed) / middles, overhead.slopes), most_slope)
    overhead.intercepts = np.clip(at_middle - overhead.slopes * middles, 0, most_fixed)
    overhead.intercepts[overhead.intercepts < 1e-15] = 0
    return Piecewise(room.starts, room.intercepts - overhead.intercepts, room.slopes - overhead.slopes)


def prefer_link_rate(transfer: Piecewise, one_way: Piecewise, usual: Samples, local: bool) -> None:
    """A short segment may come out too flat by chance, and its messages would then load no link. So none flows
    faster than the largest messages, unless its round trips say so. Over a cable, they must say so loudly."""
    sizes, index = np.unique(usual.sizes, return_inverse=True)
    residuals = np.bincount(index, usual.durations) / np.bincount(index) - one_way(sizes)
    for segment in np.flatnonzero(transfer.slopes < transfer.slopes[-1]):
        here = one_way.index(sizes) == segment
        if not sizes[here].any():
            continue
        weights = one_way(sizes[here]) ** -2.0
        pivot = np.average(sizes[here], weights=weights)
        tilt = min(transfer.slopes[-1] - transfer.slopes[segment], transfer.intercepts[segment] / pivot)
        before, after = (weights @ (residuals[here] - by * (sizes[here] - pivot)) ** 2 for by in (0, tilt))
        by_chance = after <= before * (1 + STANDARD_ERRORS**2 / here.sum())
        too_fast = not local and transfer.slopes[segment] * IMPLAUSIBLE_RATE < transfer.slopes[-1]
        if by_chance or (too_fast and np.all(tilt * abs(sizes[here] - pivot) <= MOST_TILT * one_way(sizes[here]))):
            transfer.slopes[segment] += tilt
            transfer.intercepts[segment] = max(transfer.intercepts[segment] - tilt * pivot, 0)


def fit_curves(timings: Mapping[str, Timings], local: bool, penalty: float) -> Link:
    halves = Samples(timings["pingpong"].sizes, timings["pingpong"].durations / 2)
    rough = fit_segments(halves.sizes, halves.durations)
    origins = {}
    detached, origins["detached_below"] = detached_threshold(timings, rough)
    asynchronous, origins["asynchronous_below"] = asynchronous_threshold(timings, rough, detached)

    curves = {"pingpong": halves}
    largest = float(halves.sizes.max())
    for name, limit in {"send": detached, "isend": np.inf, "recv": asynchronous}.items():
        if name in timings:
            usable = timings[name].where(timings[name].sizes < min(limit, largest + 1))
            if len(usable.sizes) >= FEWEST_SAMPLES:
                curves[name] = usable
    fits = dict(zip(curves, fit_together(list(curves.values()), (asynchronous, detached), penalty), strict=True))
    one_way = fits["pingpong"]
    starts = one_way.starts
    # A segment that the other curves call for may hold too few round trips to give a line of its own.
    ends = np.append(starts[1:], largest + 1)
    middles = np.sqrt(np.maximum(starts, 1) * ends)
    for index in np.flatnonzero(np.bincount(one_way.index(np.unique(halves.sizes)), minlength=len(starts)) < 3):
        line = rough.index(middles[index])
        one_way.intercepts[index], one_way.slopes[index] = rough.intercepts[line], rough.slopes[line]
    send, isend, receive = (
        fits.get(name) or Piecewise(starts, np.zeros(len(starts)), np.zeros(len(starts))) for name in CURVES[1:]
    )
    # Every byte between hosts crosses the cable, and must load it, whatever the receiver does meanwhile.
    on_the_wire = 0 if local else one_way.slopes[-1] / NOTICEABLE
    transfer = take_from(take_from(one_way, send, middles), receive, middles, on_the_wire)
    usual = without_stalls(halves, one_way)
    prefer_link_rate(transfer, one_way, usual, local)

    # Half a round trip is the mean of two transfers, and so has half the variance of one.
    # Each weighs by its duration: a stall that doubles a short one is nothing to those that take a program's time.
    segment, typical = one_way.index(usual.sizes), np.maximum(transfer(usual.sizes), 1e-12)
    squares = np.bincount(segment, (usual.durations - one_way(usual.sizes)) ** 2 / typical, len(starts))
    variances = squares / np.maximum(np.bincount(segment, typical, len(starts)), 1e-12)
    deviations = np.minimum(np.sqrt(2 * variances), MOST_DEVIATION)
    return Link(asynchronous, detached, send, isend, receive, transfer, deviations, largest, origins)


@dataclass
class Crowd:
    """Large messages that ran at the same time. Figures are medians, since such samples are few."""

    flows: int
    slowdown: float  # how many times slower the bytes flowed than they do alone
    rate: float  # of all together
    contended: bool


def crowd(link: Link, timings: Timings, flows: Array) -> Crowd | None:
    chosen = flows > flows.max() / 2
    chosen &= timings.sizes >= timings.sizes[chosen].max(initial=0) / 4
    sizes, flows = timings.sizes[chosen], flows[chosen]
    segments = link.transfer.index(sizes)
    flowing, alone = link.transfer.slopes[segments] * sizes, link.predict("pingpong", sizes) / 2
    if len(sizes) < 3 or flowing.sum() < alone.sum() / 3:
        return None
    together = np.maximum(flowing + timings.durations[chosen] - alone, 1e-12)
    slowdown = float(np.median(together / np.maximum(flowing, 1e-12)))
    # A sample lasts as long as the unluckiest of its flows, which noise alone makes slower than the mean.
    bad_luck = link.deviations[segments].mean() * np.log(flows.max()) * 0.7
    rate = float(np.median(flows * sizes / together))
    return Crowd(int(flows.max()), slowdown, rate, bool(slowdown > NOTICEABLE + bad_luck))


def fit_sharing(link: Link, timings: Mapping[str, Timings], local: bool, cores: int) -> None:
    """Sets the link's rate, and what concurrent messages do to each other."""
    one_flow = link.bandwidth = 1 / link.transfer.slopes[-1]
    link.origins["bandwidth"] = "measured: the rate of one large message"
    exchanges, streams = timings.get("exchange"), timings.get("streams")
    both_ways = crowd(link, exchanges, np.full(len(exchanges.sizes), 2.0)) if exchanges else None
    several = crowd(link, streams, streams.flows) if streams else None
    if local and not several and cores <= 2:
        several = both_ways  # the most that two ranks can do

    if several and (several.contended or not local):
        link.shared = True
        if min(several.rate / one_flow, several.flows / several.slowdown) > NOTICEABLE:
            link.flows_are_capped = True
            link.bandwidth = several.rate if several.contended else several.flows * one_flow
            known = "measured" if several.contended else "a lower bound"
            link.origins["bandwidth"] = f"{known}: the rate of up to {several.flows} messages at once"
    if local:
        link.origins["shared"] = f"measured with up to {several.flows} messages at once" if several else "assumed"
    elif not both_ways:
        link.origins["limiter"] = "large two-way transfers were not timed"
    elif both_ways.contended:
        link.limiter = 2 * one_flow / both_ways.slowdown
        link.origins["limiter"] = f"measured: two-way transfers flow {both_ways.slowdown:.2f} times slower"
        if link.limiter < link.bandwidth:
            link.limiter = link.bandwidth
            link.origins["limiter"] += "; raised to the rate that one direction reached"
    else:
        link.origins["limiter"] = "two-way transfers were no slower than one-way ones"


def fit_link(timings: Mapping[str, Timings], local: bool = False, cores: int = 1, penalty: float = 1) -> Link:
    trips = timings.get("pingpong")
    if not trips or len(trips.sizes) < FEWEST_TRIPS or len(np.unique(trips.sizes)) < FEWEST_TRIP_SIZES:
        count = len(trips.sizes) if trips else 0
        raise InputError(f"it has {count} round trips, and needs {FEWEST_TRIPS} of {FEWEST_TRIP_SIZES} sizes or more")
    link = fit_curves(timings, local, penalty)
    if link.transfer.slopes[-1] * link.largest < 0.1 * link.predict("pingpong", np.array([link.largest]))[0] / 2:
        raise InputError(f"its messages, of up to {link.largest:.0f} bytes, are too small to show a bandwidth")
    fit_sharing(link, timings, local, cores)

    seen, unseen = dict(timings), {}
    for name in timings.keys() & CURVES:
        all_of = timings[name]
        out = left_out(all_of.sizes)
        seen[name] = Timings(all_of.sizes[~out], all_of.durations[~out], all_of.delays[~out], all_of.flows[~out])
        unseen[name] = all_of.where(out)
    blind = fit_curves(seen, local, penalty)
    for name in CURVES:
        if name in unseen and len(unseen[name].sizes):
            link.errors[name] = error_of(blind.predict(name, unseen[name].sizes), unseen[name].durations)
    return link

"""Fits all that was measured, and judges whether the result deserves to be called calibrated."""

from dataclasses import dataclass, field

import numpy as np

from emutools.errors import InputError
from emutools.fit.kernels import FEWEST_CALLS, Kernel, fit_kernel
from emutools.fit.layout import Layout, find_layout
from emutools.fit.links import Link, fit_link
from emutools.fit.measurements import CALLS, LINKS, Measurements
from emutools.fit.node import Node, fit_node
from emutools.fit.segments import STALL

MOST_ERROR = 0.15  # on sums of samples left out
MOST_STALLS = 0.1  # of the time
FEWEST_CHECKED = 20
LEAST_LARGEST = 512 * 1024
DECISIVE_KERNEL = "dgemm"


@dataclass
class Cluster:
    layout: Layout
    node: Node = field(default_factory=Node)
    links: dict[str, Link] = field(default_factory=dict)
    calls: dict[str, float] = field(default_factory=dict)
    kernels: dict[str, Kernel] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)  # it is calibrated if there are none
    notices: list[str] = field(default_factory=list)  # for each run to print


def fit_calls(measurements: Measurements) -> dict[str, float]:
    costs = {}
    for operation, key in CALLS.items():
        if found := [link[operation].durations for link in measurements.messages.values() if operation in link]:
            durations = np.concatenate(found)
            costs[key] = float(durations[durations <= STALL * np.quantile(durations, 0.9)].mean())
    return costs


def discount_clock(measurements: Measurements, reading: float) -> None:
    """Of the two readings of the clock around a call, about one falls within its duration."""
    messages = [timings for link in measurements.messages.values() for op, timings in link.items() if op not in CALLS]
    for durations in [each.durations for each in messages] + [each.durations for each in measurements.kernels.values()]:
        durations -= np.minimum(reading, durations / 2)


def judge(cluster: Cluster) -> None:
    for name, link in cluster.links.items():
        error = link.errors["pingpong"]
        if error.samples < FEWEST_CHECKED:
            cluster.doubts.append(f"only {error.samples} {name} round trips were left to check the fit")
        elif error.summed > MOST_ERROR:
            cluster.doubts.append(f"{name} round trips left out of the fit are missed by {error.summed:.0%}")
        if error.stalls > MOST_STALLS:
            cluster.doubts.append(
                f"stalls took {error.stalls:.0%} of the time of {name} round trips, as on a busy machine"
            )
        if link.largest < LEAST_LARGEST:
            cluster.doubts.append(f"{name} messages were timed only up to {link.largest:.0f} bytes")
        if link.origins["detached_below"].startswith("assumed"):
            cluster.doubts.append(f"{name} sends were not timed, so the thresholds and overheads are unknown")
    poor = [name for name, kernel in cluster.kernels.items() if not kernel.error or kernel.error.summed > MOST_ERROR]
    if DECISIVE_KERNEL in poor:
        cluster.doubts.append(f"{DECISIVE_KERNEL} calls left out of the fit are not predicted within {MOST_ERROR:.0%}")
    if poor:
        cluster.notices.append(f"These kernels were not fitted within {MOST_ERROR:.0%}: {', '.join(poor)}.")
    if not cluster.links:
        cluster.doubts.append("no messages were timed, so the network is made up")
    elif "local" not in cluster.links:
        cluster.notices.append("Messages within a host were not timed: keep to one rank on each.")


def fit_cluster(measurements: Measurements, penalty: float = 1) -> Cluster:
    cluster = Cluster(find_layout(measurements), calls=fit_calls(measurements), doubts=list(measurements.doubts))
    cluster.node = fit_node(measurements, cluster.layout)
    discount_clock(measurements, cluster.calls.get("clock", 0))
    for name in LINKS:
        timings = measurements.messages.get(name, {})
        if timings.keys() - CALLS.keys():
            try:
                cluster.links[name] = fit_link(timings, name == "local", cluster.layout.cores, penalty)
            except InputError as reason:
                cluster.doubts.append(f"the {name} link cannot be fitted: {reason}")
    if cluster.links.keys() == {"remote"}:
        cluster.layout = Layout(1, 1, "core", "one rank to a host, since messages within a host were not timed")
    for name in measurements.only_means & cluster.links.keys():
        cluster.links[name].deviations[:] = 0
    for name, calls in measurements.kernels.items():
        if len(calls.durations) < FEWEST_CALLS:
            measurements.remarks.append(f"{name} was left out: {len(calls.durations)} calls are too few.")
            continue
        calls.places[:, 1] = np.minimum(calls.places[:, 1], cluster.layout.sockets - 1)
        cluster.kernels[name] = fit_kernel(calls)
    if not cluster.links and not cluster.kernels:
        reasons = "; ".join(cluster.doubts + [remark.rstrip(".") for remark in measurements.remarks])
        raise InputError(f"nothing to fit: {reasons or 'no messages or kernels were timed'}. Run emucalib for longer.")
    judge(cluster)
    return cluster

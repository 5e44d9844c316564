"""What the ranks of a host share, from emucalib's node.csv."""

from dataclasses import dataclass, field

import numpy as np

from emutools.fit.layout import Layout
from emutools.fit.measurements import POWER_FIGURES, Measurements

FULL = 0.75  # of the cores; a node's memory is saturated well before that
BEYOND_CACHE = 2  # times its size
NOTICEABLE_BOOST = 1.02
SATURATED = 0.8  # of the rate that so many pairs would have if each were alone
FEWEST_BURSTS, FEWEST_INTERRUPTIONS = 20, 5
LEAST_DEVIATION, MOST_DEVIATION = 0.002, 0.75


@dataclass
class Node:
    """What could not be measured is None."""

    memory_bandwidth: float | None = None
    core_bandwidth: float | None = None
    copy_bandwidth: float | None = None
    reduce_bandwidth: float | None = None
    boost: float | None = None
    message_rate: float | None = None
    deviation: float | None = None
    interruption: float | None = None
    interval: float | None = None
    was_full: bool = False
    watts: dict[str, float] = field(default_factory=dict)  # by the keys of hosts.power


def rates(measurements: Measurements, figure: str) -> dict[int, float]:
    """By the number of ranks, for all of them together."""
    rows = measurements.node.get(figure, np.empty((0, 3)))
    return {
        int(ranks): float(np.median((rows[:, 1] / rows[:, 2])[rows[:, 0] == ranks])) for ranks in np.unique(rows[:, 0])
    }


def fit_memory(node: Node, measurements: Measurements, layout: Layout) -> None:
    triads = rates(measurements, "triad")
    if not triads:
        return
    rows = measurements.node["triad"]
    beyond_cache = set(rows[rows[:, 1] >= BEYOND_CACHE * layout.cache / layout.domains, 0])
    if 1 in beyond_cache:
        node.core_bandwidth = triads[1]
    most = max(triads)
    if most < FULL * layout.cores:
        measurements.remarks.append(
            f"Only {most} of a node's {layout.cores} cores had a rank, so its memory's bandwidth is unknown. "
            "Start one rank on every core."
        )
    elif most in beyond_cache:
        node.memory_bandwidth = triads[most]
    if len(beyond_cache) < len(triads):
        measurements.remarks.append("The arrays fitted the caches, so memory was not timed in full. Raise --matrix.")


def fit_noise(node: Node, measurements: Measurements) -> None:
    bursts = measurements.node.get("burst", np.empty((0, 3)))[:, 2]
    if len(bursts) < FEWEST_BURSTS:
        return
    if (deviation := float(bursts.std() / bursts.mean())) >= LEAST_DEVIATION:
        node.deviation = min(deviation, MOST_DEVIATION)
    _, count, lost = measurements.node.get("interruptions", np.empty((0, 3))).sum(axis=0)
    if count >= FEWEST_INTERRUPTIONS:
        node.interval = bursts.sum() / count
        node.interruption = min(lost, bursts.sum()) / count


def fit_power(measurements: Measurements, layout: Layout) -> dict[str, float]:
    idle, spinning, busy = (
        {ranks: 1e-6 * rate for ranks, rate in rates(measurements, figure).items()} for figure in POWER_FIGURES
    )
    if not (idle or spinning or busy):
        return {}
    most = max(busy, default=0)
    if most < layout.cores or not idle:
        measurements.remarks.append("Power was not measured both idle and with a rank on every core, so it is unknown.")
        return {}
    watts = {"idle": idle[max(idle)], "busy": busy[most]}
    if watts["busy"] <= watts["idle"]:
        measurements.remarks.append("The node drew no more busy than idle, so its power is unknown. Was it shared?")
        return {}
    if 1 in busy and layout.cores > 1:
        start = busy[1] - (busy[most] - busy[1]) / (layout.cores - 1)
        watts["awake"] = min(max(start, watts["idle"]), watts["busy"])
    if most in spinning:
        watts["spinning"] = max(spinning[most], watts["idle"])
    measurements.remarks.append(
        "RAPL sees only processors and memory. For the energy at the wall, add the rest to each figure of hosts.power."
    )
    return watts


def fit_node(measurements: Measurements, layout: Layout) -> Node:
    node = Node(was_full=layout.ranks >= FULL * layout.cores)
    fit_memory(node, measurements, layout)
    fit_noise(node, measurements)
    node.watts = fit_power(measurements, layout)
    for figure in ("copy", "reduce"):
        if timed := rates(measurements, figure):
            setattr(node, f"{figure}_bandwidth", timed[max(timed)] / max(timed))
    products = rates(measurements, "product")
    if 1 in products and (most := max(products)) >= FULL * layout.cores:
        boost = products[1] / (products[most] / most)
        node.boost = boost if boost >= NOTICEABLE_BOOST else None
    messages = rates(measurements, "messages")
    if messages and messages[max(messages)] < SATURATED * max(messages) * messages[min(messages)] / min(messages):
        node.message_rate = max(messages.values())
    return node

"""Writes a fitted cluster as a platform that says where each of its values came from."""

from collections import defaultdict

from emutools.fit.cluster import Cluster
from emutools.fit.kernels import TERMS, Rule
from emutools.fit.links import Link
from emutools.fit.measurements import CORE_KEYS, Measurements
from emutools.fit.segments import Array
from emutools.output import toml_comment, toml_string

# Factors must be positive and finite, so a line with no intercept or no slope gets these.
LEAST_LATENCY_FACTOR, MOST_BANDWIDTH_FACTOR = 1e-3, 1e3
LEAST_DEVIATION = 0.002


def time(seconds: float) -> str:
    scale, unit = next(
        (pair for pair in ((1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")) if seconds >= pair[0]), (1e-12, "ps")
    )
    return f"{seconds / scale:.5g} {unit}"


def rate(bytes_per_second: float) -> str:
    return f"{bytes_per_second / 1e9:.5g} GB/s" if bytes_per_second >= 1e9 else f"{bytes_per_second / 1e6:.5g} MB/s"


def route_latency(link: Link) -> float:
    return max(float(link.transfer.intercepts[0]), 1e-9)


def error_lines(cluster: Cluster) -> list[str]:
    lines = [f"{name} {op}: {error}" for name, link in cluster.links.items() for op, error in link.errors.items()]
    return lines + [f"{name}: {kernel.error or 'too few shapes to tell'}" for name, kernel in cluster.kernels.items()]


def commented_sections(sections: dict[str, list[str]]) -> list[str]:
    lines = []
    for title, entries in sections.items():
        if entries:
            lines += toml_comment(title) + [line for entry in entries for line in toml_comment(entry, "  ")]
    return lines


def preamble(cluster: Cluster, measurements: Measurements) -> list[str]:
    hosts = ", ".join(dict.fromkeys(row.text("host") for row in measurements.ranks))
    facts = {"date": "not recorded", "hosts": hosts or "not recorded"} | measurements.run
    facts.pop("format", None)
    names = [file.name for file in measurements.files]
    facts["files"] = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
    facts |= {f"{name} messages": f"up to {link.largest:.0f} bytes" for name, link in cluster.links.items()}
    assumed = ["Costs go on as fitted beyond the largest sizes timed. Collectives follow MPICH's rules."]
    if "remote" in cluster.links:
        assumed.insert(
            0,
            "THE TOPOLOGY: any number of hosts on one switch that never limits, each with a cable like the one timed. "
            "If the cluster has several switches, describe them in [network].",
        )
    sections = {
        "Fitted by emufit. Measured:": [f"{key}: {value}" for key, value in facts.items()],
        "Assumed:": assumed,
        "Error on one size in five, by a fit made without them:": error_lines(cluster),
        "Remarks:": measurements.remarks,
        "Not calibrated, because:": cluster.doubts,
    }
    lines = commented_sections(sections)
    description = "Fitted by emufit" + (
        f" to measurements of {measurements.run['date']}" if "date" in measurements.run else ""
    )
    lines += ["format = 1", f"description = {toml_string(description)}"]
    lines.append(f"calibrated = {'false' if cluster.doubts else 'true'}")
    if cluster.notices:
        lines += ["notices = [", *(f"  {toml_string(notice)}," for notice in cluster.notices), "]"]
    return lines


def node_keys(cluster: Cluster) -> list[str]:
    layout, node = cluster.layout, cluster.node
    lines = [f"memory_domains = {layout.domains}"] if layout.domains > layout.sockets else []
    if layout.cache:
        lines.append(f"cache = {layout.cache}")
    bandwidths = {key: value for key, value in vars(node).items() if key.endswith("_bandwidth") and value}
    lines += [f'{key} = "{rate(value)}"  # measured' for key, value in bandwidths.items()]
    if node.boost:
        lines.append(f"boost = {node.boost:.3g}  # measured")
    if node.was_full and cluster.kernels:
        lines.append("kernels_on_full_node = true")
    if node.deviation:
        lines.append(f"noise.deviation = {node.deviation:.3g}  # measured")
    if node.interruption and node.interval:
        lines += [f'noise.{key} = "{time(vars(node)[key])}"  # measured' for key in ("interruption", "interval")]
    lines += [f'power.{key} = "{watts:.4g} W"  # measured: processors and memory' for key, watts in node.watts.items()]
    return lines


def hosts_table(cluster: Cluster, measurements: Measurements) -> list[str]:
    layout = cluster.layout
    lines = ["", "[hosts]"]
    if cluster.links.keys() == {"local"}:
        lines.append("count = 1  # nothing is known of messages between hosts")
    lines += [*toml_comment(f"The layout is {layout.origin}."), f"slots = {layout.cores}"]
    if layout.sockets > 1:
        lines += [f"sockets = {layout.sockets}", f'binding = "{layout.binding}"  # change it to match your launcher']
    lines += node_keys(cluster)
    if len(measurements.core) == len(CORE_KEYS):
        lines += ["", "[hosts.core]  # measured", *(f"{key} = {value:g}" for key, value in measurements.core.items())]
    return lines


def network_table(cluster: Cluster) -> list[str]:
    lines = ["", "[network]", 'topology = "flat"  # assumed']
    if link := cluster.links.get("remote"):
        lines.append(f'bandwidth = "{rate(link.bandwidth)}"  # {link.origins["bandwidth"]}')
        lines.append(f'latency = "{time(route_latency(link) / 2)}"  # measured: half the smallest transfer')
        limiter = f'host_limiter = "{rate(link.limiter)}"  #' if link.limiter else "# No host_limiter:"
        lines.append(f"{limiter} {link.origins['limiter']}")
        if cluster.node.message_rate:
            lines.append(f"message_rate = {cluster.node.message_rate:.4g}  # measured")
    else:
        lines += ['bandwidth = "100 Gbit/s"  # made up', 'latency = "1 us"  # made up']
    if link := cluster.links.get("local"):
        lines += ["", "[network.loopback]", f'bandwidth = "{rate(link.bandwidth)}"  # {link.origins["bandwidth"]}']
        lines.append(f'latency = "{time(route_latency(link))}"  # measured: the smallest transfer')
        lines.append(f"shared = {str(link.shared).lower()}  # {link.origins['shared']}")
    return lines


def messages_tables(name: str, link: Link) -> list[str]:
    lines = ["", f"[messages.{name}]"]
    lines.append(f"asynchronous_below = {link.asynchronous_below:.0f}  # {link.origins['asynchronous_below']}")
    lines.append(f"detached_below = {link.detached_below:.0f}  # {link.origins['detached_below']}")
    for index, start in enumerate(link.transfer.starts):
        lines += ["", f"[[messages.{name}.segments]]", f"from = {start:.0f}"]
        for key, overhead in {"send": link.send, "isend": link.isend, "receive": link.receive}.items():
            if overhead.intercepts[index] > 0:
                lines.append(f'{key} = "{time(overhead.intercepts[index])}"')
            if overhead.slopes[index] > 0:
                lines.append(f'{key}_per_byte = "{time(overhead.slopes[index])}/B"')
        latency_factor = max(link.transfer.intercepts[index] / route_latency(link), LEAST_LATENCY_FACTOR)
        lines.append(f"latency_factor = {latency_factor:.5g}")
        factor = 1 / max(link.transfer.slopes[index] * link.bandwidth, 1 / MOST_BANDWIDTH_FACTOR)
        if link.flows_are_capped and factor < 1:
            lines.append(f'flow_bandwidth = "{rate(factor * link.bandwidth)}"')
        else:
            lines.append(f"bandwidth_factor = {factor:.5g}")
        if link.deviations[index] >= LEAST_DEVIATION:
            lines.append(f"deviation = {link.deviations[index]:.3g}")
    return lines


def terms(coefficients: Array) -> list[str]:
    named = zip(TERMS, coefficients, strict=True)
    return [f'{"per_" + term if term else "constant"} = "{time(value)}"' for term, value in named if value > 0]


def selectors(rule: Rule, sockets: int, several_nodes: bool) -> list[list[str]]:
    """A table has one socket or all, so a rule may take several tables."""
    sockets_of = defaultdict(list)
    for node, socket in rule.places:
        sockets_of[node].append(socket)
    nodes_with: dict[int | None, list[int]] = defaultdict(list)
    for node, chosen in sockets_of.items():
        for each in [None] if len(chosen) == sockets else chosen:
            nodes_with[each].append(node)
    return [
        [f"hosts = {nodes}"] * several_nodes + [f"socket = {socket}"] * (socket is not None)
        for socket, nodes in nodes_with.items()
    ] or [[]]


def kernel_tables(cluster: Cluster, measurements: Measurements) -> list[str]:
    lines = []
    for name, kernel in cluster.kernels.items():
        calls = measurements.kernels[name]
        m, n, k = calls.shapes.max(axis=0)
        about = f"{name}: {len(calls.durations)} calls, up to m = {m:.0f}, n = {n:.0f} and k = {k:.0f}."
        if kernel.rules[0].places:
            about += (
                " Speeds differ from place to place; those not timed get the fit of all together, which comes last."
            )
        lines += ["", *toml_comment(about)]
        for rule in kernel.rules:
            for selector in selectors(rule, cluster.layout.sockets, len(set(calls.places[:, 0])) > 1):
                lines += [f"[[kernels.{name}]]", *selector]
                if bounds := [f"{key} = {bound:.0f}" for key, bound in zip("mnk", rule.above, strict=True) if bound]:
                    lines.append(f"above = {{ {', '.join(bounds)} }}")
                lines += terms(rule.coefficients)
                if rule.deviation >= LEAST_DEVIATION:
                    lines.append(f"deviation = {{ {', '.join(terms(rule.coefficients * rule.deviation))} }}")
    return lines


def platform_text(cluster: Cluster, measurements: Measurements) -> str:
    lines = preamble(cluster, measurements) + hosts_table(cluster, measurements) + network_table(cluster)
    if cluster.calls:
        lines += ["", "[calls]  # measured", *(f'{key} = "{time(cost)}"' for key, cost in cluster.calls.items())]
    for name, link in cluster.links.items():
        lines += messages_tables(name, link)
    return "\n".join(lines + kernel_tables(cluster, measurements)) + "\n"

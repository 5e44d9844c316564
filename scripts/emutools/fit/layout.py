"""A node's cores and sockets, from hwloc's XML and from where the ranks ran."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from emutools.fit.measurements import Measurements


@dataclass
class Layout:
    cores: int
    sockets: int
    binding: str
    origin: str
    ranks: int = 1  # the most that a node had
    domains: int = 1  # of memory
    cache: int = 0  # bytes, if known


def cores_by_socket(path: Path) -> list[int]:
    """hwloc 1 called packages sockets. On a virtual machine it may know of no packages, or of no cores."""
    root = ElementTree.parse(path).getroot()

    def find(parent: ElementTree.Element, kind: str) -> list[ElementTree.Element]:
        return parent.findall(f".//object[@type='{kind}']")

    sockets = find(root, "Package") or find(root, "Socket") or [root]
    return [count for socket in sockets if (count := len(find(socket, "Core") or find(socket, "PU")))]


def memory_of(path: Path) -> tuple[int, int]:
    """The NUMA domains that have cores, and the bytes of the second and third levels of cache."""
    objects = list(ElementTree.parse(path).iter("object"))
    domains = {each.get("cpuset") for each in objects if each.get("type") == "NUMANode"} - {"0x0"}
    sizes = [each.get("cache_size", "") for each in objects if each.get("depth") in ("2", "3")]
    return len(domains), sum(int(size) for size in sizes if size.isdecimal())


def find_layout(measurements: Measurements) -> Layout:
    layouts = {}
    for path in measurements.topologies:
        try:
            if cores := cores_by_socket(path):
                layouts[path] = cores
        except ElementTree.ParseError as error:
            measurements.remarks.append(f"{path.name} is not whole XML ({error}), and was left out.")
    ranks_on = Counter(row.count("node") for row in measurements.ranks)
    most_ranks = max(ranks_on.values(), default=1)
    first_sockets = [row.text("socket") for row in measurements.ranks if row.count("node") == 0]
    alternate = len(first_sockets) > 2 and first_sockets[0] != first_sockets[1]
    binding = "socket" if alternate else "core"

    if layouts:
        path, cores = next(iter(layouts.items()))
        name, (domains, cache) = path.name, memory_of(path)
        if any(other != cores for other in layouts.values()):
            measurements.remarks.append(f"The nodes differ in their cores. All are taken to be like {name}.")
        if sum(cores) >= most_ranks and len(set(cores)) == 1:
            domains = min(max(domains, len(cores)), sum(cores))
            return Layout(sum(cores), len(cores), binding, f"from {name}", most_ranks, domains, cache)
        if sum(cores) >= most_ranks:
            origin = f"from {name}; its sockets are unequal, and are taken as one"
            return Layout(sum(cores), 1, "core", origin, most_ranks, 1, cache)
    sockets = 1 + max((int(calls.places[:, 1].max()) for calls in measurements.kernels.values()), default=0)
    slots = -(-most_ranks // sockets) * sockets
    return Layout(
        slots, sockets, binding, "assumed: the fewest that hold the ranks that were timed", most_ranks, sockets
    )

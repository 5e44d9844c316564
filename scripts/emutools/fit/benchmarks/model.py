"""The costs that benchmarks can show, and the platform that they make."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from string import Template

from emutools.fit.platform_file import rate, time
from emutools.output import toml_string

# Costs are kept for these sizes. Each stands for those within a third of it, and the ends for all beyond.
SIZES = tuple(1 << power for power in range(5, 24))
LEAST_COPIED = 1024  # what a smaller message adds within a host is a fixed time
HANDSHAKE = 3  # crossings of the route in a rendezvous: announcement, answer and data
REGISTERED_BUFFERS = 100
LIKE = 0.03  # segments that differ by less are one

# A name, and for a curve one of SIZES.
Key = tuple[str, int]


def size_class(size: float) -> int:
    return min(max(1 << math.floor(math.log2(max(size, 1) / 0.75)), SIZES[0]), SIZES[-1])


def start_of(size: int) -> int:
    return 0 if size == SIZES[0] else size * 3 // 4


@dataclass
class Hardware:
    """What is known without timing messages. The texts are TOML; a latency in `network` may be a $name to fit."""

    cores: int
    bandwidth: float  # of one rail of a host's cable
    hosts: str
    network: str = 'topology = "flat"  # assumed\n'
    rails: int = 1
    cache: float = math.inf  # of a host; infinite if its memory sets no limit
    memory_bandwidth: float = math.inf
    rules: str = ""
    connecting: range = range(0)  # the hosts of the jobs in which each message first makes a connection


@dataclass
class Model:
    """Values are seconds for a message, or for a byte. One that is missing is zero."""

    hardware: Hardware
    rendezvous: dict[str, int] = field(default_factory=dict)  # by link: the first of SIZES that waits for its receiver
    values: dict[Key, float] = field(default_factory=dict)
    fitted: set[str] = field(default_factory=set)  # the names that this machine's own timings gave

    def get(self, name: str, size: int = 0) -> float:
        return self.values.get((name, size), 0)

    def line_time(self, size: int) -> float:
        return size / (self.hardware.bandwidth * self.hardware.rails)

    def remote_segment(self, size: int) -> dict[str, float]:
        waits = size >= self.rendezvous["remote"]
        wire, flow = max(self.get("wire", size), self.line_time(size)), self.get("flow", size)
        return {
            "send": self.get("overhead"),
            "isend": self.get("overhead") + self.get("isend"),
            "receive": self.get("overhead"),
            "latency_factor": 1 + (HANDSHAKE - 1) * waits,
            "delay": self.get("delay", size),
            "bandwidth_factor": self.line_time(size) / wire,
            "flow_bandwidth": size / flow if flow > wire * self.hardware.rails else 0,
        }

    def local_segment(self, size: int) -> dict[str, float]:
        copy, crowded = self.get("local_copy", size), self.get("local_crowded", size)
        return {
            "send": self.get("local_overhead"),
            "isend": self.get("local_overhead") + self.get("local_isend"),
            "receive": self.get("local_overhead") + (copy if size < LEAST_COPIED else 0),
            "flow_bandwidth": size / copy if copy and size >= LEAST_COPIED else 0,
            "host_bandwidth": self.hardware.cores * size / crowded if crowded else 0,
        }

    def segment_lines(self, link: str) -> Iterator[str]:
        last: dict[str, float] = {}
        for size in SIZES:
            costs = self.local_segment(size) if link == "local" else self.remote_segment(size)
            if last and all(math.isclose(cost, last[key], rel_tol=LIKE) for key, cost in costs.items()):
                continue
            last = costs
            written = [f"{key} = {written_as(key, cost)}" for key, cost in costs.items() if cost not in (0, 1)]
            yield f"  {{ {', '.join([f'from = {start_of(size)}', *written])} }},"

    def messages_table(self, link: str, extras: list[str]) -> list[str]:
        threshold = start_of(self.rendezvous[link])
        lines = ["", f"[messages.{link}]", f"asynchronous_below = {threshold}", f"detached_below = {threshold}"]
        return [*lines, *extras, "segments = [", *self.segment_lines(link), "]"]

    def remote_extras(self) -> list[str]:
        lines = []
        if cost := self.get("registration"):
            lines.append(f'registration = {{ time = "{time(cost)}", buffers = {REGISTERED_BUFFERS} }}')
        if (cost := self.get("connection")) and (jobs := self.hardware.connecting):
            hosts = f"least_hosts = {jobs[0]}, most_hosts = {jobs[-1]}"
            costs = f'send = "{time(self.get("connection_send"))}", delay = "{time(cost)}"'
            lines.append(f"connection = {{ {hosts}, {costs} }}")
        return lines

    def tables(self) -> str:
        hardware = self.hardware
        lines = ["", "[hosts]", f"slots = {hardware.cores}", *hardware.hosts.splitlines()]
        for name in ("copy", "reduce", "shared_buffer"):
            if per_byte := self.get(name):
                lines.append(f'{name}_bandwidth = "{rate(1 / per_byte)}"')
        latencies = {name: time(value) for (name, _), value in self.values.items()}
        lines += ["", "[network]", f'bandwidth = "{rate(hardware.bandwidth)}"', f'latency = "{latencies["cable"]}"']
        if hardware.rails > 1:
            lines.append(f"rails = {hardware.rails}")
        if gap := self.get("card_gap"):
            lines.append(f"message_rate = {1 / (gap * hardware.rails):.4g}")
        lines.append(f'loopback = {{ bandwidth = "1 TB/s", latency = "{latencies["local_latency"]}" }}')
        lines += Template(hardware.network).substitute(latencies).splitlines()
        lines += ["", "[calls]", 'sendrecv = "isend"']
        if self.get("block"):
            lines.append(f'block = "{time(self.get("block"))}"')
        if hardware.rules:
            lines += ["", "[collectives]", f"rules = {toml_string(hardware.rules)}"]
        lines += self.messages_table("remote", self.remote_extras())
        lines += self.messages_table("local", [f"copies = {copies:.3g}"] if (copies := self.get("copies")) else [])
        return "\n".join(lines) + "\n"

    def platform(self) -> str:
        return "format = 1\ncalibrated = true\n" + self.tables()


def written_as(key: str, cost: float) -> str:
    if key.endswith("_factor"):
        return f"{cost:.3g}"
    return f'"{rate(float(f"{cost:.3g}")) if key.endswith("_bandwidth") else time(float(f"{cost:.3g}"))}"'

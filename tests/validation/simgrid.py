#!/usr/bin/env python3
"""Compares emurun with SimGrid's smpirun, on the same XML platforms and the same C source.

Prints a table of both times for each pattern and size, and fails if any two differ by more than 2%.
Needs Debian's libsimgrid-dev, and a built emurun.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOLERANCE = 0.02
SIZES = [8, 1024, 16384, 65536, 1048576]
# Each all-to-all under SimGrid's name. The XML chooses it for both.
ALGORITHMS = ["ring", "pair", "basic_linear"]
WITHOUT_TCP = {"network/crosstraffic": "0", "network/weight-S": "0", "network/TCP-gamma": "0"}
OVERHEADS = {
    "smpi/os": "0:2e-6:1e-10;1420:4e-6:2e-10",
    "smpi/ois": "0:1e-6:1e-10;1420:3e-6:1e-10",
    "smpi/or": "0:3e-6:2e-10;32768:5e-6:1e-10",
    "smpi/async-small-thresh": "2048",
}


@dataclass
class Machine:
    xml: str
    hosts: list[str]  # of each rank
    settings: dict[str, str]


def cluster(hosts: int, attributes: str = "", cores: int = 1, settings: dict[str, str] | None = None) -> Machine:
    xml = (
        f'<zone id="world" routing="Full"><cluster id="c" prefix="node-" suffix="" radical="0-{hosts - 1}" '
        f'speed="1Gf" core="{cores}" bw="10Gbps" lat="2us" {attributes}/></zone>'
    )
    return Machine(xml, [f"node-{host}" for host in range(hosts) for _ in range(cores)], settings or {})


def sites() -> Machine:
    text = (ROOT / "tests/launcher/sites.xml").read_text()
    # SimGrid slows the longer of two routes on a full FATPIPE link, which emurun does not imitate.
    text = text.replace('"FATPIPE"', '"SHARED"')
    hosts = [f"{prefix}{number}.org" for prefix in "ab" for number in range(1, 5)]
    return Machine(text[text.index("<zone") : text.index("</platform>")], [*hosts, "c1", "c2"], {})


def dragonfly(shape: str) -> str:
    return f'topology="DRAGONFLY" topo_parameters="{shape}"'


def machines() -> dict[str, Machine]:
    tree = 'topology="FAT_TREE" topo_parameters="2;4,4;1,2;1,2"'
    torus = 'topology="TORUS" topo_parameters="4,4,2"'
    return {
        "flat": cluster(16),
        "flat-backbone": cluster(16, 'bb_bw="40Gbps" bb_lat="1us" limiter_link="15Gbps"'),
        "flat-shared": cluster(12, 'sharing_policy="SHARED" bb_bw="8Gbps" bb_sharing_policy="FATPIPE"'),
        "flat-overheads": cluster(16, settings=OVERHEADS),
        "flat-multicore": cluster(4, 'loopback_bw="40Gbps" loopback_lat="0.2us"', cores=4),
        "flat-no-loopback": cluster(4, cores=4),
        "flat-shared-cores": cluster(4, 'sharing_policy="SHARED" limiter_link="8Gbps"', cores=4),
        "fat-tree": cluster(16, tree),
        "fat-tree-3-levels": cluster(32, 'topology="FAT_TREE" topo_parameters="3;4,4,2;1,2,2;1,1,1"'),
        "fat-tree-limiters": cluster(16, tree + ' limiter_link="15Gbps"'),
        "torus": cluster(32, torus),
        "torus-odd": cluster(15, 'topology="TORUS" topo_parameters="5,3"'),
        "torus-limiters": cluster(32, torus + ' limiter_link="15Gbps"'),
        "dragonfly": cluster(24, dragonfly("3,2;1,1;4,1;2")),
        "dragonfly-chassis": cluster(36, dragonfly("3,4;2,3;3,1;2")),
        "dragonfly-limiters": cluster(36, dragonfly("3,4;3,3;4,1;1") + ' limiter_link="12Gbps"'),
        "dragonfly-shared": cluster(32, dragonfly("2,1;4,1;2,2;2") + ' sharing_policy="SHARED"'),
        "dragonfly-1-group": cluster(27, dragonfly("1,1;3,1;3,1;3") + ' limiter_link="25Gbps"'),
        "sites": sites(),
    }


def output_of(command: list[str | Path], folder: Path) -> str:
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    if ended.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{ended.stderr[-3000:]}")
    return ended.stdout


def write_inputs(machine: Machine, settings: dict[str, str], folder: Path) -> None:
    props = "".join(f'<prop id="{name}" value="{value}"/>\n' for name, value in settings.items())
    (folder / "platform.xml").write_text(
        '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n'
        f'<platform version="4.1">\n<config>\n{props}</config>\n{machine.xml}\n</platform>\n'
    )
    (folder / "hosts").write_text("\n".join(machine.hosts) + "\n")


def compare(machine: Machine, algorithm: str, cases: list[str], emurun: Path, folder: Path) -> list[list[float]]:
    """For each case, SimGrid's time and emurun's."""
    settings = WITHOUT_TCP | machine.settings | {"smpi/alltoall": algorithm}
    write_inputs(machine, settings, folder)
    ranks = ["-np", str(len(machine.hosts))]
    theirs = ["-platform", "platform.xml", "-hostfile", "hosts", "--cfg=smpi/simulate-computation:no"]
    ours = ["--platform", "platform.xml", "--hostfile", "hosts", "--compute", "ignore"]
    outputs = [
        output_of(["smpirun", *ranks, *theirs, "./for-simgrid", *cases], folder),
        output_of([emurun, *ranks, *ours, "./for-mpich", *cases], folder),
    ]
    times = [dict(line.split() for line in output.splitlines()) for output in outputs]
    return [[float(side[case]) for side in times] for case in cases]


def main() -> int:
    known = machines()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machines", nargs="*", help=f"by default all of {', '.join(known)}")
    parser.add_argument("--emurun", type=Path, default=ROOT / "build/emurun")
    options = parser.parse_args()
    if unknown := set(options.machines) - set(known):
        parser.error(f"no such machine: {', '.join(sorted(unknown))}")
    if shutil.which("smpirun") is None:
        parser.error("smpirun is missing; install libsimgrid-dev")

    worst: dict[str, float] = {}
    print(f"{'machine':<19}{'pattern':<23}{'bytes':>8}{'SimGrid, us':>14}{'emurun, us':>14}{'difference':>12}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for compiler, program in [("smpicc", "for-simgrid"), ("mpicc.mpich", "for-mpich")]:
            output_of([compiler, "-O1", ROOT / "tests/launcher/patterns.c", "-o", program], folder)
        for name in options.machines or known:
            ranks = len(known[name].hosts)
            for algorithm in ALGORITHMS:
                if algorithm == "pair" and ranks.bit_count() != 1:
                    continue  # SimGrid refuses
                patterns = ["pingpong", "shift", "alltoall"] if algorithm == ALGORITHMS[0] else ["alltoall"]
                cases = [f"{pattern}:{size}" for pattern in patterns for size in SIZES]
                times = compare(known[name], algorithm, cases, options.emurun.resolve(), folder)
                for case, (theirs, ours) in zip(cases, times, strict=True):
                    pattern, size = case.split(":")
                    label = f"{pattern} {algorithm}" if pattern == "alltoall" else pattern
                    difference = ours / theirs - 1
                    worst[name] = max(worst.get(name, 0), abs(difference))
                    print(f"{name:<19}{label:<23}{size:>8}{theirs * 1e6:14.3f}{ours * 1e6:14.3f}{difference:+12.3%}")
    print("\nLargest differences")
    for name, difference in worst.items():
        print(f"{name:<19}{difference:9.3%}{'  FAILED' if difference > TOLERANCE else ''}")
    return int(max(worst.values()) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())

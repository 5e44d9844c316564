#!/usr/bin/env python3
"""Compares emurun's energy with that of SimGrid's plug-ins, on the same XML platforms and the same C source.

Prints both figures for the whole machine, and fails if any two differ by more than 1%.
Needs Debian's libsimgrid-dev, and a built emurun.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from simgrid import OVERHEADS, ROOT, WITHOUT_TCP, Machine, output_of, write_inputs

TOLERANCE = 0.01
# By default SimGrid lengthens each poll of a loop, and so ends the loop later.
SETTINGS = WITHOUT_TCP | {"smpi/host-speed": "1Gf", "smpi/grow-injected-times": "no"}
PROGRAMS = {
    "ring": "all:ring:200",
    "uneven": "0:work:3 1:work:1 2:sleep:0.5 2:work:1 3:work:0.2 3:sleep:0.9 3:work:1",
    "receive": "0:work:1 0:send:3 3:receive:0 3:work:1",
    "test": "0:work:1 0:send:3 3:test:0 3:work:1",
    "probe": "0:work:1 0:send:3 3:probe:0 3:work:1",
    "iprobe": "0:work:1 0:send:3 3:iprobe:0 3:work:1",
}


def cluster(hosts: int, cores: int, used: int, wattage: str, settings: dict[str, str] | None = None) -> Machine:
    xml = (
        f'<zone id="world" routing="Full"><cluster id="c" prefix="node-" suffix="" radical="0-{hosts - 1}" speed="1Gf" '
        f'core="{cores}" bw="10Gbps" lat="2us" loopback_bw="40Gbps" loopback_lat="0.2us">'
        f'<prop id="wattage_per_state" value="{wattage}"/></cluster></zone>'
    )
    return Machine(xml, [f"node-{rank // cores}" for rank in range(used)], settings or {})


def two_hosts(link_wattage: str = "", policy: str = "SHARED") -> Machine:
    link = f'<prop id="wattage_range" value="{link_wattage}"/>' if link_wattage else ""
    direction = "UP" if policy == "SPLITDUPLEX" else "NONE"
    xml = f"""<zone id="world" routing="Full">
      <host id="a" speed="2Gf,1Gf" pstate="1" core="2">
        <prop id="wattage_per_state" value="99:150:300, 90:80:170"/></host>
      <host id="b" speed="1Gf" core="4"><prop id="wattage_per_state" value="40:200"/></host>
      <link id="l" bandwidth="10Gbps" latency="2us" sharing_policy="{policy}">{link}</link>
      <route src="a" dst="b"><link_ctn id="l" direction="{direction}"/></route></zone>"""
    return Machine(xml, ["a", "a", "b", "b"], {})


MACHINES = {
    "one-core": cluster(4, 1, 4, "100:200"),
    "epsilon": cluster(2, 4, 8, "100:140:300"),
    "unused-hosts": cluster(8, 4, 6, "100:140:300"),
    "overheads": cluster(4, 2, 8, "10:60:300", OVERHEADS),
    "power-states": two_hosts(),
    "link": two_hosts("50:50"),
    "loaded-link": two_hosts("50:150"),
    "split-link": two_hosts("50:150", "SPLITDUPLEX"),
}


def simgrid_joules(ranks: int, actions: list[str], folder: Path) -> float:
    command = ["smpirun", "-np", str(ranks), "-platform", "platform.xml", "-hostfile", "hosts"]
    command += ["--cfg=smpi/simulate-computation:no", "--cfg=plugin:host_energy", "--cfg=plugin:link_energy"]
    ended = subprocess.run([*command, "./for-simgrid", *actions], cwd=folder, capture_output=True, text=True)
    totals = re.findall(r"Total energy (?:consumption|over all links): ([0-9.]+)", ended.stderr)
    if len(totals) != 2:
        sys.exit(f"smpirun gave no energy:\n{ended.stderr[-3000:]}")
    return sum(map(float, totals))


def emurun_joules(emurun: Path, ranks: int, actions: list[str], folder: Path) -> float:
    options = ["--platform", "platform.xml", "--hostfile", "hosts", "--compute", "ignore", "--summary", "run.json"]
    output_of([emurun, "-np", str(ranks), *options, "./for-mpich", *actions], folder)
    summary = json.loads((folder / "run.json").read_text())
    return float(summary["energy_joules"] + summary["energy"]["rest_of_machine_joules"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--emurun", type=Path, default=ROOT / "build/emurun")
    emurun = parser.parse_args().emurun.resolve()
    if shutil.which("smpirun") is None:
        parser.error("smpirun is missing; install libsimgrid-dev")
    worst = 0.0
    print(f"{'machine':<15}{'program':<10}{'SimGrid, J':>14}{'emurun, J':>14}{'difference':>12}")
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), ROOT / "tests/driver/loads.c"
        output_of(["smpicc", "-O1", "-DFOR_SIMGRID", source, "-o", "for-simgrid"], folder)
        output_of(["mpicc.mpich", "-O1", f"-I{ROOT / 'include'}", source, "-o", "for-mpich"], folder)
        for name, machine in MACHINES.items():
            write_inputs(machine, SETTINGS | machine.settings, folder)
            for program, actions in PROGRAMS.items():
                theirs = simgrid_joules(len(machine.hosts), actions.split(), folder)
                ours = emurun_joules(emurun, len(machine.hosts), actions.split(), folder)
                worst = max(worst, abs(ours / theirs - 1))
                print(f"{name:<15}{program:<10}{theirs:>14.3f}{ours:>14.3f}{ours / theirs - 1:>+12.3%}")
    print(f"The largest difference is {worst:.3%}.")
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())

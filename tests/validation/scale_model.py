#!/usr/bin/python3
"""Checks emuscale on LULESH, HPCG and LAMMPS, each with about 100 MB of problem for a rank.

    large   its time and memory on 8,000 ranks, which count only if it learns afresh
    whole   its error against a whole emulation, on as many ranks as a machine of 24 GB holds

What is learnt is kept under the build folder.
"""

import argparse
import json
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

import applications
from emutools.placeholders import fill, grid_values

from support import BUILD, ROOT
from support.runs import EMURUN, emurun, run
from support.targets import meets

STORE = BUILD / "scale-model"
EXAMPLES = Path("/usr/share/lammps/examples")
HOURS = 4 * 3600
WHOLE_RANKS = {"lulesh": 512, "hpcg": 150, "lj": 150, "hns": 125}
LARGE_RANKS = 8000


@dataclass
class Case:
    small: str
    real: str


def lammps_case(name, small, real):
    words = "-in {} -log none -nocite -v x {{{}*x}} -v y {{{}*y}} -v z {{{}*z}}"
    words += " -v px {{x}} -v py {{y}} -v pz {{z}}"
    return Case(words.format(name, *small), words.format(name, *real))


CASES = {
    "lulesh": Case("-s 5 -i 20", "-s 45 -i 20"),
    "hpcg": Case("--nx=16 --ny=16 --nz=16 --rt=0", "--nx=56 --ny=48 --nz=48 --rt=0"),
    "lj": lammps_case("in.lj", (6, 6, 6), (42, 42, 42)),
    "hns": lammps_case("in.hns", (1, 2, 1), (2, 2, 2)),
}


def write_inputs(folder):
    """Sizes and steps differ from the examples. HNS's cell is no cube, so it is also told its grid of ranks."""
    folder.mkdir(parents=True, exist_ok=True)
    hns = EXAMPLES / "reaxff/HNS"
    inputs = {name: (hns / name).read_bytes() for name in ("data.hns-equil", "ffield.reax.hns")}
    script = (hns / "in.reaxc.hns").read_bytes().replace(b"read_data", b"processors ${px} ${py} ${pz}\nread_data")
    inputs["in.hns"] = re.sub(rb"(?m)^run\s+100$", b"run 10", script)
    melt = (EXAMPLES / "melt/in.melt").read_bytes()
    inputs["in.lj"] = melt.replace(b"0 10 0 10 0 10", b"0 $x 0 $y 0 $z").replace(b"\t250", b"\t20")
    for name, content in inputs.items():
        if not (folder / name).exists():
            (folder / name).write_bytes(content)


def program_of(name, programs):
    builders = {"lulesh": applications.lulesh, "hpcg": applications.hpcg}
    if name in builders:
        return builders[name](programs)
    return "/usr/bin/lmp" if name == "lj" else applications.lammps()


def emuscale(ranks, case, program, folder, *options):
    words = ["--emurun", EMURUN, "-np", ranks, "--small", case.small, "--summary", "run.json", *options]
    result = run([ROOT / "scripts/emuscale", *words, program, *case.real.split()], folder, timeout=HOURS)
    (folder / f"on-{ranks}.log").write_text(result.stderr)
    return json.loads((folder / "run.json").read_text())


def large(name, program, folder):
    summary = emuscale(LARGE_RANKS, CASES[name], program, folder, "--platform", "archer2")
    print(f"{name} on {LARGE_RANKS} ranks: {summary['simulated_seconds']:.4g} s; {summary['scale']}")
    in_time = meets("time", summary["wall_seconds"], 600, "s", ".0f")
    return meets("memory", summary["peak_memory_bytes"] / 1e9, 16, "GB", ".1f") and in_time


def whole(name, program, folder):
    ranks = WHOLE_RANKS[name]
    predicted = emuscale(ranks, CASES[name], program, folder, "--platform", "archer2")
    arguments = fill(CASES[name].real.encode(), grid_values(ranks)).decode().split()
    emulated = emurun(ranks, "--platform", "archer2", program, *arguments, folder=folder, timeout=HOURS).summary
    error = predicted["simulated_seconds"] / emulated["simulated_seconds"] - 1
    print(
        f"{name} on {ranks} ranks: {predicted['simulated_seconds']:.4g} s against "
        f"{emulated['simulated_seconds']:.4g} s ({error:+.1%}), which took {emulated['wall_seconds']:.0f} s and "
        f"{emulated['peak_memory_bytes'] / 1e9:.1f} GB; {predicted['scale']}"
    )
    return meets("error", 100 * abs(error), 7, "%", ".1f")


PARTS = {"large": large, "whole": whole}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path, help="a folder with the tarballs of LULESH 2.0 and HPCG 3.1")
    parser.add_argument("--part", action="append", choices=PARTS, help="may be repeated; all by default")
    parser.add_argument("--case", action="append", choices=CASES, help="may be repeated; all by default")
    parser.add_argument("--afresh", action="store_true", help="forget what was learnt")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    verdicts = []
    for name in options.case or CASES:
        folder = STORE / name
        if options.afresh:
            shutil.rmtree(folder, ignore_errors=True)
        write_inputs(folder)
        program = program_of(name, options.programs)
        verdicts += [PARTS[part](name, program, folder) for part in options.part or PARTS]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)

"""Debian's applications that are built with Open MPI, each with one of its own examples, for 64 ranks."""

import gzip
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support.runs import ENVIRONMENT, emurun, open_mpiexec, run

RANKS = 64
DOCS = Path("/usr/share/doc")
NUMBER = r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?"
SETTINGS = ENVIRONMENT | {"OMP_NUM_THREADS": "1", "WM_PROJECT_DIR": "/usr/share/openfoam"}


@dataclass
class Application:
    packages: list[str]
    prepare: Callable[[Path], object]
    command: list[str]
    # The numbers to compare, from the folder and the standard output.
    results: Callable[[Path, str], list[float]]
    # Relative to the number, or to 1 if it is smaller. Sums come in another order, and the last digit may differ.
    tolerance: float

    def results_of(self, launch, folder, *options):
        folder.mkdir()
        self.prepare(folder)
        result = launch(RANKS, *options, *self.command, folder=folder, environment=SETTINGS, timeout=3600)
        return self.results(folder, result.stdout), result

    def compare(self, folder, *options):
        """Returns how many numbers there are, their largest difference, and the emulation."""
        emulated, emulation = self.results_of(emurun, folder / "emulated", *options)
        real, _ = self.results_of(open_mpiexec, folder / "real")
        differences = [abs(one - other) / max(abs(other), 1) for one, other in zip(emulated, real, strict=True)]
        return len(real), max(differences), emulation


def numbers(pattern, text):
    return [float(word) for line in re.findall(pattern, text, re.MULTILINE) for word in re.findall(NUMBER, line)]


def replace(file, *changes):
    text = file.read_text()
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text, flags=re.MULTILINE)
        assert count, f"{file} has no {pattern}"
    file.write_text(text)


def prepare_gromacs(folder):
    """The package has no example but the box of water that its tutorials start from. This takes 27 of them."""
    (folder / "topol.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spc.itp"\n[system]\nwater\n[molecules]\nSOL 5832\n'
    )
    (folder / "grompp.mdp").write_text(
        "nsteps = 20\ndt = 0.002\nnstcalcenergy = 5\nnstlog = 5\ncoulombtype = PME\nrcoulomb = 0.9\nrvdw = 0.9\n"
    )
    run(["gmx", "genconf", "-f", "/usr/share/gromacs/top/spc216.gro", "-nbox", 3, 3, 3, "-o", "conf.gro"], folder)
    run(["gmx", "grompp"], folder)


def prepare_espresso(folder):
    with gzip.open(DOCS / "quantum-espresso/examples/PW/example01/run_example.gz", "rt") as script:
        text = re.search(r"cat > si\.scf\.\$diago\.in << EOF\n(.*?)^EOF", script.read(), re.DOTALL | re.MULTILINE)[1]
    for name, value in {"$PSEUDO_DIR": "/usr/share/espresso/pseudo", "$TMP_DIR": ".", "$diago": "david"}.items():
        text = text.replace(name, value)
    (folder / "si.in").write_text(text)


def prepare_openfoam(folder):
    shutil.copytree(
        DOCS / "openfoam-examples/examples/incompressible/icoFoam/cavity/cavity", folder, dirs_exist_ok=True
    )
    replace(folder / "system/controlDict", (r"^endTime\s.*", "endTime 0.05;"))
    (folder / "system/decomposeParDict").write_text(
        "FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }\n"
        f"numberOfSubdomains {RANKS}; method simple; coeffs {{ n (8 8 1); }}\n"
    )
    for tool in ("blockMesh", "decomposePar"):
        run([tool], folder, environment=SETTINGS)


def prepare_hpcc(folder):
    shutil.copy(DOCS / "hpcc/examples/_hpccinf.txt", folder / "hpccinf.txt")
    replace(folder / "hpccinf.txt", (r"^2( +[PQ]s)", r"8\1"))


def hpcc_results(folder, _):
    """RandomAccess drops the updates that its last receives hold, so only its verdict repeats in a real run."""
    text = (folder / "hpccoutf.txt").read_text()
    verdicts = [float(word == "passed") for word in re.findall(r"^Found \d+ errors .*\((\w+)\)", text, re.MULTILINE)]
    return verdicts + numbers(r"^(?:Success|HPL_[AXB]norm[1I]|PTRANS_residual|MPIFFT_maxErr)=(.*)", text)


APPLICATIONS = {
    "lammps": Application(
        ["lammps", "lammps-examples"],
        lambda folder: shutil.copy("/usr/share/lammps/examples/melt/in.melt", folder),
        ["lmp", "-in", "in.melt"],
        lambda _, output: numbers(rf"^(?: +{NUMBER}){{6}} *$", output),
        1e-6,
    ),
    "gromacs": Application(
        ["gromacs"],
        prepare_gromacs,
        ["gmx_mpi", "mdrun", "-reprod", "-npme", "16", "-pin", "off"],
        lambda folder, _: numbers(r"(?:Kinetic En\.|Pressure \(bar\))\n(.*)", (folder / "md.log").read_text()),
        1e-3,  # it computes in single precision
    ),
    "cp2k": Application(
        ["cp2k", "cp2k-data"],
        lambda folder: shutil.copy(DOCS / "cp2k/examples/H2O.inp", folder),
        ["cp2k", "-i", "H2O.inp"],
        lambda _, output: numbers(r"ENERGY\| Total FORCE_EVAL.*:(.*)", output),
        1e-9,
    ),
    "espresso": Application(
        ["quantum-espresso", "quantum-espresso-data"],
        prepare_espresso,
        ["pw.x", "-npool", "8", "-in", "si.in"],
        lambda _, output: numbers(r"(?:total energy +=|highest occupied level \(ev\):| P=)(.*)", output),
        1e-6,
    ),
    "openfoam": Application(
        ["openfoam", "openfoam-examples"],
        prepare_openfoam,
        ["icoFoam", "-parallel"],
        lambda _, output: numbers(r"^(?:Courant Number|.*Solving for \w+,)(.*)", output),
        1e-5,
    ),
    "hpcc": Application(
        ["hpcc"],
        prepare_hpcc,
        ["hpcc"],
        hpcc_results,
        1e-5,
    ),
}

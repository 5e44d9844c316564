"""The cases that StackHPC ran, made from Debian's packages and cut down to a few steady steps."""

import gzip
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from support.open_mpi_programs import DOCS, SETTINGS, numbers, replace
from support.runs import Run, emurun, run
from support.scotch import write_decomposition

HOURS = 4 * 3600


@dataclass
class RealRun:
    nodes: int
    ranks: int
    steps: int
    seconds: float
    detail: dict[str, str]


class Case(Protocol):
    title: str
    packages: str
    program: str

    def prepare(self, folder: Path) -> None:
        """Makes the inputs that all runs share, in an empty folder."""

    def steady_part(self, real: RealRun) -> tuple[int, float]:
        """The steps and the seconds of a real run, without its start-up."""

    def emulate(self, real: RealRun, folder: Path, options: list[str]) -> tuple[float, Run]:
        """The seconds of a steady step, and the run."""


class Motorbike:
    """OpenFOAM's tutorial, with twice as many background cells each way. That gives the benchmark's 1.9 million."""

    title = "OpenFOAM, motorbike"
    packages = "openfoam openfoam-examples"
    program = "simpleFoam"
    # The first steps from a potential flow need more cycles of the pressure solver than the others do.
    SETTLING_STEPS = 10
    # The first step sets up the solver, and the heap still grows in the second.
    SKIPPED_STEPS = 2
    TIMED_STEPS = 4

    def prepare(self, folder: Path) -> None:
        examples = DOCS / "openfoam-examples/examples"
        shutil.copytree(examples / "incompressible/simpleFoam/motorBike", folder, dirs_exist_ok=True)
        shutil.copy(examples / "resources/geometry/motorBike.obj.gz", folder / "constant/triSurface")
        packed = folder / "system/snappyHexMeshDict.gz"
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        replace(folder / "system/blockMeshDict", (r"\(20 8 8\)", "(40 16 16)"))
        for tool in (["surfaceFeatureExtract"], ["blockMesh"], ["snappyHexMesh", "-overwrite"]):
            run(tool, folder, environment=SETTINGS, timeout=HOURS)
        self.settle(folder)

    def settle(self, folder: Path) -> None:
        shutil.rmtree(folder / "0", ignore_errors=True)
        shutil.copytree(folder / "0.orig", folder / "0")
        control = folder / "system/controlDict"
        replace(
            control,
            (r"^ +#include .*\n", ""),
            (r"^startFrom\s.*", "startFrom latestTime;"),
            (r"^(endTime|writeInterval)\s.*", rf"\1 {self.SETTLING_STEPS};"),
        )
        for tool in (["potentialFoam", "-writephi"], ["simpleFoam"]):
            (folder / f"{tool[0]}.log").write_text(run(tool, folder, environment=SETTINGS, timeout=HOURS).stdout)
        end = self.SETTLING_STEPS + self.SKIPPED_STEPS + self.TIMED_STEPS
        replace(control, (r"^endTime\s.*", f"endTime {end};"), (r"^writeInterval\s.*", "writeInterval 1000;"))

    def steady_part(self, real: RealRun) -> tuple[int, float]:
        return real.steps - 1, real.seconds - float(real.detail["first_step_end_s"])

    def decompose(self, folder: Path, ranks: int) -> Path:
        case = folder / f"on-{ranks}"
        if not case.exists():
            partial = case.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            shutil.copytree(folder / "system", partial / "system")
            for shared in ("constant", str(self.SETTLING_STEPS)):
                (partial / shared).symlink_to(Path("..") / shared)
            write_decomposition(partial, ranks)
            run(["decomposePar", "-latestTime", "-noSets"], partial, environment=SETTINGS, timeout=HOURS)
            partial.rename(case)
        return case

    def emulate(self, real: RealRun, folder: Path, options: list[str]) -> tuple[float, Run]:
        case = self.decompose(folder, real.ranks)
        result = emurun(
            real.ranks, *options, self.program, "-parallel", folder=case, environment=SETTINGS, timeout=HOURS
        )
        ends = numbers(r"^ExecutionTime = (\S+)", result.stdout)
        assert len(ends) == self.SKIPPED_STEPS + self.TIMED_STEPS, result
        return (ends[-1] - ends[self.SKIPPED_STEPS - 1]) / self.TIMED_STEPS, result


@dataclass
class WaterBox:
    """A stand-in for one of HECBioSim's proteins, which are in no package: a cube of water with as many atoms."""

    title: str
    atoms: int
    skipped_steps: int
    timed_steps: int  # a multiple of the 25 between two searches for neighbours

    packages = "gromacs"
    program = "gmx_mpi"
    ATOMS_IN_NM3 = 100
    # The real runs' counts of calls show the intervals. The rest is what CHARMM's force field asks for.
    PARAMETERS = """
        dt = 0.002
        nstlist = 25
        coulombtype = PME
        rcoulomb = 1.2
        vdw-modifier = force-switch
        rvdw-switch = 1.0
        rvdw = 1.2
        tcoupl = v-rescale
        nsttcouple = 5
        tc-grps = system
        tau-t = 1
        ref-t = 300
        gen-vel = yes
        gen-seed = 1
    """
    # GROMACS 2016 had neither of these ways to save work and messages.
    AS_IN_2016 = {"GMX_DISABLE_DYNAMICPRUNING": "1", "GMX_NO_UPDATEGROUPS": "1"}

    def prepare(self, folder: Path) -> None:
        molecules = self.atoms // 3
        # Molecules are lost at the faces, so the box is a little larger.
        edge = (self.atoms / self.ATOMS_IN_NM3) ** (1 / 3) + 0.05
        (folder / "topol.top").write_text(
            '#include "charmm27.ff/forcefield.itp"\n#include "charmm27.ff/tips3p.itp"\n'
            f"[system]\nwater\n[molecules]\nSOL {molecules}\n"
        )
        (folder / "grompp.mdp").write_text(self.PARAMETERS)
        fill = ["solvate", "-cs", "spc216", "-box", edge, edge, edge, "-maxsol", molecules, "-o", "conf.gro"]
        for tool in (fill, ["grompp"]):
            run(["gmx", *tool], folder, timeout=HOURS)

    def steady_part(self, real: RealRun) -> tuple[int, float]:
        return real.steps, real.seconds

    def emulate(self, real: RealRun, folder: Path, options: list[str]) -> tuple[float, Run]:
        log = folder / f"on-{real.ranks}.log"
        log.unlink(missing_ok=True)
        command = [self.program, "mdrun", "-g", log.name, "-noconfout", "-pin", "off", "-nstlist", 25]
        command += ["-dd", *real.detail["grid"].split("x"), "-npme", real.detail["pme_ranks"]]
        # Both would take hundreds of steps to settle, and water needs no balancing.
        command += ["-dlb", "no", "-notunepme"]
        # Otherwise FFTW times its plans on each rank, which takes longer than all the steps.
        command += ["-reprod"]
        command += ["-resetstep", self.skipped_steps, "-nsteps", self.skipped_steps + self.timed_steps - 1]
        environment = SETTINGS | self.AS_IN_2016 | {"GMX_MAXBACKUP": "-1"}
        result = emurun(real.ranks, *options, *command, folder=folder, environment=environment, timeout=HOURS)
        # It has more digits than the wall time does.
        [nanoseconds_a_day] = numbers(r"^Performance: +(\S+)", log.read_text())
        return 2e-6 * 86400 / nanoseconds_a_day, result


# By the application and the case, as applications.csv names them.
CASES: dict[str, Case] = {
    "openfoam motorbike": Motorbike(),
    "gromacs 61k-atoms": WaterBox("GROMACS, 61k atoms (stand-in)", 61_153, skipped_steps=25, timed_steps=50),
}

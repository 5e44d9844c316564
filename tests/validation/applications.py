"""Builds outside programs for validation, from their makers' sources, and reads their times."""

import re
import tempfile
from pathlib import Path

from support import BUILD, ROOT
from support.runs import run

FOLDER = BUILD / "applications"


def built(name, tarball, command, product=None):
    program = FOLDER / name
    if not program.exists():
        FOLDER.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as work:
            run(["tar", "-xf", tarball(), "--strip-components=1", "--no-same-owner"], work)
            run(["sh", "-c", command], work, timeout=3600)
            (Path(work) / (product or name)).rename(program)
    return program


def tarball_in(programs, name):
    found = [path for path in Path(programs).resolve().glob("*.tar*") if path.name.lower().startswith(name)]
    assert found, f"{programs} holds no tarball of {name}"
    return found[0]


def lulesh(programs):
    return built("lulesh", lambda: tarball_in(programs, "lulesh"), "mpicxx.mpich -O3 -DUSE_MPI=1 lulesh*.cc -o lulesh")


def hpcg(programs):
    command = "mpicxx.mpich -O3 -DHPCG_NO_OPENMP -Isrc src/*.cpp -o xhpcg"
    return built("xhpcg", lambda: tarball_in(programs, "hpcg"), command)


def lammps():
    """Debian's own build is linked with Open MPI, and lacks ReaxFF."""
    command = "make -C src yes-reaxff && make -C src -j2 mpi CC=mpicxx.mpich LINK=mpicxx.mpich CCFLAGS='-O2 -std=c++11'"

    def tarball():
        return run([ROOT / "scripts/fetch-debian-source", "lammps"], ROOT, timeout=1800).stdout.strip()

    return built("lammps", tarball, command, "src/lmp_mpi")


LENNARD_JONES = """
lattice fcc 0.85
region cube block 0 20 0 20 0 20
create_box 1 cube
create_atoms 1 box
mass 1 1
velocity all create 1.5 1
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix motion all nve
run 200
"""


def lammps_seconds(output):
    return float(re.search(r"Loop time of (\S+)", output)[1])


def hpcg_seconds(folder):
    """Of the timed solves, in the latest report."""
    report = max(Path(folder).glob("HPCG-Benchmark*.txt"), key=lambda path: path.stat().st_mtime).read_text()
    assert "result is VALID" in report, report
    return float(re.search(r"Benchmark Time Summary::Total=(\S+)", report)[1])

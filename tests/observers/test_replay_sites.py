"""A replay's analysis and trace name the recorded program's call sites, as those of a direct run do."""

import json
import shutil
from pathlib import Path

from support import BUILD
from support.runs import TestInFolder, emurun, mpiexec, run

EMUREPLAY = BUILD / "replay/emureplay"
EMURECORD = BUILD / "replay/emurecord"
BOTTLENECKS = BUILD / "tests/bottlenecks"
EXACT = ("--platform", Path(__file__).with_name("analysis_platform.toml"), "--compute", "ignore")
PLACE = ("call", "function", "file", "line", "object", "offset")
FORTRAN = """
subroutine exchange(rank)
  use mpi
  integer :: rank, got, error
  call MPI_Sendrecv(rank, 1, MPI_INTEGER, ieor(rank, 1), 0, got, 1, MPI_INTEGER, ieor(rank, 1), 0, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  if (got /= ieor(rank, 1) .or. error /= 0) error stop
end
use mpi
integer :: rank, error
call MPI_Init(error)
call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
call exchange(rank)
call MPI_Barrier(MPI_COMM_WORLD, error)
call MPI_Barrier(MPI_COMM_WORLD, error)
call MPI_Finalize(error)
end
"""
CXX = """#include <mpi.h>
namespace grid { void meet(int, double) { MPI_Barrier(MPI_COMM_WORLD); } }
int main() {
  MPI_Init(0, 0);
  grid::meet(0, 0);
  MPI_Finalize();
}
"""
FORMAT_1 = """emurun-trace 1 rank {0} of 2
compute 0.0025
irecv 0 0 {1} 7 8000
send 0 {1} 7 8000
wait 0
allreduce 0 1 8 builtin
finalize
end
"""


def places(sites):
    return {tuple(site[key] for key in PLACE) for site in sites}


class Sites(TestInFolder):
    def observe(self, *command, ranks=4):
        """The run, with its trace's `sites`."""
        result = emurun(ranks, *EXACT, "--analyse", "--trace", "t.json", *command, folder=self.folder)
        result.sites = json.loads((self.folder / "t.json").read_text())["emurun"]["call_sites"]
        return result

    def record(self, *command):
        return emurun(4, *EXACT, "--record", "trace", *command, folder=self.folder)

    def record_real(self, *command):
        mpiexec(4, EMURECORD, "trace", *command, folder=self.folder)

    def assert_same_figures(self, got, expected, path="analysis"):
        if isinstance(expected, dict):
            self.assertEqual(got.keys(), expected.keys(), path)
            for key in expected:
                self.assert_same_figures(got[key], expected[key], f"{path}.{key}")
        elif isinstance(expected, list):
            self.assertEqual(len(got), len(expected), path)
            for pair in zip(got, expected, strict=True):
                self.assert_same_figures(*pair, path)
        elif isinstance(expected, float):
            self.assertAlmostEqual(got, expected, delta=1e-9 * max(1, expected), msg=path)
        else:
            self.assertEqual(got, expected, path)

    def assert_same_places(self, replayed, direct):
        communicating = [site for site in direct.sites if site["call"] not in ("MPI_Comm_rank", "MPI_Comm_size")]
        self.assertEqual(places(replayed.sites), places(communicating))

    def test_the_analysis_is_that_of_the_direct_run(self):
        for program in [
            ("uneven", 10, 0, 0.01),
            ("relay", 10, 8, 0.02),
            ("ring", 20, 1000, 1e-4),
            ("incast", 3, 10**7, 0.005),
        ]:
            with self.subTest(program):
                shutil.copy(BOTTLENECKS, self.folder / "app")
                direct = self.observe("./app", *program)
                self.record("./app", *program)
                (self.folder / "app").unlink()
                replayed = self.observe(EMUREPLAY, "trace")
                self.assert_same_figures(replayed.summary["analysis"], direct.summary["analysis"])
                self.assert_same_places(replayed, direct)
                self.assertRegex(replayed.stderr, r"bottlenecks\.c:\d+")

    def test_every_family_of_calls(self):
        program = (BUILD / "tests/calls", "modes", "persistent", "probes", "collectives", "communicators", "topologies")
        self.record(*program)
        replayed = self.observe(EMUREPLAY, "trace")
        self.assertEqual({site["object"] for site in replayed.sites}, {"calls"})
        self.assertIn("MPI_Waitall", {site["call"] for site in replayed.sites})

    def test_both_recorders_in_each_language(self):
        for compiler, source, text, function in [
            ("mpifort", "my 100% #1.f90", FORTRAN, "exchange_"),
            ("mpicxx", "grille é.cpp", CXX, "grid::meet(int, double)"),
        ]:
            (self.folder / source).write_text(text)
            run([f"{compiler}.mpich", "-g", source, "-o", "my app"], self.folder)
            direct = self.observe("./my app")
            self.assertIn((function, source), {(site["function"], Path(site["file"]).name) for site in direct.sites})
            for record in (self.record, self.record_real):
                with self.subTest(source=source, recorder=record.__name__):
                    record("./my app")
                    self.assert_same_places(self.observe(EMUREPLAY, "trace"), direct)

    def test_a_real_run_of_a_stripped_program(self):
        run(["strip", "-o", "app", BOTTLENECKS], self.folder)
        program = ("./app", "ring", 3, 1000, 0)
        self.record_real(*program)
        self.assert_same_places(self.observe(EMUREPLAY, "trace"), self.observe(*program))

    def test_the_recorder_is_no_site(self):
        program = (BOTTLENECKS, "ring", 3, 1000, 1e-4)
        self.assertEqual(
            places(self.observe("--record", "trace", *program).sites), places(self.observe(*program).sites)
        )

    def assert_no_places(self, replayed, calls):
        self.assertEqual({site["call"] for site in replayed.sites} - {"MPI_Init", "MPI_Finalize"}, calls)
        for place in places(replayed.sites) | places(replayed.summary["analysis"]["critical_sites"]):
            self.assertEqual(place[1:], (None, None, None, "", 0))
        self.assertIn("at an unknown place", replayed.stderr)

    def test_format_1(self):
        (self.folder / "trace").mkdir()
        for rank in range(2):
            (self.folder / f"trace/rank-{rank}.txt").write_text(FORMAT_1.format(rank, 1 - rank))
        replayed = self.observe(EMUREPLAY, "trace", ranks=2)
        self.assertEqual(replayed.summary["bytes"], 2 * 8000 + 2 * 8)
        self.assert_within(1e-9, replayed.summary["analysis"]["critical_path"]["computation"], 0.0025)
        self.assert_no_places(replayed, {"MPI_Irecv", "MPI_Send", "MPI_Wait", "MPI_Allreduce"})

    def test_a_trace_of_simgrid(self):
        (self.folder / "trace").write_text("".join(f"{r} init\n{r} barrier\n{r} finalize\n" for r in range(2)))
        self.assert_no_places(self.observe(EMUREPLAY, "trace", ranks=2), {"MPI_Barrier"})

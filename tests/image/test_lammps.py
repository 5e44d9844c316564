"""An application as Debian packages it, with Open MPI. tests/validation/open_mpi_programs.py runs five more."""

from support.open_mpi_programs import APPLICATIONS
from support.runs import TestInFolder


class Lammps(TestInFolder):
    def test_a_melt_on_64_ranks_has_the_results_of_a_real_run(self):
        lammps = APPLICATIONS["lammps"]
        count, difference, emulation = lammps.compare(self.folder, "--compute", "ignore")
        self.assertEqual(count, 6 * 6)  # it prints six numbers every 50 of its 250 steps
        self.assertLessEqual(difference, lammps.tolerance)
        self.assertIn("on 64 procs for 250 steps", emulation.stdout)

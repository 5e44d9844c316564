"""Runs one program in each way in which it must behave alike."""

from support.runs import TestInFolder, emurun, mpiexec

PRIVATIZATIONS = ("mmap", "dlopen")


class TestEachWay(TestInFolder):
    def emulated(self, ranks, *command, options=(), check=None, **expectations):
        """Under both privatizations, each in an empty folder. `check` gets the run and that folder."""
        for privatization in PRIVATIZATIONS:
            with self.subTest(privatization):
                folder = self.new_folder()
                result = emurun(ranks, "--privatize", privatization, *options, *command, folder=folder, **expectations)
                if check:
                    check(result, folder)

    def each_way(self, ranks, *command, options=(), mpiexec_options=(), check=None, **expectations):
        """Under the real MPICH too, which shows that the test expects the right thing."""
        with self.subTest("mpiexec"):
            folder = self.new_folder()
            result = mpiexec(ranks, *mpiexec_options, *command, folder=folder, **expectations)
            if check:
                check(result, folder)
        self.emulated(ranks, *command, options=options, check=check, **expectations)

    def new_folder(self):
        folder = self.folder / str(len(list(self.folder.iterdir())))
        folder.mkdir()
        return folder

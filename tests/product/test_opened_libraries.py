"""Libraries that a rank opens are each copied or swapped, and still find each other."""

from pathlib import Path

from support import ROOT
from support.runs import TestInFolder, emurun, run

SOURCE = Path(__file__).resolve().with_name("opened_libraries.c")


class OpenedLibraries(TestInFolder):
    def test_copied_and_swapped_libraries_together(self) -> None:
        needs_large = ["./liblarge.so"]
        for name, needs in {"large": [], "fixed": needs_large, "lazy": needs_large, "late": []}.items():
            run(["cc", "-shared", "-fPIC", f"-D{name.upper()}", "-o", f"lib{name}.so", SOURCE, *needs], self.folder)
        for name, flag in {"fixed-address": "-no-pie", "any-address": "-pie"}.items():
            run(["mpicc.mpich", f"-I{ROOT}", flag, "-o", name, SOURCE], self.folder)
            for way, treatment in {"auto": "copied", "mmap": "swapped"}.items():
                with self.subTest(program=name, privatize=way):
                    emurun(3, "--privatize", way, f"./{name}", treatment, folder=self.folder)

    def test_a_copied_program_that_has_a_stub_for_the_address_of_a_function(self) -> None:
        (self.folder / "stub.c").write_text("""
            #include <mpi.h>
            #include <stdio.h>
            asm(".pushsection .data; .long puts - .; .popsection");
            int main() {
              MPI_Init(0, 0);
              puts("through the stub");
              return MPI_Finalize();
            }""")
        run(["mpicc.mpich", "-pie", "-Wl,-z,lazy", "-o", "stub", "stub.c"], self.folder)
        self.assertRegex(
            run(["readelf", "--dyn-syms", "-W", "stub"], self.folder).stdout, r": 0*[1-9a-f]\w* .* UND puts"
        )
        result = emurun(2, "--privatize", "dlopen", "./stub", folder=self.folder, timeout=60)
        self.assertEqual(result.stdout, "through the stub\n" * 2)

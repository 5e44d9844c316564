"""What `meson install` leaves is complete, and works after a move to a folder with a space in its name."""

import os
import re
import shlex
import tempfile
import unittest
from pathlib import Path

from terminal import ALL, TAB, completed

from support import BUILD, ROOT
from support.runs import ENVIRONMENT, run

HERE = Path(__file__).resolve().parent
RANKS = [f"rank {rank} of 3" for rank in range(3)]


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run(["meson", "install", "--no-rebuild", "--destdir", cls.folder / "staged"], BUILD)
        cls.root = (cls.folder / "staged").rename(cls.folder / "my tools")
        cls.bin = cls.find("emucalib").parent
        cls.commands = sorted(command.name for command in cls.bin.iterdir())
        cls.environment = {
            name: value for name, value in ENVIRONMENT.items() if name not in ("PYTHONPATH", "LD_LIBRARY_PATH")
        }
        cls.environment["PATH"] = f"{cls.bin}:{os.environ['PATH']}"
        run(["mpicc.mpich", "-w", ROOT / "tests/image/ranks.c", "-o", "ranks"], cls.folder)

    @classmethod
    def find(cls, name):
        return next(path for path in cls.root.glob(f"**/{name}") if not path.is_symlink())

    def do(self, *command, **expectations):
        return run(command, self.folder, environment=self.environment, **expectations)

    def test_no_link_leads_out_of_the_prefix_or_nowhere(self):
        for path in self.root.glob("**/*"):
            self.assertTrue(path.resolve(strict=True).is_relative_to(self.root.resolve()), path)

    def test_an_installed_platform_file_means_what_its_name_does(self):
        def listed(platform):
            command = ["emurun", "-np", 3, "--platform", platform, "--compute", "ignore", "./ranks"]
            result = self.do(*command)
            self.assertCountEqual(result.stdout.splitlines(), RANKS)
            return re.search(r"after (\S+) s", result.stderr)[1]

        self.assertEqual(listed(self.find("stampede.toml")), listed("stampede"))
        shipped = [line.split()[0] for line in self.do("emurun", "--list-platforms").stdout.splitlines()]
        self.assertCountEqual([file.stem for file in self.find("platforms").glob("*.toml")], shipped)
        self.assertEqual(
            self.find("collectives/mpich.toml").read_text(), self.do("emurun", "--show-rules", "mpich").stdout
        )

    def test_pkg_config_compiles_a_program(self):
        asked = self.do(
            "env", f"PKG_CONFIG_PATH={self.find('pkgconfig')}", "pkg-config", "--cflags", "--libs", "emurun"
        )
        source = "#include <emu.h>\n#include <mpi.h>\n"
        source += "int main() { MPI_Init(0, 0); emu_inject_seconds(2.5); MPI_Finalize(); }"
        (self.folder / "annotated.c").write_text(source)
        self.do("mpicc.mpich", "annotated.c", *shlex.split(asked.stdout), "-o", "annotated")
        self.assertIn("after 2.5 s", self.do("emurun", "-np", 1, "--compute", "ignore", "./annotated").stderr)

    def test_a_tool_finds_its_files(self):
        self.do("emurun", "-np", 3, "--trace", "trace.json", "./ranks")
        self.do("emureport", "trace.json")
        self.assertIn("MPI_Barrier", (self.folder / "trace.html").read_text())

    def test_emuscale_finds_the_player_and_the_recorder(self):
        scaled = self.do("emuscale", "-np", 9, "--learn-np", "2,4", "--small", "", "--compute", "ignore", "./ranks")
        self.assertIn("the check on 4 ranks is off by +0.0%", scaled.stderr.replace("-0.0%", "+0.0%"))

    def test_a_tool_names_the_library_that_it_lacks(self):
        # -S leaves out the folders of all installed packages.
        result = self.do("/usr/bin/python3", "-S", self.bin / "emufit", "--help", status=2)
        self.assertRegex(result.stderr, r"\Aemufit: it needs NumPy.*python3-numpy.*\n\Z")

    def test_each_command_has_a_page_with_every_word_of_its_help(self):
        for command in self.commands:
            with self.subTest(command):
                page = self.do("man", "--warnings", "-M", self.find("man1").parent, command)
                self.assertEqual(page.stderr, "")
                helped, shown = (
                    set(re.findall(r"\w+", text.lower())) for text in (self.do(command, "--help").stdout, page.stdout)
                )
                self.assertEqual(helped - shown - {"usage", "options"}, set())

    def test_completion(self):
        (self.folder / "my hosts").touch()
        (self.folder / "stampede-mine.toml").touch()
        (self.folder / "results").mkdir()
        expectations = {
            f"emurun --platf{TAB}": "emurun --platform",
            f"emurun -pp{TAB}": "emurun -ppn",
            f"emurun --network {ALL}": "emurun --network fluid hybrid loggps packet",
            f"emurun --kernels=sa{TAB}": "emurun --kernels=sample",
            f"emurun --platform stampede-{ALL}": "emurun --platform stampede-cpu stampede-mine.toml",
            f"emurun --profile sc{TAB}": "emurun --profile scalapack",
            f"emurun --hostfile my\\ h{TAB}": "emurun --hostfile 'my hosts'",
            f"emurun --record r{TAB}": "emurun --record results/",
            f"emurun --seed r{TAB}": "emurun --seed r",
            f"emurun --set a=b:c -l -env A B ./ran{TAB}": "emurun --set a=b:c -l -env A B ./ranks",
            f"emurun -wd{TAB}r{TAB}": "emurun -wdir results/",
            f"emurun -np 4 ./ranks --platf{TAB}": "emurun -np 4 ./ranks --platf",
            f"emusweep --np 1,2 --ret{TAB} -- --compute i{TAB}": "emusweep --np 1,2 --retry-failed -- --compute ignore",
            f"emucheck --stack{TAB}": "emucheck --stack-size",
            f"emutune --platform graph{TAB}": "emutune --platform graphene",
            f"emurun-build-hpl --tar{TAB}": "emurun-build-hpl --tarball",
        }
        lines = completed(expectations, self.find("completions"), self.folder, self.environment)
        self.assertEqual(lines, [shlex.split(line) for line in expectations.values()])

    def test_the_functions_of_newer_mpich(self):
        flags = [f"-I{ROOT}", "-Wl,--allow-shlib-undefined", self.find("libmpich.so.12")]
        self.do("mpicc.mpich", HERE / "newer.c", *flags, "-o", "newer")
        self.assertCountEqual(self.do("emurun", "-np", 3, "./newer").stdout.splitlines(), RANKS)
        self.assertIn("MPIX_Stream_progress, which", self.do("emurun", "-np", 3, "./newer", "more", status=1).stderr)

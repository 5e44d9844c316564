"""No tool writes over a file that it reads, and all of them read emurun's options as emurun does."""

import os
import shutil

from made_up import staircase, text_of, totals

from support import BUILD, ROOT
from support.runs import EMURUN, TestInFolder, run

AMDAHL = BUILD / "tests/amdahl"
PLATFORM = 'format = 1\nbase = "default"\n'
TIMINGS = "m,n,k,duration_s\n" + "".join(f"{n},{n},{n},{n**3 * 1e-10}\n" for n in range(10, 500, 10))


class ToolTest(TestInFolder):
    def save(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def tool(self, name, *words, status=0):
        emurun = [] if name in ("emufit", "emureport") else ["--emurun", EMURUN]
        return run([ROOT / "scripts" / name, *emurun, *words], self.folder, status=status)

    def refused(self, path, *words):
        with self.subTest(words):
            before = path.read_bytes()
            self.assertRegex(self.tool(*words, status=2).stderr, "would (replace|overwrite)")
            self.assertEqual(path.read_bytes(), before)


class Inputs(ToolTest):
    def test_emufit_keeps_its_measurements(self):
        named = self.save("dgemm.toml", TIMINGS)
        self.refused(named, "emufit", named, "-o", "dgemm.toml")
        timings = self.save("dgemm.csv", TIMINGS)
        (self.folder / "soft.toml").symlink_to(timings)
        self.refused(timings, "emufit", timings, "-o", "soft.toml")
        os.link(timings, self.folder / "fit-kernels.png")
        self.refused(timings, "emufit", timings, "-o", "fit.toml")

    def test_emureport_keeps_its_trace(self):
        trace = self.save("run.json", text_of(staircase(), totals()))
        os.link(trace, self.folder / "run.html")
        self.refused(trace, "emureport", trace)

    def test_emucheck_keeps_its_profile_and_the_programs_input(self):
        profile, data = self.save("p.json", "format = 1"), self.save("input.txt", "1 1")
        self.refused(profile, "emucheck", "--profile=p.json", "-np", 2, "--trace=p.json", AMDAHL, 1, 1)
        os.link(data, self.folder / "t.json")
        self.refused(data, "emucheck", "--profile=p.json", "-np", 2, "--trace=t.json", AMDAHL)

    def test_emusweep_keeps_inputs_that_lie_among_its_results(self):
        sweep = ("emusweep", "--np=1", "--out=out")
        self.tool(*sweep, "--", AMDAHL, 1, 1)
        table = self.folder / "out/results.csv"
        self.refused(table, *sweep, "--input", table, "--", AMDAHL, 1, 1)
        [output] = self.folder.glob("out/points/*/stderr")
        self.refused(output, *sweep, "--input", output, "--", AMDAHL, 1, 1)

    def test_emutune_keeps_inputs_that_lie_among_its_results(self):
        tune = ("emutune", "--nodes=1", "--memory=1GB", "--out=out")
        table = self.save("out/ranking.csv", PLATFORM)
        self.save("top.toml", 'format = 1\nbase = "out/ranking.csv"')
        self.refused(table, *tune, "--platform=top.toml", AMDAHL)
        self.refused(table, *tune, "--candidates", table, AMDAHL)
        shutil.copy(ROOT / "scripts/hpl/HPL.dat", table)
        self.refused(table, *tune, "--base", table, AMDAHL)


class Options(ToolTest):
    def test_emucheck_takes_the_flags_of_mpiexec_that_have_no_value(self):
        self.save("p.toml", "format = 1")
        for flag in ("-verbose", "-oversubscribe"):
            self.assertIn("PASSED", self.tool("emucheck", "--profile=p.toml", "-np", 2, flag, AMDAHL, 1, 1).stdout)

    def test_emucheck_leaves_an_emurun_option_after_the_program_to_the_program(self):
        self.save("p.toml", "format = 1")
        self.assertIn("PASSED", self.tool("emucheck", "--profile=p.toml", "-np", 2, AMDAHL, 1, 1, "--emurun=x").stdout)

"""emutune, judged by whole runs of HPL and by arithmetic."""

import csv
from dataclasses import replace

from support import ROOT, hpl
from support.runs import EMURUN, TestInFolder, emurun, run

# The default platform's dgemm, plus a pass over the matrix in each call.
BLOCKS_MATTER = """format = 1
base = "default"
hosts.slots = 2
kernels.dgemm = [{ per_mnk = "2 ps", per_mn = "0.1 ns" }]
"""
NOMINAL = ("--platform", "nominal")
ONE_CHOICE = ("--nb", 64, "--grid", "2x2", "--bcast", 1, "--depth", 0, "--swap", 0)


class Tuner(TestInFolder):
    def emutune(self, *options, **expectations):
        command = [ROOT / "scripts/emutune", "--emurun", EMURUN, *options, hpl.xhpl()]
        return run(command, self.folder, **expectations)

    def tune(self, *options, nodes=4, memory="10MB", **expectations):
        return self.emutune("--out", "out", "--nodes", nodes, "--memory", memory, *options, **expectations)

    def ranking(self):
        with (self.folder / "out/ranking.csv").open() as file:
            return list(csv.DictReader(file))

    def best_input(self):
        return [line.split()[0] for line in (self.folder / "out/HPL.dat").read_text().splitlines()]

    def test_screening_agrees_with_whole_runs(self):
        for broadcast, depth in ((5, 0), (0, 0), (1, 1)):
            with self.subTest(broadcast=broadcast, depth=depth):
                hpl_input = hpl.Input((16_000,), (32,), ((3, 4),), broadcasts=(broadcast,), depths=(depth,))
                [whole] = hpl.results(hpl.emulate(hpl.xhpl(), hpl_input, *NOMINAL, folder=self.folder).stdout)
                header, row = self.emutune(*NOMINAL, "--screen", "HPL.dat").stdout.splitlines()
                *settings, gflops, _ = row.split()
                self.assertEqual(settings, ["16000", "32", "3", "4", str(broadcast), str(depth), "0"])
                self.assertLess(len(row), header.index("full"))
                self.assert_within(0.02, float(gflops), whole.gflops)

    def test_screening_shows_the_other_settings_that_vary(self):
        hpl.Input((200,), (32,), ((1, 2),), panel_factorizations=(0, 2), recursive_factorizations=(0, 1)).write(
            self.folder
        )
        path = self.folder / "HPL.dat"
        lines = path.read_text().splitlines()
        lines[15:17] = ["2", "4 8"]
        path.write_text("\n".join(lines))
        result = self.emutune("--screen", "HPL.dat")
        header, *rows = map(str.split, result.stdout.splitlines())
        self.assertEqual(header[6:11], ["SWAP", "PFACT", "NBMIN", "RFACT", "Gflop/s"])
        self.assertEqual([row[7:10] for row in rows], [[p, n, r] for p in "02" for n in "48" for r in "01"])
        self.assertIn("PFACT=2 NBMIN=8 RFACT=0", result.stderr)

    def test_writes_an_input_that_runs_as_promised(self):
        (self.folder / "p.toml").write_text(BLOCKS_MATTER)
        options = ("--platform", "p.toml", "--nb", "8,16,32", "--bcast", "0,4", "--depth", 0, "--grid", "1x4,2x2")
        result = self.tune(*options, "--confirm", 2, nodes=2, memory="16MB")
        self.assertNotIn("small blocks", result.stderr)
        rows = self.ranking()
        self.assertLess(len(rows), 3 * 2 * 2 * 2 * 2)
        self.assertTrue(rows[0]["full_seconds"] and rows[1]["full_seconds"])
        best = rows[0]
        self.assertEqual(best["nb"], "32")
        self.assertIn("uncalibrated", best["warnings"])
        self.assertTrue(0.65 < 8 * int(best["n"]) ** 2 / 32e6 < 0.8)
        whole = emurun(4, "--platform", "../p.toml", hpl.xhpl(), folder=self.folder / "out")
        self.assert_within(0.005, float(best["gflops"]), hpl.results(whole.stdout)[0].gflops)

        again = self.tune(*options, "--confirm", 2, nodes=2, memory="16MB")
        self.assertNotRegex(again.stderr, r"[1-9]\d* to run")
        self.assertEqual(self.ranking(), rows)

    def test_warns_when_small_blocks_look_free(self):
        costs = ("--platform", "stampede-cpu", "--nb", "16,64", "--confirm", 0)
        self.assertIn("as fast at NB=16", self.tune(*ONE_CHOICE, *costs).stderr)

    def test_keeps_the_other_settings_of_the_base(self):
        base = hpl.Input(threshold=8.5, panel_factorizations=(0,), swap_threshold=77)
        base.write(self.folder)
        path = self.folder / "HPL.dat"
        expected = [line.split()[0] for line in path.read_text().splitlines()]
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\t caf\xe9\r\n"))
        self.tune(*ONE_CHOICE, "--n", 500, "--base", "HPL.dat")
        for line, value in {6: "500", 8: "64", 11: "2", 12: "2", 23: "1"}.items():
            expected[line - 1] = value
        self.assertEqual(self.best_input()[2:], expected[2:])

    def test_a_prime_number_of_ranks_gets_a_grid_that_leaves_one_idle(self):
        self.tune("--n", 256, "--nb", 64, "--bcast", 1, "--depth", 0, "--swap", 0, nodes=17)
        self.assertEqual({int(row["p"]) * int(row["q"]) for row in self.ranking()}, {16})

    def test_reads_back_any_threshold_that_it_accepts(self):
        text = (ROOT / "scripts/hpl/HPL.dat").read_text()
        (self.folder / "base.dat").write_text(text.replace("16.0 ", "16e99 "))
        self.tune(*ONE_CHOICE, "--base", "base.dat", "--confirm", 0)
        self.emutune("--screen", "out/HPL.dat")

    def test_ranks_just_the_listed_candidates(self):
        (self.folder / "list.csv").write_text("N;NB;P;Q;BCAST;DEPTH;SWAP\n300;32;2;2;0;0;0\n900;32;2;2;0;0;0\n")
        self.tune("--candidates", "list.csv")
        self.assertEqual([row["n"] for row in self.ranking()], ["900", "300"])

    def test_refuses_bad_input_with_its_cause(self):
        (self.folder / "list.csv").write_text("n,nb,p,q,bcast,depth,swap\n300,32,2,2,6,0,0\n")
        (self.folder / "sheet.csv").write_text("n,nb,p,q,bcast,depth,swap\n#REF!,32,2,2,0,0,0\n300,32,2,2,0,0,0\n")
        (self.folder / "newer.csv").write_text("n,nb,p,q,bcast,depth,swap,format\n300,32,2,2,0,0,0,2\n")
        for options, cause in (
            (("--candidates", "newer.csv"), "newer.csv:2: the file is in format 2"),
            (("--candidates", "sheet.csv"), "sheet.csv:2: #REF!"),
            (("--memory", "192"), "with its unit"),
            (("--nb", "64,x"), "--nb is 'x'"),
            (("--grid", "3x3"), "needs 9 ranks"),
            (("--n", 100_000), "no candidate fits"),
            (("--platform", "nowhere"), "nowhere"),
            (("--platform", "dahu-2020-01", "--nodes", 33, "--memory", "1GB"), "cannot place 1056 ranks"),
            (("--candidates", "list.csv"), "list.csv:2: bcast"),
            (("--base", "missing.dat"), "missing.dat"),
            (("--screen", "HPL.dat"), "cannot be used with --screen"),
        ):
            with self.subTest(options=options):
                self.assertIn(cause, self.tune(*options, status=2).stderr)
        self.assertFalse((self.folder / "out/HPL.dat").exists())

    def test_names_the_line_of_a_value_that_hpl_would_misread(self):
        replace(hpl.Input(), sizes=("20,000",)).write(self.folder)
        self.assertIn("HPL.dat:6: N is '20,000'", self.emutune("--screen", "HPL.dat", status=2).stderr)

    def test_leaves_the_users_own_input_alone(self):
        hpl.Input().write(self.folder)
        before = (self.folder / "HPL.dat").read_text()
        self.assertIn("would be overwritten", self.tune("--out", ".", status=2).stderr)
        self.assertEqual((self.folder / "HPL.dat").read_text(), before)

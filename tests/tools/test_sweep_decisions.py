"""How emusweep judges points: figures, weak scaling, costs, the largest size, and the page."""

import json

from browser import start_browser
from sweeps import MODELLED, SweepTest

from support import BUILD

REGIONS = BUILD / "tests/regions"
# 100 s of set-up, then 2 + 8 / ranks: 10, 6, 4 and 3 s on 1, 2, 4 and 8 ranks.
SOLVER = (*MODELLED, "-ppn", 2, REGIONS, "s100", "+solve", "s{2+8/ranks}", "-solve")


class Figures(SweepTest):
    def print_in_points(self, *texts):
        for folder, text in zip(self.column("folder"), texts, strict=True):
            (self.folder / "out" / folder / "stdout").write_text(text)

    def test_a_region_leaves_out_the_set_up_and_judging_anew_runs_nothing(self):
        self.sweep("--np", "1,2,4,8", *SOLVER)
        stamps = self.run_stamps()
        said = self.sweep("--np", "1,2,4,8", "--region", "solve", "--min-efficiency", "62.5%", *SOLVER).stderr
        self.assertEqual(self.run_stamps(), stamps)
        self.assert_column("figure", [10, 6, 4, 3])
        self.assert_column("strong_efficiency", [1, 10 / 12, 10 / 16, 10 / 24])
        self.assert_column("speedup", [1, 110 / 106, 110 / 104, 110 / 103])
        self.assert_column("nodes", [1, 1, 2, 4])
        self.assert_column("node_hours", [110 / 3600, 106 / 3600, 2 * 104 / 3600, 4 * 103 / 3600])
        self.assert_column("figure_node_hours", [10 / 3600, 6 / 3600, 2 * 4 / 3600, 4 * 3 / 3600])
        self.assert_column("ranks", [4], "sizes.csv")
        self.assertIn("4 ranks on 2 nodes", said)
        said = self.sweep("--np", "1,2,4,8", "--region", "slove", *SOLVER, status=1).stderr
        self.assertIn("no region 'slove', only solve", said)
        self.assertFalse((self.folder / "out/sizes.csv").exists())

    def test_weak_scaling_compares_with_the_fewest_ranks(self):
        command = (*MODELLED, "./amdahl", "{ranks}", "{8*ranks}")  # ranks + 8 seconds
        said = self.sweep("--np", "2,4,8", "--weak", "--min-efficiency", "0.6", *command).stderr
        self.assert_column("weak_efficiency", [1, 10 / 12, 10 / 16])
        self.assert_column("speedup", [None] * 3)
        self.assertIn("the largest that was tried", said)
        self.assertNotIn("--sequential", said)

    def test_the_last_match_counts_and_a_point_without_one_has_no_figure(self):
        axes = ("--np", "1,2,4,8")
        self.sweep(*axes, *SOLVER)
        self.print_in_points("x = 99\nx = 2\n", "x = 0.3D+01\r\n", "nothing\n", "x = nan\n")
        said = self.sweep(*axes, "--rate", r"x = (\S+)$", "--min-efficiency", "0.7", *SOLVER, status=1).stderr
        self.assert_column("figure", [2, 3, None, None])
        self.assert_column("strong_efficiency", [1, 0.75, None, None])
        for words in ("2 of 4 points finished without", "no line of its stdout", "a larger point has no efficiency"):
            self.assertIn(words, said)
        self.assertIn("'nan'", self.column("why_no_figure")[3])
        self.print_in_points("nothing", "x = 3", "x = 2", "x = 1")
        self.sweep(*axes, "--time", r"x = (\S+)", *SOLVER, status=1)
        self.assert_column("strong_efficiency", [None] * 4)

    def test_the_analysis_becomes_columns(self):
        self.sweep("--np", "1,3", *MODELLED, "--analyse", REGIONS, "s2", "r1", "b")  # ranks work 2, 3 and 4 s
        self.assert_column("load_balance", [1, 3 / 4])
        self.assert_column("path_computation_seconds", [2, 4])
        self.assertEqual(self.column("best_change")[1], "balance")

    def test_an_earlier_sweep_keeps_its_columns_and_needs_no_new_key(self):
        words = ("--np", "2", "--value", "figure=7", *MODELLED, "./amdahl", "{figure}", 2)
        self.sweep(*words)
        for path in self.run_stamps():
            result = json.loads(path.read_text())
            del result["summary"]["hosts"]
            path.write_text(json.dumps(result))
        self.assertIn("1 done before", self.sweep(*words).stderr)
        for column, expected in (("figure", 7), ("figure_", 8), ("node_hours", None)):
            self.assert_column(column, [expected])

    def test_mistakes_are_refused_before_anything_runs(self):
        for words, said in (
            (("--time", "("), "regular expression"),
            (("--rate", "x"), "0 groups"),
            (("--time", "(x)", "--region", "a"), "only one"),
            (("--min-efficiency", "70"), "70%"),
            (("--weak", "--sequential", "1"), "grows"),
            (("--region", "a", "--small", "s1"), "whole run"),
        ):
            self.assertIn(said, self.sweep("--np", "2", *words, *SOLVER, status=2).stderr)
        self.assertFalse((self.folder / "out").exists())


class Page(SweepTest):
    def test_it_fits_follows_the_systems_colours_and_keeps_text_as_text(self):
        names = ["<i>a</i>&amp;", "=" + "b" * 150]
        axes = ("--np", "2,4", "--value", f"name={','.join(names)}", "--region", "solve", "--min-efficiency", "0.7")
        self.sweep(*axes, *MODELLED, "--analyse", *SOLVER[len(MODELLED) :], "x{name}")
        self.assertEqual(self.column("name")[2], f"'{names[1]}")
        browser = start_browser()
        self.addCleanup(browser.quit)
        browser.set_window_size(1024, 700)
        browser.get((self.folder / "out/comparison.html").as_uri())

        def of_all(selector, expression):
            return browser.execute_script(f"return [...document.querySelectorAll('{selector}')].map(e => {expression})")

        self.assertEqual(of_all("i, script, link, [src]", "e.tagName"), [])
        self.assertEqual(of_all(".chosen td:first-child", "e.textContent"), names)
        self.assertEqual(of_all(".chosen td:nth-child(5)", "e.textContent"), ["75.0%"] * 2)  # 2 x 6 s over 4 x 4 s
        self.assertEqual(len(of_all("circle", "0")), 3 * 4)
        self.assertEqual(of_all("html, .scrolls", "e.scrollWidth - e.clientWidth"), [0, 0])
        for scheme, is_dark in (("light", False), ("dark", True)):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            for selector, colour, is_paper in (
                ("body", "backgroundColor", True),
                ("td", "color", False),
                ("text", "fill", False),
            ):
                red = of_all(selector, f"+getComputedStyle(e).{colour}.match(/\\d+/)[0]")[0]
                self.assertTrue(red < 60 if is_dark == is_paper else red > 200, (scheme, selector, red))

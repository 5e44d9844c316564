"""The page in Chromium, worked with the mouse and the keys, and judged by its text and its pixels."""

import numpy as np
from browser import open_page, start_browser
from made_up import EMUREPORT, flicker, message, staircase, state, text_of, totals
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By

from support import BUILD, ROOT
from support.runs import TestInFolder, emurun, run

COMPUTE, KERNEL, MPI = np.array([(150, 218, 226), (62, 164, 201), (232, 110, 90)])
TRANSFER, WAITING, NOTHING, HEAVIEST = np.array([(243, 182, 76), (205, 78, 72), (243, 245, 247), (18, 38, 92)])
MARGINS = {"gantt": (64, 6, 12, 22), "by-rank": (64, 8, 12, 22), "matrix": (64, 6, 12, 40)}


class Page(TestInFolder):
    @classmethod
    def setUpClass(cls):
        cls.browser = start_browser()
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.assertEqual([entry for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"], [])

    def open(self, *options):
        run([EMUREPORT, "trace.json", *options], self.folder)
        open_page(self.browser, self.folder / "trace.html")

    def show(self, events, whole, *options):
        (self.folder / "trace.json").write_text(text_of(events, whole))
        self.open(*options)

    def find(self, name):
        self.browser.execute_script("return new Promise(requestAnimationFrame)")
        return self.browser.find_element(By.ID, name)

    def text(self, name):
        return self.find(name).text

    def place(self, name, x, y):
        """The canvas, and the pixel at those fractions of its plot."""
        canvas = self.find(name)
        size, (left, top, right, bottom) = canvas.size, MARGINS[name]
        return canvas, left + x * (size["width"] - left - right), top + y * (size["height"] - top - bottom)

    def on_screen(self, name, x, y):
        canvas, x, y = self.place(name, x, y)
        script = "arguments[0].scrollIntoView({block: 'nearest'}); return arguments[0].getBoundingClientRect()"
        box = self.browser.execute_script(script, canvas)
        return round(box["x"] + x), round(box["y"] + y)

    def point(self, name, x, y):
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(*self.on_screen(name, x, y))
        actions.perform()

    def tooltip(self, name, x, y):
        self.point(name, x, y)
        return self.text("tooltip").splitlines()

    def pixel(self, name, x, y):
        script = "const [canvas, x, y] = arguments; return [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]"
        return self.browser.execute_script(script, *self.place(name, x, y))[:3]

    def assert_colour(self, x, y, expected, name="gantt", within=1):
        np.testing.assert_allclose(self.pixel(name, x, y), expected, atol=within)

    def drag(self, start, end):
        self.point("gantt", *start)
        ActionChains(self.browser).click_and_hold().perform()
        self.point("gantt", *end)
        ActionChains(self.browser).release().perform()

    def view(self):
        script = "return [gantt.time.at(0) / 1e9, gantt.time.at(1) / 1e9, gantt.rows.at(0), gantt.rows.at(1)]"
        return self.browser.execute_script(script)

    def test_the_totals_are_those_of_the_trace(self):
        self.show(staircase(), totals())
        self.assertEqual(self.text("headline"), "solver: 1 s on 4 ranks of bench")
        self.assertEqual(self.text("command"), "./solver 'two words'")
        self.assertRegex(self.text("split"), r"(?s)Compute20.0%.*Kernels25.0%.*Transfer10.0%.*Waiting45.0%\n450 ms")
        for y, colour in [(0.9, COMPUTE), (0.6, KERNEL), (0.35, TRANSFER), (0.1, WAITING)]:
            self.assert_colour(0.9, y, colour, "by-rank")
        self.assertEqual(self.tooltip("by-rank", 0.9, 0.5)[::4], ["Rank 3 on node-1", "Waiting: 300 ms (30.0%)"])
        self.assertRegex(self.text("contention"), r"2 of 8 messages \(25.0%\) by 50 ms in all, which is 25.0%")
        self.assertIn("The links below account for 100.0% of the delay", self.text("contention"))
        self.assertEqual(self.text("links").splitlines()[1:], ["node-0 up 5 kB 25.0%", "50 ms"])
        self.assertEqual(
            self.text("sites").splitlines()[1:],
            ["MPI_Recv pull halo.c:12 4 2 s 500 ms 50.0%", "MPI_Send push solver+0x1234 8 200 ms 25 ms 5.0%"],
        )
        self.assertEqual([self.text(notice) for notice in ("coarsened", "limits", "outcome")], [""] * 3)

        self.assert_colour(0.9, 0.1, HEAVIEST, "matrix")
        self.assert_colour(0.1, 0.9, NOTHING, "matrix")
        self.assertEqual(self.tooltip("matrix", 0.4, 0.6), ["From rank 2 to rank 1", "70 B in 7 messages"])
        self.find("by-messages").click()
        self.assert_colour(0.4, 0.6, HEAVIEST, "matrix")

    def test_states_and_arrows_are_drawn_where_they_happened(self):
        self.show(staircase(), totals())
        for rank in range(4):
            turn = 0.3 + 0.1 * rank
            for x, colour in [(0.19, COMPUTE), (0.21, KERNEL), (turn - 0.01, KERNEL), (turn + 0.01, MPI)]:
                self.assert_colour(x, (rank + 0.15) / 4, colour)
        self.assertEqual(self.tooltip("gantt", 0.4, 0.6), ["dgemm", "Rank 2 on node-1", "300 ms, from 200 ms"])
        middle = (0.78, 0.425)  # two fifths of the way
        self.assertEqual(
            self.tooltip("gantt", *middle), ["Message of 5 kB", "From rank 0 to rank 3", "200 ms, from 700 ms"]
        )
        self.assertLess(min(self.pixel("gantt", 0.78, 0.425 + step / 128)[0] for step in (-1, 0, 1)), 180)
        self.find("arrows").click()
        self.assert_colour(*middle, MPI)

    def test_a_swarm_of_short_messages_leaves_the_long_one_visible(self):
        swarm = [end for number in range(2000) for end in message(2 + number, 1, 2, 50 * number, 50 * number + 1, 8)]
        self.show(staircase() + swarm, totals())
        self.assertIn("2,001 messages in view. Arrows show the 1 that last", self.text("view"))
        self.assert_colour(0.05, 0.45, COMPUTE)
        self.assertEqual(self.tooltip("gantt", 0.78, 0.425)[0], "Message of 5 kB")

    def test_buttons_keys_wheel_and_drags_move_the_view(self):
        self.show(staircase(), totals())
        self.find("time-in").click()
        self.find("ranks-in").click()
        self.assertIn("From 250 ms to 750 ms, ranks 1–2.", self.text("view"))
        self.assert_colour(0.29, 0.1, KERNEL)
        self.assert_colour(0.31, 0.1, MPI)
        self.find("gantt").send_keys(Keys.ARROW_LEFT)
        self.assertIn("From 150 ms to 650 ms", self.text("view"))
        self.assert_colour(0.09, 0.1, COMPUTE)
        self.drag((0.7, 0.75), (0.3, 0.25))
        np.testing.assert_allclose(self.view(), [0.35, 0.85, 2, 4], atol=0.02)

        self.find("gantt").send_keys("0")
        origin = ScrollOrigin.from_viewport(*self.on_screen("gantt", 0.2, 0.5))
        ActionChains(self.browser).scroll_from_origin(origin, 0, -208).perform()  # 300 ln 2
        self.assert_colour(0.19, 0.05, COMPUTE)
        self.assert_colour(0.39, 0.05, KERNEL)
        np.testing.assert_allclose(self.view(), [0.1, 0.6, 0, 4], atol=0.01)

        self.find("reset").click()
        ActionChains(self.browser).key_down(Keys.SHIFT).perform()
        self.drag((0.6, 0.5), (0.2, 0.25))
        ActionChains(self.browser).key_up(Keys.SHIFT).perform()
        np.testing.assert_allclose(self.view(), [0.2, 0.6, 1, 2], atol=0.02)

    def test_a_coarsened_timeline_says_so_and_keeps_the_proportions(self):
        self.show(flicker(4, 1000), totals(), "--max-states=200", "--max-messages=700")
        self.assertRegex(self.text("coarsened"), "8,004 states.*one message in 8.*--trace-window.*--trace-ranks")
        self.find("arrows").click()
        self.assert_colour(0.26, 0.05, 0.75 * COMPUTE + 0.25 * MPI, within=3)
        self.assertRegex("\n".join(self.tooltip("gantt", 0.26, 0.05)), r"(?s)states merged.*Compute 7[456]%, Kernel 0%")
        self.assertEqual(self.tooltip("gantt", 0.7, 0.1), ["dgemm", "Rank 0 on node-0", "500 ms, from 500 ms"])

    def test_6006_ranks_blend_from_afar_and_separate_up_close(self):
        events = [state(rank, ("compute", "mpi")[rank % 2], f"state {rank % 2}", 0, 1e6) for rank in range(6006)]
        self.show(events, totals(6006))
        self.assert_colour(0.5, 0.5, (COMPUTE + MPI) / 2, within=8)  # a pixel holds 11 or 12 ranks
        self.find("go-to").send_keys("5001", Keys.ENTER)
        self.assertIn("ranks 4991–5011", self.text("view"))
        self.assert_colour(0.5, 0.5, MPI)
        self.assert_colour(0.5, 0.5 + 1 / 21, COMPUTE)
        self.assertEqual(self.tooltip("gantt", 0.5, 0.5)[1], "Rank 5001 on node-2500")

    def test_limits_and_an_early_end_are_told(self):
        events = [state(3, "mpi", "MPI_Recv", 7_000_000_000.001, 0.1)]
        self.show(events, totals() | {"window": [7000, 7001], "outcome": "deadlock"})
        self.assertIn("1 of 4 ranks and the time from 7,000 s to 7,001 s", self.text("limits"))
        self.assertIn("deadlock", self.text("outcome"))
        self.assertEqual(self.tooltip("gantt", 0.5, 0.5)[1:], ["Rank 3 on node-1", "100 ns, from 7,000.000000001 s"])
        self.show([], totals() | {"links": [], "call_sites": [], "matrix": {"ranks_per_cell": 1, "cells": []}})
        self.assertIn("no states", self.text("view"))

    def test_a_trace_from_emurun_shows_a_late_sender(self):
        # Rank 0 computes for 10 s, then sends 3000 bytes, which take 5 s on this platform.
        options = [
            "--platform",
            ROOT / "tests/observers/trace_platform.toml",
            "--compute=ignore",
            "--trace",
            "trace.json",
        ]
        emurun(2, *options, BUILD / "tests/scenes", "late", folder=self.folder)
        self.open()
        self.assertRegex(self.text("split"), r"(?s)Compute33.3%.*Kernels0.0%.*Transfer33.3%.*Waiting33.3%")
        self.assertIn("uncalibrated", self.text("warnings"))
        self.assert_colour(0.6, 0.1, COMPUTE)
        self.assert_colour(0.7, 0.1, MPI)
        self.assertEqual(self.tooltip("gantt", 0.3, 0.75)[::2], ["MPI_Recv", "15 s, from 0 s"])
        self.assertEqual(
            self.tooltip("gantt", 5 / 6, 0.5), ["Message of 3 kB", "From rank 0 to rank 1", "5 s, from 10 s"]
        )
        self.assertRegex(self.text("sites"), r"MPI_Recv .*scenes.c:\d+ 1 15 s")

    def test_names_stay_text(self):
        name = """</script><img src=x onerror="document.title='hit'"><!--<script> '&amp;' $data \\ é"""
        whole = totals() | {"command": ["a", name, "\ufffdA"], "platform": name, "outcome": name, "warnings": [name]}
        whole["hosts"]["0"] = whole["links"][0]["name"] = name
        whole["call_sites"][0] |= {"call": name, "function": name, "file": name}
        self.show(staircase(name), whole)
        for part, times in {"headline": 1, "outcome": 1, "warnings": 1, "links": 1, "sites": 3}.items():
            self.assertEqual(self.text(part).count(name), times, part)
        self.assertRegex(self.text("command"), "</script><img.*\ufffdA")
        self.assertEqual(self.tooltip("gantt", 0.25, 0.1)[:2], [name, f"Rank 0 on {name}"])
        self.assertEqual(self.browser.title, f"a on 4 ranks of {name}")
        self.assertEqual(self.browser.find_elements(By.TAG_NAME, "img"), [])

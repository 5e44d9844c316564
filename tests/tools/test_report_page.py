"""The page in Chromium and in Firefox, worked with the mouse and the keys, and judged by its text and its pixels."""

import base64
import io

import numpy as np
from browser import set_dark
from firefox import start_firefox
from made_up import flicker, message, staircase, state, totals
from matplotlib.image import imread
from report_user import COMPUTE, HEAVIEST, KERNEL, MARK, MPI, NOTHING, PATH, TRANSFER, WAITING, PageTest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By

from support import BUILD, ROOT
from support.runs import emurun


def analysed(sentence="the run is limited by latency.", call="MPI_Recv"):
    """The path of the staircase follows its message from rank 0 to rank 3."""
    parts = ("memory_contention", "overheads", "bandwidth", "network_contention", "within_hosts", "other")
    sites = [{"call": call, "function": "pull", "messages": 1, "seconds": 0.9}]
    sites.append({"call": None, "messages": 0, "seconds": 0.1})
    split = dict.fromkeys(parts, 0) | {"computation": 0.8, "latency": 0.2}
    analysis = {"diagnosis": [sentence, "it would gain 0.1 s."], "critical_path": split, "critical_sites": sites}
    return totals() | {"analysis": analysis, "critical_path": [[0, 0, 0.7], [3, 0.9, 1]]}


class Page(PageTest):
    def show_late_sender(self, *options):
        """Rank 0 computes for 10 s, then sends 3000 bytes, which take 5 s on this platform."""
        platform = ["--platform", ROOT / "tests/observers/trace_platform.toml", "--compute=ignore"]
        emurun(2, *platform, *options, "--trace", "trace.json", BUILD / "tests/scenes", "late", folder=self.folder)
        self.open()

    def screen(self):
        image = imread(io.BytesIO(base64.b64decode(self.browser.execute("screenshot", {"full": False})["value"])))
        return np.rint(255 * image[:, :, :3])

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
        self.assertEqual(self.rows("links"), [["node-0 up", "5 kB", "25.0%", "50 ms"]])
        self.assertEqual(
            [" ".join(row) for row in self.rows("sites")],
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
        self.show_late_sender()
        self.assertIn("The run is limited by", self.text("verdict"))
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

    def test_the_page_opens_with_the_warnings_and_the_diagnosis(self):
        self.show(staircase(), analysed() | {"warnings": ["no calibration"]})
        self.assertEqual(self.text("verdict"), "The run is limited by latency.")
        self.assertEqual(self.text("findings"), "It would gain 0.1 s.")
        self.assertRegex(self.text("path-parts"), r"^Computation 800 ms \(80.0%\)\sLatency 200 ms \(20.0%\)$")
        tops = [self.find(name).rect["y"] for name in ("warnings", "verdict", "split", "gantt")]
        self.assertEqual(tops, sorted(tops))
        self.assertEqual(self.rows("path-sites")[1], ["After the last call", "", "", "0", "100 ms", "10.0%"])

        name = "<img src=x></script>"
        self.show(staircase(), analysed(name, name))
        self.assertEqual((self.text("verdict"), self.rows("path-sites")[0][0]), (name, name))

    def test_the_critical_path_is_marked_and_can_be_followed(self):
        self.show(staircase(), analysed())
        for x, row, colour in [(0.5, 0, PATH), (0.95, 3, PATH), (0.95, 0, MPI), (0.1, 3, COMPUTE)]:
            self.assert_colour(x, (row + 0.85) / 4, colour)
        self.assertEqual(self.tooltip("gantt", 0.1, 0.1)[3:], ["The critical path runs through it"])
        self.assertEqual(self.tooltip("gantt", 0.1, 0.9)[3:], [])
        self.tab_to("gantt")
        self.assertEqual(self.press("c"), ["Critical path", "Rank 0 on node-0", "700 ms, from 0 s"])
        self.assertEqual(self.press("c"), ["Critical path", "Rank 3 on node-1", "100 ms, from 900 ms"])
        self.assertIn("No more", self.press("c")[0])
        self.assertEqual(self.press_shifted("c")[1], "Rank 0 on node-0")
        self.press(Keys.ESCAPE)
        self.find("path").click()
        self.assert_colour(0.5, 0.85 / 4, MPI)
        self.assertEqual(self.text("path-note"), "")

    def test_a_critical_path_that_ends_early_says_so(self):
        self.show(
            staircase(), analysed() | {"critical_path": [[i % 4, i / 1e6, (i + 1) / 1e6] for i in range(250_000)]}
        )
        self.assertIn("marked only until 250 ms", self.text("path-note"))
        self.assert_colour(0.1, 0.85 / 4, PATH)
        self.assert_colour(0.28, 0.85 / 4, KERNEL)

    def test_messages_of_ranks_that_were_not_traced_are_shown(self):
        self.show_late_sender("--trace-ranks", "1")
        self.assertIn("1 message in view, 1 of them to or from ranks outside the timeline", self.text("view"))
        expected = ["Message of 3 kB", "From rank 0 (not in the timeline) to rank 1", "5 s, from 10 s"]
        self.assertEqual(self.tooltip("gantt", 5 / 6, 0.275), expected)
        self.assertIn("ranks that are not in the timeline", self.text("path-note"))
        self.find("go-to").send_keys("0", Keys.ENTER)
        self.assertEqual(self.text("no-rank"), "Rank 0 is not in the timeline.")

    def test_what_the_window_cuts_has_its_true_length(self):
        self.show_late_sender("--trace-window", "8:12")
        expected = ["15 s, from 0 s", "Cut by --trace-window: 4 s of it is shown"]
        self.assertEqual(self.tooltip("gantt", 0.3, 0.7)[2:4], expected)
        self.assertEqual(self.tooltip("gantt", 0.75, 0.35)[::2], ["Message of 3 kB", "5 s, from 10 s"])

    def test_an_older_trace_says_what_it_lacks(self):
        self.show([state(0, "mpi", "MPI_Recv", 2e5, 3e5)], totals() | {"window": [0.2, 0.5]})
        self.assertIn("no diagnosis", self.text("verdict"))
        self.assertIn("Messages with an end outside it are left out", self.text("limits"))
        self.assertEqual(self.tooltip("gantt", 0.5, 0.5)[3], "May be cut by --trace-window")

    def test_the_pointer_finds_the_cell_that_the_screen_shows(self):
        cells = [[row, column, 1, 100] for row in range(200) for column in range(200) if (row + column) % 2]
        self.show(staircase(), totals(200) | {"matrix": {"ranks_per_cell": 1, "cells": cells}})
        left, top = self.on_screen("matrix", 0.4, 0.4)
        screen = self.screen()
        for step in range(16):
            x, y = left + step, top - step // 2
            self.point_at(x, y)
            is_full = "100 B" in self.text("tooltip")
            np.testing.assert_allclose(screen[y, x], HEAVIEST if is_full else NOTHING, atol=1)

    def test_the_matrix_zooms_and_moves(self):
        self.show(staircase(), totals(16))
        self.find("matrix-in").click()
        self.assertEqual(self.tooltip("matrix", 0.05, 0.95)[0], "From rank 11 to rank 4")
        self.drag((0.2, 0.2), (0.8, 0.8), "matrix")
        self.assertEqual(self.tooltip("matrix", 0.45, 0.05), ["From rank 0 to rank 3", "5 kB in 1 message"])
        self.assert_colour(0.45, 0.05, HEAVIEST, "matrix")
        self.find("matrix-reset").click()
        origin = ScrollOrigin.from_viewport(*self.on_screen("matrix", 0.99, 0.99))
        ActionChains(self.browser).scroll_from_origin(origin, 0, -208).perform()  # 300 ln 2
        self.assertEqual(self.tooltip("matrix", 0.05, 0.05)[0], "From rank 8 to rank 8")

    def test_the_pointer_finds_the_nearest_of_close_arrows(self):
        times = [0.1 + 0.002 * number for number in range(4)]  # about two pixels apart
        close = [end for i, time in enumerate(times) for end in message(2 + i, 0, 3, 1e6 * time, 1e6 * time, i)]
        self.show(staircase() + close, totals())
        found = [self.tooltip("gantt", time, 0.4)[0] for time in times]
        self.assertEqual(found, [f"Message of {size} B" for size in range(4)])

    def test_the_keyboard_alone_reaches_the_figures_of_every_chart(self):
        self.show(staircase(), totals())
        self.tab_to("by-rank")
        self.assertEqual(self.press(Keys.END, Keys.LEFT)[::4], ["Rank 2 on node-1", "Waiting: 400 ms (40.0%)"])
        self.assertEqual(self.press(Keys.ENTER, Keys.ENTER), ["compute", "Rank 2 on node-1", "200 ms, from 0 s"])
        self.assertEqual(self.press(Keys.RIGHT, Keys.DOWN), ["dgemm", "Rank 3 on node-1", "400 ms, from 200 ms"])
        self.assert_colour(0.6, 0.9, MARK)
        self.assertEqual(self.press("m"), ["Message of 5 kB", "From rank 0 to rank 3", "200 ms, from 700 ms"])
        self.assertEqual(self.press("m"), ["Rank 3 has no later message in the timeline"])
        self.assertEqual(self.press("+", "+", Keys.LEFT, Keys.LEFT)[0], "compute")
        self.assertIn("From 0 s to 250 ms", self.text("view"))
        self.assertEqual(self.press(Keys.ESCAPE), [])
        self.tab_to("matrix")
        cell = self.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.RIGHT)
        self.assertEqual(cell, ["From rank 2 to rank 1", "70 B in 7 messages"])
        self.assertEqual(self.find("spoken").get_attribute("textContent"), ". ".join(cell))
        self.press(Keys.TAB, Keys.TAB, Keys.ENTER)
        self.assertEqual(self.browser.find_element(By.CSS_SELECTOR, "#links [aria-sort=ascending]").text, "Link")

    def test_every_table_is_whole_in_a_narrow_window_and_sorts(self):
        self.addCleanup(self.browser.set_window_rect, width=1300, height=1400)
        self.browser.set_window_rect(width=1024, height=768)
        link = {"utilisation": 1, "delay_seconds": 123.4e-6}
        links = [
            link | {"name": f"leaf-{i} to spine-1234, cable 3, out", "bytes": 999 + 7**i % 5000} for i in range(60)
        ]
        whole = analysed(call="MPI_Ineighbor_alltoallw") | {"links": links}
        whole["call_sites"][0] |= {"function": "long_" * 40, "file": "deep/" * 40, "calls": 10**12}
        self.show(staircase(), whole)
        self.find("by-site").click()
        script = (
            "const box = arguments[0]; return [box.scrollWidth - box.clientWidth, box.offsetWidth - box.clientWidth]"
        )
        for box in self.browser.find_elements(By.CSS_SELECTOR, "html, .scroll"):
            self.assertEqual(self.browser.execute_script(script, box)[0], 0)
        self.assertGreater(
            self.browser.execute_script(script, self.find("links").find_element(By.XPATH, ".."))[1], 5, "no scrollbar"
        )

        def sorted_by(table, column):
            self.find(table).find_elements(By.TAG_NAME, "button")[column].click()
            return [row[column] for row in self.rows(table)]

        names = [link["name"] for link in links]
        self.assertEqual(sorted_by("links", 0), names)
        self.assertEqual(sorted_by("links", 0), names[::-1])
        sorted_by("links", 1)
        self.assertEqual(
            [row[0] for row in self.rows("links")],
            [link["name"] for link in sorted(links, key=lambda link: -link["bytes"])],
        )
        self.assertEqual(sorted_by("sites", 3), ["1,000,000,000,000", "4"])
        self.assertEqual(sorted_by("path-sites", 0), ["After the last call", "MPI_Ineighbor_alltoallw"])

    def test_the_worst_rank_is_named_and_going_to_it_marks_it(self):
        self.show(staircase(), totals())
        self.assertIn("Rank 3 on node-1 works longest: 600 ms, against a mean of 450 ms.", self.text("worst"))
        self.assertIn("Rank 0 on node-0 waits longest: 600 ms", self.text("worst"))
        self.find("worst").find_element(By.TAG_NAME, "button").click()
        self.assertIn("Rank 3 is marked", self.text("view"))
        self.assert_colour(0.1, 0.75, MARK)
        self.assert_colour(0.9, 0, MARK, "by-rank")
        self.find("go-to").send_keys(Keys.END, Keys.BACKSPACE, "1", Keys.ENTER)
        self.assert_colour(0.1, 0.25, MARK)
        self.assertNotEqual(self.pixel("gantt", 0.1, 0.75), list(MARK))

    def test_the_page_and_every_canvas_follow_the_system_into_the_dark(self):
        self.show(staircase(), analysed())
        self.assertGreater(np.median(self.screen()), 200)
        self.addCleanup(set_dark, self.browser, False)
        set_dark(self.browser, True)
        self.assertLess(np.median(self.screen()), 60)
        for name, x, y in [("gantt", 0.1, 0.3), ("by-rank", 0.1, 0.9), ("matrix", 0.1, 0.9)]:
            self.assertLess(max(self.pixel(name, x, y)), 128, name)
            script = "return [...arguments[0].getContext('2d').getImageData(0, 0, 60, 130).data]"
            labels = np.reshape(self.browser.execute_script(script, self.find(name)), (-1, 4))
            self.assertGreater(labels[labels[:, 3] > 100, :3].min(), 128, name)


class PageInFirefox(Page):
    start = staticmethod(start_firefox)

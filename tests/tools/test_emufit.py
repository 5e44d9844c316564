"""emufit on made-up measurements, whose truth is known."""

import contextlib
import io
import sys
import tempfile
import tomllib
import unittest
from pathlib import Path

import numpy as np
from fitted import SCRIPTS, kernel_cost, quantity

from support import BUILD
from support.runs import emurun, run

sys.path.insert(0, str(SCRIPTS))
from emutools.fit.command import main  # noqa: E402
from emutools.fit.segments import Piecewise, fit_segments  # noqa: E402

TRUTH = Piecewise(
    starts=np.array([0, 1500, 70_000, 20_000_000]),
    intercepts=np.array([1e-6, 3e-6, 30e-6, 30e-6]),
    slopes=np.array([0.5e-9, 0.2e-9, 0.1e-9, 0.16e-9]),
)
PROBES = np.array([1, 1000, 2000, 50_000, 100_000, 1e7, 3e7, 1e9])
DETACHED_BELOW = 70_000


def draw_sizes(random, count):
    return np.floor(10 ** random.uniform(0, 9, count))


class Segments(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(1)
        self.sizes = draw_sizes(self.random, 5000)
        self.durations = TRUTH(self.sizes) * self.random.normal(1, 0.05, 5000)

    def check(self, mean_factor, tolerance):
        fit = fit_segments(self.sizes, self.durations)
        np.testing.assert_allclose(fit.starts, TRUTH.starts, rtol=0.15)
        np.testing.assert_allclose(fit(PROBES), mean_factor * TRUTH(PROBES), rtol=tolerance)

    def test_breakpoints_are_found_over_nine_decades(self):
        self.check(1, 0.02)

    def test_rare_stalls_move_nothing(self):
        self.durations[::25] *= self.random.uniform(10, 10_000, 200)
        self.check(1, 0.02)

    def test_a_second_mode_counts_by_its_share(self):
        self.durations[self.random.random(5000) < 0.3] *= 2
        self.check(0.7 + 0.3 * 2, 0.1)

    def test_one_line_gets_no_breakpoint(self):
        for scatter in (0, 0.02, 0.4):
            durations = (2e-6 + 1e-9 * self.sizes) * self.random.lognormal(0, scatter, 5000)
            self.assertEqual(list(fit_segments(self.sizes, durations).starts), [0])

    def test_repeats_that_share_their_luck_make_no_breakpoint(self):
        sizes = np.unique(draw_sizes(self.random, 400))
        durations = (2e-6 + 1e-9 * sizes) * self.random.lognormal(0, 0.2, len(sizes))
        self.assertEqual(list(fit_segments(sizes.repeat(10), durations.repeat(10)).starts), [0])


def message_rows(link, count=300):
    random = np.random.default_rng(2)
    rows = [["link", "op", "size_bytes", "duration_s", "delay_s", "flows"]]
    for size in draw_sizes(random, count):
        one_way = float(TRUTH(size))
        waits = size >= DETACHED_BELOW
        for op, duration, delay in [
            ("pingpong", 2 * one_way, ""),
            ("send", one_way if waits else 0.2e-6, ""),
            ("late_send", 1 + one_way if waits else 0.2e-6, "1"),
        ]:
            rows.append([link, op, f"{size:.0f}", f"{duration * random.normal(1, 0.02):.6e}", delay, ""])
    return rows


def kernel_rows(cost, places, count=300):
    random = np.random.default_rng(3)
    rows = [["node", "socket", "kernel", "m", "n", "k", "duration_s"]]
    for node, socket in places:
        for number, (m, n, k) in enumerate(np.floor(2 ** random.uniform(0, 12, (count, 3))).astype(int)):
            duration = cost(node, socket, m, n, k) * random.normal(1, 0.03) * (100 if number % 50 == 0 else 1)
            rows.append([*map(str, (node, socket, "dgemm", m, n, k)), f"{duration:.6e}"])
    return rows


def csv(rows, separator=",", newline="\n"):
    return "".join(separator.join(row) + newline for row in rows)


def hwloc(sockets, cores):
    core = '<object type="Core"><object type="PU"/><object type="PU"/></object>'
    return "<topology>" + f'<object type="Package">{core * cores}</object>' * sockets + "</topology>"


class Command(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.data, self.output = self.folder / "data", self.folder / "out.toml"
        self.data.mkdir()

    def emufit(self, files):
        for name, text in files.items():
            (self.data / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
            status = main([str(self.data), "-o", str(self.output), "--no-plots"])
        return status, errors.getvalue()

    def fit(self, files):
        status, errors = self.emufit(files)
        self.assertEqual(status, 0, errors)
        return tomllib.loads(self.output.read_text())

    def refused(self, files, words):
        self.output.write_text("earlier")
        status, errors = self.emufit(files)
        self.assertEqual((status, self.output.read_text()), (2, "earlier"))
        self.assertIn(words, errors)

    def check_loads(self):
        emurun(1, "--platform", self.output, BUILD / "tests/no_messages", folder=self.folder)

    def test_remote_messages_alone_give_one_rank_to_a_host(self):
        platform = self.fit({"messages.csv": csv(message_rows("remote")), "topology-0.xml": hwloc(2, 4)})
        self.assertTrue(platform["calibrated"])
        self.assertEqual(platform["hosts"], {"slots": 1})
        self.assertAlmostEqual(quantity(platform["network"]["bandwidth"]) * TRUTH.slopes[-1], 1, delta=0.02)
        self.assertAlmostEqual(platform["messages"]["remote"]["detached_below"] / DETACHED_BELOW, 1, delta=0.15)
        self.check_loads()

    def test_the_speed_of_the_cores_goes_into_the_platform(self):
        run = "key,value\ncore_gigahertz,3.1\ncore_flops_per_cycle,7.5\n"
        platform = self.fit({"messages.csv": csv(message_rows("remote")), "run.csv": run})
        self.assertEqual(platform["hosts"]["core"], {"gigahertz": 3.1, "flops_per_cycle": 7.5})
        self.check_loads()
        self.refused({"run.csv": run.replace("3.1", "fast")}, "run.csv:2")

    def test_local_messages_alone_give_one_host_laid_out_as_hwloc_says(self):
        platform = self.fit({"messages.csv": csv(message_rows("local")), "topology-0.xml": hwloc(2, 4)})
        self.assertEqual(platform["hosts"], {"count": 1, "slots": 8, "sockets": 2, "binding": "core"})
        self.check_loads()

    def test_one_host_takes_kernels_timed_on_several(self):
        kernels = kernel_rows(lambda node, socket, m, n, k: (1 + node) * 1e-9 * m, [(0, 0), (1, 0)], 50)
        self.fit({"messages.csv": csv(message_rows("local", 60)), "kernels-0.csv": csv(kernels)})
        self.check_loads()

    def test_a_token_bucket_gives_its_rate_and_not_its_burst(self):
        random = np.random.default_rng(4)
        sizes = np.floor(2 ** random.uniform(0, 24, 1000))
        trips = 2 * (10e-6 + np.maximum(sizes / 3e9, (sizes - 131072) / 125e6))
        rows = [[f"{size:.0f}", str(trip * random.normal(1, 0.02))] for size, trip in zip(sizes, trips, strict=True)]
        platform = self.fit({"mpi_pingpong_remote.csv": csv([["size_bytes", "round_trip_s"], *rows])})
        self.assertAlmostEqual(quantity(platform["network"]["bandwidth"]) / 125e6, 1, delta=0.03)

    def test_a_busy_machine_is_not_calibrated(self):
        rows = message_rows("local")
        for row in rows[1::75]:
            row[3] = "0.5"
        self.assertFalse(self.fit({"messages.csv": csv(rows)})["calibrated"])
        self.assertIn("busy machine", self.output.read_text())

    def test_only_the_slow_socket_gets_other_costs(self):
        def cost(node, socket, m, n, k):
            return (1e-6 + 1e-9 * m * n + 50e-12 * m * n * k) * (1.2 if (node, socket) == (1, 1) else 1)

        places = [(0, 0), (0, 1), (1, 0), (1, 1)]
        platform = self.fit({"kernels-0.csv": csv(kernel_rows(cost, places)), "topology-0.xml": hwloc(2, 2)})
        self.assertFalse(platform["calibrated"])  # there is no network
        for shape in [(1, 1, 1), (500, 500, 2), (4000, 4000, 256), (100_000, 100_000, 1000)]:
            costs = [kernel_cost(platform, "dgemm", shape, *place) for place in places]
            np.testing.assert_allclose(costs, [cost(*place, *shape) for place in places], rtol=0.04)
            self.assertEqual(len(set(costs)), 2)
        self.check_loads()

    def test_a_kernel_that_changes_method_gets_a_bound(self):
        def cost(node, socket, m, n, k):
            return 2e-6 + m * n * k * (20e-12 if min(m, n, k) > 32 else 100e-12)

        platform = self.fit({"kernels-0.csv": csv(kernel_rows(cost, [(0, 0)], 800))})
        self.assertEqual([rule.get("above") for rule in platform["kernels"]["dgemm"]], [dict.fromkeys("mnk", 32), None])
        for shape in [(2, 2, 2), (3000, 3000, 16), (3000, 3000, 256)]:
            self.assertAlmostEqual(kernel_cost(platform, "dgemm", shape) / cost(0, 0, *shape), 1, delta=0.03)

    def test_files_as_people_save_them_give_the_same_platform(self):
        rows = message_rows("remote", 60)
        clean = self.fit({"messages.csv": csv(rows)})
        for name, text in {
            "Windows": "\ufeff" + csv(rows, newline="\r\n"),
            "notes": '# notes, with a " in them\n\n' + csv(rows, newline="\n\n").rstrip(),
            "quoted and reordered": csv([f'"{cell}"' for cell in reversed(row)] for row in rows),
            "decimal commas": csv(rows, ";").replace(".", ","),
            "sorted": csv([rows[0], *sorted(rows[1:])]),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.fit({"messages.csv": text}), clean)

    def test_bad_files_are_refused_with_their_cause(self):
        text = csv(message_rows("remote", 60))
        for bad, words in [
            (text.encode("utf-16"), "not UTF-8"),
            (text.replace("size_bytes", "bytes"), "no column named size_bytes"),
            (text.replace(".", ","), "messages.csv:2:"),
            (text + "remote,send,1.024,1e-6,,\n", "messages.csv:182: size_bytes is '1.024'"),
            (text + "remote,send,8,nan,,\n", "duration_s is 'nan'"),
            (text + "remote,sned,8,1e-6,,\n", "op is 'sned'"),
        ]:
            with self.subTest(words):
                self.refused({"messages.csv": bad}, words)
        self.refused({"messages.csv": text, "run.csv": "key,value\nformat,2\n"}, "newer emufit")

    def test_two_calibrations_of_one_link_are_not_mixed(self):
        text = csv(message_rows("remote", 60))
        self.refused({"messages.csv": text, "mpi_raw_remote.csv": text}, "Name the files to use")

    def test_a_killed_job_gives_an_uncalibrated_platform_or_says_why_not(self):
        text = csv(message_rows("remote", 50))
        files = {"kernels-0.csv": "node,soc", "kernels-1.csv": "", "topology-0.xml": hwloc(1, 2)[:40]}
        platform = self.fit(files | {"messages.csv": text + "remote,pingpong,4096,1.5e-"})
        self.assertFalse(platform["calibrated"])
        self.assertIn("cut short", self.output.read_text())
        self.check_loads()
        self.refused({"messages.csv": text[:500]}, "Run emucalib for longer")

    def test_the_only_row_of_an_operation_may_be_cut_short(self):
        self.fit({"messages.csv": csv(message_rows("remote", 60)) + "remote,exchange,4096,1.5e-"})
        self.assertIn("cut short", self.output.read_text())

    def test_recorded_text_stays_text(self):
        odd = 'a ""b"" \\ $x^$ \x7f\x1b\ncalibrated = false\n[hosts]'
        files = {
            "run.csv": f'key,value\ndate,"{odd}"\nmpi_library,"{odd}"\n',
            "messages.csv": csv(message_rows("local")),
        }
        platform = self.fit(files | {"ranks.csv": f'rank,host,node,socket,core\n0,"{odd}",0,0,0\n'})
        self.assertTrue(platform["calibrated"])
        self.assertIn('a "b" \\ $x^$ calibrated = false [hosts]', platform["description"])
        self.check_loads()

    def test_the_command_runs_through_a_link_and_draws_its_plots(self):
        (self.data / "messages.csv").write_text(csv(message_rows("remote", 60)))
        (self.data / "kernels-0.csv").write_text(csv(kernel_rows(lambda *call: 1e-9 * call[2], [(0, 0)], 40)))
        (self.folder / "emufit").symlink_to(SCRIPTS / "emufit")
        run(["./emufit", "data", "-o", "out.toml"], self.folder)
        written = {path.name for path in self.folder.iterdir()} - {"emufit", "data"}
        self.assertEqual(written, {"out.toml", "out-remote.png", "out-kernels.png"})

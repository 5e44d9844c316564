"""What signals and full disks leave behind. busy.c gets to 10 simulated seconds, and one message, before either."""

import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

from support import BUILD, ROOT
from support.runs import EMURUN, ENVIRONMENT, TestInFolder, run

BUSY = BUILD / "tests/busy"
EMUREPLAY = BUILD / "replay/emureplay"
TOOLS = ROOT / "scripts"
LAUNCH = [EMURUN, "-np", "2", "--compute", "ignore"]
OUTPUTS = ["--summary", "s.json", "--trace", "t.json"]


def limited_to(kibibytes):
    return ["bash", "-c", f'ulimit -f {kibibytes}; exec "$@"', "-"]


class Endings(TestInFolder):
    def start(self, *command, **options):
        """Returns once rank 1 is busy. Whoever started the tests may ignore some signals."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = ["env", "--default-signal", *command]
        process = subprocess.Popen(command, cwd=self.folder, env=ENVIRONMENT, text=True, **pipes | options)
        self.enterContext(process)
        self.addCleanup(process.kill)
        self.assertIn("ready\n", process.stdout)
        return process

    def end(self, process, ending):
        time.sleep(0.05)
        process.send_signal(ending)
        self.assertEqual(process.wait(60), -ending)

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def files(self):
        return {str(path.relative_to(self.folder)) for path in self.folder.rglob("*")}

    def assert_results(self, status, outcome="interrupted", others=()):
        self.assertEqual(self.files(), {"s.json", "t.json", *others})
        summary, trace = self.read("s.json"), self.read("t.json")
        self.assertEqual((summary["outcome"], summary["exit_status"]), (outcome, status))
        self.assertEqual(trace["emurun"]["outcome"], outcome)
        self.assertGreaterEqual(summary["simulated_seconds"], 10)
        self.assertGreaterEqual(summary["messages"], 1)
        computed = [e["dur"] for e in trace["traceEvents"] if e["name"] == "compute" and e["tid"] == 0]
        self.assertAlmostEqual(sum(computed), 10e6, delta=1e5)
        for name in ("s.json", "t.json"):
            (self.folder / name).unlink()


class Signals(Endings):
    def test_wherever_the_signal_finds_the_run(self):
        for way in ("loop", "malloc", "memcpy", "blas", "input", "output", "barriers", "handlers", "masks"):
            with self.subTest(way):
                process = self.start(*LAUNCH, *OUTPUTS, "--trace-window", ":10.001", "--stack-size=256K", BUSY, way)
                self.end(process, signal.SIGINT)
                self.assertIn("no prediction", process.stderr.read())
                self.assert_results(130)

    def test_each_signal_gives_its_status(self):
        for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU):
            self.end(self.start(*LAUNCH, *OUTPUTS, BUSY, "loop"), ending)
            self.assert_results(128 + ending)

    def test_a_computation_counts_as_far_as_it_got(self):
        self.end(self.start(*LAUNCH, *OUTPUTS, "--compute", "measure", BUSY, "loop"), signal.SIGTERM)
        self.assertGreater(self.read("t.json")["emurun"]["time"]["compute"][1], 0.001)
        self.assert_results(143)

    def test_nohup_keeps_the_run_going(self):
        process = self.start("nohup", *LAUNCH, *OUTPUTS, BUSY, "input")
        process.send_signal(signal.SIGHUP)
        process.communicate("\n")
        self.assert_results(0, "finished")

    def test_a_wrapper_ends_only_when_the_results_are_there(self):
        for shell in ("sh", "bash"):
            for ending in (signal.SIGTERM, signal.SIGINT):
                self.end(self.start(*LAUNCH, *OUTPUTS, shell, "-c", f"{BUSY} memcpy; echo on"), ending)
                self.assert_results(128 + ending)

    def test_the_repeats_of_timeout_are_one_signal(self):
        process = self.start("timeout", "-s", "INT", "60", *LAUNCH, *OUTPUTS, "env", BUSY, "memcpy")
        process.send_signal(signal.SIGALRM)  # its time is up
        self.assertEqual(process.wait(60), 124)
        self.assert_results(130)

    def test_a_second_ctrl_c_ends_at_once(self):
        # The first waits a second for a reader of the output, which never comes.
        keys, terminal = pty.openpty()
        self.addCleanup(os.close, keys)
        self.addCleanup(os.close, terminal)
        (self.folder / "s.json").write_text("earlier")
        words = ["setsid", "--ctty", *LAUNCH, *OUTPUTS, BUSY, "output"]
        process = self.start(*words, stdin=terminal, stderr=subprocess.STDOUT)
        while "State:\tS" not in Path(f"/proc/{process.pid}/status").read_text():
            time.sleep(0.02)
        while process.poll() is None:
            os.write(keys, b"\x03")
            time.sleep(0.05)
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertEqual((self.files(), (self.folder / "s.json").read_text()), ({"s.json"}, "earlier"))

    def test_a_killed_run_leaves_no_earlier_time(self):
        run([*LAUNCH, *OUTPUTS, BUSY, "none"], self.folder)
        earlier = self.read("s.json")
        self.assertEqual(earlier["warnings"], self.read("t.json")["emurun"]["warnings"])
        self.assertRegex(earlier["warnings"][0], "uncalibrated")
        run([*LAUNCH, *OUTPUTS, "--save-kernels", "k.toml", BUSY, "none"], self.folder, status=2)
        self.assertEqual(self.read("s.json"), earlier)
        self.end(self.start(*LAUNCH, *OUTPUTS, BUSY, "loop"), signal.SIGKILL)
        self.assertEqual(self.read("s.json")["outcome"], "unfinished")
        self.assertNotIn("simulated_seconds", self.read("s.json"))

    def test_a_closed_pipe(self):
        process = self.start(*LAUNCH, *OUTPUTS, BUSY, "output")
        process.stdout.close()
        self.assertEqual(process.wait(60), -signal.SIGPIPE)
        self.assert_results(141)

    def test_other_endings_leave_a_trace_too(self):
        for way, outcome in {"crash": "aborted", "deadlock": "deadlock", "raise": "interrupted"}.items():
            run([*LAUNCH, *OUTPUTS, BUSY, way], self.folder, status=None)
            self.assert_results({"crash": 139, "deadlock": 1, "raise": 143}[way], outcome)

    def test_the_readers_of_traces(self):
        for name in ("t.json", "t.paje"):
            self.end(self.start(*LAUNCH, "--trace", name, BUSY, "loop"), signal.SIGINT)
        self.assertRegex(run(["pj_dump", "t.paje"], self.folder).stdout, r"rank 0, State, 0\.0*, 10\.0*, .*compute")
        run([TOOLS / "emureport", "t.json"], self.folder)
        self.assertRegex((self.folder / "t.html").read_text(), r'"outcome": ?"interrupted"')

    def test_drafts_say_that_their_run_was_cut_short(self):
        self.end(self.start(*LAUNCH, "--advise", "a.toml", BUSY, "malloc"), signal.SIGTERM)
        saving = ("--kernels", "sample", "--save-kernels", "k.toml")
        self.end(self.start(*LAUNCH, *saving, BUSY, "blas"), signal.SIGTERM)
        for name in ("a.toml", "k.toml"):
            self.assertIn("# That run was interrupted", (self.folder / name).read_text())
        run([*LAUNCH, "--platform", "k.toml", "--profile", "a.toml", BUSY, "none"], self.folder)

    def test_an_interrupted_recording_is_dropped(self):
        record, replay = [*LAUNCH, "--record", "r", BUSY], [*LAUNCH, EMUREPLAY, "r"]
        # After MPI_Finalize, the files look complete.
        run([*record, "late"], self.folder, status=None)
        self.assertEqual(self.files(), {"r"})
        run(replay, self.folder, status=2)
        run([*record, "none"], self.folder)
        self.end(self.start(*record, "barriers"), signal.SIGINT)
        self.assertEqual(self.files(), {"r", "r/rank-0.txt", "r/rank-1.txt"})
        self.assertIn("finished after 10", run(replay, self.folder).stderr)


class FullDisk(Endings):
    """A barrier adds four events of 32 bytes to the spool, which is first written after 131,072 of them."""

    def test_a_trace_that_does_not_fit_leaves_the_summary(self):
        for barriers, outcome in {"2000": "finished", "-1": "interrupted"}.items():
            (self.folder / "t.json").write_text("earlier")
            result = run([*limited_to(512), *LAUNCH, *OUTPUTS, BUSY, "barriers", barriers], self.folder, status=2)
            self.assertIn("t.json: File too large", result.stderr)
            self.assertEqual((self.read("s.json")["outcome"], self.read("s.json")["exit_status"]), (outcome, 2))
            self.assertEqual((self.files(), (self.folder / "t.json").read_text()), ({"s.json", "t.json"}, "earlier"))

    def test_a_summary_that_does_not_fit_leaves_the_others(self):
        (self.folder / "s.json").write_text("earlier")
        words = [*LAUNCH, "--summary", "s.json", "--record", "r", BUSY, "none", "x" * 2000]
        self.assertIn("s.json: File too large", run([*limited_to(1), *words], self.folder, status=2).stderr)
        self.assertEqual(self.files(), {"s.json", "r", "r/rank-0.txt", "r/rank-1.txt"})
        self.assertEqual((self.folder / "s.json").read_text(), "earlier")

    def test_no_room_at_all_is_found_before_the_run(self):
        self.assertEqual(run([*limited_to(0), *LAUNCH, *OUTPUTS, BUSY, "none"], self.folder, status=2).stdout, "")
        self.assertEqual(self.files(), set())

    def test_a_recording_that_does_not_fit(self):
        for trap in ("", "trap '' XFSZ;"):
            limit = ["bash", "-c", f'{trap} ulimit -f 16; "$@"; exit', "-"]
            words = [*limit, *LAUNCH, "--summary", "s.json", "--record", "r", BUSY, "barriers"]
            result = run(words, self.folder, status=1 if trap else 128 + signal.SIGXFSZ)
            self.assertIn("File too large" if trap else "ulimit -f", result.stderr)
            self.assertEqual((self.files(), self.read("s.json")["outcome"]), ({"r", "s.json"}, "interrupted"))

    def test_lost_output_is_an_error(self):
        full = ["sh", "-c", '"$@" >/dev/full', "-"]
        self.assertIn("No space left", run([*full, *LAUNCH, *OUTPUTS, BUSY, "none"], self.folder, status=2).stderr)
        self.assert_results(2, "finished")
        for command in ([EMURUN, "--show-platform", "default"], [TOOLS / "emucheck", "--help"]):
            errors = run([*full, *command], self.folder, status=2).stderr
            self.assertRegex(errors, r"\Aemu\w+: .*No space left.*\n\Z")


class Tools(Endings):
    def test_a_page_that_does_not_fit(self):
        run([*LAUNCH, "--trace", "t.json", BUSY, "none"], self.folder)
        (self.folder / "t.html").write_text("earlier")
        result = run([*limited_to(1), TOOLS / "emureport", "t.json"], self.folder, status=2)
        self.assertRegex(result.stderr, r"\Aemureport: \S*/t.html: File too large.\n\Z")
        self.assertEqual((self.files(), (self.folder / "t.html").read_text()), ({"t.json", "t.html"}, "earlier"))

    def test_an_interrupted_run_is_no_result(self):
        hidden = ["sh", "-c", f"{BUSY} raise; exit 0"]
        sweep = [TOOLS / "emusweep", "--emurun", EMURUN, "--np", "2", "--out", "out", "--", *hidden]
        run(sweep, self.folder, status=1)
        (result,) = (json.loads(path.read_text()) for path in self.folder.glob("out/points/*/result.json"))
        self.assertEqual((result["outcome"], result["summary"]), ("killed", {}))
        check = [TOOLS / "emucheck", "--emurun", EMURUN, "--profile", "scalapack", "-np", "2", *hidden]
        self.assertIn("no verdict", run(check, self.folder, status=2).stderr)

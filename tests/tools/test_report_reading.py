"""emureport reads a trace however it was saved, or says why not; and what it merges keeps its time."""

import contextlib
import gzip
import io
import json
import sys
from unittest import mock

import numpy as np
from made_up import EMUREPORT, flicker, staircase, state, text_of, totals

from support.runs import TestInFolder, run

sys.path.insert(0, str(EMUREPORT.parent))
from emutools.errors import InputError  # noqa: E402
from emutools.report import parsing  # noqa: E402
from emutools.report.command import main  # noqa: E402
from emutools.report.page import page  # noqa: E402
from emutools.report.trace import read_trace  # noqa: E402

CLEAN = text_of(staircase(), totals())


class Reading(TestInFolder):
    def read(self, contents, states=10**6, messages=10**6):
        path = self.folder / "trace.json"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_trace(path, states, messages)

    def test_the_layout_of_the_json_and_the_size_of_reads_change_nothing(self):
        expected, parsed = page(self.read(CLEAN)), json.loads(CLEAN)
        layouts = [CLEAN, "\ufeff" + CLEAN.replace("\n", "\r\n"), json.dumps({"version": 12345} | parsed)]
        layouts += [json.dumps(parsed, indent=indent, sort_keys=True) for indent in (0, 2)]
        for chunk in (1, 7, 300, 1 << 20):
            for number, layout in enumerate(layouts):
                with self.subTest(chunk=chunk, layout=number), mock.patch.object(parsing, "PIECE", chunk):
                    self.assertEqual(page(self.read(layout)), expected)

    def test_a_read_may_end_anywhere_in_a_number(self):
        for chunk in range(1, 20):
            with self.subTest(chunk), mock.patch.object(parsing, "PIECE", chunk):
                self.assertEqual(self.read(CLEAN.rstrip()[:-1] + ', "version": 12.5E+2}').totals["ranks"], 4)

    def test_a_trace_cut_anywhere_is_called_cut_short(self):
        for length in range(1, len(CLEAN) - 1, 3):
            with self.assertRaisesRegex(InputError, "cut short.*Trace again", msg=CLEAN[:length][-40:]):
                self.read(CLEAN[:length])

    def test_other_files_are_refused_with_the_cause(self):
        for contents, cause in [
            ("", "is empty"),
            ("%EventDef PajeDefineContainerType 0\n", "Pajé.*--trace FILE.json"),
            (gzip.compress(CLEAN.encode()), "compressed"),
            (CLEAN.encode("utf-16"), "UTF-16"),
            ("rank,time\n", "not a JSON trace"),
            ('{"format": 1, "ranks": 4}', "may be a summary"),
            ('{"traceEvents": []}', 'no "emurun" object'),
            (CLEAN[:-3] + ",}}", "not valid JSON"),
            ("{{}: 1," + CLEAN[1:], "expected a key in quotes"),
            (CLEAN + CLEAN, "more follows"),
            (CLEAN.replace('"dgemm"', "dgemm", 1), r"trace.json:4: this is not valid JSON"),
            (text_of([], totals() | {"format": 2}), "has format 2"),
            (text_of([], totals() | {"ranks": 5}), "4 values for 5 ranks"),
            (text_of([], totals() | {"links": [{"name": "a"}]}), r"links\[0\].bytes is missing"),
            (text_of([], totals() | {"simulated_seconds": float("nan")}), "not valid JSON"),
            (text_of([], totals() | {"simulated_seconds": -1}), "simulated_seconds is -1"),
            ('{"traceEvents": [' + "[" * 100_000, "too deep"),
            (text_of([state(0, "mpi", "MPI_Send", 0, -1)], totals()), "never writes.*'dur': -1"),
            (text_of([state(9, "mpi", "MPI_Send", 0, 1)], totals()), "rank 9, but only 4"),
            (text_of([], totals() | {"critical_path": [[4, 0, 1]]}), "critical_path has"),
            (text_of([], totals() | {"critical_path": [[0, 2, 3], [1, 0, 1]]}), "out of order"),
            (text_of([], totals() | {"analysis": {"diagnosis": [7]}}), r"diagnosis\[0\] is 7"),
            (text_of([{"ph": "i", "name": "partial message", "args": {"id": 1}}], totals()), "never writes"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(InputError, cause):
                self.read(contents)

    def test_merging_keeps_the_time_of_each_category_and_long_states_exact(self):
        with mock.patch.object(parsing, "BATCH", 200):
            trace = self.read(text_of(flicker(4, 1000), totals()), states=200)
        states = trace.states.fitted()
        self.assertTrue(100 <= len(states) <= 200, len(states))
        for rank in range(4):
            own = states[states["rank"] == rank]
            np.testing.assert_allclose(own["spent"].sum(axis=0), [0.375e9, 0.5e9, 0.125e9], rtol=1e-5)
            np.testing.assert_array_equal(own["start"][1:], own["end"][:-1])
            self.assertEqual(own["count"].sum(), 2001)
            self.assertEqual((own[-1]["start"], own[-1]["end"], own[-1]["count"]), (0.5e9, 1e9, 1))

    def test_a_sample_of_messages_keeps_both_ends_and_favours_no_rank(self):
        trace = self.read(text_of(flicker(4, 1000), totals()), messages=700)
        departures, arrivals = trace.messages.pairs()
        self.assertEqual(trace.messages.one_in, 8)
        np.testing.assert_array_equal(arrivals["rank"], (departures["rank"] + 1) % 4)
        np.testing.assert_array_equal(arrivals["time"] - departures["time"], 500_000)
        np.testing.assert_allclose(np.bincount(departures["rank"]), [125] * 4, atol=42)  # four standard deviations

    def test_the_page_is_named_after_the_trace(self):
        (self.folder / "run.json").write_text(CLEAN)
        self.assertIn("Wrote run.html", run([EMUREPORT, "run.json"], self.folder).stdout)
        self.assertTrue((self.folder / "run.html").read_text().endswith("</html>\n"))

    def test_a_failure_leaves_the_files_as_they_were(self):
        files = {"run.json": CLEAN, "cut.json": CLEAN[:500], "cut.html": "an older page"}
        for name, contents in files.items():
            (self.folder / name).write_text(contents)
        for words, cause in [
            (["cut.json"], "cut short"),
            (["absent.json"], "there is no file"),
            (["run.json", "-o", "run.json"], "would replace the trace"),
            (["run.json", "-o", "."], "not a regular file"),
            (["run.json", "-o", "absent/run.html"], "not a writable folder"),
        ]:
            with contextlib.chdir(self.folder), contextlib.redirect_stderr(io.StringIO()) as errors:
                self.assertEqual(main(words), 2)
            self.assertIn(cause, errors.getvalue())
        self.assertEqual({path.name: path.read_text() for path in self.folder.iterdir()}, files)

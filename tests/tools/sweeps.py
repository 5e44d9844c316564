"""Runs emusweep as a user does, on a program whose time is known."""

import csv
import shutil
import subprocess
import time

from support import BUILD, ROOT
from support.runs import EMURUN, ENVIRONMENT, TestInFolder, run

EMUSWEEP = [ROOT / "scripts/emusweep", "--emurun", EMURUN]
MODELLED = ("--", "--compute", "ignore", "--kernels", "model")


def wait_until(condition, what):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.05)


class SweepTest(TestInFolder):
    environment = ENVIRONMENT
    out = "out"

    def setUp(self):
        super().setUp()
        shutil.copy(BUILD / "tests/amdahl", self.folder)
        (self.folder / "gate").mkdir()

    def sweep(self, *words, status=0):
        return run([*EMUSWEEP, "--out", self.out, *words], self.folder, status=status, environment=self.environment)

    def start(self, *words, stderr=subprocess.DEVNULL):
        command = [*EMUSWEEP, "--out", self.out, *words]
        sweep = subprocess.Popen(
            command, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, stderr=stderr
        )
        self.addCleanup(sweep.wait)
        self.addCleanup(sweep.terminate)
        return sweep

    def start_and_block(self, *words):
        """Returns the sweep once its point of 3 ranks waits at the gate, and the pid of that point."""
        sweep = self.start(*words)

        def notes():
            return [
                text for path in (self.folder / self.out).glob("points/np3-*/work/pid") if (text := path.read_text())
            ]

        wait_until(notes, "the point starts")
        return sweep, int(notes()[0])

    def open_gate(self):
        (self.folder / "gate/open").touch()

    def table(self, name="results.csv"):
        with (self.folder / self.out / name).open(newline="") as stream:
            return list(csv.DictReader(stream))

    def column(self, name, table="results.csv"):
        return [row[name] for row in self.table(table)]

    def assert_column(self, name, expected, table="results.csv"):
        found = [round(float(text), 5) if text else None for text in self.column(name, table)]
        self.assertEqual(found, [None if value is None else round(value, 5) for value in expected], name)

    def run_stamps(self):
        return {path: path.stat().st_mtime_ns for path in (self.folder / self.out).glob("points/*/result.json")}

"""Energy in the tools: ranking by it, HPL's Gflop/s per watt, and measuring power from a mock of RAPL."""

import csv
import json
import os
import shutil
import threading
import tomllib

from fitted import SCRIPTS
from sweeps import MODELLED, SweepTest

from support import BUILD, hpl
from support.runs import EMURUN, TestInFolder, emurun, mpiexec, run

PLATFORM = """format = 1
base = "nominal"
hosts.slots = 2
hosts.power = { idle = "100 W", busy = "300 W" }
"""


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


class Sweep(SweepTest):
    def setUp(self):
        super().setUp()
        (self.folder / "p.toml").write_text(PLATFORM)
        self.program = [*MODELLED, BUILD / "tests/loads", "all:work:{t}"]

    def test_ranks_by_energy(self):
        self.sweep("--np", "1,2", "--value", "t=1,2", "--platform", "p.toml", "--energy", *self.program)
        found = {(row["ranks"], row["t"]): row for row in self.table()}
        for (ranks, seconds), row in found.items():
            self.assert_within(1e-4, float(row["figure"]), (100 + 100 * int(ranks)) * int(seconds))
            self.assertEqual((row["energy_joules"], row["figure_node_hours"]), (row["figure"], ""))
        self.assert_within(1e-4, float(found["2", "1"]["strong_efficiency"]), 200 / 300)
        self.assertRegex((self.folder / "out/comparison.html").read_text(), r"Best energy \(J\): 200, at .*t=1")

    def test_a_platform_without_figures_leaves_the_cell_empty(self):
        self.program[-1] = "all:work:1"
        axes = ("--np", "2", "--platform", "p.toml,nominal")
        self.sweep(*axes, *self.program)
        energies = {row["platform"]: row["energy_joules"] for row in self.table()}
        self.assertEqual(energies["nominal"], "")
        self.assert_within(1e-4, float(energies["p.toml"]), 300)
        self.assertIn("Least energy (J): 300", (self.folder / "out/comparison.html").read_text())
        self.assertIn("no [hosts.power]", self.sweep(*axes, "--energy", *self.program, status=1).stderr)


class Hpl(TestInFolder):
    def setUp(self):
        super().setUp()
        (self.folder / "p.toml").write_text(PLATFORM)

    def emutune(self, *options, **expectations):
        return run([SCRIPTS / "emutune", "--emurun", EMURUN, *options, hpl.xhpl()], self.folder, **expectations)

    def test_each_test_has_its_rate_over_the_power(self):
        # Ranks work or spin throughout, so two hosts draw 600 W.
        hpl_input = hpl.Input((2000, 4000), (64,), ((2, 2),))
        result = hpl.emulate(hpl.xhpl(), hpl_input, "--platform", "p.toml", folder=self.folder)
        for rate, printed in zip(result.summary["energy"]["gflops_per_watt"], hpl.results(result.stdout), strict=True):
            self.assert_within(0.005, rate, printed.gflops / 600)
        self.assertIn("Gflop/s per watt in the best test", result.stderr)

    def test_screening_agrees_with_a_whole_run(self):
        options = ("--platform", "p.toml", "--set", "hosts.power.spinning=120W")
        hpl_input = hpl.Input((16_000,), (32,), ((3, 4),))
        [whole] = hpl.emulate(hpl.xhpl(), hpl_input, *options, folder=self.folder).summary["energy"]["gflops_per_watt"]
        header, row = self.emutune(*options, "--screen", "HPL.dat").stdout.splitlines()
        self.assertEqual(len(row.split()), 7 + 3, "it has no time in full")
        self.assertTrue(header.endswith("Gflop/s/W"))
        self.assert_within(0.02, float(row.split()[-1]), whole)

    def test_the_tuner_ranks_by_it(self):
        # Four ranks are faster than one, and less than four times as fast for four times the power.
        options = ["--out", "out", "--nodes", 4, "-ppn", 1, "--memory", "1GB", "--n", 3000, "--nb", 64, "--bcast", 1]
        options += ["--depth", 0, "--swap", 0, "--grid", "1x1,2x2"]
        for more, side in (([], "2"), (["--energy"], "1")):
            self.emutune(*options, "--platform", "p.toml", *more)
            best = rows(self.folder / "out/ranking.csv")[0]
            self.assertEqual(best["p"], side)
            self.assert_within(1e-3, float(best["gflops_per_watt"]), float(best["gflops"]) / (200 * int(side) ** 2))
        self.assertIn("[hosts.power]", self.emutune(*options, "--energy", status=2).stderr)


class Scale(TestInFolder):
    def test_a_prediction_has_none(self):
        (self.folder / "p.toml").write_text(PLATFORM)
        command = [SCRIPTS / "emuscale", "--emurun", EMURUN, "-np", 1024, "--platform", "p.toml", "--compute", "ignore"]
        run(
            [
                *command,
                "--small",
                "all:work:1 all:ring:20",
                "--summary",
                "s.json",
                BUILD / "tests/loads",
                "all:work:2",
                "all:ring:20",
            ],
            self.folder,
        )
        summary = json.loads((self.folder / "s.json").read_text())
        self.assertNotEqual(summary["scale"]["method"], "whole")
        self.assertFalse({"energy", "energy_joules"} & summary.keys())


class Rapl(TestInFolder):
    EMUCALIB = (BUILD / "calib/emucalib", "--out", "data", "--only", "kernels", "--matrix", "16MiB", "--samples", 10)
    RANGE = 25_000_000

    def add_zone(self, entry, name, step):
        """Each reading of its counter is `step` microjoules after the last."""
        zone = self.folder / "powercap" / entry
        zone.mkdir(parents=True)
        (zone / "name").write_text(f"{name}\n")
        (zone / "max_energy_range_uj").write_text(f"{self.RANGE}\n")
        os.mkfifo(zone / "energy_uj")

        def serve():
            for reading in range(9):
                with (zone / "energy_uj").open("w") as counter:
                    # The next reader gets a pipe of its own.
                    os.mkfifo(zone / "next")
                    (zone / "next").replace(zone / "energy_uj")
                    counter.write(f"{reading * step % self.RANGE}\n")

        threading.Thread(target=serve, daemon=True).start()

    def test_packages_and_memory_are_added_up_although_they_wrap(self):
        self.add_zone("intel-rapl:0", "package-0", 20_000_000)
        self.add_zone("intel-rapl:1", "package-1", 7_000_000)
        self.add_zone("intel-rapl:0:1", "dram", 300_000)
        self.add_zone("intel-rapl:0:0", "core", 1)
        self.add_zone("intel-rapl:2", "psys", 10)
        self.add_zone("intel-rapl-mmio:0", "package-0", 100)
        mpiexec(2, *self.EMUCALIB, "--budget", 10, "--powercap", "powercap", folder=self.folder)
        found = [row for row in rows(self.folder / "data/node.csv") if row["figure"].endswith("_microjoules")]
        states = [(row["figure"].partition("_")[0], row["ranks"]) for row in found]
        self.assertEqual(states, [("idle", "2"), ("spinning", "2"), ("busy", "1"), ("busy", "2")])
        self.assertEqual({row["amount"] for row in found}, {"27300000"})

    def test_a_counter_that_cannot_be_read_is_named(self):
        self.add_zone("intel-rapl:0", "package-0", 1)
        (self.folder / "powercap/intel-rapl:0/max_energy_range_uj").unlink()
        result = mpiexec(1, *self.EMUCALIB, "--budget", 2, "--powercap", "powercap", folder=self.folder, status=2)
        self.assertIn("cannot read the energy in powercap/intel-rapl:0", result.stderr)

    def test_emufit_writes_the_keys(self):
        options = ("-ppn", 4, "--compute=ignore", "--kernels=model")
        emurun(4, *options, *self.EMUCALIB, folder=self.folder)
        for path in (self.folder / "data").glob("topology-*.xml"):
            path.unlink()
        shutil.copy(self.folder / "data/node.csv", self.folder / "node.csv")

        def fit(*figures):
            lines = [f"{state}_microjoules,{ranks},{2e6 * watts:.0f},2\n" for state, ranks, watts in figures]
            (self.folder / "data/node.csv").write_text((self.folder / "node.csv").read_text() + "".join(lines))
            remarks = run([SCRIPTS / "emufit", "data", "-o", "p.toml", "--no-plots"], self.folder).stderr
            return tomllib.loads((self.folder / "p.toml").read_text())["hosts"].get("power"), remarks

        self.assertIsNone(fit()[0])
        power, remarks = fit(("idle", 2, 50), ("busy", 2, 150))
        self.assertIsNone(power)
        self.assertIn("a rank on every core", remarks)
        power, remarks = fit(("idle", 4, 50), ("spinning", 4, 170), ("busy", 1, 110), ("busy", 4, 200))
        self.assertEqual(power, {"idle": "50 W", "awake": "80 W", "spinning": "170 W", "busy": "200 W"})
        self.assertIn("only processors and memory", remarks)
        loads = ("--platform", "p.toml", "--compute=ignore", BUILD / "tests/loads", "0:work:1")
        self.assert_within(1e-3, emurun(1, *loads, folder=self.folder).summary["energy_joules"], 110)

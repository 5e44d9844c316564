"""A sweep never mixes points that read different contents of a file, even if nothing names that file."""

import json

from sweeps import MODELLED, SweepTest

COMMAND = (*MODELLED, "./amdahl")


class UnnamedInputs(SweepTest):
    def write(self, text, name="input.txt"):
        (self.folder / name).write_text(text)

    def test_a_change_is_refused_and_loses_nothing(self):
        self.write("3 0")
        self.sweep("--np", "1", *COMMAND)
        table, done = self.table(), self.run_stamps()
        self.write("30 0")
        self.assertRegex(self.sweep("--np", "1,2", *COMMAND, status=2).stderr, "input.txt has changed.*another --out")
        self.assertEqual((self.table(), self.run_stamps()), (table, done))
        self.write("3 0")
        self.assertIn("1 done before", self.sweep("--np", "1,2", *COMMAND).stderr)
        self.write("30 0")
        self.sweep("--np", "1,2,4", "--not-input", "input.txt", *COMMAND)
        self.assert_column("simulated_seconds", [3, 3, 30])

    def test_a_file_behind_a_link_or_in_a_subfolder_counts(self):
        self.write("3 0", "gate/deck")
        (self.folder / "input.txt").symlink_to("gate/deck")
        self.write("#!/bin/sh\ncd gate && exec ../amdahl deck\n", "wrapper")
        (self.folder / "wrapper").chmod(0o755)
        for self.out, program in (("linked", "./amdahl"), ("below", "./wrapper")):
            self.write("3 0", "gate/deck")
            self.sweep("--np", "1", *MODELLED, program)
            self.write("30 0", "gate/deck")
            self.assertIn("has changed", self.sweep("--np", "1", *MODELLED, program, status=2).stderr)

    def test_points_after_a_change_in_mid_sweep_get_no_time(self):
        self.write("3 0 wait")
        words = ("--np", "1,3,4", "--jobs", "1", *COMMAND)
        sweep, _ = self.start_and_block(*words)
        self.write("30 0 wait")
        self.open_gate()
        self.assertEqual(sweep.wait(60), 1)
        self.assertEqual(self.column("outcome"), ["finished", "lost", "lost"])
        self.assertIn("input.txt", self.column("cause")[2])
        self.write("3 0 wait")
        self.assertIn("1 done before", self.sweep(*words).stderr)
        self.assertEqual([round(float(text)) for text in self.column("simulated_seconds")], [3, 3, 3])

    def test_a_file_that_only_the_user_reads_may_change(self):
        self.write("old", "notes")
        words = ("--np", "3", *COMMAND, "0", "6", "wait")
        sweep, _ = self.start_and_block(*words)
        self.write((self.folder / "notes").read_text() + " and new", "notes")
        self.open_gate()
        self.assertEqual(sweep.wait(60), 0)
        self.assertIn("began: notes", self.sweep(*words).stderr)

    def test_mending_the_input_runs_failed_points_again(self):
        self.write("3")
        self.sweep("--np", "1", *COMMAND, status=1)
        self.write("3 0")
        self.sweep("--np", "1", *COMMAND)
        self.assert_column("simulated_seconds", [3])

    def test_a_folder_without_records_of_reads_opens_and_is_not_mixed(self):
        self.write("3 0")
        self.write("one", "HPL.dat")
        self.sweep("--np", "1", *COMMAND)
        for path in self.folder.glob("out/points/*/*.json"):
            keys = json.loads(path.read_text())
            path.write_text(json.dumps({key: keys[key] for key in keys.keys() - {"read", "notes_reads"}}))
        self.assertIn("0 to run", self.sweep("--np", "1", *COMMAND).stderr)
        self.write("30 0")
        self.sweep("--np", "1,2", *COMMAND, status=1)
        self.assertEqual(self.column("outcome"), ["finished", "lost"])
        self.write("another", "HPL.dat")
        self.assertIn("HPL.dat has changed", self.sweep("--np", "1", *COMMAND, status=2).stderr)

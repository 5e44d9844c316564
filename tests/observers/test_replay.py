"""Records programs, replays them, and compares that with emulating the programs themselves."""

import itertools
import json
import os

from support import BUILD, hpl
from support.runs import EMURUN, TestInFolder, emurun, mpiexec, run

EMUREPLAY = BUILD / "replay/emureplay"
EMURECORD = BUILD / "replay/emurecord"
CALLS = BUILD / "tests/calls"
EXAMPLES = BUILD / "examples"
FAMILIES = ["modes", "persistent", "wildcards", "probes", "polling", "collectives", "communicators", "topologies"]
EXACT = ("--compute", "ignore")
TOLERANCE = 0.001


class Replaying(TestInFolder):
    def emulate(self, ranks, *arguments, **expectations):
        return emurun(ranks, *arguments, folder=self.folder, **expectations)

    def replay(self, ranks, *options, **expectations):
        return self.emulate(ranks, *options, EMUREPLAY, "trace", **expectations)

    def actions(self, rank):
        lines = map(str.split, (self.folder / f"trace/rank-{rank}.txt").read_text().splitlines()[1:])
        return [words for words in lines if words[0] not in ("site", "at", "source")]

    def total(self, rank, verb):
        return sum(float(action[1]) for action in self.actions(rank) if action[0] == verb)

    def assert_same_messages(self, first, second):
        for key in ("messages", "bytes", "message_digest"):
            self.assertEqual(first.summary[key], second.summary[key], key)

    def assert_same(self, first, second, tolerance=TOLERANCE):
        self.assert_same_messages(first, second)
        times = first.summary["simulated_seconds"], second.summary["simulated_seconds"]
        if os.environ.get("SHOW_ERRORS"):
            print(f"{times[0] / times[1] - 1:+.1e}", *(word.split("/")[-1] for word in second.command[5:]))
        self.assert_within(tolerance, *times)

    def round_trip(self, ranks, platform, *command, disturbance=1e-5):
        plain = self.emulate(ranks, *platform, *command)
        recorded = self.emulate(ranks, *platform, "--record", "trace", *command)
        self.assert_same(recorded, plain, disturbance)
        self.assert_same(self.replay(ranks, *platform), plain)


class Emulated(Replaying):
    def test_every_family_of_calls(self):
        for family in [*FAMILIES, "by_host"]:
            with self.subTest(family):
                self.round_trip(6, ("--platform", "stampede", "-ppn", 2), *EXACT, CALLS, family)

    def test_the_recorder_does_not_keep_a_wait_from_being_skipped(self):
        # Each rank would poll 2.5 million times.
        self.assertLess(self.emulate(6, "--record", "trace", *EXACT, CALLS, "polling").summary["switches"], 10_000)

    def test_a_loop_that_polls_until_a_deadline(self):
        # emurun lets such a loop overshoot by up to 1/1024, with or without the recorder.
        self.round_trip(6, ("--platform", "stampede"), *EXACT, CALLS, "giving_up", disturbance=1 / 1024)

    def test_examples(self):
        for command in [("halo",), ("transposition",), ("allreduce",), ("ocean", 64, 5)]:
            with self.subTest(command):
                folding = () if command[0] == "ocean" else ("--fold-above", "16KiB")
                self.round_trip(16, ("--platform", "stampede"), *EXACT, *folding, EXAMPLES / command[0], *command[1:])

    def test_hpl(self):
        for broadcast, depth in itertools.product(hpl.BROADCASTS, (0, 1)):
            with self.subTest(broadcast=broadcast, depth=depth):
                case = {"broadcasts": (broadcast,), "depths": (depth,), "swap": broadcast % 3}
                hpl.Input(sizes=(4000,), blocks=(128,), grids=((3, 4),), **case).write(self.folder)
                self.round_trip(12, ("--platform", "stampede-cpu"), hpl.xhpl())

    def test_fortran(self):
        self.round_trip(4, (), *EXACT, BUILD / "tests/fortran_ring")
        self.assertEqual(self.actions(1)[0], ["irecv", "0", "0", "0", "1", "800"])

    def test_both_kinds_of_privatization_and_folding_everything(self):
        for options in [("--privatize", "dlopen"), ("--privatize", "mmap"), ("--fold-above", "64")]:
            with self.subTest(options):
                self.round_trip(4, options, *EXACT, CALLS, "modes", "polling")

    def test_measured_computation_is_recorded_and_parsing_is_free(self):
        recorded = self.emulate(4, "--record", "trace", EXAMPLES / "ocean", 512, 10)
        replays = [self.replay(4, "--compute", mode) for mode in ("measure", "ignore")]
        self.assert_same(*replays, 0)
        self.assert_same(replays[0], recorded, 0.02)

    def test_another_platform_has_its_own_network_and_algorithms(self):
        families = [family for family in FAMILIES if family != "modes"]  # MPI_Waitany depends on the network
        recorded = self.emulate(6, *EXACT, "--record", "trace", CALLS, *families)
        other = ("--platform", "dahu-2020-01", "-ppn", 2, "--coll", "bcast=linear", "--set", "hosts.relative_speed=1")
        replayed = self.replay(6, *other)
        self.assert_same(replayed, self.emulate(6, *other, *EXACT, CALLS, *families))
        self.assertNotEqual(replayed.summary["message_digest"], recorded.summary["message_digest"])
        self.emulate(6, *EXACT, "--record", "trace", CALLS, "collectives")
        self.assert_same(self.replay(6, *other), self.emulate(6, *other, *EXACT, CALLS, "collectives"))

    def test_work_does_not_depend_on_the_recording_core(self):
        self.emulate(4, *EXACT, "--set", "hosts.relative_speed=4", "--record", "trace", CALLS)
        self.assert_within(1e-9, self.total(0, "compute"), 4 * 2e-4)

    def test_a_polling_loop_is_one_action(self):
        self.emulate(4, *EXACT, "--record", "trace", CALLS, "polling")
        verbs = [action[0] for action in self.actions(1)]
        self.assertEqual(
            verbs, ["compute", *["ibcast", "test"] * 4, "ibcast", "peek", "wait", "finalize", "compute", "end"]
        )
        self.assert_within(1e-9, self.total(0, "sleep"), 5 * 0.05)

    def test_work_between_polls_is_kept(self):
        self.emulate(4, *EXACT, "--record", "trace", CALLS, "giving_up")
        self.assert_within(0.01, self.total(0, "compute"), 2e-4 + 100 * 2e-5)
        self.assert_within(0.01, self.total(0, "sleep"), 0.003)

    def test_wildcards_become_what_they_matched(self):
        self.emulate(4, *EXACT, "--record", "trace", CALLS, "wildcards")
        matched = [action[3:5] for action in self.actions(0) if action[0] == "irecv" and action[3] != "none"]
        # Ranks 3, 1 and 2 work for 1, 2 and 3 ms first.
        self.assertEqual(matched, [["3", "103"], ["1", "101"], ["2", "102"]])

    def test_thousands_of_ranks_with_few_descriptors(self):
        def limited(*arguments):
            command = ["prlimit", "--nofile=1024", EMURUN, "-np", 2000, "--summary", "summary.json", *arguments]
            result = run(command, self.folder)
            result.summary = json.loads((self.folder / "summary.json").read_text())
            return result

        recorded = limited(*EXACT, "--record", "trace", EXAMPLES / "allreduce", "--iterations", 2)
        self.assert_same(limited(EMUREPLAY, "trace"), recorded)


class Real(Replaying):
    def record(self, *command, **expectations):
        return mpiexec(4, EMURECORD, "trace", *command, folder=self.folder, **expectations)

    def test_has_the_messages_of_the_emulation(self):
        for command in [(CALLS, *FAMILIES), (BUILD / "tests/fortran_ring",)]:
            with self.subTest(command):
                self.record(*command)
                self.assert_same_messages(self.replay(4), self.emulate(4, *EXACT, *command))

    def test_tells_work_from_sleep_and_from_waiting(self):
        self.record(CALLS, "polling", "spinning")
        self.assertGreater(self.total(0, "sleep"), 0.9 * 5 * 0.05)
        for rank in range(4):
            self.assertLess(len(self.actions(rank)), 50)
            self.assertGreater(self.total(rank, "compute"), 0.9 * 0.05)
            self.assertLess(self.total(rank, "compute"), 0.15)  # with the waiting it would be 0.3

    def test_stops_at_what_it_cannot_hold(self):
        result = self.record(CALLS, "window", status=None)
        self.assertNotEqual(result.status, 0)
        self.assertIn("MPI_Win_create", result.stderr)
        self.assertRegex(self.replay(4, status=2).stderr, r"trace/rank-\d.txt")

    def test_only_a_finished_run_replaces_a_recording(self):
        def kept():
            return {file.name: file.read_text() for file in (self.folder / "trace").glob("rank-*")}

        self.assertNotEqual(self.record(CALLS, "modes", "terminated", status=None).status, 0)
        self.assertEqual(kept(), {})
        self.record(CALLS, "collectives")
        self.assertEqual(sorted(os.listdir(self.folder / "trace")), [f"rank-{rank}.txt" for rank in range(4)])
        earlier = kept()
        self.assertNotEqual(self.record(CALLS, "modes", "terminated", status=None).status, 0)
        self.assertEqual(kept(), earlier)
        self.record(CALLS, "modes")
        self.assert_same_messages(self.replay(4), self.emulate(4, *EXACT, CALLS, "modes"))

    def test_a_file_that_cannot_grow(self):
        self.record(CALLS, "collectives")
        earlier = self.replay(4)
        (self.folder / "trace/unfinished").mkdir()
        (self.folder / "trace/unfinished/rank-2.txt").symlink_to("/dev/full")
        self.assertIn("No space left on device", self.record(CALLS, "modes", status=None).stderr)
        self.assert_same(self.replay(4), earlier, 0)


class Refused(Replaying):
    def test_calls_that_a_trace_cannot_hold(self):
        for family, name in [("window", "MPI_Win_create"), ("file", "MPI_File_open")]:
            self.assertIn(name, self.emulate(4, "--record", "trace", CALLS, family, status=1).stderr)

    def test_programs_that_would_bypass_the_recorder_in_a_real_run(self):
        tool = "int MPI_Barrier(MPI_Comm comm) { return PMPI_Barrier(comm); }"
        main = "int main() { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }"
        (self.folder / "profiled.c").write_text(f"#include <mpi.h>\n{tool}\n{main}\n")
        (self.folder / "modern.f90").write_text("use mpi_f08\ncall MPI_Init()\ncall MPI_Finalize()\nend\n")
        for compiler, source, cause in [("mpicc", "profiled.c", "MPI_Barrier"), ("mpifort", "modern.f90", "mpi_f08")]:
            run([f"{compiler}.mpich", source], self.folder)
            refused = mpiexec(1, BUILD / "emurecord", "real", "./a.out", folder=self.folder, status=1)
            self.assertIn(cause, refused.stderr)
            emulated = self.emulate(2, "--compute", "ignore", "--record", "trace", "./a.out")
            self.assert_same(self.replay(2), emulated, 0)

    def test_shared_cores_are_for_the_replay(self):
        shared = ("--ranks-per-core", 2, "--set", "hosts.slots=1")
        self.assertIn("--ranks-per-core", self.emulate(4, *shared, "--record", "trace", CALLS, status=2).stderr)
        crowded = ("--platform", "graphene", "-ppn", 5)
        self.assertIn("than cores", self.emulate(5, *crowded, "--record", "trace", CALLS, status=2).stderr)
        self.emulate(4, *EXACT, "--record", "trace", CALLS, "collectives")
        self.assert_same(self.replay(4, *shared), self.emulate(4, *shared, *EXACT, CALLS, "collectives"))

    def test_a_run_that_was_stopped(self):
        self.emulate(4, *EXACT, "--record", "trace", "--stop-at", 0.1, CALLS, "polling")
        self.assertRegex(self.replay(4, status=2).stderr, r"rank-0.txt:\d+: .*did not reach MPI_Finalize")

    def test_a_replay_does_not_overwrite_its_trace(self):
        self.emulate(4, *EXACT, "--record", "trace", CALLS)
        self.assertIn("cannot be recorded", self.replay(4, "--record", "trace", status=2).stderr)
        self.replay(4)

    def test_a_folder_that_cannot_be_made(self):
        (self.folder / "trace").touch()
        self.assertIn("cannot make the folder", self.emulate(4, "--record", "trace", CALLS, status=2).stderr)

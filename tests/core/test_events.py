"""The events and the switches that a message costs the simulator, against what it needs.

A message needs two events at most: its bytes start to flow, and they have arrived. A rank needs one switch for each
call in which it has to wait. Each count is the difference of two runs, which leaves out start-up.
"""

from support import BUILD, hpl
from support.runs import TestInFolder, emurun

WORKLOADS = BUILD / "tests/workloads"
# For what is not in proportion to messages, such as a sender that is held back after running far ahead.
SLACK = 1.02


class Events(TestInFolder):
    def assert_costs(self, runs, *, messages, waits):
        short, long = runs
        counts = {key: long.summary[key] - short.summary[key] for key in ("messages", "events", "switches")}
        self.assertEqual(counts["messages"], messages)
        self.assertLessEqual(counts["events"], SLACK * 2 * messages)
        self.assertLessEqual(counts["switches"], SLACK * waits)

    def runs(self, ranks, pattern, rounds, *options):
        arguments = ["--compute", "ignore", "--fold-above", "1MiB", *options, WORKLOADS, pattern]
        return [emurun(ranks, *arguments, count, folder=self.folder) for count in (1, 1 + rounds)]

    def test_a_ping_pong_waits_only_to_receive(self):
        self.assert_costs(self.runs(2, "pingpong", 1000), messages=2000, waits=2000)

    def test_an_allreduce_wakes_its_rank_once(self):
        runs = self.runs(64, "allreduce", 50, "--coll", "allreduce=recursive_doubling")
        # And whenever it is held back for having sent far ahead.
        self.assert_costs(runs, messages=50 * 64 * 6, waits=1.05 * 50 * 64)

    def test_a_ring_wakes_its_rank_once(self):
        runs = self.runs(64, "alltoall", 5, "--coll", "alltoall=ring:1")
        self.assert_costs(runs, messages=5 * 64 * 63, waits=5 * 64)

    def test_a_burst_waits_once_for_all_its_messages(self):
        # Where each send takes time, they arrive one by one.
        runs = self.runs(64, "alltoall", 5, "--coll", "alltoall=burst", "--platform", "nominal")
        self.assert_costs(runs, messages=5 * 64 * 63, waits=5 * 64)

    def test_hpl_waits_at_most_at_each_end_of_a_message(self):
        # 24 more steps, a multiple of both sides of the grid.
        inputs = [hpl.Input(sizes=(256 * steps,), blocks=(256,), grids=((8, 6),)) for steps in (24, 48)]
        runs = [hpl.emulate(hpl.xhpl(), each, "--platform", "stampede", folder=self.folder) for each in inputs]
        messages = runs[1].summary["messages"] - runs[0].summary["messages"]
        self.assert_within(0.02, messages, 24 * hpl.messages_per_step(8, 6, 256))
        # On a power of two, the pivot search and the swap are all exchanges: one wait for each message. The
        # broadcast's messages, a twentieth of all, may keep both ends waiting, and are polled for.
        self.assert_costs(runs, messages=messages, waits=1.1 * messages)

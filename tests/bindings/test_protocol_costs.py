"""The costs that a ping-pong does not show, on a platform of round figures."""

from pathlib import Path

from support import BUILD
from support.runs import TestInFolder, emurun

EMUBENCH = BUILD / "calib/emubench"
ROUND_FIGURES = Path(__file__).absolute().with_name("round_figures.toml")


def remote(size):
    return 2 + size / 1000


def local(size):
    return 0.5 + size / 10000


class ProtocolCosts(TestInFolder):
    def seconds(self, ranks, pattern, size, *changes, options=()):
        """Of the slowest rank."""
        words = [word for change in changes for word in ("--set", change)]
        command = ["--platform", ROUND_FIGURES, "--compute", "ignore", *words, *options, EMUBENCH, pattern, size]
        return float(emurun(ranks, *command, folder=self.folder).stdout.split()[1])

    def test_a_delay_adds_to_the_latency_and_holds_no_other_message_back(self):
        delay = 'messages.remote.segments=[{from = 0}, {from = 10, delay = "7 s"}]'
        self.assertAlmostEqual(self.seconds(2, "pingpong", 1000, delay), 7 + remote(1000))
        self.assertAlmostEqual(self.seconds(2, "pingpong", 9, delay), remote(9))
        flat = ("--coll", "bcast=linear")
        self.assertAlmostEqual(self.seconds(4, "bcast", 1000, delay, options=flat), 7 + remote(3000))

    def test_only_a_job_on_so_many_hosts_connects_for_each_message(self):
        connection = "messages.remote.connection={least_hosts = 5, most_hosts = 6, send = '4 s', delay = '3 s'}"
        self.assertAlmostEqual(self.seconds(4, "pingpong", 1000, connection), remote(1000))
        # A blocking rendezvous has no overhead for the connection to add to.
        self.assertAlmostEqual(self.seconds(5, "pingpong", 1000, connection), 3 + remote(1000))
        eager = ("messages.remote.detached_below=2000", "messages.remote.asynchronous_below=2000")
        self.assertAlmostEqual(self.seconds(5, "pingpong", 1000, connection, *eager), 4 + 3 + remote(1000))
        # The root connects to its four peers in turn, and the last message then has the cable to itself.
        flat = ("--coll", "bcast=linear")
        self.assertAlmostEqual(self.seconds(5, "bcast", 1000, connection, options=flat), 4 * 4 + 3 + remote(1000))
        self.assertAlmostEqual(self.seconds(7, "pingpong", 1000, connection), remote(1000))
        self.assertAlmostEqual(
            self.seconds(5, "pingpong", 1000, connection, options=("--network", "fluid")), remote(1000)
        )

    def test_a_ring_of_more_blocks_than_are_remembered_registers_each(self):
        def ring(buffers):
            registration = f'messages.remote.registration={{time = "5 s", buffers = {buffers}}}'
            return self.seconds(8, "allgather", 1000, registration, options=("--coll", "allgather=ring"))

        self.assertAlmostEqual(ring(8), 7 * remote(1000))
        self.assertAlmostEqual(ring(6), 7 * (5 + remote(1000)))

    def test_the_copies_within_a_host_share_its_bandwidth(self):
        limit = 'messages.local.segments=[{from = 0, host_bandwidth = "20 kB/s"}]'
        self.assertAlmostEqual(self.seconds(8, "pingpong", 100_000, limit, options=("-ppn", 8)), local(100_000))
        self.assert_within(0.05, self.seconds(8, "sendrecv", 100_000, limit, options=("-ppn", 8)), 8 * 100_000 / 20_000)

    def test_a_collective_whose_buffers_exceed_the_caches_copies_through_memory(self):
        def ring(cache, copies):
            memory = ('hosts.memory_bandwidth="9 kB/s"', f"hosts.cache={cache}", f"messages.local.copies={copies}")
            return self.seconds(4, "allgather", 100_000, *memory, options=("-ppn", 4, "--coll", "allgather=ring"))

        # Each rank has five blocks in its buffers, and a quarter of the caches. A copy moves its bytes 2.25 times.
        self.assertAlmostEqual(ring(2_000_000, 1), 3 * local(100_000))
        self.assertAlmostEqual(ring(1_900_000, 1), 3 * (0.5 + 4 * 2.25 * 100_000 / 9000), places=3)
        self.assertAlmostEqual(ring(1_900_000, 2), 3 * (0.5 + 4 * 4.5 * 100_000 / 9000), places=3)

    def test_blocks_that_are_handled_singly_cost_their_time(self):
        block, bruck = 'calls.block="1 s"', ("--coll", "alltoall=bruck", "--coll", "allgatherv=ring")
        # All eight at the start and at the end, and four on each side of each of the three steps.
        self.assertAlmostEqual(self.seconds(8, "alltoall", 1000, block, options=bruck), 40 + 3 * remote(4000))
        self.assertAlmostEqual(self.seconds(8, "allgatherv", 1000, block, options=bruck), 8 + 7 * remote(1000))

    def test_the_ranks_of_a_host_read_a_gathered_result_from_a_shared_buffer(self):
        two_level = ("-ppn", 2, "--coll", "allgather=two_level")
        seconds = self.seconds(2, "allgather", 1000, 'hosts.shared_buffer_bandwidth="100 B/s"', options=two_level)
        self.assertAlmostEqual(seconds, local(1000) + local(2000) + 20)

    def test_the_messages_of_a_lone_rank_share_its_rail_evenly(self):
        tree = ("--coll", "bcast=binomial_near_first")
        seconds = self.seconds(8, "bcast", 24000, "network.rails=4", options=tree)
        self.assertAlmostEqual(seconds, remote(3 * 24000) + remote(2 * 24000) + remote(24000))

    def test_a_job_is_spread_as_the_platform_says_until_the_machine_is_too_small(self):
        racks = ("network.topology=cabinets", 'network.cabinets=[{children = [4], repeat = 4, latency = "10 s"}]')
        self.assertAlmostEqual(self.seconds(2, "pingpong", 0, *racks), 2)
        self.assertAlmostEqual(self.seconds(4, "pingpong", 0, *racks, "hosts.spacing=4"), 22)
        self.assertAlmostEqual(self.seconds(5, "pingpong", 0, *racks, "hosts.spacing=4"), 2)
        named = ("-hosts", "node-0,node-1")
        self.assertAlmostEqual(self.seconds(2, "pingpong", 0, *racks, "hosts.spacing=4", options=named), 2)

    def test_the_default_platform_charges_for_each_small_message(self):
        # Current cards and libraries stream 3 to 10 million such messages a second from one core.
        command = ["--compute", "ignore", EMUBENCH, "uniband", 8]
        self.assertTrue(0.1e-6 < float(emurun(2, *command, folder=self.folder).stdout.split()[1]) < 0.33e-6)

"""What the ranks of a host share: its memory, its cores, its card and its noise."""

from pathlib import Path

from support import BUILD
from support.runs import TestInFolder, emurun

PROGRAM = BUILD / "tests/node"
PLATFORM = Path(__file__).with_name("round_node.toml")
MB = 10**6


class OnRoundNode(TestInFolder):
    options = ("--compute", "ignore")

    def emulate(self, ranks, load, *changes, more=(), platform=PLATFORM, **expectations):
        assignments = [word for change in changes for word in ("--set", change)]
        options = ["--platform", platform, *self.options, *assignments, *more]
        return emurun(ranks, *options, PROGRAM, *load.split(), folder=self.folder, **expectations)

    def seconds(self, *arguments, **keywords):
        return float(self.emulate(*arguments, **keywords).stdout)


class MeasuredCode(OnRoundNode):
    """Traffic is sampled, so these hold only roughly. Without it they would be off by a factor of ten."""

    options = ()

    def assert_streams(self, ranks, load, gigabytes_a_second, *changes, **keywords):
        def measure():
            return ranks * 0.48 / self.seconds(ranks, f"{load} {48 * MB} 10", *changes, **keywords)

        self.assert_measures(0.25, measure, gigabytes_a_second)

    def test_a_core_a_socket_and_a_host_each_have_their_limit(self):
        for ranks, rate in {1: 1, 4: 2, 8: 4}.items():
            with self.subTest(ranks=ranks):
                self.assert_streams(ranks, "stream", rate)

    def test_ranks_on_alternate_sockets_have_both_memories(self):
        self.assert_streams(4, "stream", 4, "hosts.binding=socket")

    def test_hosts_do_not_share_their_memory(self):
        self.assert_streams(4, "stream", 4, more=("-ppn", 1))

    def test_mapped_memory_and_short_bursts_count_too(self):
        self.assert_streams(4, "stream_mapped", 2)
        self.assert_streams(4, "stream_in_parts", 2)

    def test_samples_on_folded_memory_cost_what_real_memory_would(self):
        self.assert_streams(4, "stream_sampled", 2, more=("--compute", "ignore"))

    def test_code_that_fits_its_caches_is_not_slowed(self):
        unlimited = ("hosts.memory_bandwidth=unlimited", "hosts.core_bandwidth=unlimited")
        load = f"cached {48 * MB} 20"
        self.assert_measures(0.2, lambda: self.seconds(8, load) / self.seconds(8, load, *unlimited), 1)

    def test_the_watch_does_not_disturb_the_program(self):
        # Each step fills the array, and then streams over it.
        self.assertGreater(self.seconds(2, f"meddle {40 << 20} 12"), 12 * 0.04)

    def test_threads_beyond_the_cores_share_them(self):
        load = "threads 10000000 4"
        self.assert_measures(0.2, lambda: self.seconds(8, load) / self.seconds(2, load), 4)
        self.assertIn("more threads at work than cores", self.emulate(8, load).stderr)

    def test_a_core_is_faster_on_an_empty_host(self):
        load = f"cached {MB} 20"
        self.assert_measures(0.2, lambda: self.seconds(1, load) / self.seconds(1, load, "hosts.boost=3"), 3)

    def test_a_calibrated_platform_without_memory_says_so(self):
        (self.folder / "old.toml").write_text(
            'format = 1\ncalibrated = true\nhosts.slots = 2\nnetwork = { bandwidth = "1 GB/s", latency = "1 us" }'
        )
        self.assertIn("hosts.memory_bandwidth", self.emulate(2, "steps 1", platform="old.toml").stderr)


class Kernels(OnRoundNode):
    options = ("--compute", "ignore", "--kernels", "model")
    # Reads one vector and modifies the other: three quarters of 24 bytes for each element.
    SUMS, TRAFFIC = f"vector_sums {10 * MB} 2", 2 * 0.18

    def test_kernels_draw_on_memory_by_their_shapes(self):
        self.assert_within(1e-3, self.seconds(1, self.SUMS), self.TRAFFIC)
        self.assert_within(1e-3, self.seconds(8, self.SUMS), 8 * self.TRAFFIC / 4)

    def test_domains_divide_the_bandwidth(self):
        self.assert_within(1e-3, self.seconds(2, self.SUMS, "hosts.memory_domains=4"), 2 * self.TRAFFIC / 1)

    def test_hwloc_gives_the_domains_and_the_caches(self):
        core = '<object type="Core"><object type="PU" os_index="0"/></object>'
        cache = f'<object type="L3Cache" depth="3" cache_size="{100 * MB}">{core * 2}</object>'
        domain = f'<object type="Group"><object type="NUMANode"/>{cache}</object>'
        (self.folder / "node.xml").write_text(f'<topology><object type="Package">{domain * 4}</object></topology>')
        (self.folder / "numa.toml").write_text(
            PLATFORM.read_text().replace("sockets = 2", 'hwloc = "node.xml"').replace('cache = "16 MB"', "")
        )
        self.assert_within(1e-3, self.seconds(2, self.SUMS, platform="numa.toml"), 2 * self.TRAFFIC / 1)
        # Two vectors of 24 MB fit half of a domain's cache.
        self.assert_within(1e-3, self.seconds(2, f"vector_sums {3 * MB}", platform="numa.toml"), 0.003)

    def test_operands_in_the_cache_and_arithmetic_are_not_slowed(self):
        self.assert_within(1e-3, self.seconds(8, "vector_sums 100000 100"), 0.01)
        self.assert_within(1e-3, self.seconds(8, "products 500"), 0.125)

    def test_costs_of_a_full_node_are_not_slowed_again(self):
        self.assert_within(1e-3, self.seconds(8, self.SUMS, "hosts.kernels_on_full_node=true"), 0.02)

    def test_ranks_beyond_the_cores_share_them(self):
        result = self.emulate(16, "products 500", more=("-ppn", 16))
        self.assertIn("16 ranks share the 8 cores", result.stderr)
        self.assert_within(1e-3, result.summary["simulated_seconds"], 2 * 0.125)

    def test_a_calibrated_platform_and_its_variations_have_as_many_cores_as_slots(self):
        (self.folder / "old.toml").write_text(
            'format = 1\ncalibrated = true\nnetwork = { bandwidth = "1 GB/s", latency = "1 ns" }\n'
            'kernels.dgemm = [{ per_mnk = "1 ns" }]'
        )
        result = self.emulate(4, "products 500", "calls.context_switch=0s", more=("-ppn", 4), platform="old.toml")
        self.assert_within(1e-3, result.summary["simulated_seconds"], 4 * 0.125)

    def test_a_whole_nodes_cost_is_shared_by_its_ranks(self):
        alone = 1.029e-11 * 1000**3
        for ranks in (1, 4, 16, 32):
            with self.subTest(ranks=ranks):
                result = self.emulate(ranks, "products 1000", more=("-ppn", ranks), platform="stampede-cpu")
                self.assert_within(0.01, result.summary["simulated_seconds"], ranks * alone)
                self.assertEqual("which the ranks of a host share" in result.stderr, ranks > 1)

    def test_ranks_that_take_turns_on_a_whole_node_each_have_all_of_it(self):
        result = self.emulate(2, "products 1000", more=("--ranks-per-core", 2), platform="stampede-cpu")
        self.assert_within(0.01, result.summary["simulated_seconds"], 2 * 1.029e-11 * 1000**3)

    def test_saved_samples_are_the_costs_of_one_core(self):
        saving = ("--kernels", "sample", "--save-kernels", "saved.toml")
        self.emulate(1, "products 200 8", more=saving, platform="stampede-cpu")
        alone, crowded = (self.seconds(n, "products 200", more=("-ppn", n), platform="saved.toml") for n in (1, 16))
        self.assert_within(0.01, crowded, alone)

    def test_nominal_platforms_grow_to_fit(self):
        self.assert_within(1e-3, self.seconds(16, "products 1000", more=("-ppn", 16), platform="default"), 0.002)


class Messages(OnRoundNode):
    def test_cutting_a_local_message_gains_nothing(self):
        for pieces in (1, 256):
            self.assert_within(1e-3, self.seconds(2, f"fan_in {(64 << 20) // pieces} {pieces}"), (64 << 20) / 0.4e9)

    def test_one_core_copies_all_that_a_rank_receives(self):
        for size in (1000, 100_000, 10 * MB):
            self.assert_within(0.01, self.seconds(8, f"fan_in {size} 2"), 14 * size / 0.4e9)

    def test_as_in_simgrid_copies_may_be_told_not_to_take_turns(self):
        self.assert_within(0.01, self.seconds(8, "fan_in 100000 2", "messages.copied_by_cores=false"), 100_000 / 0.4e9)

    def test_small_copies_run_side_by_side_and_large_ones_share_the_memory(self):
        self.assert_within(1e-3, self.seconds(8, "pairs 100000 4"), 400_000 / 0.4e9)
        # The four receivers are on one socket, and a copy reads and modifies as much as it moves.
        self.assert_within(1e-3, self.seconds(8, f"pairs {10 * MB}"), 4 * 2.25 * 10 * MB / 2e9)

    def test_cutting_a_remote_message_gains_nothing(self):
        driven_by_a_core = "messages.remote.segments=[{from=0,flow_bandwidth='1GB/s'}]"
        for pieces in (1, 100):
            load = f"pairs {10 * MB // pieces} {pieces}"
            self.assert_within(1e-3, self.seconds(2, load, driven_by_a_core, more=("-ppn", 1)), 0.01)
            self.assert_within(1e-3, self.seconds(8, load, driven_by_a_core, more=("-ppn", 4)), 0.01)

    def test_a_card_has_a_message_rate_for_each_rail(self):
        for rails in (1, 2):
            changes = "network.message_rate=1e6", f"network.rails={rails}"
            self.assert_within(0.01, self.seconds(16, "pairs 8 500", *changes), 8 * 500 / 1e6 / rails)

    def test_each_direction_of_a_card_has_its_own_rate(self):
        self.assert_within(0.01, self.seconds(16, "both_ways 8 500", "network.message_rate=1e6"), 8 * 500 / 1e6)

    def test_a_rank_uses_one_rail(self):
        load = f"pairs {MB} 8"
        self.assert_within(1e-3, self.seconds(2, load, "network.rails=2", more=("-ppn", 1)), 0.001)
        self.assert_within(1e-3, self.seconds(16, load, "network.rails=2"), 8 * 0.001 / 2)


class OwnWork(OnRoundNode):
    APART = ("-ppn", 1, "--coll", "allreduce=recursive_doubling")

    def test_a_reduction_copies_and_combines_even_folded_buffers(self):
        self.assert_within(1e-3, self.seconds(2, f"reductions {MB}", more=self.APART), MB / 4e9 + MB / 8e9 + MB / 2e9)

    def test_beyond_the_cache_both_wait_for_memory(self):
        size = 40 * MB
        self.assert_within(
            1e-3, self.seconds(2, f"reductions {size}", more=self.APART), 2 * 2.25 * size / 1e9 + size / 8e9
        )

    def test_scattered_data_is_packed_and_unpacked(self):
        # A block costs as much as 16 more bytes.
        self.assert_within(1e-3, self.seconds(2, f"strided {MB}", more=("-ppn", 1)), 2 * 3 * MB / 4e9 + MB / 8e9)


class Noise(OnRoundNode):
    INTERRUPTIONS = ("hosts.noise.interruption=100us", "hosts.noise.interval=10ms")

    def test_one_rank_loses_the_share_of_the_interruptions(self):
        for load in ("steps 100 100000", "steps 10000000 1"):
            self.assert_within(0.002, self.seconds(1, load, *self.INTERRUPTIONS), 10.1)

    def test_many_ranks_wait_for_the_unluckiest(self):
        # Of 256 ranks, one or more is struck in 92% of the steps.
        self.assertGreater(self.seconds(256, "steps 100 100", *self.INTERRUPTIONS), 100 * (100e-6 + 0.8 * 100e-6))

    def test_the_seed_decides(self):
        first, again, other = (
            self.seconds(16, "steps 100 100", *self.INTERRUPTIONS, more=("--seed", seed)) for seed in (1, 1, 2)
        )
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)


class Mistakes(OnRoundNode):
    def test_each_names_its_key_and_a_remedy(self):
        for change, remedy in {
            "hosts.kernel_cores=9": "Set hosts.cores to 9",
            "hosts.memory_domains=9": "Raise hosts.slots or hosts.cores",
            "hosts.noise.deviation=0.9": "at most 0.75",
            "hosts.noise.interruption=1ms": "interval",
            "hosts.memory_bandwidth=100": "GB/s",
            "network.message_rate=150": "150e6",
        }.items():
            with self.subTest(change):
                self.assertIn(remedy, self.emulate(1, "steps 1", change, status=2).stderr)

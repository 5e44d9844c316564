"""The energy of runs whose every stretch is known. A core adds 50 W while it works, and 25 W while it spins."""

from support import BUILD
from support.runs import EMURUN, TestInFolder, emurun, run

LOADS = BUILD / "tests/loads"
BARE = """format = 1
hosts.slots = 4
network = { bandwidth = "1 GB/s", latency = "0 s" }
"""
PLATFORM = BARE + 'hosts.power = { idle = "100 W", busy = "0.3 kW", spinning = "200 W" }\n'
XML = """<platform version="4.1"><config><prop id="smpi/host-speed" value="1Gf"/>
<prop id="smpi/bw-factor" value="0:1"/></config><zone id="z" routing="Full">
<host id="a" speed="2Gf,1Gf" pstate="1" core="2"><prop id="wattage_per_state" value="1:2:3, 90:110:170"/></host>
<host id="b" speed="1Gf" core="4"><prop id="wattage_per_state" value="40:200"/><prop id="wattage_off" value="5"/></host>
<link id="l" bandwidth="1MBps" latency="0s"><prop id="wattage_range" value="10:30"/></link>
<route src="a" dst="b"><link_ctn id="l"/></route></zone></platform>
"""


class EnergyTest(TestInFolder):
    def emulate(self, ranks, actions, *options, settings="", platform=PLATFORM, **expectations):
        name = "p.xml" if platform.startswith("<") else "p.toml"
        (self.folder / name).write_text(platform)
        options = ("--platform", name, "--compute=ignore", *(f"--set={each}" for each in settings.split()), *options)
        return emurun(ranks, *options, LOADS, *actions.split(), folder=self.folder, **expectations)

    def check(self, joules, *arguments, within=1e-4, **keywords):
        result = self.emulate(*arguments, **keywords)
        self.assertIn("energy_joules", result.summary, result)
        self.assert_within(within, result.summary["energy_joules"], joules)
        return result

    def check_none(self, reason, result):
        self.assertFalse({"energy_joules", "energy"} & result.summary.keys())
        self.assertRegex(" ".join(result.summary["warnings"]), f"no energy is given, since .*{reason}")


class Hosts(EnergyTest):
    def test_no_figures_give_no_energy(self):
        result = self.emulate(2, "all:work:1", platform=BARE)
        self.assertFalse({"energy_joules", "energy"} & result.summary.keys())
        self.assertNotIn("energy", result.stderr)

    def test_a_full_host(self):
        result = self.check(2 * 2 * 300, 8, "all:work:2")
        self.assertIn("energy 1.2 kJ on 2 hosts, 600 W on average", result.stderr)

    def test_figures_change_no_time(self):
        plain, metered = (self.emulate(8, "all:ring:20", platform=each).summary for each in (BARE, PLATFORM))
        for key in ("simulated_seconds", "events", "switches"):
            self.assertEqual(plain[key], metered[key])

    def test_ranks_that_wait_spin(self):
        for wait in ("receive", "test", "probe", "iprobe"):
            with self.subTest(wait):
                self.check(2 * (100 + 50 + 25), 2, f"0:work:2 0:send:1 1:{wait}:0")

    def test_spinning_is_working_unless_it_has_a_figure(self):
        self.check(2 * 200, 2, "0:work:2", platform=PLATFORM.replace(', spinning = "200 W"', ""))

    def test_sleeps_are_idle(self):
        self.check(100 + 2 * 150, 1, "0:sleep:1 0:work:2")

    def test_a_loop_that_sleeps_between_its_tests_is_idle(self):
        self.check(20 * 150, 2, "0:work:20 0:send:1 1:nap:0", within=1e-3)

    def test_waking_a_host_is_paid_once(self):
        # 40 W for each core from 140 W: two cores for a second, one for a second, and none.
        actions = "0:work:2 0:sleep:1 1:work:1 1:sleep:2"
        self.check(220 + 180 + 100, 2, actions, settings="hosts.power.awake=140W")

    def test_a_rank_that_runs_far_ahead(self):
        self.check(2 * 175, 2, "0:timed:20000", within=1e-3)

    def test_ranks_that_share_cores(self):
        self.check(2 * 300, 8, "all:work:1", "-ppn", 8, settings="hosts.cores=4")
        self.check(150 + 3 * 25, 8, "7:work:1", "-ppn", 8, settings="hosts.cores=4")

    def test_fewer_ranks_leave_cores_idle(self):
        self.check(2 * 150, 2, "all:work:1", "-ppn", 1)

    def test_options_add_no_hardware(self):
        self.check_none("hosts.cores", self.emulate(8, "all:work:1", "-ppn", 8))

    def test_groups(self):
        groups = '[[hosts.groups]]\ncount = 1\nslots = 2\npower = { idle = "10 W", busy = "50 W" }\n'
        result = self.check(50 + 200, 4, "all:work:1", platform=PLATFORM + "hosts.count = 5\n" + groups)
        self.assert_within(1e-4, result.summary["energy"]["rest_of_machine_joules"], 3 * 100)

    def test_a_run_that_is_stopped(self):
        result = self.check(200 + 0.5 * 150, 2, "0:work:9 1:work:1 1:sleep:9", "--stop-at", 1.5)
        self.assertIn("energy so far", result.stderr)

    def test_a_deadlock_has_none(self):
        self.assertNotIn("energy_joules", self.emulate(2, "0:work:1 0:receive:1", status=None).summary)

    def test_a_spawned_rank_counts_from_its_start(self):
        self.check(150 + 2 * 200, 1, "0:work:1 0:spawn:2 0:work:2")

    def test_threads_that_call_mpi_give_none(self):
        self.check_none("threads", self.emulate(1, "0:threads:0 0:work:1"))

    def test_threads_that_compute_take_a_core_each(self):
        def watts():
            summary = self.emulate(1, "0:burn:1e8", "--compute=measure").summary
            return summary["energy_joules"] / summary["simulated_seconds"]

        self.assert_measures(0.05, watts, 200)

    def test_a_kernel_takes_its_cores(self):
        platform = PLATFORM + 'hosts.cores = 4\nhosts.kernel_cores = 4\nkernels.dgemm = [{ per_mnk = "1 s" }]\n'
        self.check(2 * 300, 1, "0:dgemm:2", "--kernels=model", platform=platform)
        self.check(2 * 2 * 300, 2, "all:dgemm:2", "--kernels=model", platform=platform)

    def test_a_core_that_waits_for_memory_works(self):
        # Each product reads 2 x 2 GB and modifies 8 B, so memory and not the kernel's cost decides its time.
        limits = "hosts.memory_bandwidth=1GB/s hosts.core_bandwidth=1GB/s"
        kernel = 'kernels.dgemm = [{ per_mnk = "1 ps" }]\n'
        summary = self.emulate(
            4, "all:dgemm:25e7", "--kernels=model", settings=limits, platform=PLATFORM + kernel
        ).summary
        self.assert_within(1e-3, summary["simulated_seconds"], 4 * 0.75 * 4)
        self.assert_within(1e-3, summary["energy_joules"], 12 * 300)

    def test_threads_in_short_bursts_give_none(self):
        self.check_none("too short", self.emulate(1, "0:burn:2e4 0:work:0 " * 300, "--compute=measure"))

    def test_sampled_code_counts_only_if_it_keeps_one_core_working(self):
        self.check(50 * 150, 1, "0:sampled:0", within=0.01)
        self.check_none("sampled", self.emulate(1, "0:sampled:1"))

    def test_a_replay_gives_none(self):
        self.check(200, 2, "all:work:1", "--record", "recorded")
        replay = emurun(2, "--platform", "p.toml", BUILD / "replay/emureplay", "recorded", folder=self.folder)
        self.check_none("recording", replay)


class Network(EnergyTest):
    POWER = "network.power.switch=1000W network.power.link.idle=1W network.power.link.busy=1W "

    def network_joules(self, ranks, actions, settings, *options):
        return self.emulate(ranks, actions, "-ppn", 1, *options, settings=settings).summary["energy"]["network_joules"]

    def test_the_parts_of_each_topology(self):
        shapes = {
            "flat": ("", 1, 16),
            "fat-tree": ("fat_tree.children=[4,4] fat_tree.parents=[1,2] fat_tree.cables=[1,3]", 4 + 2, 16 + 4 * 2 * 3),
            "torus": ("torus.dimensions=[8,2]", 16, 16 + 16 + 8),
            # Two groups of four routers in a row, each with one cable to the other group.
            "dragonfly": ("dragonfly.groups=2 dragonfly.mesh=[1,4] dragonfly.hosts_per_router=2", 8, 16 + 2 * 6 + 4),
        }
        for name, (keys, switches, cables) in shapes.items():
            with self.subTest(name):
                settings = self.POWER + " ".join(f"network.{key}" for key in [f"topology={name}", *keys.split()])
                self.assert_within(1e-6, self.network_joules(16, "all:work:1", settings), 1000 * switches + cables)

    def test_a_job_pays_its_share(self):
        self.assert_within(1e-6, self.network_joules(2, "all:work:1", self.POWER + "hosts.count=8"), 1008 / 4)

    def test_traffic(self):
        # Each of two cables is full for a millisecond, in one of its directions.
        settings = "network.power.link.idle=0W network.power.link.busy=8000W"
        self.assert_within(1e-6, self.network_joules(2, "0:send:1 1:receive:0", settings), 2 * 4)
        self.assert_within(1e-6, self.network_joules(2, "0:send:1 1:receive:0", settings + " network.duplex=half"), 16)
        stopped = self.emulate(2, "0:send:1 1:receive:0", "-ppn", 1, "--stop-at", 1e-4, settings=settings)
        self.check_none("under way", stopped)


class SimGrid(EnergyTest):
    def test_power_states_and_epsilon(self):
        # One of two cores, and then none, with half of the link. The other host is not the job's.
        result = self.check(140 + 90 + 2 * 5, 1, "0:work:1 0:sleep:1", platform=XML)
        self.assert_within(1e-4, result.summary["energy"]["rest_of_machine_joules"], 2 * (40 + 5))
        self.assertNotIn("wattage", result.stderr)

    def test_waits_are_idle_and_probes_are_not(self):
        # A second of work on a, and then a second in which the link is full.
        for wait, on_b in (("receive", 40), ("test", 40), ("probe", 80), ("iprobe", 80)):
            with self.subTest(wait):
                actions = f"0:work:1 0:send:2 2:{wait}:0"
                self.check((140 + on_b + 10) + (90 + 40 + 30), 3, actions, platform=XML, within=1e-3)

    def test_the_printed_platform_draws_the_same(self):
        (self.folder / "p.xml").write_text(XML)
        printed = run([EMURUN, "--show-platform", "p.xml"], self.folder).stdout
        self.check(140 + 80 + 10, 3, "0:work:1 2:work:1", platform=printed)

    def test_a_host_without_figures_leaves_no_energy(self):
        result = self.emulate(1, "0:work:1", platform=XML.replace('<prop id="wattage_per_state" value="40:200"/>', ""))
        self.assertNotIn("energy_joules", result.summary)
        self.assertRegex(result.stderr, "p.xml:4: .* no energy is given")


class Mistakes(EnergyTest):
    def test_each_is_named(self):
        group = '[[hosts.groups]]\ncount = 1\npower = { idle = "1 W", busy = "2 W" }\n'
        cases = {
            BARE + 'hosts.power.idle = "100 W"': "hosts.power.*busy",
            BARE + 'hosts.power.busy = "100 W"': "hosts.power.*idle",
            PLATFORM.replace('"100 W"', "100"): "has no unit",
            PLATFORM.replace("100 W", "100 Wh"): "unit",
            PLATFORM.replace("100 W", "-1 W"): "out of range",
            PLATFORM.replace("0.3 kW", "0,3 kW"): "decimal comma",
            PLATFORM.replace("0.3 kW", "50 W"): "less than the idle",
            BARE + "hosts.count = 2\n" + group: "only the 1 hosts of the groups",
            BARE + group + "[[hosts.groups]]\ncount = 1": "this one has none",
            BARE.replace(" }", ', power.switch = "9 W" }'): "the hosts have none",
            PLATFORM.replace('"0 s"', '"0 s", power.link.idle = "1 W"'): "link.*busy",
            XML.replace("1:2:3, ", ""): "1 power states, and the speed has 2",
            XML.replace("40:200", "40"): "IDLE:ALL_CORES",
            XML.replace("40:200", "40::200"): "IDLE:ALL_CORES",
            XML.replace("10:30", "10"): "IDLE:BUSY",
        }
        for platform, message in cases.items():
            with self.subTest(message):
                self.assertRegex(self.emulate(1, "", platform=platform, status=2).stderr, message)

"""The options that place ranks and change the platform."""

from support import BUILD
from support.runs import EMURUN, TestInFolder, emurun, run

PROGRAM = BUILD / "tests/gather_times"
SLOW = ("--set", "network.bandwidth=1 MB/s", "--set", "network.latency=0.25s")
SEGMENTS = "messages.remote.segments=[{from=0}, {from=500000, bandwidth_factor=0.5}]"


class Machines(TestInFolder):
    def gather(self, ranks, *options, status=0):
        return emurun(ranks, "--compute", "ignore", *options, PROGRAM, folder=self.folder, status=status)

    def seconds(self, *options):
        return float(self.gather(4, *SLOW, *options).stdout.split()[0])

    def hosts(self, ranks, *options):
        return [int(name.removeprefix("node-")) for name in self.gather(ranks, *options).stdout.split()[1:]]

    def hostfile(self, contents):
        (self.folder / "my hosts").write_bytes(contents)
        return "--hostfile", "my hosts"

    def test_ppn_fills_hosts_in_order(self):
        self.assertEqual(self.hosts(5, "-ppn", 2), [0, 0, 1, 1, 2])

    def test_a_hostfile_is_read_as_people_save_it(self):
        for contents in (
            b"node-7:2\nnode-3\nnode-5",
            b"\xef\xbb\xbf# mine\r\n node-7:2 # big\r\n\r\nnode-3\r\nnode-5\r\n",
        ):
            self.assertEqual(self.hosts(4, *self.hostfile(contents)), [7, 7, 3, 5])

    def test_a_hostfile_starts_over_while_slots_last(self):
        hostfile = self.hostfile(b"node-1\nnode-0\n")
        self.assertEqual(self.hosts(4, *hostfile, "--set", "hosts.slots=2"), [1, 0, 1, 0])
        self.assertEqual(self.hosts(4, *hostfile, "-ppn", 2), [1, 1, 0, 0])
        self.assertIn("node-1 has no slot left", self.gather(3, *hostfile, status=2).stderr)

    def test_a_bad_hostfile_names_the_line(self):
        for contents in (b"node-0\nlogin/1", b"node-0\nnode-1:0", b"node-0\nnode-1 slots=0", b"node-0\nnode-6400"):
            result = self.gather(1, "--platform", "stampede", *self.hostfile(contents), status=2)
            self.assertRegex(result.stderr, "my hosts:2: .* Write")

    def times_by_host(self, groups, *options):
        changes = ("hosts.names=['ash', 'elm']", f"hosts.groups={groups}", "kernels.daxpy.0.per_n=1ms")
        options += tuple(word for change in changes for word in ("--set", change))
        output = emurun(2, *options, BUILD / "tests/host_speeds", folder=self.folder).stdout
        return {host: (float(loop), float(kernel)) for host, loop, kernel in map(str.split, output.splitlines())}

    def test_a_group_of_hosts_has_its_own_speeds(self):
        times = self.times_by_host("[{count=1, kernel_speed=4}]", "--kernels", "model", "--compute", "ignore")
        self.assertEqual((times["ash"][1], times["elm"][1]), (0.25, 1))
        # A millionfold, so that no noise on this machine can hide it.
        times = self.times_by_host("[{count=1}, {count=1, relative_speed=1e-6}]")
        self.assertTrue(1e4 < times["elm"][0] / times["ash"][0] < 1e8, times)

    def test_the_three_models_follow_their_arithmetic(self):
        # Two cables of latency, then three megabytes through rank 0's cable at half its rate.
        self.assertEqual(self.seconds("--set", SEGMENTS), 0.5 + 6)
        self.assertEqual(self.seconds("--set", SEGMENTS, "--network", "loggps"), 0.5 + 2)
        self.assertEqual(self.seconds("--set", SEGMENTS, "--network", "fluid"), 0.5 + 3)

    def test_set_reaches_into_lists(self):
        self.assertEqual(self.seconds("--set", SEGMENTS, "--set", "messages.remote.segments.1.bandwidth_factor=2"), 2)

    def test_a_changed_platform_is_uncalibrated_and_the_summary_says_how(self):
        summary = self.gather(2, "--platform", "stampede", "--set", "network.latency=1us").summary
        self.assertFalse(summary["platform"]["calibrated"])
        self.assertEqual(summary["settings"]["set"], ["network.latency=1us"])

    def test_a_bad_assignment_gets_its_cause(self):
        for assignment, cause in {
            "network.bandwith=1GB/s": 'Did you mean "bandwidth"',
            "network.latency": "KEY=VALUE",
            "network.latency=5": "network.latency=5: network.latency",
            "kernels.dgemm.9.per_mnk=1ps": "number of an item",
        }.items():
            self.assertIn(cause, self.gather(2, "--platform", "stampede", "--set", assignment, status=2).stderr)

    def test_a_shown_platform_can_be_used_as_a_file(self):
        self.assertRegex(run([EMURUN, "--list-platforms"], self.folder).stdout, r"(?m)^stampede +TACC")
        (self.folder / "copy.toml").write_text(run([EMURUN, "--show-platform", "stampede"], self.folder).stdout)
        copy, shipped = (self.gather(3, "--platform", name).stdout for name in ("copy.toml", "stampede"))
        self.assertEqual(copy, shipped)

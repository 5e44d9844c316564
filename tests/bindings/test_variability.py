"""What makes one core or message differ from another: hosts, sockets, noise, and the limits of a flow."""

import statistics
import xml.etree.ElementTree as ET

from support import BUILD
from support.runs import TestInFolder, emurun, run

# A megabyte takes a second, and latency is too small to show.
NETWORK = 'format = 1\nnetwork = { bandwidth = "1 MB/s", latency = "1 ns" }\n'
BY_SOCKET = 'kernels.dgemm = [{ socket = 1, constant = "2 s" }, { constant = "1 s" }]\n'


def topology(package, threads_by_core_by_socket, version=""):
    def objects(kind, parts):
        return "".join(f'<object type="{kind}" os_index="{i}">{part}</object>\n' for i, part in enumerate(parts))

    def core(threads):
        return "".join(f'<object type="PU" os_index="{thread}"/>' for thread in threads)

    cache = "L3Cache" if version else "Cache"
    sockets = [objects(cache, [objects("Core", map(core, cores))]) for cores in threads_by_core_by_socket]
    if version:
        body = objects(package, [f'<object type="NUMANode" os_index="0"/>{socket}' for socket in sockets])
    else:
        body = objects("NUMANode", [objects(package, [socket]) for socket in sockets])
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc.dtd">\n'
    return f"{head}<topology{version}>{objects('Machine', [body])}</topology>\n"


class Case(TestInFolder):
    def emulate(self, platform, ranks, *arguments, **expectations):
        (self.folder / "p.toml").write_text(platform if platform.startswith("format") else NETWORK + platform)
        options = ("--platform=p.toml", "--kernels=model", "--compute=ignore", *arguments[:-2])
        program = BUILD / "tests/timings"
        return emurun(ranks, *options, program, *arguments[-2:], folder=self.folder, **expectations)

    def times(self, *arguments):
        rows = [line.split() for line in self.emulate(*arguments).stdout.splitlines()]
        return [round(float(time), 5) for _, time in sorted(rows, key=lambda row: int(row[0]))]


class Places(Case):
    def test_hosts_and_sockets(self):
        platform = """hosts = { slots = 2, sockets = 2 }
            kernels.dgemm = [{ hosts = [1], socket = 1, constant = "4 s" }, { hosts = [0, [2, 3]], constant = "3 s" },
                             { socket = 0, constant = "2 s" }, { constant = "1 s" }]"""
        self.assertEqual(self.times(platform, 10, "kernel", 1), [3, 3, 2, 4, 3, 3, 3, 3, 2, 1])

    def test_bindings(self):
        for binding, expected in (("core", [1, 1, 2, 2]), ("socket", [1, 2, 1, 2]), ("os", [1, 1, 2, 2])):
            hosts = f'hosts = {{ slots = 4, sockets = 2, binding = "{binding}" }}\n'
            self.assertEqual(self.times(hosts + BY_SOCKET, 8, "kernel", 1), 2 * expected, binding)

    def test_both_versions_of_hwloc(self):
        threads = [[(0, 4), (3, 7)], [(1, 5), (2, 6)]]
        for text in (topology("Socket", threads), topology("Package", threads, ' version="2.0"')):
            (self.folder / "node.xml").write_text(text)
            for binding, expected in (("core", [1, 1, 2, 2]), ("socket", [1, 2, 1, 2]), ("os", [1, 2, 2, 1])):
                hosts = f'hosts = {{ hwloc = "node.xml", binding = "{binding}" }}\n'
                self.assertEqual(self.times(hosts + BY_SOCKET, 8, "kernel", 1), 2 * expected, binding)

    def test_files_that_lstopo_writes(self):
        platform = 'hosts.hwloc = "node.xml"\nkernels.dgemm = [{ hosts = [0], constant = "1 s" }, { constant = 0 }]'
        run(["lstopo-no-graphics", "--of", "xml", "node.xml"], self.folder)
        kinds = [element.get("type") for element in ET.parse(self.folder / "node.xml").iter("object")]
        cores = kinds.count("Core") or kinds.count("PU")
        self.assertEqual(self.times(platform, cores + 1, "kernel", 1), cores * [1] + [0])
        run(["lstopo-no-graphics", "-f", "-i", "pack:2 l3:1 core:3 pu:2", "--of", "xml", "node.xml"], self.folder)
        self.assertEqual(self.times('hosts.hwloc = "node.xml"\n' + BY_SOCKET, 7, "kernel", 1), [1, 1, 1, 2, 2, 2, 1])

    def test_variations(self):
        (self.folder / "node.xml").write_text(topology("Socket", [[[0], [1]], [[2], [3]]]))
        for base, own, expected in (
            ('slots = 3, hwloc = "node.xml"', 'prefix = "x"', [1, 1, 2, 1]),
            ("slots = 2, sockets = 2", 'hwloc = "node.xml"', [1, 1, 2, 2]),
            ('hwloc = "node.xml"', "slots = 2, sockets = 2", [1, 2, 1, 2]),
        ):
            (self.folder / "base.toml").write_text(f"{NETWORK}hosts = {{ {base} }}\n{BY_SOCKET}")
            platform = f'format = 1\nbase = "base.toml"\nhosts = {{ {own} }}'
            self.assertEqual(self.times(platform, 4, "kernel", 1), expected, own)


def segment(keys):
    return f"messages.remote.segments = [{{ from = 0, {keys} }}]\n"


class Noise(Case):
    def check(self, platform, ranks, mode, mean, deviation):
        times = self.times(platform, ranks, "--seed=1", mode, 4000)
        # Four standard errors of 4,000 draws; a half-normal's kurtosis is 3.87.
        self.assertAlmostEqual(statistics.mean(times), mean, delta=4 * deviation / 4000**0.5)
        self.assert_within(4 * (2.87 / 4 / 4000) ** 0.5, statistics.stdev(times), deviation)
        self.assertGreater(min(times), mean - 4 / 3 * deviation)
        self.assertEqual(self.times(platform, ranks, "--seed=1", mode, 20), times[:20])
        self.assertNotEqual(self.times(platform, ranks, "--seed=2", mode, 20), times[:20])

    def test_kernels(self):
        platform = 'kernels.dgemm = { constant = "2 s", deviation = { constant = "0.1 s", per_mnk = "0.2 s" } }'
        self.check(platform, 1, "kernel", 2, 0.3)
        times = self.times(platform, 2, "kernel", 20)
        self.assertNotEqual(times[:20], times[20:])

    def test_a_large_deviation_gives_way_to_the_mean(self):
        self.check('kernels.dgemm = { constant = "2 s", deviation.constant = "9 s" }', 1, "kernel", 2, 1.5)

    def test_transfers(self):
        self.check(segment("deviation = 0.2"), 2, "transfer", 1, 0.2)
        self.check(segment('deviation = 0.2, flow_bandwidth = "500 kB/s"'), 2, "transfer", 2, 0.4)


class Messages(Case):
    def test_flow_bandwidth(self):
        # The flows share one cable, which four of them fill.
        for flows, seconds in ((1, 4), (2, 4), (4, 4), (6, 6)):
            platform = f"hosts.slots = {flows}\n" + segment('flow_bandwidth = "250 kB/s"')
            self.assertEqual(self.times(platform, 2 * flows, "transfer", 1), flows * [seconds])
        self.assertEqual(self.times(segment('flow_bandwidth = "5 MB/s"'), 2, "transfer", 1), [1])

    def test_overhead_of_sendrecv(self):
        for choice, seconds in (("", 3), ('calls.sendrecv = "send"', 3), ('calls.sendrecv = "isend"', 5)):
            times = self.times(segment('send = "3 s", isend = "5 s"') + choice, 2, "sendrecv", 1)
            self.assertEqual([round(time, 3) for time in times], [seconds, seconds], choice)


class Input(Case):
    def test_mistakes(self):
        (self.folder / "other.xml").write_text("<platform/>")
        (self.folder / "empty.xml").write_text("<topology/>")
        last = ", { constant = 0 }]"
        for line, cause in (
            ("hosts.sockets = 0", "hosts.sockets"),
            ("hosts.sockets = 2", "Raise hosts.slots"),
            ('hosts.binding = "sockets"', 'Did you mean "socket"'),
            ('hosts.hwloc = "missing.xml"', "cannot read the hwloc topology"),
            ('hosts.hwloc = "other.xml"', "not hwloc's XML"),
            ('hosts.hwloc = "empty.xml"', "no cores"),
            ('hosts = { hwloc = "empty.xml", sockets = 1 }', "Remove one"),
            (BY_SOCKET, "no slot is on socket 1"),
            ("kernels.dgemm = [{ hosts = [0], constant = 0 }]", "other cores have no cost"),
            ("kernels.dgemm = [{ hosts = [[1, 2, 3]], constant = 0 }" + last, "two ends"),
            ("kernels.dgemm = [{ hosts = [[2, 1]], constant = 0 }" + last, "hosts"),
            ("kernels.dgemm = [{ constant = 0 }, { hosts = [1], constant = 0 }" + last, "an earlier rule"),
            ("kernels.dgemm = { constant = 0, deviation = 0.1 }", "deviation.*table"),
            ("kernels.dgemm = { constant = 0, deviation.per_mkn = 0 }", "unknown key"),
            (segment("deviation = 0.8"), "at most 0.75"),
            (segment("deviation = -1"), "above zero"),
            (segment("flow_bandwidth = 5"), "flow_bandwidth"),
            ('calls.sendrecv = "isnd"', 'Did you mean "isend"'),
        ):
            self.assertRegex(self.emulate(line, 1, "kernel", 1, status=2).stderr, f"p.toml:3: .*{cause}")

    def test_each_run_says_whether_it_is_calibrated(self):
        self.assertIn("is uncalibrated", self.emulate("", 1, "kernel", 0).stderr)
        self.assertIn("is calibrated", self.emulate("calibrated = true", 1, "kernel", 0).stderr)
        changed = self.emulate("calibrated = true", 1, "--set=network.latency=2us", "kernel", 0)
        self.assertIn("as changed by --set, is uncalibrated", changed.stderr)

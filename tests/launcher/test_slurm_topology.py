"""Platforms from Slurm's topology.conf, against arithmetic."""

import json

from support import BUILD
from support.runs import TestInFolder, emurun

PLATFORM = 'format = 1\n[network]\nbandwidth = "1 GB/s"\nlatency = "5 us"\n'
SITE = PLATFORM + 'slurm_topology = "topology.conf"\n'
MB = 1000000
US = 1e-6
UNEVEN = """\
SwitchName=top Switches=row,s2
SwitchName=s0 Nodes=a[08-10]
SwitchName=s1 Nodes=b1,login
SwitchName=s2 Nodes=c[1-2]
SwitchName=row Switches=s[0-1]
"""
UNEVEN_HOSTS = ["a08", "a09", "a10", "b1", "login", "c1", "c2"]


def leaves(count, hosts):
    return "".join(f"SwitchName=l{n} Nodes=n[{n * hosts}-{(n + 1) * hosts - 1}]\n" for n in range(count))


class Case(TestInFolder):
    def start(self, topology, ranks, *words, platform=SITE, status=0):
        """The files lie in another folder than the run."""
        (self.folder / "site").mkdir(exist_ok=True)
        (self.folder / "site/topology.conf").write_bytes(topology if isinstance(topology, bytes) else topology.encode())
        (self.folder / "site/p.toml").write_text(platform)
        options = ["--platform", "site/p.toml", "--compute", "ignore"]
        return emurun(ranks, *options, *words, folder=self.folder, status=status)

    def times(self, topology, ranks, cases, *options, **more):
        output = self.start(topology, ranks, *options, BUILD / "tests/patterns", *cases, **more).stdout
        return {case: float(time) / US for case, time in map(str.split, output.splitlines())}

    def expect(self, topology, ranks, microseconds, *options, **more):
        measured = self.times(topology, ranks, microseconds, *options, **more)
        for case, expected in microseconds.items():
            self.assertAlmostEqual(measured[case], expected, delta=0.03, msg=case)

    def hosts(self, topology, ranks, *options, **more):
        return self.start(topology, ranks, *options, BUILD / "tests/sends", 1, 1, **more).stdout.split()[1:]

    def refusal(self, topology, *options, ranks=1, **more):
        return self.start(topology, ranks, *options, BUILD / "tests/patterns", status=2, **more).stderr


class Routes(Case):
    def test_an_uneven_tree_has_the_latency_of_its_cables(self):
        cables = {2: 2, 3: 4, 6: 5}
        self.expect(UNEVEN, 7, {f"oneway:{MB}:{peer}": 5 * count + 1000 for peer, count in cables.items()})

    def test_the_hosts_of_a_leaf_share_its_uplink(self):
        tree = leaves(2, 4) + "SwitchName=top Switches=l[0-1]"
        for setting, expected in [
            ("latency=5us", 4000),
            ("uplink_bandwidth=2GB/s", 2000),
            ("duplex=half", 8000),
            ("duplex=unshared", 1000),
            ("switch_limiter=0.5GB/s", 16000),
        ]:
            with self.subTest(setting):
                self.expect(tree, 8, {f"shift:{MB}:4": 20 + expected}, "--set", f"network.{setting}")

    def test_traffic_spreads_over_the_spines(self):
        for spines in (1, 2, 4):
            tree = leaves(4, 4) + "".join(f"SwitchName=s{n} Switches=l[0-3]\n" for n in range(spines))
            self.expect(tree, 16, {f"shift:{MB}:4": 20 + 4000 / spines})

    def test_a_regular_tree_has_the_times_of_the_fat_tree(self):
        tree = leaves(6, 4)
        for n in range(6):
            tree += f"SwitchName=m{n} Switches=l[{n // 2 * 2}-{n // 2 * 2 + 1}]\n"
        for n in range(4):
            tree += f"SwitchName=t{n} Switches=m[{n % 2},{n % 2 + 2},{n % 2 + 4}]\n"
        fat_tree = PLATFORM + 'topology = "fat-tree"\nfat_tree = { children = [4, 2, 3], parents = [1, 2, 2] }'
        cases = [f"shift:{MB}:{distance}" for distance in (1, 3, 7, 13)] + ["alltoall:100000"]
        self.expect(tree, 24, self.times("", 24, cases, platform=fat_tree))

    def test_several_ways_down_are_all_used(self):
        tree = leaves(2, 4) + "".join(f"SwitchName=m{n} Switches=l{n // 2}\n" for n in range(4))
        tree += "SwitchName=t0 Switches=m[0-3]\nSwitchName=t1 Switches=m[0-3]"
        self.expect(tree, 8, {f"shift:{MB}:4": 30 + 2000})

    def test_a_host_under_two_leaves_takes_the_nearer(self):
        tree = "SwitchName=x Nodes=both,a\nSwitchName=y Nodes=b,both\nSwitchName=top Switches=x,y"
        self.expect(tree, 3, {f"pingpong:{MB}:{peer}": 2 * 1010 for peer in (1, 2)})

    def test_a_job_must_keep_to_one_fabric(self):
        self.assertRegex(self.refusal(leaves(2, 2), ranks=3), r"on n0 \(under the switch l0\) and on n2 .*--hostfile")
        self.expect(leaves(2, 2), 2, {f"oneway:{MB}": 1010}, "-hosts", "n2,n3")


class Input(Case):
    def test_files_as_people_save_them(self):
        typed = (
            "# Our site\n\nswitchname = top  SWITCHES=row,\\\n    s2 LinkSpeed=100 # spine\n"
            'SwitchName=s0\tNodes="a[08-09],a10,a10"\nNodes=b1,\\ # and\nlogin SwitchName=s1\n'
            "SwitchName=s2\u00a0\\\nNodes=c[1,2]\nSwitchName=row Level=1 Nodes=a[08-10],b1,login Switches=s[0-1]"
        )
        for text in (UNEVEN, typed, "\ufeff" + typed.replace("\n", "\r\n"), typed.replace("\n", "\r")):
            self.assertEqual(self.hosts(text, 7), UNEVEN_HOSTS)
            self.expect(text, 7, {f"oneway:{MB}": 1025})

    def test_it_replaces_the_wiring_of_what_it_changes(self):
        change = ("--set", "network.slurm_topology=site/topology.conf")
        self.assertEqual(self.hosts(UNEVEN, 7, "--platform", "fattree-m", *change), UNEVEN_HOSTS)
        variation = 'format = 1\nbase = "stampede"\nnetwork.slurm_topology = "topology.conf"'
        self.assertEqual(self.hosts(UNEVEN, 7, platform=variation), UNEVEN_HOSTS)
        self.assertEqual(self.hosts(UNEVEN, 2, "--set", "network.topology=flat"), ["node-0", "node-1"])

    def test_it_is_an_input_of_the_run(self):
        report = json.loads(self.start(UNEVEN, 1, "--dry-run", BUILD / "tests/patterns").stdout)
        self.assertTrue(any(path.endswith("site/topology.conf") for path in report["inputs"]))

    def test_assumptions_are_named(self):
        tree = "SwitchName=l Nodes=a LinkSpeed=100\nSwitchName=t Switches=l LinkSpeed=400"
        self.assertRegex(self.start(tree, 1, BUILD / "tests/patterns").stderr, "(?s)one is assumed.*LinkSpeed is ign")

    def test_a_mistake_is_named_with_its_line(self):
        for line, expected in [
            ("BlockName=b1 Nodes=n[0-3]", "topology/block.*Give a file for topology/tree"),
            ("- topology: mine", "topology.yaml"),
            ("Include more.conf", "not included"),
            ("SwitchName=x Node=a", 'Did you mean "Nodes"'),
            ("SwitchName=x Nodes=a b", '"b" is not KEY=VALUE'),
            ("SwitchName=x Nodes=a;b", "not a name"),
            ("SwitchName=x Nodes=a[3-1]", "descends"),
            ("SwitchName=x Nodes= LinkSpeed=1", "Nodes has no value"),
            ("SwitchName=x Nodes=a Nodes=b", "given twice"),
            ("SwitchName=x", "either Nodes or Switches"),
            ("SwitchName=x Nodes=a Switches=l0", "either Nodes or Switches"),
            ("Nodes=a", "no SwitchName"),
            ("SwitchName=l0 Nodes=a", "also at site/topology.conf:1"),
            ("SwitchName=x Switches=l[0-1]", "no line has SwitchName=l1"),
            ("SwitchName=x Switches=y\nSwitchName=y Switches=x", "below itself"),
        ]:
            with self.subTest(line):
                self.assertRegex(self.refusal(leaves(1, 2) + line), "topology.conf:2: .*" + expected)
        self.assertIn("lists no switch", self.refusal("# empty"))
        self.assertIn("not UTF-8", self.refusal(UNEVEN.encode("utf-16")))
        chain = "".join(f"SwitchName=l{n + 1} Switches=l{n}\n" for n in range(32))
        self.assertIn("more than 32 levels", self.refusal(leaves(1, 2) + chain))

    def test_keys_that_contradict_it_are_refused(self):
        self.assertIn("which lists 7", self.refusal(UNEVEN, "--set", "hosts.count=8"))
        self.assertIn("names the hosts", self.refusal(UNEVEN, "--set", "hosts.names=['a']"))
        self.assertIn("the topology is flat", self.refusal(UNEVEN, platform=SITE + 'topology = "flat"'))
        self.assertIn("only the switches", self.refusal("", platform=PLATFORM + 'uplink_bandwidth = "1 GB/s"'))

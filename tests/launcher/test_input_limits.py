"""What exceeds a limit is refused, in a few lines, under caps that only a runaway would reach."""

import os

from inputs import OPTIONS, PLATFORM, SENDS, XML, InputTest, tool

from support import BUILD
from support.runs import EMURUN, run

CAPS = ["prlimit", f"--as={2 << 30}", "--cpu=20"]
MOST_RANKS = 1 << 24


class Limits(InputTest):
    def refused(self, command, expected, status=2, caps=CAPS):
        with self.subTest(expected):
            result = run([*caps, *command], self.folder, status=status, timeout=120)
            self.assertLess(len(result.stderr), 3000)
            self.assertRegex(result.stderr, expected)

    def refused_by_emurun(self, option, expected):
        self.refused([EMURUN, "-np", 2, option, SENDS, 1, 8], expected)

    def refused_files(self, kind, cases):
        for text, expected in cases:
            self.refused_by_emurun(self.option(kind, text), expected)

    def sparse_file(self, size):
        os.truncate(path := self.save("huge", ""), size)
        return path

    def test_devices_pipes_and_huge_files(self):
        os.mkfifo(self.folder / "pipe")
        for option in OPTIONS.values():
            self.refused_by_emurun(f"{option}/dev/zero", "/dev/zero: it is a pipe or a device")
            self.refused_by_emurun(f"{option}./pipe", "pipe: it is a pipe or a device")
            self.refused_by_emurun(f"{option}{self.sparse_file((256 << 20) + 1)}", "huge exceeds 256 MiB")

    def test_toml(self):
        dotted = "a." * 100_000 + "a = 1"
        cases = [
            ("a = " + "[" * 100_000, ":1: .*nested 32 deep"),
            ("a = " + "{a = " * 100_000, ":1: .*nested 32 deep"),
            ("a = " + "[" * 40 + "]" * 40, ":1: .*nested more than 32"),
            ("a = " + ("{b = 1, " + "a." * 250 + "a = ") * 250 + "1" + "}" * 250, ":1: .*nested more than 32"),
            (dotted, ":1: more than 256 dots"),
            ("a = '''\n'#''''\nb = \"\\\"#\" # '\n" + dotted, ":4: more than 256 dots"),
            ("a = [" + "1," * (1 << 23) + "]", ":1: more than 8388608 keys and values"),
            ("a" * 100_000 + " = [" + "1," * 100_000 + "]", ":1: the key a.*exceeds 255 bytes"),
        ]
        self.refused_files("platform", cases)
        for kind in ("profile", "rules"):
            self.refused_files(kind, [cases[0], cases[4]])
        self.refused_by_emurun("--set=" + "a." * 30_000 + "a=1", "the key exceeds 255 bytes")

    def test_machines(self):
        self.save("other", 'format = 1\nbase = "file"')
        graph = 'format = 1\nnetwork.topology = "graph"\nnetwork.graph.zones = [{name = "z"}]\n'
        self.refused_files(
            "platform",
            [
                ('format = 1\nbase = "other"', "more than 16 bases"),
                (PLATFORM + f"[hosts]\ncount = {MOST_RANKS + 1}", f":6: .*from 1 to {MOST_RANKS}"),
                (PLATFORM + f"topology = 'torus'\ntorus.dimensions = {[MOST_RANKS] * 100}", ":6: .*Use at most"),
                (PLATFORM + "topology = 'dragonfly'\ndragonfly = {groups = 1, mesh = [1, 99999]}", ":6: .*at most"),
                (PLATFORM + "topology = 'cabinets'\ncabinets = {children = [9999], repeat = 9999}", ":6: .*more than"),
                (graph + f"hosts.count = {MOST_RANKS}", ":3: .*a graph may have 4194304 hosts"),
                (graph + f"hosts.count = 1000000\nhosts.prefix = '{'n' * 100_000}'", ":5: .*exceeds 255 bytes"),
            ],
        )

    def test_xml(self):
        entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(30))
        torus = 'topology="TORUS" topo_parameters="4096,4096,4096,4096,4096,4096" radical'
        self.refused_files(
            "platform",
            [
                ("<zone>" * 100_000 + "</zone>" * 100_000, ":1: .*nested more than 32"),
                (f'<!DOCTYPE p [<!ENTITY e0 "4">{entities}]><platform version="&e30;"/>', 'cannot read "&e30;"'),
                ("<platform>" + "<a/>" * (1 << 22) + "</platform>", "more than 4194304 elements"),
                ("<" + "a" * 100_000 + "/>", ":1: the name a.*exceeds 255 bytes"),
                (XML.replace("0-7", ",".join(["0-2000000000"] * 1000)), f":3: .*from 1 to {MOST_RANKS}"),
                (XML.replace("radical", torus), f":3: .*over {MOST_RANKS} hosts"),
            ],
        )

    def test_expressions(self):
        rule = f'format = 1\n[[replace]]\nfunction = "main"\ncost = "{"(" * 100_000}"'
        self.refused_files("profile", [(rule, ":4: .*over 1000 letters")])

    def test_hostfiles(self):
        self.refused_files(
            "hostfile",
            [
                ("node-0:" + "9" * 30, f":1: .*from 1 to {MOST_RANKS}"),
                (f"node-0 slots={MOST_RANKS + 1}", f":1: .*from 1 to {MOST_RANKS}"),
                ("n" * (20 << 20), ":1: .*has no host"),
            ],
        )

    def test_a_hostfile_for_a_million_ranks_is_within_the_limits(self):
        prefix = "compute.cluster.example-"
        hostfile = self.option("hostfile", "".join(f"{prefix}{rank // 100}\n" for rank in range(1_000_000)))
        self.assertEqual(self.hosts(2, hostfile, f"--set=hosts.prefix={prefix}"), [prefix + "0"] * 2)

    def test_recordings(self):
        self.refused([EMURUN, "-np", 1, BUILD / "replay/emureplay", "/dev/zero"], "not plain text")

    def test_ranks(self):
        self.refused([EMURUN, "-np", MOST_RANKS + 1, SENDS], f"from 1 to {MOST_RANKS}")
        command = [EMURUN, "-np", MOST_RANKS, SENDS]
        self.refused(command, f"{MOST_RANKS} ranks need more than 68.7 GB.*ulimit -v", status=1)
        self.refused(command, "ranks need more than.*ulimit -m", status=1, caps=[*CAPS, f"--rss={1 << 30}"])

    def test_tables_and_traces(self):
        emufit = [*tool("emufit"), "-o", "out.toml"]
        self.refused([*emufit, "/dev/zero"], "/dev/zero:1: the line exceeds 1 MiB")
        self.refused([*emufit, self.sparse_file((1 << 30) + 1)], "huge exceeds 1 GiB")
        self.refused([*emufit, self.save("rows.csv", "m,n\n" + "1\n" * (1 << 24))], "16777216 lines")
        self.refused([*tool("emutune"), "--emurun", EMURUN, "--screen", "/dev/zero", SENDS], "the line exceeds 1 MiB")
        emureport = [*tool("emureport"), "-o", "out.html"]
        self.refused([*emureport, "/dev/zero"], "not a JSON trace")
        self.refused([*emureport, self.save("deep.json", '{"emurun":' + "[" * 100_000)], "too deep")

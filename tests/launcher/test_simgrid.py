"""SimGrid's XML platforms, against arithmetic. tests/validation/simgrid.py compares with SimGrid itself."""

import tomllib
from pathlib import Path

from support import BUILD
from support.runs import EMURUN, TestInFolder, emurun, run

PATTERNS = BUILD / "tests/patterns"
SITES = (Path(__file__).parent / "sites.xml").read_text()
PLAIN = {"smpi/bw-factor": "0:1", "smpi/lat-factor": "0:1"}
# With its 16 bytes of envelope, this payload is a megabyte on the wire.
MEGABYTE = 999984
US = 1e-6


def cluster(more="", radical="0-7", name="c"):
    names = f'id="{name}" prefix="{name}" suffix="" radical="{radical}"'
    return f'<cluster {names} speed="1Gf" bw="1GBps" lat="5us" {more}/>'


def platform(body, settings=PLAIN):
    """The settings are on line 2, and the body starts on line 3."""
    props = "".join(f'<prop id="{name}" value="{value}"/>' for name, value in settings.items())
    return f'<platform version="4.1">\n<config>{props}</config>\n{body}\n</platform>'


def pair(rest, routing="Full"):
    hosts = '<host id="a" speed="1Gf"/>\n<host id="b" speed="1Gf"/>\n<link id="l" bandwidth="1GBps"/>'
    return platform(f'<zone id="z" routing="{routing}">{hosts}\n{rest}</zone>')


ROUTE = '<route src="a" dst="b"><link_ctn id="l"/></route>'


class Case(TestInFolder):
    def save(self, text, name="p.xml"):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def start(self, text, ranks, *cases, options=(), name="p.xml", **expectations):
        options = ["--platform", self.save(text, name), "--compute", "ignore", *options]
        return emurun(ranks, *options, PATTERNS, *cases, folder=self.folder, **expectations)

    def expect(self, text, ranks, times, **arguments):
        result = self.start(text, ranks, *times, **arguments)
        measured = dict(line.split() for line in result.stdout.splitlines())
        for case, expected in times.items():
            self.assertAlmostEqual(float(measured[case]), expected, delta=0.03 * US, msg=case)

    def show(self, text, status=0):
        return run([EMURUN, "--show-platform", self.save(text)], self.folder, status=status)

    def converted(self, text):
        return tomllib.loads(self.show(text).stdout)


class Clusters(Case):
    def test_a_silent_file_gets_the_factors_and_the_window_of_smpirun(self):
        def time(size, latency_factor, bandwidth_factor, latency=10 * US, rate=1e9):
            return latency_factor * latency + (size + 16) / (bandwidth_factor * rate)

        # The boundary at 1426 bytes lies between these two, with their envelopes.
        times = {"oneway:1410": time(1410, 1.9503, 0.341987), "oneway:1411": time(1411, 1.61075, 0.608902)}
        self.expect(platform(cluster(), {}), 2, times)
        far = time(MEGABYTE, 11.6436, 0.940694, 0.01, 4194304 / 0.02)
        self.expect(platform(cluster().replace("5us", "5ms"), {}), 2, {f"oneway:{MEGABYTE}": far})

    def test_each_attribute_has_its_effect_on_a_shift(self):
        for attributes, distance, expected in [
            ("", 1, 10 + 1000),
            ('sharing_policy="SHARED"', 1, 10 + 2000),
            ('limiter_link="1.6GBps"', 1, 10 + 1250),
            ('bb_bw="2GBps" bb_lat="3us"', 1, 13 + 4000),
            ('bb_bw="4Gbps" bb_sharing_policy="FATPIPE"', 1, 10 + 2000),
            ('topology="FAT_TREE" topo_parameters="2;4,2;1,1;1,1"', 4, 20 + 4000),
            ('topology="TORUS" topo_parameters="8"', 3, 15 + 3000),
            ('topology="DRAGONFLY" topo_parameters="1,1;1,1;2,2;4"', 4, 15 + 2000),
            ('core="8" loopback_bw="4GBps" loopback_lat="1us"', 1, 1 + 250),
            ('core="8"', 1, 10 + 8000),
            ('core="8" sharing_policy="SHARED"', 1, 5 + 8000),
        ]:
            with self.subTest(attributes):
                self.expect(platform(cluster(attributes)), 8, {f"shift:{MEGABYTE}:{distance}": expected * US})

    def test_a_dragonfly_goes_on_from_chassis_0_after_a_step_within_a_chassis(self):
        text = platform(cluster('topology="DRAGONFLY" topo_parameters="1,1;2,1;2,1;1"', "0-3"))
        # From chassis 1, the route to its other router gains a cable, and that to chassis 0 loses one.
        for hosts, cables, fewest in [("c2,c3", 4, 3), ("c2,c1", 3, 4), ("c0,c3", 4, 4)]:
            self.expect(text, 2, {f"oneway:{MEGABYTE}": (5 * cables + 1000) * US}, options=["-hosts", hosts])
            minimal = ["-hosts", hosts, "--set", "network.dragonfly.routing=minimal"]
            self.expect(text, 2, {f"oneway:{MEGABYTE}": (5 * fewest + 1000) * US}, options=minimal)

    def test_a_dragonfly_with_limiters_takes_the_time_of_simgrid(self):
        shape = 'topology="DRAGONFLY" topo_parameters="3,4;4,3;5,1;2" limiter_link="150MBps"'
        text = platform(cluster(shape, "0-119").replace("1GBps", "125MBps").replace("5us", "50us"))
        # Measured with SimGrid 3.32, without cross-traffic. The second order is smpirun's own.
        for order, seconds in [(int, 0.113707513), (str, 0.186819664)]:
            hosts = ",".join(f"c{host}" for host in sorted(range(120), key=order))
            self.expect(text, 120, {"shift:1000000:7": seconds}, options=["-hosts", hosts])

    def test_a_dragonfly_that_simgrid_cannot_route_says_so(self):
        text = platform(cluster('topology="DRAGONFLY" topo_parameters="2,1;2,1;1,1;2"'))
        self.assertIn("SimGrid cannot route", self.start(text, 2).stderr)

    def test_a_host_of_speed_0_is_an_error_only_if_a_rank_runs_on_it(self):
        routes = ROUTE + ROUTE.replace('"a"', '"store"')
        text = pair('<host id="store" speed="0f"/>' + routes)
        for form, name in [(text, "p.xml"), (self.show(text).stdout, "p.toml")]:
            self.expect(form, 2, {f"oneway:{MEGABYTE}": 1000 * US}, name=name)
            stderr = self.start(form, 3, name=name, status=2).stderr
            self.assertRegex(stderr, "rank 2 would run on store, whose speed is 0.*--hostfile")
        self.assertIn("speed is 0", self.start(platform(cluster().replace("1Gf", "0")), 1, status=2).stderr)
        self.assertIn("Write a speed", self.show(text.replace('"0f"', '"-1f"'), status=2).stderr)

    def test_overheads_change_just_above_their_boundaries(self):
        text = platform(cluster(), PLAIN | {"smpi/os": "10:5us:1e-6;1:3e-6:2us"})
        times = {f"oneway:{size}": (10 + cost) * US + (size + 16) / 1e9 for size, cost in [(2, 7), (10, 23), (11, 16)]}
        self.expect(text, 2, times)

    def test_old_names_and_units(self):
        settings = {
            "smpi/running-power": "2.5e8",
            "smpi/async_small_thres": "100",
            "network/TCP_gamma": "20000",
            "smpi/bw_factor": "0:0.5",
            "smpi/coll_selector": "ompi",
            "smpi/alltoall": "basic_linear",
        }
        body = f'<AS id="z" routing="Full">{cluster(radical="3,7-8")}</AS>'.replace("1GBps", "1.25E8")
        toml = self.converted(platform(body, settings).replace("4.1", "4").replace("5us", "2m"))
        free_copies = {"copy_bandwidth": "unlimited", "reduce_bandwidth": "unlimited"}
        self.assertEqual(toml["hosts"], {"names": ["c3", "c7", "c8"], "slots": 1, "relative_speed": 4} | free_copies)
        self.assertEqual(toml["messages"]["remote"]["asynchronous_below"], 100)
        self.assertEqual({part["bandwidth_factor"] for part in toml["messages"]["remote"]["segments"]}, {0.5})
        network = [toml["network"][key] for key in ["window", "bandwidth", "latency"]]
        self.assertEqual(network, [20000, "125000000 B/s", "120 s"])
        self.assertEqual(toml["collectives"], {"rules": "openmpi", "forced": ["alltoall=burst"]})

    def test_it_can_be_a_base_and_be_changed(self):
        self.save(platform(cluster()))
        changed = 'format = 1\nbase = "p.xml"\nnetwork.latency = "7 us"'
        options = ["--set", "network.bandwidth=2GB/s"]
        self.expect(changed, 2, {f"oneway:{MEGABYTE}": 514 * US}, name="changed.toml", options=options)


class Zones(Case):
    TIMES = {
        f"oneway:{MEGABYTE}:1": (10 + 1 + 10 + 10000) * US,
        f"oneway:{MEGABYTE}:4": (11 + 100 + 20 + 10000) * US,
        # By the router that is declared first, although the other's route is listed first.
        f"oneway:{MEGABYTE}:8": (11 + 100 + 200 + 2 + 3) * US + 1 / 70,
        f"pingpong:{MEGABYTE}:9": 2 * (11 + 100 + 200 + 4 + 20000) * US,
    }

    def test_routes_cross_zones_by_their_gateways(self):
        self.expect(SITES, 10, self.TIMES)
        # Four flows each way: the backbone, at 250 MB/s for eight, is narrower than the trunk at 200 for four.
        self.expect(SITES, 8, {f"shift:{MEGABYTE}:4": (131 + 32000) * US})

    def test_the_printed_toml_is_the_same_machine(self):
        odd = SITES.replace('"c1"', '"c &quot;1\\ \u00e9&#9;"').replace('"c2"', '"007"')
        self.assertEqual(self.converted(odd)["hosts"]["names"][8:], ['c "1\\ \u00e9\t', "007"])
        self.expect(self.show(odd).stdout, 10, self.TIMES, name="p.toml")

    def test_a_name_in_undeclared_latin_1_is_not_printed_as_toml(self):
        text = platform(cluster(name="\u00e9"))
        self.assertEqual(self.converted(text)["hosts"]["prefix"], "\u00e9")
        self.assertRegex(self.show(text.encode("latin-1"), status=2).stderr, "p.xml:3: .*is not UTF-8")

    def test_sharing_policies_and_directions(self):
        def both_ways(policy, links, more=""):
            link = f'<link id="m" bandwidth="1GBps" latency="1us" sharing_policy="{policy}"/>'
            return pair(f'{link}<route src="a" dst="b" {more}>{links}</route>')

        back = '<route src="b" dst="a" symmetrical="NO"><link_ctn id="l"/></route></zone>'
        for text, expected in [
            (both_ways("SHARED", '<link_ctn id="m"/>'), 2001),
            (both_ways("FATPIPE", '<link_ctn id="m"/>'), 1001),
            (both_ways("SPLITDUPLEX", '<link_ctn id="m" direction="UP"/>'), 1001),
            (both_ways("SPLITDUPLEX", '<link_ctn id="m_UP"/>'), 2001),
            (both_ways("SHARED", '<link_ctn id="m"/>' * 2), 4002),
            (both_ways("SHARED", '<link_ctn id="m"/>', 'symmetrical="NO"').replace("</zone>", back), 1001),
        ]:
            with self.subTest(text):
                self.expect(text, 2, {f"shift:{MEGABYTE}:1": expected * US})

    def test_a_host_outside_a_cluster_has_a_loopback_of_10_gigabytes(self):
        self.expect(pair(ROUTE), 2, {f"oneway:{MEGABYTE}": 100 * US}, options=["-ppn", "2"])

    def test_a_cluster_zone(self):
        text = platform(
            '<zone id="z" routing="Cluster"><host id="a" speed="1Gf"/>'
            '<link id="l" bandwidth="1GBps" latency="1us" sharing_policy="SPLITDUPLEX"/>'
            '<host_link id="a" up="l_UP" down="l_DOWN"/><backbone id="b" bandwidth="9GBps" latency="2us"/>'
            '<cabinet id="c" prefix="c" suffix="" radical="1-2" speed="1Gf" bw="500MBps" lat="4us"/></zone>'
        )
        self.expect(text, 3, {f"oneway:{MEGABYTE}": 2007 * US, f"shift:{MEGABYTE}:1": 2010 * US})

    def test_a_missing_route_stops_the_run_that_needs_it(self):
        text = pair('<host id="c" speed="1Gf"/>' + ROUTE + ROUTE.replace('"a"', '"c"'))
        self.start(text, 2, "pingpong:1")
        self.assertRegex(self.start(text, 3, "pingpong:1", status=2).stderr, r"p.xml:3: .* from (a to c|c to a) needs")


class Input(Case):
    def test_what_is_not_honoured_is_named_with_its_line(self):
        body = cluster(radical="0-11").replace("/>", '>\n<prop id="wattage" value="9"/></cluster>')
        text = platform(body, {"smpi/bw-factr": "1", "smpi/bcast": "NTSL", "network/model": "IB"})
        stderr = self.start(text, 2).stderr
        for expected in [
            "1: cross-traffic",
            "1: smpi/host-speed is not set",
            '1: collectives follow MPICH.s rules, not SimGrid.s "default"',
            '2: the setting smpi/bw-factr .* Did you mean "smpi/bw-factor"',
            '2: the setting smpi/bcast = "NTSL" is ignored',
            "2: the network model is SMPI and not IB",
            "3: without --hostfile",
            "4: the property wattage",
        ]:
            self.assertRegex(stderr, "p.xml:" + expected)
        self.assertNotIn("cross-traffic", self.show(SITES).stdout)

    def test_files_as_people_save_them(self):
        text = SITES.replace("Two cabinets", "\u00c9t\u00e9 " * 40)
        forms = {
            "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
            "CR": lambda text: text.replace("\n", "\r").encode(),
            "BOM": lambda text: text.rstrip().encode("utf-8-sig"),
            "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
            "UTF-16BE": lambda text: text.encode("utf-16-be"),
            "Latin-1": lambda text: text.replace("'1.0'", "'1.0' encoding='ISO-8859-1'").encode("latin-1"),
        }
        clean = self.show(text).stdout
        for name, form in forms.items():
            with self.subTest(name):
                self.assertEqual(self.show(form(text)).stdout, clean)
                self.assertIn("p.xml:13: <cluster> bb_bw", self.show(form(text.replace("250MBps", "x")), 2).stderr)

    def test_mistakes_are_refused_with_their_line(self):
        two = f'<zone id="z" routing="Full">{cluster()}\n{cluster(name="d")}</zone>'
        for text, expected in [
            (pair('<host id="lost" speed="1Gf"/>\n' + ROUTE), '6: .*the host "lost" has no link'),
            (pair(ROUTE + "\n" + ROUTE), '7: .*a route from "a" to "b" already'),
            (pair(ROUTE.replace('"l"', '"k"')), '6: .*no <link> declares "k"'),
            (pair(ROUTE.replace('"b"', '"q"')), '6: .*no host, router or zone "q"'),
            (pair('<host id="a" speed="1Gf"/>'), '6: .*a host "a" already'),
            (pair('<host id="c" speed="1Gf" state_file="x"/>'), "6: .*do not change with time"),
            (pair('<bypassRoute src="a" dst="b"/>'), "6: .*no bypass routes"),
            (pair("", "Vivaldi"), '3: .*no routing "Vivaldi"'),
            (platform(two), '3: .*no route joins "c"'),
            (SITES.replace('gw_dst="door"', 'gw_dst="gate"'), '37: .*"gate" is not a host or router inside "lab"'),
            (platform(cluster('bb_bandwidth="1"')), "3: .*unknown attribute"),
            (platform(cluster('bw="2GBps"')), "3: .*given twice"),
            (platform(cluster().replace("1Gf", "1Gflops")), '3: .*cannot read "1Gflops"'),
            (platform(cluster(radical="7-0")), "3: .*Write 0-7"),
            (platform(cluster(radical="0-2000000000")), "3: .*Give from 1 to 16777216"),
            (platform(cluster(radical="1-2000000")), "3: .*more than 1048576 hosts"),
            (platform(cluster('topology="TORUS" topo_parameters="3,3"')), "3: .*the topology has 9"),
            (platform(cluster('topology="FAT_TREE" topo_parameters="2;4,2;1,1"')), "3: .*Write LEVELS"),
            (platform(cluster(), {"smpi/os": "0:1e-6"}), "2: smpi/os: .*incomplete"),
            (platform(cluster()).replace("4.1", "3"), "1: .*simgrid_update_xml"),
            (platform(cluster().replace("/>", ">")), "4: invalid XML"),
            (platform("<zone>" * 100000 + "</zone>" * 100000), "3: .*nested more than 32"),
            (platform(""), "1: the platform has no host"),
            ("", "1: invalid XML"),
        ]:
            with self.subTest(expected):
                self.assertRegex(self.show(text, 2).stderr, "p.xml:" + expected)

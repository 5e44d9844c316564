"""Files as people save them give the same result, or a message with the line, the cause and the remedy."""

import json
import re

from inputs import PLATFORM, SENDS, XML, InputTest, tool

from support import BUILD
from support.runs import EMURUN, ENVIRONMENT, mpiexec, run

FORMS = {
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \t\n"),
    "comments": lambda text: text.replace("\n", "<!-- é's -->\n" if text[0] == "<" else f" # é's \"{'.' * 300}\n"),
}
MESSAGES = "link,op,size_bytes,duration_s\n" + "".join(
    f"remote,pingpong,{size},{2e-6 + size * 2e-9}\n" for size in range(1, 1_000_000, 10_000)
)


class Forms(InputTest):
    def prediction(self, *options):
        summary = self.send(4, *options).summary
        return summary["simulated_seconds"], summary["collectives"], summary["results_are_real"]

    def test_every_kind_of_file_is_read_as_it_is_saved(self):
        without = self.prediction()
        for kind, text in [
            ("platform", PLATFORM),
            ("platform", XML),
            ("hostfile", "node-1:4\n"),
            ("profile", 'format = 1\n[defaults]\nfold_above = "64 KiB"\n'),
            ("rules", 'format = 1\n[[gather]]\nuse = "linear"\n'),
        ]:
            clean = self.prediction(self.option(kind, text))
            self.assertNotEqual(clean, without, kind)
            for name, form in FORMS.items():
                with self.subTest(kind=kind, form=name):
                    self.assertEqual(self.prediction(self.option(kind, form(text), "mes données/à moi")), clean)

    def test_units_mean_the_same_in_toml_in_xml_and_on_the_command_line(self):
        clean = [self.prediction(self.option("platform", text)) for text in (PLATFORM, XML)]
        for bandwidth, latency in [
            ("56Gbps", "5.2us"),
            ("56 Gb/s", "5.2 \u00b5s"),
            ("7 GB/s", "5.2\u00a0\u03bcs"),
            ("7GBps", "5.2 usec"),
            ("\u00a056\u202fGbit/s ", "5.2 \u00b5sec"),
            ("7000 MBytes/sec", "5200 nanoseconds"),
        ]:
            with self.subTest(bandwidth=bandwidth, latency=latency):
                toml = PLATFORM.replace("56 Gbit/s", bandwidth).replace("5.2 us", latency)
                xml = XML.replace("56Gbps", bandwidth).replace("5.2us", latency)
                self.assertEqual([self.prediction(self.option("platform", text)) for text in (toml, xml)], clean)
                changes = f"--set=network.bandwidth={bandwidth}", f"--set=network.latency={latency}"
                other = self.option("platform", PLATFORM.replace("5", "9"))
                self.assertEqual(self.prediction(other, *changes), clean[0])

    def test_a_profiles_costs_take_the_same_units(self):
        for cost in ("2 * 1.5s", "2\u00a0*\u00a01500000\u202f\u00b5s", "3000 msec", "0.05 min"):
            profile = self.option("profile", f'format = 1\n[[replace]]\nfunction = "puts"\ncost = "{cost}"')
            result = self.send(1, profile, count=0)
            self.assert_within(1e-6, result.summary["simulated_seconds"], 3, cost)

    def test_hostfiles_of_mpich_open_mpi_and_batch_systems_agree(self):
        for text in [
            "node-7:2\nnode-3:1\n",
            "node-7 slots=2\nnode-3 slots=1\n",
            "\tnode-7\tslots = 2  max_slots=8\nnode-3 max-slots=1\n",
            "node-7\nnode-7\nnode-3\n",
            "node-7\t2\rnode-3\u00a0: 01\r",
        ]:
            with self.subTest(text):
                self.assertEqual(self.hosts(3, self.option("hostfile", text)), ["node-7", "node-7", "node-3"])

    def test_max_slots_holds_on_a_host_with_more_cores(self):
        options = self.option("hostfile", "node-0 slots=1 max_slots=2"), "--set=hosts.slots=8"
        self.assertEqual(self.hosts(2, *options), ["node-0"] * 2)
        self.assertIn("node-0 has no slot left after 2", self.send(3, *options, status=2).stderr)

    def test_a_mistake_gets_its_line_its_cause_and_a_remedy(self):
        def latency(value):
            return PLATFORM.replace('"5.2 us"', value)

        for kind, text, expected in [
            ("platform", PLATFORM.replace("Gbit/s", "gbps"), ':3: .*ambiguous unit "gbps".*b is a bit'),
            ("platform", PLATFORM.replace("Gbit/s", "G"), ':3: .*ambiguous unit "G"'),
            ("platform", latency('"5,2 us"'), ":4: .*decimal comma"),
            ("platform", latency('"NaN us"'), ":4: .*not a number"),
            ("platform", latency('"-5 us"'), ":4: .*negative. Write zero or more"),
            ("platform", latency("5.2us"), ":4: .*units in straight quotes"),
            ("platform", latency("\u201c5.2 us\u201d"), ":4: .*has curly quotes"),
            ("platform", latency("5,2"), ":4: .*decimal point"),
            ("platform", latency('"5 µs"').encode("latin-1"), ":4: .*Save the file as UTF-8"),
            ("platform", PLATFORM.encode("utf-16"), ":1: .*not as UTF-16"),
            ("platform", PLATFORM.encode("utf-16-le"), ":1: .*not as UTF-16"),
            ("platform", PLATFORM + 'latency = "1 us"', ":5: .*'latency'.*only once"),
            ("platform", PLATFORM + "[network]", ":5: .*only once"),
            ("platform", PLATFORM + '[hosts]\nhwloc = "C:\\data"', ":6: .*backslashes in single quotes"),
            ("platform", PLATFORM.replace("\n", "\r"), ":1: .*line endings"),
            ("platform", PLATFORM.replace("y =", "y\u00a0="), ":4: .*no-break space"),
            ("platform", PLATFORM.replace("format", "fromat"), ':1: fromat: .*mean "format"'),
            ("platform", PLATFORM.replace("network", "netwrok"), ':2: netwrok: .*mean "network"'),
            ("platform", XML.replace("Gbps", " gbps"), ':3: <cluster> bw: .*ambiguous unit "gbps"'),
            ("platform", XML.replace("5.2", "5,2"), ":3: <cluster> lat: .*decimal comma"),
            ("platform", XML.replace("radical", "radicals"), ':3: .*mean "radical"'),
            ("platform", XML.replace("cluster", "clutser"), ':3: .*mean "cluster"'),
            ("profile", "format = 1\n[[flod]]", ':2: flod: .*mean "fold"'),
            ("rules", "format = 1\n[[bcats]]", ':2: bcats: .*mean "bcast"'),
            ("hostfile", "node-0\r\nnode-1 slot=2", ':2: slot: .*mean "slots"'),
            ("hostfile", "node-0:2 slots=4", ":1: the host has two counts"),
            ("hostfile", "node-0 slots=4 max_slots=2", ":1: 4 slots exceed max_slots=2"),
            ("hostfile", "node-0 node-1", ':1: "node-1" follows the host'),
            ("hostfile", "node-[0-3", ":1: .*bracket without its partner"),
            ("hostfile", "node-0".encode("utf-16"), " is not UTF-8"),
        ]:
            with self.subTest(expected):
                self.assertRegex(self.send(2, self.option(kind, text), status=2).stderr, "/file" + expected)

    def test_a_mistyped_column_or_operation_gets_the_nearest(self):
        for typo, expected in [
            (("size_bytes", "size_byte"), ":1: .*'size_byte' is unknown. Did you mean 'size_bytes'"),
            (("pingpong", "ping-pong"), ":2: .*Did you mean 'pingpong'"),
        ]:
            table = self.save("messages.csv", MESSAGES.replace(*typo))
            self.assertRegex(run([*tool("emufit"), table, "-o", "out.toml"], self.folder, status=2).stderr, expected)
        table = self.save("messages.csv", MESSAGES.replace("link", "lnik"))
        result = run([*tool("emufit"), table, "--no-plots", "-o", "out.toml"], self.folder)
        self.assertIn("messages.csv:1: The column 'lnik' is unknown. Did you mean 'link'?", result.stderr)


class Versions(InputTest):
    def test_a_newer_file_is_refused_before_its_keys_are_judged(self):
        for kind in ("platform", "profile", "rules"):
            result = self.send(2, self.option(kind, "format = 2\nnovelty = 1"), status=2)
            self.assertRegex(result.stderr, "file:1: format: the file is in format 2.*newer emurun")

    def test_the_tools_refuse_a_newer_summary(self):
        newer = self.save(
            "emurun",
            f'#!/bin/sh\n"{EMURUN}" "$@" || exit\nfor word; do case $word in --summary=*) '
            """sed -i 's/"format": 1/"format": 2/' "${word#*=}";; esac; done\n""",
        )
        newer.chmod(0o755)
        profile = self.save("p.toml", "format = 1")
        for name, *options in [("emusweep", "--np=2", "--out=out"), ("emucheck", "-np", 2, "--profile", profile)]:
            result = run([*tool(name), "--emurun", newer, *options, "--", SENDS, 1, 8], self.folder, status=2)
            self.assertRegex(result.stderr, "summary.*: the file is in format 2")

    def test_a_newer_sweep_is_refused_and_left_alone(self):
        command = [*tool("emusweep"), "--emurun", EMURUN, "--np=2", "--out=out", "--", SENDS, 1, 8]
        run(command, self.folder)
        for pattern in ("points/*/result.json", "sweep.json"):
            [path] = (self.folder / "out").glob(pattern)
            path.write_text('{"format": 2}')
            self.assertIn(f"{path.name}: the file is in format 2", run(command, self.folder, status=2).stderr)
            self.assertEqual(path.read_text(), '{"format": 2}')


class Locales(InputTest):
    def test_a_decimal_comma_reaches_only_the_programs_own_output(self):
        run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", self.folder / "de_DE"], self.folder)
        platform = self.option("platform", PLATFORM.replace("us", "µs"), "é.toml")
        table = self.save("messages.csv", MESSAGES)
        outputs = []
        for locale, half in [("C", "0.5"), ("de_DE", "0,5")]:
            within = {"environment": ENVIRONMENT | {"LOCPATH": str(self.folder), "LC_ALL": locale}}
            result = self.send(2, platform, "--trace=t.json", f"--record={locale}.run", "--stop-at=1.5", **within)
            self.assertEqual(result.stdout.split()[0], half)
            self.send(2, platform, "--trace=t.paje", **within)
            run([*tool("emufit"), table, "--no-plots", "-o", "fit.toml"], self.folder, **within)
            outputs.append(
                [
                    result.summary["simulated_seconds"],
                    re.findall(r"finished after \S+", result.stderr),
                    json.loads((self.folder / "t.json").read_bytes())["traceEvents"],
                    (self.folder / "t.paje").read_bytes(),
                    (self.folder / "fit.toml").read_bytes(),
                ]
            )
        self.assertEqual(*outputs)

        real = mpiexec(2, BUILD / "replay/emurecord", "real", SENDS, 1, 8, folder=self.folder, **within)
        self.assertEqual(real.stdout.split()[0], "0,5")
        self.assertRegex(next((self.folder / "real").iterdir()).read_text(), r"compute \d\.\d")
        for recording in ("real", "de_DE.run"):
            run([EMURUN, "-np", 2, BUILD / "replay/emureplay", recording], self.folder, **within)

        calibration = BUILD / "calib/emucalib", "--out=data", "--only=messages", "--budget=1.5s", "--samples=10"
        run([EMURUN, "-np", 2, *calibration], self.folder, **within)
        self.assertIn("budget_s,1.5\n", (self.folder / "data/run.csv").read_text())

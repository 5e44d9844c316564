"""Runs the launcher beside a mock of the shim."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import BUILD
from support.runs import EMURUN

MOCK_SHIM = BUILD / "tests/libmock-shim.so"
# The mock emulates nothing, and the launcher says so after any program that it takes for a wrapper.
NO_RUN = b"emurun: nothing was simulated"
PLATFORM = "format = 1\n[network]\nbandwidth = '1 GB/s'\nlatency = '1 us'\n"


class Launcher(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.install("tree")

    def install(self, name):
        (self.folder / name / "launcher").mkdir(parents=True)
        (self.folder / name / "preload").mkdir()
        self.emurun = shutil.copy(EMURUN, self.folder / name / "launcher")
        self.shim = shutil.copy(MOCK_SHIM, self.folder / name / "preload/libemu-preload.so")
        (self.folder / name / "preload/libraries").mkdir()

    def launch(self, *words, **environment):
        return subprocess.run(
            [self.emurun, *words], cwd=self.folder, env=os.environ | environment, capture_output=True, timeout=20
        )

    def test_the_program_gets_its_arguments_untouched(self):
        arguments = [b"--help", b"-np", b"3", b"", b"--", b"a b", b"[1,2]", b"\xff"]
        result = self.launch("-np", "2", "printf", "%s|", *arguments)
        self.assertEqual(result.stdout, b"|".join(arguments) + b"|")
        self.assertEqual(result.stderr.split(NO_RUN)[0], b"shim loaded\n")

    def test_the_status_is_the_programs(self):
        self.assertEqual(self.launch("-n", "1", "--", "sh", "-c", "exit 7").returncode, 7)

    def test_a_dry_run_tells_the_settings(self):
        (self.folder / "my cluster.toml").write_text(PLATFORM)
        options = "-np 1 -np 010 --profile none --compute ignore --kernels=model --fold-above 1MiB --privatize mmap"
        options += " --stack-size 64K --seed 5 --stop-at 1.5 --summary [a,b] --dry-run"
        result = self.launch(*options.split(), "--platform", "my cluster.toml", "printenv", "HOME")
        settings = json.loads(result.stdout)["settings"]
        expected = {
            "np": 10,
            "platform": str(self.folder / "my cluster.toml"),
            "set": [],
            "network": "hybrid",
            "batch-sharing": None,
            "ranks-per-core": 1,
            "synchronous-sends": False,
            "prepend-rank": False,
            "env": [],
            "wdir": None,
            "stop-after-steps": None,
            "coll": [],
            "sample": "across-ranks",
            "huge-pages": "auto",
            "ppn": None,
            "hostfile": None,
            "profile": "none",
            "compute": "ignore",
            "kernels": "model",
            "fold-above": 1 << 20,
            "privatize": "mmap",
            "stack-size": 1 << 16,
            "seed": 5,
            "stop-at": 1.5,
            "command": ["printenv", "HOME"],
        }
        self.assertEqual(settings, expected)
        self.assertEqual(sorted(os.listdir(self.folder)), ["my cluster.toml", "tree"])

    def test_a_dry_run_reads_a_line_with_placeholders_and_without_ranks(self):
        words = ["-verbose", "--seed", "{seed}", "-genv", "A", "{b}", "--f=h", "--oversubscribe", "-h", "-ppn=2"]
        report = json.loads(self.launch("--dry-run", *words, "./missing", "-np", b"\xff").stdout)
        expected = [("-verbose", "-verbose", ""), ("--seed", "--seed", "{seed}"), ("-genv", "-genv", "A={b}")]
        expected += [("-hostfile", "--f", "h"), ("-oversubscribe", "--oversubscribe", ""), ("--help", "-h", "")]
        self.assertEqual([tuple(option.values()) for option in report["options"]], [*expected, ("-ppn", "-ppn", "2")])
        self.assertEqual((report["command"], report["settings"]), (["./missing", "-np", [255]], None))
        self.assertIn('--seed: "{seed}" is not valid', report["error"])
        self.assertEqual(self.launch("--dry-run", "--platfrom", "x").returncode, 2)

    def test_a_dry_run_lists_the_files_of_a_platform_even_if_it_has_a_mistake(self):
        files = {
            "top.toml": 'format = 1\nbase = "p.toml"\ntypo = 1',
            "p.toml": PLATFORM + "[collectives]\n",
            "r.toml": "",
        }
        files["p.toml"] += 'rules = "r.toml"'
        for name, text in files.items():
            (self.folder / name).write_text(text)
        report = json.loads(self.launch("--dry-run", "--platform=top.toml").stdout)
        self.assertEqual(report["inputs"], [str(self.folder / name) for name in files])
        self.assertIn("typo: unknown key", report["error"])

    def test_the_shim_comes_before_the_users_preload(self):
        result = self.launch("-np", "1", "printenv", "LD_PRELOAD", LD_PRELOAD="libm.so.6")
        self.assertEqual(result.stdout.decode(), f"{self.shim}:libm.so.6\n")

    def test_the_shim_loads_from_a_path_with_spaces_and_colons(self):
        self.install("my tools: new")
        self.assertEqual(self.launch("-np", "1", "env", "true").stderr.split(NO_RUN)[0], b"shim loaded\n" * 2)

    def test_help_and_version_need_no_program(self):
        for option, text in [("--help", b"--stop-at"), ("--version", b"emurun ")]:
            result = self.launch(option)
            self.assertEqual(result.returncode, 0)
            self.assertIn(text, result.stdout)

    def test_a_mistake_stops_the_run_before_it_starts(self):
        (self.folder / "p.toml").write_text(PLATFORM)
        shutil.copy(shutil.which("true"), self.folder / "local-program")
        mistakes = {
            "": "no program",
            "true -np 2": "-np must come before",
            "-np": "has no value",
            "-np 0 true": "from 1 to",
            "-np 2 --seed -1 true": "from 0 to",
            "-np 2 --summary --seed 1 true": "--summary has no value",
            "-np 2 --platfrom x true": 'Did you mean "--platform"',
            "-np 2 --kernels guess true": "run, sample, model",
            "-np 2 --stop-at 0 true": "not positive",
            "-np 2 --stack-size 8 true": "too small",
            "-np 2 --platform missing.toml true": "no platform file",
            "-np 2 --platform tree true": "regular file",
            "-np 6401 --platform stampede true": "-np 6400 or fewer",
            "-np 2 ./missing": "No such file",
            "-np 2 ./p.toml": "not an executable",
            "-np 2 local-program": "Write ./local-program",
            "-np 2 --summary missing/s.json true": "cannot write",
            "-np 2 --summary tree true": "regular file",
            "-np 2 --platform p.toml --summary p.toml true": "would overwrite",
        }
        for words, message in mistakes.items():
            with self.subTest(words):
                result = self.launch(*words.split())
                self.assertEqual((result.returncode, result.stdout), (2, b""))
                self.assertRegex(result.stderr.decode(), r"\Aemurun: .*\n\Z")
                self.assertIn(message, result.stderr.decode())

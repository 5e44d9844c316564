"""No output of emurun or emurecord replaces a file that the run reads."""

import json
import os
import shutil
import subprocess
import sys

from inputs import PLATFORM, InputTest

from support import BUILD
from support.runs import EMURUN, ENVIRONMENT, mpiexec, run

OPENER = BUILD / "tests/opener"
TOPOLOGY = '<topology><object type="Core"><object type="PU" os_index="0"/></object></topology>'
OUTPUTS = [["--summary"], ["--advise"], ["--trace"], ["--kernels=sample", "--save-kernels"]]


class OutputTest(InputTest):
    def setUp(self):
        super().setUp()
        self.save("HPL.dat", "precious")

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def emurun(self, *words, status=0):
        return run([EMURUN, "-np", 2, *words], self.folder, status=status)

    def refused(self, cause, *words, printed=""):
        with self.subTest(words):
            before = self.contents()
            result = self.emurun(*words, status=2)
            self.assertRegex(result.stderr, f"would overwrite .*{cause}.* Name another")
            self.assertNotIn("nothing was simulated", result.stderr)
            self.assertEqual((result.stdout, self.contents()), (printed, before))


class KnownBeforehand(OutputTest):
    def test_no_output_replaces_any_file_that_the_options_lead_to(self):
        files = {
            "top.json": 'format = 1\nbase = "sub/middle.json"',
            "sub/middle.json": 'format = 1\nbase = "bottom.json"',
            "sub/bottom.json": PLATFORM + '[hosts]\nhwloc = "node.json"\n[collectives]\nrules = "rules.json"',
            "sub/node.json": TOPOLOGY,
            "sub/rules.json": "format = 1",
            "set.json": TOPOLOGY,
            "coll.json": "format = 1",
            "hosts.json": "node-0\nnode-1",
            "profile.json": "format = 1",
        }
        for name, text in files.items():
            self.save(name, text)
        options = ["--platform=top.json", "--set=hosts.hwloc=set.json", "--coll=rules=coll.json", "-f", "hosts.json"]
        options += ["--profile=profile.json", "-wdir", "sub"]
        for name in files:
            for output in OUTPUTS:
                self.refused("the run reads", *options, *output, name, OPENER)
        self.assertEqual(self.emurun(*options, OPENER).stdout, "started\nwent on\n")

    def test_an_argument_is_kept_under_any_of_its_names(self):
        data = self.save("sub/data", "precious")
        (self.folder / "soft").symlink_to(data)
        os.link(data, self.folder / "hard")
        for name in ("soft", "hard", "sub/../sub/data", data):
            self.refused("arguments", "--summary", name, OPENER, "sub/data")
            self.refused("arguments", "--summary", data, OPENER, f"--in={name}")
        self.refused("arguments", "--summary", "sub/data", "-wdir", "sub", OPENER, "data")

    def test_the_program_and_its_libraries_are_kept(self):
        shutil.copy(OPENER, self.folder)
        self.refused("program", "--summary=opener", "./opener")
        shutil.copy(BUILD / "tests/libmock-shim.so", self.folder / "library.so")
        self.refused("library", "--summary=library.so", "-genv", "LD_PRELOAD", "./library.so", OPENER)

    def test_standard_input_is_kept(self):
        with (self.folder / "HPL.dat").open() as source:
            command = [EMURUN, "-np", "1", "--summary=HPL.dat", OPENER]
            ended = subprocess.run(command, cwd=self.folder, env=ENVIRONMENT, stdin=source, capture_output=True)
            self.assertEqual((ended.returncode, ended.stdout, source.read()), (2, b"", "precious"))
        self.assertIn(b"standard input", ended.stderr)

    def test_a_recording_replaces_no_input_and_no_other_output(self):
        self.save("rec/rank-1.txt", "node-0:2")
        self.refused("hostfile", "--record=rec", "-f", "rec/rank-1.txt", OPENER)
        self.refused("arguments", "--record=rec", OPENER, "rec/rank-1.txt")
        self.refused("another output", "--record=rec", "--summary=rec/rank-0.txt", OPENER)
        self.refused("another output", "--trace=a.json", "--summary=./a.json", OPENER)

    def test_emurecord_replaces_only_a_recording(self):
        data = self.save("rec/rank-0.txt", "precious")
        for arguments, cause in [([f"--in={data}"], "arguments"), ([], "not a recording")]:
            result = mpiexec(1, BUILD / "launcher/emurecord", "rec", OPENER, *arguments, folder=self.folder, status=2)
            self.assertRegex(result.stderr, f"would overwrite .*{cause}")
            self.assertEqual(data.read_text(), "precious")


class OpenedLater(OutputTest):
    def test_the_run_stops_when_the_program_opens_the_file(self):
        ways = "open open64 openat openat64 __open_2 __open64_2 __openat_2 __openat64_2 fopen fopen64 freopen"
        for way in [*ways.split(), "freopen64", "MPI_File_open", "system"]:
            self.refused("program reads", "--summary=HPL.dat", OPENER, way, printed="started\n")
        for language in ("cxx", "fortran"):
            self.refused("program reads", "--summary=HPL.dat", f"{OPENER}_{language}")

    def test_that_holds_for_every_output(self):
        os.link(self.folder / "HPL.dat", self.folder / "other.json")
        for output in OUTPUTS:
            self.refused("program reads", *output, "other.json", OPENER, "fopen", printed="started\n")
        os.link(self.folder / "HPL.dat", self.folder / "rank-1.txt")
        self.refused("program reads", "--record=.", OPENER, "fopen", printed="started\n")

    def test_a_replay_keeps_its_recording(self):
        self.emurun("--record=rec", OPENER)
        self.refused("program reads", "--summary=rec/rank-1.txt", BUILD / "replay/emureplay", "rec")

    def test_what_a_wrapper_reads_is_kept_even_if_it_carries_on(self):
        for script in (
            f"cat HPL.dat; {OPENER}; true",
            f"{OPENER} <HPL.dat",
            f"{sys.executable} -c 'open(\"HPL.dat\")'",
        ):
            self.refused("wrapper reads", "--summary=HPL.dat", "sh", "-c", script)

    def test_an_input_that_the_wrapper_makes_is_kept(self):
        result = self.emurun("--summary=HPL.dat", "sh", "-c", f"echo new >HPL.dat; {OPENER} fopen", status=2)
        self.assertIn("the program reads", result.stderr)
        self.assertEqual((self.folder / "HPL.dat").read_text(), "new\n")

    def test_a_read_that_shows_only_at_the_end_loses_neither_input_nor_result(self):
        precious = (BUILD / "tests/libyield-when-idle.so").read_bytes()
        self.save("HPL.dat", precious)
        for way in ("popen", "dlopen"):
            result = self.emurun("--summary=HPL.dat", OPENER, way, status=2)
            [diverted] = self.folder.glob("HPL.dat.*.new")
            self.assertIn(f"{diverted.name} instead", result.stderr)
            self.assertEqual(json.loads(diverted.read_text())["outcome"], "finished")
            self.assertEqual((self.folder / "HPL.dat").read_bytes(), precious)
            diverted.unlink()


class StillAllowed(OutputTest):
    def test_a_command_runs_again_over_its_outputs_even_if_arguments_have_their_names(self):
        for output in [*([*output, "out.json"] for output in OUTPUTS), ["--trace", "out.paje"]]:
            with self.subTest(output):
                path = self.folder / output[-1]
                self.emurun(*output, "--record=rec", OPENER, "fopen", path.name, "rec/rank-0.txt")
                os.utime(path, (0, 0))
                self.emurun(*output, "--record=rec", OPENER, "idle-child", path.name, "rec/rank-0.txt")
                self.assertGreater(path.stat().st_mtime, 0)
                path.unlink()

    def test_a_wrapper_may_read_the_new_output_and_start_the_program_again(self):
        self.save("s.json", "older")
        script = f"for turn in 1 2 3; do {OPENER} >/dev/null; grep outcome s.json; done"
        self.assertEqual(self.emurun("--summary=s.json", "sh", "-c", script).stdout.count("finished"), 2 * 3)

    def test_a_file_that_the_program_only_writes_is_no_input(self):
        self.emurun("--summary=HPL.dat", OPENER, "write-only")
        self.assertEqual(json.loads((self.folder / "HPL.dat").read_text())["ranks"], 2)

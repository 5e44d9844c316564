"""emurun in place of mpiexec: the same command lines under both, and the tests of CMake and Meson."""

import json
import shlex
import shutil
from pathlib import Path

from support import BUILD
from support.runs import EMURUN, ENVIRONMENT, YIELD_WHEN_IDLE, TestInFolder, run

SOURCE = Path(__file__).parent / "surroundings.c"
PROGRAM = BUILD / "tests/surroundings"
PLATFORM = "format = 1\n[network]\nbandwidth = '1 GB/s'\nlatency = '1 us'\n[hosts]\nslots = 2\n"


class InPlace(TestInFolder):
    def setUp(self):
        super().setUp()
        self.folder = self.folder.resolve()
        (self.folder / "my work").mkdir()
        shutil.copy(PROGRAM, self.folder / "my work/inner")
        shutil.copy(PROGRAM, self.folder / "outer")

    def launch(self, line, launcher=EMURUN, status=0, **variables):
        return run([launcher, *shlex.split(line)], self.folder, status=status, environment=ENVIRONMENT | variables)

    def summary(self):
        return json.loads((self.folder / "s.json").read_text())


class Flags(InPlace):
    def as_under_hydra(self, line, **variables):
        real, ours = (self.launch(line, launcher, **variables) for launcher in ("mpiexec.mpich", EMURUN))
        self.assertEqual(sorted(ours.stdout.splitlines()), sorted(real.stdout.splitlines()))
        errors = [line for line in ours.stderr.splitlines() if not line.startswith("emurun: ")]
        self.assertEqual(sorted(errors), sorted(real.stderr.splitlines()))
        return ours

    def test_variables(self):
        flags = "-env A local -genv A global -genv B=x=y --genv C= -genv D '' -env E -n -genv=F=1 -genv F 'a b'"
        result = self.as_under_hydra(f"-genvall -n 2 {flags} -envall ./outer A B C D E F G H", A="0", G="kept")
        self.assertIn("1 A=local\n", result.stdout)

    def test_the_variables_of_the_loader(self):
        flags = f"-genv LD_PRELOAD {YIELD_WHEN_IDLE.name} -genv LD_LIBRARY_PATH {YIELD_WHEN_IDLE.parent}"
        result = self.as_under_hydra(f"-n 2 {flags} -genv PATH 'my work' inner LD_PRELOAD LD_LIBRARY_PATH PATH")
        self.assertIn("finished after", result.stderr)

    def test_the_program_is_found_from_the_working_folder(self):
        self.assertIn("my work", self.as_under_hydra("-wdir 'my work' -n 2 ./inner folder").stdout)
        self.assertNotEqual(self.launch("-wdir 'my work' -n 1 ./outer", "mpiexec.mpich", None).status, 0)
        self.assertIn("starts from", self.launch("-wdir 'my work' -n 1 ./outer", status=2).stderr)

    def test_our_own_files_are_found_from_the_starting_folder(self):
        (self.folder / "p.toml").write_text(PLATFORM)
        (self.folder / "hosts").write_text("node-3:2\n")
        (self.folder / "rules.toml").write_text(self.launch("--show-rules mpich").stdout)
        files = "--platform p.toml -f hosts --set collectives.rules=rules.toml --summary s.json --trace t.json"
        self.assertIn("1 host=node-3", self.launch(f"-n 2 -wdir 'my work' {files} ./inner host").stdout)
        self.assertEqual(self.summary()["settings"]["wdir"], str(self.folder / "my work"))
        self.assertEqual([path.name for path in (self.folder / "my work").iterdir()], ["inner"])

    def test_labels(self):
        for flag in ("-l", "-prepend-rank"):
            result = self.as_under_hydra(f"{flag} -n 2 ./outer lines")
            self.assertIn("[1] one\n[1] \n[1] three\n", result.stdout)

    def test_hosts(self):
        (self.folder / "p.toml").write_text(PLATFORM)
        (self.folder / "hosts").write_text("node-4:2\nnode-1\n")
        for flag in ("-f hosts", "-machinefile hosts", "-hostfile hosts", "-f none -hosts node-4:2,node-1"):
            result = self.launch(f"-n 3 --platform p.toml --summary s.json {flag} ./outer host")
            self.assertEqual(sorted(result.stdout.splitlines()), ["0 host=node-4", "1 host=node-4", "2 host=node-1"])
        self.assertEqual(self.summary()["settings"]["hosts"], "node-4:2,node-1")

    def test_harmless_flags_are_ignored_aloud(self):
        result = self.as_under_hydra("-launcher fork -bind-to none -n 1 ./outer A", A="1")
        self.assertRegex(result.stderr, "-launcher is ignored.*\n.*-bind-to is ignored")

    def test_each_program_has_its_own_variables_and_folder(self):
        first = "-n 1 -env A 1 -env B 1 -env C 1 -wdir 'my work' ./inner A B C D folder"
        later = "-n 2 -genv B 2 -env D 2 ./outer A B C D folder : -np 1 -wdir .. -env PATH {} inner A PATH folder"
        line = f"{first} : {later.format(shlex.quote(str(self.folder / 'my work')))}"
        self.assertIn("2 A=(unset)\n2 B=2\n2 C=0\n2 D=2\n", self.as_under_hydra(line, C="0").stdout)

    def test_a_configfile(self):
        (self.folder / "job").write_text('# two\n-n 1 -env A 1 ./outer A # B\n\n-n 2 ./outer "A" : -n 1 ./outer A\n')
        self.assertIn('2 "A"=(unset)', self.as_under_hydra("-l -configfile job").stdout)
        report = json.loads(self.launch("--dry-run -configfile job").stdout)
        self.assertEqual([option["name"] for option in report["options"]], ["-np", "-env"])
        self.assertEqual(" ".join(report["command"]), './outer A : -n 2 ./outer "A" : -n 1 ./outer A')
        self.assertIn(str(self.folder / "job"), report["inputs"])
        self.assertIn("would overwrite", self.launch("--summary job -configfile job", status=2).stderr)

    def test_a_configfile_may_end_its_lines_in_any_way(self):
        for ending in ("\n", "\r\n", "\r"):
            (self.folder / "job").write_bytes(ending.join(["-n 1 ./outer A", "# more", "-n 2 ./outer B"]).encode())
            report = json.loads(self.launch("--dry-run -configfile job").stdout)
            self.assertEqual(" ".join(report["command"]), "./outer A : -n 2 ./outer B")

    def test_a_later_program_may_name_its_hosts(self):
        line = "--summary s.json -n 1 ./outer host : -n 2 -host node-7:2 ./outer host : -n 1 ./outer host"
        hosts = [text.split("=")[1] for text in sorted(self.launch(line).stdout.splitlines())]
        self.assertEqual(hosts, ["node-0", "node-7", "node-7", "node-1"])
        self.assertEqual(self.summary()["ranks"], 4)
        self.assertEqual([program["np"] for program in self.summary()["settings"]["programs"]], [1, 2, 1])

    def test_mistakes_among_several_programs(self):
        (self.folder / "empty").write_text("# nothing\n")
        (self.folder / "nested").write_text("-configfile nested\n")
        for line, remedy in {
            "-n 1 ./outer :": "Write : -n N PROGRAM",
            "-n 1 ./outer : ./outer": "Write : -n N PROGRAM",
            "-n 1 : -n 1 ./outer": "no program is named",
            "-n 1 ./outer : -n 0 ./outer": "-np: ",
            "-n 16777216 ./outer : -n 1 ./outer": "16777217 ranks in all",
            "-n 1 ./outer : -n 1 --seed 1 ./outer": "--seed holds for the whole run",
            "-n 1 ./outer : -n 1 ./missing": "cannot run ./missing",
            "-n 1 ./outer : -n 1 -wdir missing ./outer": "cannot enter missing",
            "-n 1 ./outer : -n 1 -env LD_PRELOAD libm.so.6 ./outer": "differ in LD_PRELOAD",
            "--summary 'my work/inner' -n 1 ./outer : -n 1 'my work/inner'": "would overwrite",
            "-configfile empty": "names no program",
            "-configfile nested": "names another -configfile",
            "-configfile missing": "cannot read the configfile",
        }.items():
            with self.subTest(line):
                self.assertIn(remedy, self.launch(line, status=2).stderr)

    def test_refusals_give_the_remedy(self):
        for flags, remedy in {
            "--rankfile f": "-ppn K",
            "--mca btl self": "--platform",
            "-configfile f": "follows -configfile",
            "-usize many": "Write SYSTEM, INFINITE or",
            "-genv =1": "names no variable",
            "-wdir -l": "Write -wdir DIR",
            "-wdir missing": "cannot enter missing",
            "-wdri x": 'Did you mean "-wdir"',
            "-l=1": "takes no value",
            "-hosts a/b": "node-0",
        }.items():
            with self.subTest(flags):
                self.assertIn(remedy, self.launch(f"-n 1 {flags} ./outer", status=2).stderr)

    def test_the_command_line_overrides_the_defaults(self):
        defaults = "-n 3 --seed 4 --network fluid\n-env A default -env B 'a b' --summary s.json"
        result = self.launch("-n 1 --seed 5 -genv A given ./outer A B", EMURUN_OPTIONS=defaults)
        self.assertEqual(result.stdout, "0 A=given\n0 B=a b\n")
        self.assertEqual([self.summary()["settings"][key] for key in ("np", "seed", "network")], [1, 5, "fluid"])
        for mistake in ("--sede 1", "./outer", "'", "--seed $(touch ran)"):
            self.assertIn("EMURUN_OPTIONS: ", self.launch("-n 1 ./outer", status=2, EMURUN_OPTIONS=mistake).stderr)
        self.assertFalse((self.folder / "ran").exists())


class BuildSystems(InPlace):
    def assert_emulated_by(self, tool, line):
        self.launch(line, tool, EMURUN_OPTIONS=f"--platform stampede --summary '{self.folder}/s.json'")
        self.assertEqual((self.summary()["ranks"], self.summary()["platform"]["name"]), (64, "stampede"))

    def test_cmake(self):
        (self.folder / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.10)
            project(app C)
            find_package(MPI REQUIRED)
            add_executable(app "{SOURCE}")
            target_link_libraries(app MPI::MPI_C)
            enable_testing()
            add_test(NAME app COMMAND ${{MPIEXEC_EXECUTABLE}} ${{MPIEXEC_NUMPROC_FLAG}} 64 ${{MPIEXEC_PREFLAGS}}
                     $<TARGET_FILE:app> ${{MPIEXEC_POSTFLAGS}} host)
        """)
        self.launch(f"-B build -G Ninja '-DMPIEXEC_EXECUTABLE={EMURUN}' -DMPI_EXECUTABLE_SUFFIX=.mpich", "cmake")
        self.launch("--build build", "cmake")
        self.assert_emulated_by("ctest", "--test-dir build --output-on-failure")

    def test_meson(self):
        shutil.copy(SOURCE, self.folder)
        (self.folder / "meson.build").write_text("""
            project('app', 'c')
            app = executable('app', 'surroundings.c', dependencies: dependency('mpich'))
            test('app', find_program('mpiexec'), args: ['-n', '64', app, 'host'])
        """)
        (self.folder / "emurun.ini").write_text(f"[binaries]\nmpiexec = '{EMURUN}'\n")
        self.launch("setup build --native-file emurun.ini", "meson")
        self.assert_emulated_by("meson", "test -C build")

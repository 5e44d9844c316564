"""A wrapper script runs once for each rank, as under mpiexec. A plain wrapper runs once."""

from support import BUILD
from support.runs import TestInFolder, emurun, mpiexec

OWN = BUILD / "tests/own-process"
SHOW = (OWN, "surroundings")
COUNT_RUNS = 'echo x >>runs; "$@"'


class Wrappers(TestInFolder):
    def script(self, text, interpreter="/bin/sh"):
        path = self.folder / "wrap"
        path.write_text(f"#!{interpreter}\n{text}\n")
        path.chmod(0o755)
        return path

    def outcome(self, launch, *command):
        """The lines of the output, and the files that were written."""
        folder = self.folder / launch.__name__ / "work"
        folder.mkdir(parents=True)
        run = launch(3, "-ppn", 3, *command, folder=folder, timeout=60)
        files = (path for path in folder.rglob("*") if path.is_file() and path.name != "summary.json")
        return sorted(run.stdout.splitlines()), {str(path.relative_to(folder)): path.read_text() for path in files}

    def as_under_mpich(self, *command):
        expected = self.outcome(mpiexec, *command)
        self.assertEqual(self.outcome(emurun, *command), expected)
        return expected

    def runs(self):
        return len((self.folder / "runs").read_text().split())

    def test_each_rank_gets_its_arguments_variables_folder_and_streams(self):
        script = self.script(
            "mkdir in$PMI_RANK && cd in$PMI_RANK && printf text$PMI_RANK >input\n"
            "export MARK=mark$MPI_LOCALRANKID; [ $PMI_RANK = 1 ] && unset MARK\n"
            'exec "$@" word$PMI_RANK <input >output'
        )
        _, files = self.as_under_mpich(script, *SHOW)
        self.assertEqual(files["in1/output"], "1: word1 unset in1 text1\n")
        self.assertEqual(files["in2/output"], "2: word2 mark2 in2 text2\n")

    def test_a_script_goes_on_after_its_program_and_may_start_another(self):
        script = self.script('"$@" first </dev/null | tr a-z A-Z; "$@" second </dev/null; echo ended $PMI_RANK $?')
        # Hydra serves only one program for each process that it starts.
        lines, _ = self.outcome(emurun, script, *SHOW)
        forms = ("{}: FIRST UNSET WORK ", "{}: second unset work ", "ended {} 0")
        self.assertEqual(lines, sorted(form.format(rank) for form in forms for rank in range(3)))

    def test_a_script_behind_a_plain_wrapper(self):
        lines, _ = self.as_under_mpich("timeout", 50, "sh", "-c", 'exec "$0" $1 $PMI_RANK </dev/null', *SHOW)
        self.assertEqual(lines[2].split()[:2], ["2:", "2"])

    def test_a_wrapper_in_python(self):
        text = "import os, sys\nos.dup2(os.open(os.devnull, 0), 0)\n"
        text += "os.execv(sys.argv[1], [*sys.argv[1:], os.environ['PMI_RANK']])"
        lines, _ = self.as_under_mpich(self.script(text, "/usr/bin/python3"), *SHOW)
        self.assertEqual(lines[2].split()[:2], ["2:", "2"])

    def test_scripts_may_wait_for_each_other(self):
        script = self.script('touch $PMI_RANK; until [ -e 2 ]; do sleep 0.05; done; exec "$@" </dev/null')
        self.as_under_mpich(script, *SHOW, "word")

    def test_a_script_may_choose_the_program(self):
        script = self.script(f'[ $PMI_RANK = 1 ] && exec "$@"; exec {BUILD}/tests/timers stack 0')
        lines, _ = self.as_under_mpich(script, OWN, "barriers")
        self.assertEqual(lines, ["1 has passed"])

    def test_a_thousand_ranks(self):
        run = emurun(1000, self.script('exec "$@" $PMI_RANK'), *SHOW, folder=self.folder)
        self.assertEqual(
            {tuple(line.split()[:2]) for line in run.stdout.splitlines()},
            {(f"{rank}:", str(rank)) for rank in range(1000)},
        )

    def test_a_plain_wrapper_runs_once(self):
        # A second flock would find the lock taken, and fail.
        run = emurun(4000, "flock", "-n", "lock", "timeout", 200, OWN, "stack", folder=self.folder)
        self.assertEqual(run.summary["ranks"], 4000)

    def test_the_option_runs_a_script_once(self):
        run = emurun(3, "--wrapper", "once", self.script(COUNT_RUNS), *SHOW, "word", folder=self.folder)
        self.assertEqual((self.runs(), len(run.stdout.splitlines())), (1, 3))

    def test_a_script_that_leaves_a_rank_out_is_reported(self):
        for absent in (0, 2):
            script = self.script(f'[ $PMI_RANK = {absent} ] && sleep {3 - 1.5 * absent} && exit 7; "$@"')
            run = emurun(3, script, *SHOW, "word", folder=self.folder, status=2, timeout=60)
            self.assertIn(f"the wrapper of rank {absent} has ended, with status 7", run.stderr)

    def test_a_failure_of_any_script_is_that_of_the_run(self):
        emurun(3, self.script('"$@"; [ $PMI_RANK != 2 ] || exit 5'), *SHOW, "word", folder=self.folder, status=5)

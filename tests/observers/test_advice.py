"""The adviser, emucheck, the digest of messages, and the steps of docs/tutorial/large-program.md."""

import re
import tomllib

from support import BUILD, ROOT
from support.runs import EMURUN, ENVIRONMENT, TestInFolder, emurun, mpiexec, run

OCEAN, HABITS, STEERED = BUILD / "examples/ocean", BUILD / "tests/habits", BUILD / "tests/steered"
EMUCHECK = [ROOT / "scripts/emucheck", "--emurun", EMURUN]
ANY_TIME = ["--tolerance", "1e6%"]  # the machine may be busy
# Meson has malloc fill its blocks with a random byte, which the adviser would take for the program's data.
ENVIRONMENT.pop("MALLOC_PERTURB_", None)


def rules(profile, kind):
    return sorted(rule["function"] for rule in tomllib.loads(profile.read_text()).get(kind, []))


def row(result, name):
    """The lines of the listing that name that function."""
    return "\n".join(line for line in result.stderr.splitlines() if f" {name} (" in line)


def with_input(text, command, folder, **expectations):
    (folder / "input").write_text(text)
    return run(["sh", "-c", 'exec "$@" < input', "sh", *command], folder, **expectations)


class Tutorial(TestInFolder):
    def test_from_out_of_memory_to_a_checked_profile(self):
        # 64 ranks have two fields of 258 x 258 x 32 doubles each: 2.2 GB.
        limited = ["sh", "-c", 'ulimit -v 1500000 && exec "$@"', "sh", EMURUN, "-np", 64, "--stack-size", "1MiB"]
        large, small = [OCEAN, 256, 2], ["-np", 4, OCEAN, 96, 100]
        starved = run([*limited, *large], self.folder, status=1)
        self.assertRegex(starved.stderr, "(?s)out of memory.*new_field.*--advise")

        draft = self.folder / "ocean.toml"
        advised = run([EMURUN, "--advise", draft, *small], self.folder)
        self.assertIn("9.83 MB", row(advised, "new_field"))  # 4 x 98 x 98 x 32 x 8
        self.assertRegex(row(advised, "list_wet_columns"), "147 kB .* integers")  # 4 x 96 x 96 x 4
        self.assertEqual((rules(draft, "fold"), rules(draft, "sample")), (["new_field"], ["diffuse"]))

        checked = run([*EMUCHECK, *ANY_TIME, "--profile", draft, *small], self.folder)
        self.assertRegex(checked.stdout, r"PASSED: .* moved by [-+]\d")
        self.assertNotIn("nothing was folded", checked.stdout)

        greedy = self.folder / "greedy.toml"
        greedy.write_text(draft.read_text() + '[[fold]]\nfunction = "list_wet_columns"\n')
        caught = run([*EMUCHECK, "--profile", greedy, "-np", 4, OCEAN, 96, 5], self.folder, status=1)
        self.assertIn("FAILED", caught.stdout)
        self.assertEqual(re.findall(r"\[\[.*", caught.stdout), ['[[fold]] function = "list_wet_columns"'])

        self.assertIn("ocean ranks=64", run([*limited, "--profile", draft, *large], self.folder).stdout)

        costed = self.folder / "costed.toml"
        tutorial = (ROOT / "docs/tutorial/large-program.md").read_text()
        costed.write_text(re.findall("```toml\n(.*?)```", tutorial, re.S)[-1])
        run([*EMUCHECK, *ANY_TIME, "--profile", costed, "-np", 7, OCEAN, 96, 5], self.folder)
        full = run([*limited, "--compute", "ignore", "--profile", costed, *large], self.folder)
        # The wettest rank has 10/11 of its columns, and the messages add a little.
        self.assert_within(0.1, float(full.stdout.split("seconds=")[1]), 2 * 51e-9 * 256 * 256 * 10 / 11)

    def test_advising_leaves_the_results_real(self):
        real = mpiexec(3, OCEAN, 20, 30, folder=self.folder)
        advised = emurun(3, "--advise", "draft.toml", OCEAN, 20, 30, folder=self.folder)
        self.assertEqual(real.stdout.split()[:-1], advised.stdout.split()[:-1])
        self.assertTrue(advised.summary["results_are_real"])


class Adviser(TestInFolder):
    def advise(self, program, *options):
        self.draft = self.folder / "draft.toml"
        result = emurun(2, "--advise", self.draft, *options, program, folder=self.folder)
        emurun(1, "--profile", self.draft, "--stop-at", "1us", program, folder=self.folder)
        return result

    def test_only_what_is_safe_is_proposed(self):
        for mechanism in ("mmap", "dlopen"):
            result = self.advise(HABITS, "--privatize", mechanism)
            self.assertEqual(rules(self.draft, "fold"), ["make_floats"], result)
            self.assertEqual(rules(self.draft, "sample"), ["cloned.constprop.0", "outer"], result)
            for name in ("through_pointer", "by_tail_calls", "in_larger_runs"):
                self.assertIn("calls MPI", row(result, name))
            self.assertIn("may run once", row(result, "set_up"))
            self.assertRegex(row(result, "make_floats"), "4.19 MB .* 2.1 MB +floating point")
            self.assertRegex(row(result, "use_scratch"), " 1 MB .* 1 MB +zeros")  # never two at once

    def test_names_stay_text(self):
        program = self.folder / 'é"\n[[sample]]\nfunction = "main"\n\x1b\udcff'
        names = ["--redefine-sym", 'outer=é"\\]', "--redefine-sym", "make_floats=a\nformat=2"]
        run(["objcopy", *names, HABITS, program], self.folder)
        self.draft = self.folder / "draft.toml"
        result = run([EMURUN, "-np", 1, "--advise", self.draft, program], self.folder)
        self.assertNotIn("\x1b", result.stderr)
        self.assertEqual(rules(self.draft, "sample"), ["cloned.constprop.0", 'é"\\]'])
        run([EMURUN, "-np", 1, "--profile", self.draft, "--stop-at", "1us", HABITS], self.folder, status=2)

    def test_a_stripped_program_gets_no_rules(self):
        run(["strip", "-o", "stripped", HABITS], self.folder)
        self.assertIn("has no symbol", self.advise("./stripped").stderr)
        self.assertEqual(tomllib.loads(self.draft.read_text()), {"format": 1})


class Check(TestInFolder):
    def check(self, profile, *options, status, program=(STEERED,)):
        (self.folder / "p.toml").write_text(f"format = 1\n{profile}")
        command = [*EMUCHECK, "--profile", "p.toml", "--compute", "ignore", "-np", 3, *options, *program]
        result = with_input("1 10\n2 20\n", command, self.folder, status=status)
        return result.stdout + result.stderr

    def digest(self, sends):
        with_input(sends, [EMURUN, "-np", 3, "--summary", "s.json", STEERED], self.folder)
        return re.search(r'"message_digest": "([0-9a-f]{16})"', (self.folder / "s.json").read_text())[1]

    def test_the_digest_ignores_order_but_not_who_gets_what(self):
        usual, *others = map(self.digest, ["1 10 2 20", "2 20 1 10", "1 20 2 10", "1 11 2 19", "1 10 1 20"])
        self.assertEqual(usual, others[0])
        self.assertEqual(len(set(others)), 4)

    def test_other_receivers_are_caught_though_the_totals_agree(self):
        said = self.check('[[replace]]\nfunction = "choose"\ncost = 0\n', status=1)
        self.assertIn("the totals agree", said)

    def test_a_failed_run_is_traced_to_its_rule(self):
        sound = '[[replace]]\nfunction = "approve"\narguments = ["int* ok"]\nsets = { ok = 1 }\ncost = "1 s"\n'
        self.assertIn("the messages are the same, but the time differs", self.check(sound, status=1))
        said = self.check(sound + '[[replace]]\nfunction = "choose"\ncost = 0\n', status=1)
        self.assertEqual(re.findall(r"\[\[.*", said), ['[[replace]] function = "choose"'])
        said = self.check('[replace]\nfunction = "approve"\ncost = 0\n', status=1)
        self.assertIn("ended with status 5", said)
        self.assertIn('function = "approve"', said)

    def test_the_time_may_move_by_the_tolerance(self):
        real = emurun(3, "--compute", "ignore", STEERED, folder=self.folder)
        # Every rank starts later by half of the time of a run without input, which is the shorter one.
        cost = real.summary["simulated_seconds"] / 2
        late = f'[[replace]]\nfunction = "approve"\narguments = ["int* ok"]\nsets = {{ ok = 1 }}\ncost = "{cost} s"\n'
        self.assertIn("--tolerance of 10%", self.check(late, status=1))
        self.assertIn("PASSED", self.check(late, "--tolerance", "51%", status=0))
        self.assertIn("Write a percentage", self.check(late, "--tolerance", "0.2", status=2))

    def test_sizes_may_vary_if_that_is_allowed(self):
        other_peers = '[[replace]]\nfunction = "choose"\ncost = 0\n'
        self.assertIn("as many, and their bytes moved by +0.0%", self.check(other_peers, "--sizes-vary", status=0))

    def test_a_profile_that_did_nothing_is_not_called_tested(self):
        self.assertIn("does not test the profile", self.check("", status=0))

    def test_a_program_that_varies_by_itself_is_blamed(self):
        growing = ("sh", "-c", 'echo 1 1 >> more && exec "$0" < more', STEERED)
        self.assertIn("two real runs differ", self.check("", program=growing, status=1))

    def test_once_installed(self):
        run(["meson", "install", "--no-rebuild", "--destdir", self.folder / "staged"], BUILD)
        [installed] = self.folder.glob("staged/**/bin/emucheck")
        self.assertIn(
            "PASSED",
            run([installed, "--profile", "none", "--compute", "ignore", "-np", 3, STEERED], self.folder).stdout,
        )

    def test_mistakes_give_no_verdict(self):
        self.assertIn("p.toml:3", self.check('[[sample]]\nfunction = "chose"\n', status=2))
        self.assertIn("--stop-at cannot be used", self.check("", "--stop-at", 1, status=2))
        self.assertIn("without the profile", self.check("", program=(OCEAN,), status=2))
        self.assertIn("name a profile", run([*EMUCHECK, "-np", 3, STEERED], self.folder, status=2).stderr)

"""Each rank has its own variables, under both mechanisms."""

from support import BUILD
from support.runs import ENVIRONMENT, emurun
from support.ways import TestEachWay

HERE = BUILD / "tests"
PLACES = ("program", "linked", "opened")


class Variables(TestEachWay):
    def check_lifetimes(self, result, _folder=None):
        expected = [f"{place} built" for place in PLACES] * 4
        expected += [f"{place} destroyed by {rank}" for place in PLACES for rank in range(4)]
        self.assertCountEqual(result.stdout.splitlines(), expected)

    def test_variables_are_built_used_and_destroyed_once_for_each_rank(self):
        self.each_way(4, HERE / "variables", check=self.check_lifetimes)

    def test_a_program_at_a_fixed_address_works_with_mmap(self):
        result = emurun(4, HERE / "variables-no-pie", folder=self.folder)
        self.check_lifetimes(result)
        self.assertEqual(result.summary["settings"]["privatize"], "mmap")

    def test_dlopen_refuses_a_program_at_a_fixed_address(self):
        result = emurun(4, "--privatize", "dlopen", HERE / "variables-no-pie", folder=self.folder, status=2)
        self.assertRegex(result.stderr, r"not position-independent\.\nUse --privatize mmap")


class UnchangedPages(TestEachWay):
    def test_tables_that_no_rank_changes_are_stored_once(self):
        for way, compute in (("mmap", "ignore"), ("mmap", "measure"), ("dlopen", "ignore")):
            with self.subTest(way=way, compute=compute):
                # Under Meson, free() would write over a table.
                options = ("--privatize", way, "--compute", compute)
                environment = ENVIRONMENT | {"MALLOC_PERTURB_": "0"}
                result = emurun(64, *options, HERE / "tables", folder=self.folder, environment=environment)
                self.assertEqual(result.stdout, "right\n" * 64)
                # With any of the three tables of 4 MiB in every rank, it would be more.
                self.assertLess(result.summary["peak_memory_bytes"], 64 * (4 << 20))

    def test_a_rank_keeps_its_changes_after_protecting_a_page(self):
        result = emurun(4, "--privatize", "mmap", HERE / "tables", "protect", folder=self.folder)
        self.assertEqual(result.stdout, "right\n" * 4)


class Choice(TestEachWay):
    def chosen(self, ranks, program):
        return emurun(ranks, HERE / program, folder=self.folder).summary["settings"]["privatize"]

    def test_few_variables_are_swapped(self):
        self.assertEqual(self.chosen(8, "ring-small"), "mmap")

    def test_many_variables_are_copied(self):
        self.assertEqual(self.chosen(8, "ring-large"), "dlopen")

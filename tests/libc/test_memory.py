"""Folding by size, huge pages, and what a run says when memory runs out."""

import json
import re
import unittest
from pathlib import Path

from support import BUILD, ROOT
from support.runs import EMURUN, ENVIRONMENT, TestInFolder, emurun, run

PROGRAMS = BUILD / "tests"
HUNGRY = PROGRAMS / "hungry"
MIB = 2**20
BLOCK = 64 * MIB
FOLD = ("--fold-above", "1MiB")
SMALL_PAGES = ("--huge-pages", "off")
POOL = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")
# Meson sets this, and malloc would then touch all that it returns.
ENVIRONMENT.pop("MALLOC_PERTURB_", None)


def huge_pages_on_offer():
    return sum(
        int((POOL / name).read_text()) for name in ("free_hugepages", "nr_overcommit_hugepages") if POOL.exists()
    )


class Heap(TestInFolder):
    def test_no_rank_is_left_to_fault_in_what_another_has_freed(self):
        self.assertEqual(emurun(1, HUNGRY, "scratch", folder=self.folder).stdout, "0\n")


class Folding(TestInFolder):
    def peak(self, ranks, *arguments):
        return emurun(ranks, *arguments, folder=self.folder).summary["peak_memory_bytes"]

    def test_every_way_of_allocating_folds_and_no_buffer_of_a_library_does(self):
        for program in ("allocators", "arrays"):
            for privatization in ("mmap", "dlopen"):
                with self.subTest(program=program, privatization=privatization):
                    options = ["--fold-above", "4KiB", "--privatize", privatization]
                    self.assertIn("not a solution", emurun(4, *options, PROGRAMS / program, folder=self.folder).stderr)

    def test_4096_ranks_of_25_gib_fit_in_1_gb(self):
        summary = emurun(4096, *FOLD, HUNGRY, "field", 25 * 1024, 8, folder=self.folder).summary
        self.assertLess(summary["peak_memory_bytes"], 1e9)
        self.assertGreater(summary["bytes"], 4096 * MIB)

    def test_1024_ranks_fold_1_gib_each(self):
        self.assertLess(self.peak(1024, *FOLD, HUNGRY, "field", 1024, 1), 1e9)

    def test_the_memory_reported_has_each_page_once_and_the_page_tables(self):
        # The share of the libraries' 11 MB moves as other processes come and go, so the tables must dwarf it.
        size = 24 * 1024
        one_block, many = (self.peak(1, *FOLD, *SMALL_PAGES, HUNGRY, "field", size, touched) for touched in (64, size))
        self.assertGreater(one_block, BLOCK)
        self.assertLess(one_block, 2 * BLOCK)
        self.assert_within(0.3, many - one_block, (size * MIB - BLOCK) // 4096 * 8)


class HugePages(TestInFolder):
    @unittest.skipIf(huge_pages_on_offer() > 0, "the pool has huge pages")
    def test_on_names_the_command_and_auto_does_without(self):
        command = [*FOLD, HUNGRY, "field", 100, 1]
        refused = emurun(2, "--huge-pages", "on", *command, folder=self.folder, status=2)
        self.assertIn("hugeadm --pool-pages-min 2MB:+32", refused.stderr)
        emurun(2, "--huge-pages", "auto", *command, folder=self.folder)

    @unittest.skipIf(huge_pages_on_offer() == 0, "the pool is empty; scripts/huge-pages fills it")
    def test_they_save_the_page_tables(self):
        size = 64 * 1024
        for mode in ("on", "auto"):
            result = emurun(2, "--huge-pages", mode, *FOLD, HUNGRY, "field", size, size, folder=self.folder)
            self.assertLess(result.summary["peak_memory_bytes"], size * MIB // 4096 * 8)

    def test_the_script_adds_to_the_pool_and_gives_back(self):
        for name, pages in {"nr_hugepages": 5, "free_hugepages": 5}.items():
            (self.folder / name).write_text(f"{pages}\n")

        def pool_after(*arguments, status=0):
            environment = ENVIRONMENT | {"HUGE_PAGE_POOL": str(self.folder)}
            run([ROOT / "scripts/huge-pages", *arguments], self.folder, environment=environment, status=status)
            return int((self.folder / "nr_hugepages").read_text())

        self.assertEqual(pool_after("reserve"), 37)
        self.assertEqual(pool_after("reserve", "many", status=2), 37)
        self.assertEqual(pool_after("release"), 5)
        self.assertEqual(pool_after("release", 2), 0)


class Shortage(TestInFolder):
    def limited(self, limit, ranks, *arguments, status=1, **expectations):
        """`limit` is an option of ulimit, and its value in MiB."""
        shell = ["bash", "-c", f'ulimit {limit[0]} {limit[1] * 1024} && exec "$@"', "-"]
        options = ["-np", ranks, "--summary", "summary.json", "--stack-size", "1MiB"]
        result = run([*shell, EMURUN, *options, *arguments], self.folder, status=status, **expectations)
        result.summary = json.loads((self.folder / "summary.json").read_text())
        return result

    def test_it_stops_in_time_and_its_advice_works(self):
        for limit in (("-m", 400), ("-v", 800)):
            for privatization in ("mmap", "dlopen"):
                with self.subTest(limit=limit, privatization=privatization):
                    command = ["--privatize", privatization, HUNGRY, "field", 48, 48]
                    result = self.limited(limit, 16, *command)
                    self.assertRegex(result.stderr, rf"out of memory: .*ulimit {limit[0]}")
                    self.assertRegex(
                        result.stderr, r"sites.*\n.* of up to 50.3 MB: make_field \(hungry\+0x\w+\) < main"
                    )
                    self.assertEqual(result.summary["outcome"], "aborted")
                    self.assertLess(result.summary["peak_memory_bytes"], 1.1 * limit[1] * MIB)
                    advice = re.search(r"--fold-above \w+", result.stderr)[0].split()
                    self.limited(limit, 16, *advice, *command, status=0)

    def test_it_stops_a_rank_that_calls_nothing_and_handles_the_signal(self):
        result = self.limited(
            ("-m", 200), 1, HUNGRY, "field", 1000, 1000, environment=ENVIRONMENT | {"HANDLE_SIGURG": "1"}
        )
        self.assertIn("--fold-above 512MiB", result.stderr)
        self.assertLess(result.summary["peak_memory_bytes"], 400 * MIB)

    def test_untouched_allocations_raise_no_alarm(self):
        self.limited(("-m", 200), 64, HUNGRY, "field", 1024, 1, status=0)

    def test_small_blocks_are_traced_but_folding_them_is_not_advised(self):
        for limit in (("-m", 200), ("-v", 400)):
            result = self.limited(limit, 8, HUNGRY, "list", 100)
            self.assertRegex(result.stderr, "blocks of up to 208 B: grow_list")
            self.assertNotIn("--fold-above", result.stderr)

    def test_variables_are_not_blamed_on_the_heap(self):
        result = self.limited(("-m", 200), 64, "--privatize", "dlopen", HUNGRY, "static")
        self.assertIn("Folding would not help", result.stderr)

    def test_a_request_that_no_process_would_get_fails_in_the_program_with_a_notice(self):
        result = self.limited(("-v", 400), 1, HUNGRY, "field", 1024, 1)
        self.assertRegex(result.stderr, r"(?s)refused 1.07 GB.*make_field.*--fold-above 1024MiB.*check failed")

    @unittest.skipIf(int(Path("/proc/sys/vm/max_map_count").read_text()) > 2**20, "too many mappings are allowed")
    def test_the_last_mapping_names_the_limit(self):
        result = emurun(2, HUNGRY, "mappings", folder=self.folder, status=1)
        self.assertRegex(result.stderr, "out of mappings: rank 0 .*vm.max_map_count")

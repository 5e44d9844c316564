"""Locks of every family keep ranks apart, and a wait for one passes in simulated time."""

import subprocess
from pathlib import Path

from support import BUILD
from support.deadlocks import assert_names_wait
from support.runs import ENVIRONMENT, emurun, mpiexec
from support.ways import TestEachWay

LOCKS = BUILD / "tests/locks"
SOURCE = Path(__file__).with_name("locks.c")
ON_FILES = ("record", "lockf", "description", "flock")
IN_MEMORY = ("mutex", "recursive", "checking", "robust", "rwlock", "spin", "semaphore", "futex")
BLOCKING = (*ON_FILES, *IN_MEMORY, "named", "system-v")
SPINNING = ("atomic", "folder", "exclusive")


class Locks(TestEachWay):
    def emulate(self, ranks, pace, case, family, **expectations):
        options = ("--ppn", ranks, "--compute", "ignore" if pace == "sleep" else "measure")
        return emurun(ranks, *options, LOCKS, pace, case, family, folder=self.new_folder(), timeout=30, **expectations)

    def check(self, ranks, case, *families, **expectations):
        """Under emurun each has a run of its own, since the first sign that ranks meet changes the rest."""
        with self.subTest("mpiexec"):
            mpiexec(ranks, LOCKS, "real", case, *families, folder=self.new_folder(), timeout=60, **expectations)
        for family in families:
            with self.subTest(family):
                self.emulate(ranks, "sleep", case, family, **expectations)

    def test_eight_ranks_that_each_hold_it_for_a_tenth_of_a_second_take_eight_tenths(self):
        self.check(8, "queue", *BLOCKING, *SPINNING)

    def test_in_a_shared_window(self):
        self.check(3, "queue", *IN_MEMORY, "atomic", environment=ENVIRONMENT | {"IN_WINDOW": "1"})

    def test_a_holder_that_computes(self):
        for family in ("record", "flock", "mutex", "semaphore", "system-v", "atomic", "folder"):
            with self.subTest(family):
                self.emulate(3, "compute", "queue", family)

    def test_ranks_that_keep_trying(self):
        self.check(3, "try", *BLOCKING)

    def test_a_long_queue_is_cheap(self):
        # A release wakes only the first that waits for a file, but all that wait for anything else, and once.
        one_by_one, all_at_once = 512 * 100, 512 * 100 + 512 * 511 // 2
        for family, most in (("record", one_by_one), ("flock", one_by_one), ("mutex", all_at_once)):
            with self.subTest(family):
                self.assertLess(self.emulate(512, "sleep", "queue", family).summary["switches"], most)

    def test_a_lock_goes_when_its_owner_ends(self):
        for family in (*ON_FILES, "robust", "system-v"):
            self.check(2, "end", family)

    def test_a_lock_goes_when_its_file_is_closed(self):
        self.check(2, "close", *ON_FILES)

    def test_ranges_and_their_owners(self):
        self.check(2, "ranges", "record")

    def test_a_cycle_of_record_locks_is_refused(self):
        self.check(3, "cycle", "record")

    def test_a_mutex_knows_its_owner(self):
        self.check(2, "ownership", "recursive", "checking")

    def test_readers_share(self):
        self.check(4, "readers", "record", "flock", "rwlock")

    def test_timeouts(self):
        self.check(2, "timeout", "mutex", "rwlock", "semaphore", "system-v", "futex")

    def test_a_deadlock_names_the_rank_the_call_and_the_line(self):
        for case, family, call, code in (
            ("deadlock", "record", "fcntl", "fcntl("),
            ("deadlock", "lockf", "lockf", "lockf("),
            ("deadlock", "flock", "flock", "flock("),
            ("deadlock", "mutex", "pthread_mutex_lock", "pthread_mutex_lock("),
            ("deadlock", "rwlock", "pthread_rwlock_wrlock", "pthread_rwlock_wrlock("),
            ("deadlock", "named", "sem_wait", "sem_wait("),
            ("deadlock", "system-v", "semop", "semop("),
            ("deadlock", "futex", "futex", "FUTEX_WAIT"),
            ("deadlock", "atomic", "a spin on memory", "atomic_exchange("),
            ("deadlock", "folder", "mkdir", "mkdir("),
            ("deadlock", "exclusive", "open", "O_EXCL"),
            ("try-for-ever", "record", "fcntl", "fcntl("),
            ("try-for-ever", "flock", "flock", "flock("),
            ("try-for-ever", "mutex", "pthread_mutex_trylock", "pthread_mutex_trylock("),
            ("try-for-ever", "semaphore", "sem_trywait", "sem_trywait("),
            ("try-for-ever", "system-v", "semop", "semop("),
        ):
            with self.subTest(case=case, family=family):
                run = self.emulate(2, "sleep", case, family, status=1)
                if family == "system-v":
                    subprocess.run(["ipcrm", "-s", run.stdout.strip()], check=True)
                assert_names_wait(self, run.stderr, call, SOURCE, code)

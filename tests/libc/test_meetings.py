"""A rank that waits for another outside MPI lets it run, and goes on at the right simulated time."""

import os
import subprocess
from pathlib import Path

from support import BUILD
from support.deadlocks import assert_names_wait
from support.runs import EMURUN, ENVIRONMENT, emurun, mpiexec
from support.ways import TestEachWay

MEETINGS = BUILD / "tests/meetings"
SOURCE = Path(__file__).with_name("meetings.c")
UNSUPPORTED = 77
OBJECTS = ("condition", "timed-condition", "barrier", "semaphore", "futex")
SPINS = ("spin", "counting-spin", "yielding-spin", "sleeping-spin")
FIFOS = ("fifo-reader", "fifo-writer", "fifo", "fifo-end", "fifo-stream", "poll")
SOCKETS = ("unix-accept", "tcp-accept", "unix", "tcp", "udp", "tcp-end", "select", "epoll", "poll-spin", "recv-spin")
NAMES = ("access", "sleeping-access", "removal", "stat", "fopen")
CONTENTS = ("size", "fstat", "read", "pread", "contents")


class Meetings(TestEachWay):
    def emulate(self, pace, case, means, **expectations):
        options = ("--ppn", 2, "--compute", "ignore" if pace == "sleep" else "measure")
        return emurun(2, *options, MEETINGS, pace, case, means, folder=self.new_folder(), timeout=30, **expectations)

    def check(self, case, *all_means, paces=("sleep",), **expectations):
        """Under emurun each has a run of its own, since the first sign that ranks meet changes the rest."""
        with self.subTest("mpiexec"):
            mpiexec(2, MEETINGS, "real", case, *all_means, folder=self.new_folder(), timeout=60, **expectations)
        for means in all_means:
            for pace in paces:
                with self.subTest(means, pace=pace):
                    self.emulate(pace, case, means, **expectations)

    def check_at_each_pace(self, *all_means):
        self.check("meet", *all_means, paces=("sleep", "compute"))

    def test_objects_in_a_segment(self):
        self.check_at_each_pace(*OBJECTS)

    def test_spins_on_memory(self):
        self.check_at_each_pace(*SPINS)

    def test_in_a_shared_window(self):
        self.check("meet", *OBJECTS, "spin", environment=ENVIRONMENT | {"IN_WINDOW": "1"})

    def test_system_v(self):
        self.check_at_each_pace("system-v-spin", "system-v-queue")

    def test_posix_queues(self):
        if (
            mpiexec(2, MEETINGS, "real", "timeout", "posix-queue", folder=self.folder, status=None).status
            == UNSUPPORTED
        ):
            self.skipTest("the kernel has no POSIX message queues")
        self.check_at_each_pace("posix-queue", "full-posix-queue")
        self.check("timeout", "posix-queue")

    def test_fifos(self):
        self.check_at_each_pace(*FIFOS)

    def test_sockets(self):
        self.check_at_each_pace(*SOCKETS)

    def test_more_than_a_channel_holds(self):
        self.check("meet", "full-fifo", "full-unix", "full-tcp")

    def test_spins_on_a_name(self):
        self.check_at_each_pace(*NAMES)

    def test_spins_on_contents(self):
        self.check_at_each_pace(*CONTENTS)

    def test_timeouts(self):
        self.check("timeout", "condition", "poll", "unix")

    def test_a_second_thread_waits(self):
        self.check("thread", *OBJECTS, *FIFOS, "system-v-queue", "tcp", "epoll", "access", "contents", "counting-spin")

    def test_a_child_waits(self):
        mpiexec(2, MEETINGS, "real", "meet", "child", folder=self.folder)
        self.assertIn("may have ended too late", self.emulate("sleep", "meet", "child").stderr)

    def test_a_deadlock_names_the_rank_the_call_and_the_line(self):
        for means, call, code in (
            ("condition", "pthread_cond_wait", "pthread_cond_wait("),
            ("barrier", "pthread_barrier_wait", "pthread_barrier_wait("),
            ("spin", "a spin on memory", "while (!shared->flag)"),
            ("fifo", "read", "read("),
            ("fifo-stream", "read", "fgetc("),
            ("full-fifo", "write", "write("),
            ("unix", "recv", "recv("),
            ("poll", "poll", "poll("),
            ("poll-spin", "poll", "poll("),
            ("recv-spin", "recv", "recv("),
            ("access", "access", "access("),
            ("fstat", "fstat", "fstat("),
            ("read", "read", "read("),
        ):
            with self.subTest(means):
                assert_names_wait(self, self.emulate("sleep", "deadlock", means, status=1).stderr, call, SOURCE, code)

    def test_a_wait_that_an_outsider_could_end_is_reported_and_goes_on(self):
        folder = self.new_folder()
        command = [EMURUN, "-np", "2", "--compute", "ignore", MEETINGS, "sleep", "deadlock", "fifo-reader"]
        with subprocess.Popen(["timeout", "30", *command], cwd=folder, stderr=subprocess.PIPE, text=True) as run:
            report = next((line for line in run.stderr if "rank 0, at" in line), "")
            assert_names_wait(self, report, "open", SOURCE, "O_RDONLY")
            (fifo,) = folder.iterdir()
            writer = os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)
            self.addCleanup(os.close, writer)
            self.assertEqual(run.wait(), 0, run.stderr.read())

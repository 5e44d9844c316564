"""What is said of a mistake in an MPI call. The figures are those of mistakes.c."""

from pathlib import Path

from support import BUILD
from support.runs import TestInFolder, emurun, mpiexec

MISTAKES = BUILD / "tests/mistakes"
HANDLE = "0x[0-9a-f]{8}"


class Mistakes(TestInFolder):
    def said(self, *arguments, options=(), status=1):
        words = ["--compute", "ignore", *options, MISTAKES, *arguments]
        return emurun(4, *words, folder=self.folder, status=status).stderr

    def assert_each_says(self, family, patterns):
        for name, pattern in patterns.items():
            with self.subTest(name):
                # The remedy is on the next line.
                self.assertRegex(self.said(family, name), pattern + r"[^\n]*\.\n[A-Z]")

    def test_a_truncated_message_names_the_call_the_ranks_the_tag_and_the_sizes(self):
        sizes = "with tag 7 has 400 bytes, and its receive has room for 40"
        calls = ("Recv", "Sendrecv", "Mrecv", "Wait", "Waitall", "Waitany", "Test")
        self.assert_each_says("truncate", {c: f"rank 1: MPI_{c}: the message from rank 2 {sizes}" for c in calls})
        reversed_ranks = rf"rank 2: MPI_Recv: the message from rank 1 \(2 in its communicator\) {sizes}"
        self.assert_each_says("truncate", {"truncate-reversed": reversed_ranks})
        self.assert_each_says("disagree", {"uneven": "rank 0: MPI_Gatherv: .* from rank 2 .* 36 bytes, and 20 are"})

    def test_a_bad_handle_is_named_with_what_is_wrong(self):
        patterns = {
            "null-comm": "Barrier: the communicator is MPI_COMM_NULL",
            "null-type": "Send: the datatype is MPI_DATATYPE_NULL",
            "null-window": "Win_fence: the window is MPI_WIN_NULL",
            "freed-comm": f"Barrier: the communicator {HANDLE} has been freed",
            "freed-type": f"Send: the datatype {HANDLE} has been freed",
            "freed-request": f"Wait: the request {HANDLE} has been freed",
            "foreign-comm": f"Barrier: the communicator {HANDLE} is now rank 0's",
            "foreign-type": f"Send: the datatype {HANDLE} is now rank 0's",
            "foreign-request": f"Wait: the request {HANDLE} is now rank 0's",
            "plain-request": f"Start: the request {HANDLE} is not persistent",
            "garbage": "Send: 0x3039 is not a communicator, nor any handle",
            "swapped": "Allreduce: MPI_SUM is not a datatype, but an operation",
            "type-for-comm": f"Barrier: {HANDLE} is not a communicator, but a datatype",
            "uncommitted": f"Send: the datatype {HANDLE} has not been committed",
        }
        self.assert_each_says("handle", {name: "rank 1: MPI_" + text for name, text in patterns.items()})

    def test_collectives_that_disagree_name_both_sides(self):
        sides = {
            "call": ("rank 2 call(s|ed) MPI_Reduce", "rank [013] call(s|ed) MPI_Bcast"),
            "form": ("rank 2 call(s|ed) MPI_Ibarrier", "rank [013] call(s|ed) MPI_Barrier"),
            "constructor": ("rank 2 call(s|ed) MPI_Comm_dup", "rank [013] call(s|ed) MPI_Barrier"),
            "root": ("rank 2 gives the root 1", "rank [013] gives the root 0"),
            "persistent": ("rank 2 gives the root 1", "rank [013] gives the root 0"),
            "operation": ("rank 2 (reduces )?with MPI_MAX", "rank [013] (reduces )?with MPI_SUM"),
            "amount": ("rank 2 expects 40 bytes", "rank (0 sends|[13] expects) 20 bytes"),
            "total": (r"rank \d sends 20 bytes", r"rank \d expects 80 bytes"),
        }
        place = "collective call number 2 on MPI_COMM_WORLD: "
        patterns = {name: f"{place}({a}, and {b}|{b}, and {a})" for name, (a, b) in sides.items()}
        patterns["late"] = "number 2502 on MPI_COMM_WORLD: .*rank 2 gives the root 1"
        patterns["inter"] = "number 1 on an intercommunicator of 4 ranks: .*rank 2 gives the root 1 of its own group"
        self.assert_each_says("disagree", patterns)

    def test_the_source_line_follows(self):
        lines = Path(__file__).with_name("mistakes.c").read_text().splitlines()
        number = next(i for i, line in enumerate(lines, 1) if '"garbage"' in line)
        self.assertIn(f"\n  in use_bad_handle (mistakes.c:{number})", self.said("handle", "garbage"))
        self.assertIn("0x3039 is not", self.said("handle", "garbage", options=["--stack-size", "32KiB"]))

    def test_a_program_that_handles_errors_is_told_once_and_goes_on(self):
        self.assertEqual(self.said("disagree", "returning", status=0).count("the ranks disagree"), 1)

    def test_what_is_left_at_the_end_gets_a_notice(self):
        for name, pattern in {
            "absent": "MPI_Bcast as collective call number 2 on MPI_COMM_WORLD, and 1 of its 4 ranks never did",
            "absent-freed": "MPI_Bcast as collective call number 1 on a communicator that has been freed, and 1 of",
            "unreceived": "2 messages were never received, such as 12 bytes from rank [23] to rank 0, with tag 9",
        }.items():
            with self.subTest(name):
                self.assertRegex(self.said("disagree", name, status=0), pattern)

    def test_lawful_differences_raise_no_alarm(self):
        self.assertNotRegex(self.said("none", status=0), "disagree|never")
        mpiexec(4, MISTAKES, "none", folder=self.folder)

    def test_synchronous_sends_expose_a_program_that_counts_on_buffering(self):
        for call in ("Send", "Rsend", "Isend", "Sendrecv", "Start"):
            with self.subTest(call):
                self.assertNotIn("synchronous", self.said("unsafe", call, status=0))
                self.assertIn("deadlock", self.said("unsafe", call, options=["--synchronous-sends"]))

    def test_synchronous_sends_leave_buffered_sends_and_collectives_alone(self):
        said = self.said("unsafe", "Bsend", options=["--synchronous-sends"], status=0)
        self.assertIn("the times predict no real library", said)

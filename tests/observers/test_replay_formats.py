"""Replays traces written by hand, in our format and in SimGrid's, against arithmetic."""

from support import BUILD
from support.runs import TestInFolder, emurun, run

EMUREPLAY = BUILD / "replay/emureplay"
XML = """<?xml version="1.0"?>
<platform version="4.1">{}<zone id="world" routing="Full">
<cluster id="c" prefix="n" suffix="" radical="0-3" speed="2Gf" bw="10Gbps" lat="2us"/></zone></platform>
"""


class Handwritten(TestInFolder):
    def replay(self, *options, ranks=2, trace="trace", status=0):
        return emurun(ranks, *options, EMUREPLAY, trace, folder=self.folder, status=status)

    def seconds(self, *options, **keywords):
        return self.replay(*options, **keywords).summary["simulated_seconds"]

    def assert_refused(self, pattern, **keywords):
        self.assertRegex(self.replay(status=2, **keywords).stderr, pattern + r".*\n[A-Z]")


class Ours(Handwritten):
    def write(self, *bodies):
        (self.folder / "trace").mkdir(exist_ok=True)
        for rank, body in enumerate(bodies):
            self.file(rank).write_text(f"emurun-trace 1 rank {rank} of {len(bodies)}\n{body}\nfinalize\nend\n")

    def file(self, rank):
        return self.folder / f"trace/rank-{rank}.txt"

    def test_speed_scales_work_and_not_sleep(self):
        self.write("compute 8\nsleep 1", "")
        self.assertEqual(self.seconds(), 9)
        self.assertEqual(self.seconds("--set", "hosts.relative_speed=4"), 3)

    def test_lists(self):
        self.write(
            *(f"gatherv 0 0 {size} {'5 7*2 10:12' if rank == 0 else 0}" for rank, size in enumerate([7, 7, 10, 11, 12]))
        )
        self.assertEqual(self.replay(ranks=5).summary["bytes"], 7 + 10 + 11 + 12)

    def test_as_an_editor_saves_it(self):
        self.write("\n# a comment\n  compute\t2.5e0  # another", "")
        text = self.file(0).read_text() + "\n# the end"
        self.file(0).write_text("\ufeff" + text, newline="\r\n")
        self.assertEqual(self.seconds(), 2.5)
        self.file(0).write_text(text, encoding="utf-16")
        self.assert_refused("rank-0.txt:1: the file is not plain text")

    def test_malformed_lines(self):
        for line, cause in {
            "sned 0 1 0 8": "'sned' is not an action",
            "send 0 1 0": "ends before its size",
            "send 0 1 0 8 9": "'9' is one field too many",
            "send 0 2 0 8": "the peer is '2'",
            "send 0 1 0 -8": "the size is '-8'",
            "send 7 1 0 8": "no communicator 7",
            "send 1 1 0 8": "no rank 1",
            "wait 3": "no request 3",
            "compute 1,5": "'1,5'",
            "compute nan": "'nan'",
            "alltoallv 0 1 8 2 8 8": "a list has 1 items",
            "alltoallv 0 2 8*3 2 8 8": "number of repeats",
            "allreduce 0 1 8 sum": "the operation is 'sum'",
            "allreduce 0 99999999999 8 builtin": "needs a buffer",
            "allreduce 0 inplace 8 builtin": "'inplace' stands only for",
            "bcast 0 0 inplace": "'inplace' stands only for",
            "allgather 0 8 inplace": "'inplace' stands only for",
            "comm_create 0 2 67108864 0*67108864": "the length of the list",
            "at 0 send": "no site 0",
            "at -1 send": "the site is '-1'",
            "site 1 MPI_Send app 16": "site 0 is due",
            "site 0 app 16": "must be an MPI function",
            "site 0 MPI_Send app": "ends before its offset",
            "site 0 MPI_Send app 0x10": "the offset is '0x10'",
            "site 0 MPI_Send app 16 17": "'17' is one field too many",
            "source app 16 main": "ends before its source file",
            "source app 16 main my app.c 3": "the source line is 'app.c'",
            "source app 16 main 100%.c 3": "the source file has '%'",
            "source app 16 a%00 app.c 3": "the function has '%00'",
            "end": "'finalize' and 'end'",
        }.items():
            with self.subTest(line):
                self.write(line, "")
                self.assert_refused(f"(?s)trace/rank-0.txt:2: .*{cause}")

    def test_a_site_without_its_action(self):
        self.write("site 0 MPI_Send app 16\nat 0", "")
        self.assert_refused("rank-0.txt:3: the line ends before its action")

    def test_damaged_folders(self):
        self.write("barrier 0", "barrier 0")
        self.assert_refused("rank-0.txt:1: the trace has 2 ranks, and this run has 3", ranks=3)
        self.assert_refused("rank-0.txt:1: the trace has 2 ranks, and this run has 1", ranks=1)
        self.assert_refused("this is the file of one rank", trace="trace/rank-0.txt")
        self.assert_refused("there is no ./rank-0.txt", trace=".")
        self.assert_refused("cannot read absent", trace="absent")
        whole = self.file(1).read_text()
        for text, cause in {
            whole[: whole.index("ier")]: "2: the trace stops here",
            "": "1: a trace starts with",
            whole.replace("trace 1", "trace 3"): "1: the trace has version 3",
            whole.replace("rank 1", "rank 0"): "1: this is rank 0 of 2",
            whole + whole: "5: nothing may follow",
        }.items():
            self.file(1).write_text(text)
            self.assert_refused(f"rank-1.txt:{cause}")
        self.file(1).unlink()
        self.assert_refused("cannot read trace/rank-1.txt")

    def test_needs_emurun(self):
        self.assertIn("only under emurun", run([EMUREPLAY, "trace"], self.folder, status=2).stderr)


class SimGrid(Handwritten):
    def write(self, *bodies):
        """Returns the text of each rank."""
        texts = [
            "".join(f"{rank} {line}\n" for line in ["init", *body.splitlines(), "finalize"])
            for rank, body in enumerate(bodies)
        ]
        (self.folder / "trace").write_text("".join(texts))
        return texts

    def test_flops_take_the_speed_of_the_host(self):
        self.write("compute 1e9\nsleep 1", "")
        for config in ("", '<config><prop id="smpi/host-speed" value="5Gf"/></config>'):
            (self.folder / "platform.xml").write_text(XML.format(config))
            self.assert_within(1e-12, self.seconds("--platform", "platform.xml"), 1.5)
        self.assert_within(1e-3, self.seconds(), 1.001)  # the default platform has 1 Tflop/s

    def test_sizes_count_elements(self):
        sends = "send 1 0 10 0\nisend 1 5 10 1\nSsend 1 0 10\nsend -333 0 10\nwait 0 1 5\nsendRecv 3 1 3 1 26 26"
        receives = "recv 0 0 10 0\nirecv -333 -444 10 1\nrecv 0 0 10\nwaitall 1\nsendRecv 3 0 3 0 26 26"
        self.write(sends, receives)
        result = self.replay()
        self.assertEqual(result.summary["bytes"], 80 + 40 + 10 + 2 * 48)
        self.assertIn("MPI_PROC_NULL", result.stderr)

    def test_collectives(self):
        for lines, size in {
            ("bcast 13 1 0",) * 2: 104,
            ("reduce 14 0 1 1",) * 2: 56,
            ("gather 17 1 1 1", "gather 17 17 1 1 1"): 68,
            ("gather 17 17 1 1 -1", "gather 0 17 1 1 1"): 68,
            ("scatter 0 18 1 1 1", "scatter 18 1 1 -1"): 72,
            ("scatterv 0 0 21 1 1 1", "scatterv 21 22 22 1 1 1"): 84,
            ("alltoallv 3 1 2 4 1 3 0 0", "alltoallv 7 3 4 6 2 4 0 0"): 40,
        }.items():
            with self.subTest(lines):
                self.write(*lines)
                self.assertEqual(self.replay().summary["bytes"], size)

    def test_an_index_still_works_after_a_move(self):
        (self.folder / "moved/run.txt_files").mkdir(parents=True)
        for rank, text in enumerate(self.write("sleep 1", "sleep 2")):
            (self.folder / f"moved/run.txt_files/1.5_rank {rank}.txt").write_text(text)
        (self.folder / "moved/run.txt").write_text("".join(f"out/run.txt_files/1.5_rank {r}.txt\n" for r in range(2)))
        self.assertEqual(self.seconds(trace="moved/run.txt"), 2)
        self.assert_refused("run.txt:2: the trace has 2 ranks", trace="moved/run.txt", ranks=3)
        (self.folder / "moved/run.txt_files/1.5_rank 1.txt").unlink()
        self.assert_refused("run.txt:2: there is no file", trace="moved/run.txt")

    def test_refusals(self):
        for line, cause in {
            "bcast 2 1 -1": "derived",
            "ibarrier": "'ibarrier' is not an action",
            "reducescatter 0 0 0 1": "counts lost",
            "send 1 0": "has 2 fields",
            "compute fast": "not a number",
        }.items():
            with self.subTest(line):
                self.write(line, "")
                self.assert_refused(f"trace:2: .*{cause}")
        texts = self.write("", "")
        self.assert_refused("trace:3: the trace has a rank 1", ranks=1)
        self.assert_refused("no action of rank 2", ranks=3)
        (self.folder / "trace").write_text(texts[0] + "1 init\n")
        self.assert_refused("trace:3: the trace stops here")

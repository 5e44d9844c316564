"""How emufit reads the output of OSU, IMB, HPC Challenge and STREAM."""

import re
import sys
from pathlib import Path

from fitted import SCRIPTS
from printed_benchmarks import PINGPONG, RATES, TIMES, fortran_stream, hpcc, imb, imb_table, osu, osu_barrier, stream

from support.runs import TestInFolder, open_mpiexec

sys.path.insert(0, str(SCRIPTS))
from emutools.errors import InputError  # noqa: E402
from emutools.fit.benchmarks.reading import Output, is_benchmark_output, read_outputs  # noqa: E402

LATENCY = osu("MPI Latency", [(0, 1.0), (1024, 12.25)])
LATENCY_ROWS = [("pingpong", 2, 2, 0, 1), ("pingpong", 2, 2, 1024, 12.25)]
BANDWIDTH = ["Bandwidth (MB/s)"]
TIMED = [(64, 1000, 1.0, 9.0, 4.0)]


class Reading(TestInFolder):
    def write(self, text, name="job.out"):
        (path := self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def read(self, text, nodes=None, ppn=None):
        self.assertTrue(is_benchmark_output(path := self.write(text)))
        self.results = read_outputs([Output(path, nodes, ppn)])
        return self.results

    def rows(self, *arguments, **shape):
        """With times in microseconds."""
        timings = self.read(*arguments, **shape).timings
        return [(row.pattern, row.hosts, row.ranks, row.size, round(row.seconds * 1e6, 6)) for row in timings]

    def figures(self, *arguments, **shape):
        results = self.read(*arguments, **shape)
        return results.core_bandwidth, results.memory_bandwidth, results.lone_dgemm, results.full_dgemm

    def assert_remark(self, pattern):
        self.assertRegex("\n".join(self.results.remarks), pattern)

    def assert_refused(self, pattern, *arguments, **shape):
        with self.assertRaisesRegex(InputError, pattern):
            self.read(*arguments, **shape)


class Osu(Reading):
    def test_two_ranks_are_taken_to_be_on_two_hosts(self):
        for shape in ({}, {"nodes": 8, "ppn": 32}):
            self.assertEqual(self.rows(LATENCY, **shape), LATENCY_ROWS)
            self.assert_remark("between two hosts.*--nodes 1")
        self.assertEqual((self.rows(LATENCY, nodes=2), self.results.remarks), (LATENCY_ROWS, []))
        self.assertEqual(self.rows(LATENCY, nodes=1)[0], ("pingpong", 1, 2, 0, 1))

    def test_a_latency_too_short_for_a_network_is_doubted(self):
        self.read(osu("MPI Latency", [(8, 0.2)], ["Latency (us)"], version="5.6.2"), nodes=2)
        self.assert_remark("0.20 us between hosts looks like that of shared memory")

    def test_bandwidths_become_times_of_one_message(self):
        self.assertEqual(self.rows(osu("MPI Bandwidth", [(1000, 500.0)], BANDWIDTH)), [("uniband", 2, 2, 1000, 2)])
        both = osu("MPI Bi-Directional Bandwidth", [(1, 0.0), (1000, 500.0)], BANDWIDTH)
        self.assertEqual(self.rows(both), [("biband", 2, 2, 1000, 4)])

    def test_pairs_share_the_rate(self):
        title, notes = "MPI Multiple Bandwidth / Message Rate", ["# [ pairs: 4 ] [ window size: 64 ]"]
        text = osu(title, [(1, 0.12, 125_000.0)], ["MB/s", "Messages/s"], notes)
        self.assertEqual(self.rows(text), [("uniband", 2, 8, 1, 32)])
        self.assertEqual(self.rows(text, ppn=2), [("uniband", 4, 8, 1, 32)])
        self.assertEqual(self.rows(osu(title, [(100, 50.0)], ["MB/s"], notes), nodes=1), [("uniband", 1, 8, 100, 8)])
        self.assert_refused("job.out:3: this job had 8 ranks.*--nodes 2 --ppn 32", text, nodes=2, ppn=32)

    def test_collectives_need_the_shape_of_the_job(self):
        for shape in ({}, {"nodes": 2}, {"ppn": 2}):
            self.assert_refused("job.out:2: .*Barrier.*--nodes N and --ppn N", osu_barrier(5.0), **shape)
        self.assertEqual(self.rows(osu_barrier(5.0), nodes=2, ppn=3), [("barrier", 2, 6, 0, 5)])

    def test_the_titles_of_collectives(self):
        exchange = "Personalized Exchange"
        titles = {"Broadcast": "bcast", f"All-to-All {exchange}": "alltoall", f"All-to-Allv {exchange}": "alltoallv"}
        plain = ["Allreduce", "Reduce", "Gather", "Gatherv", "Scatter", "Scatterv", "Allgather", "Allgatherv"]
        for title, pattern in (titles | {name: name.lower() for name in plain}).items():
            self.assertEqual(self.rows(osu(f"MPI {title} Latency", [(64, 3.0)]), 2, 4), [(pattern, 2, 8, 64, 3)])

    def test_reduce_scatter_counts_the_whole_vector(self):
        text = osu("MPI Reduce_scatter Latency", [(16, 1.0), (32, 2.0), (1024, 3.0)])
        self.assertEqual([row[3:] for row in self.rows(text, 2, 4)], [(4, 2), (128, 3)])

    def test_further_columns_and_datatypes(self):
        columns = ["Avg Latency(us)", "Min Latency(us)", "Max Latency(us)", "Iterations", "Validation"]
        rows = [(4, 2.0, 1.0, 3.0, 1000, "Pass"), (8, 5.0, 4.0, 6.0, 1000, "Fail")]
        text = osu("MPI Allreduce Latency", rows, columns, ["# Datatype: MPI_INT."])
        text += text.split("\n", 2)[2].replace("INT", "FLOAT")
        self.assertEqual(self.rows(text, 2, 1), [("allreduce", 2, 2, 4, 2)] * 2)
        self.assert_remark("line 6 and line 10: the validation failed")

    def test_other_tests_are_named_and_left_out(self):
        many = "MPI Multiple Bandwidth / Message Rate"
        for title, columns, notes in [
            ("MPI-CUDA Latency", ["Latency (us)"], []),
            ("MPI_Put Latency", ["Latency (us)"], []),
            ("MPI Non-blocking Allreduce Latency", ["Overall(us)"], []),
            ("MPI Latency Persistent", ["Latency (us)"], []),
            ("MPI Multi Latency", ["Latency (us)"], []),
            ("OpenSHMEM Put", ["Latency (us)"], []),
            ("MPI Latency", ["Latency (us)", "Transmit Size"], []),
            (many, ["MB/s"], ["# [ pairs: 1 ] [ window size: 1 ]"]),
            (many, ["MB/s"], ["# [ pairs: 1 ] [ window size: 64 ]", "# Send Buffer on DEVICE (D)"]),
        ]:
            self.assertEqual(self.rows(LATENCY + osu(title, [(4096, 7.0)], columns, notes)), LATENCY_ROWS)
            self.assert_remark(f"left out {title} Test: ")

    def test_the_numbers_of_the_next_program_are_not_rows(self):
        for numbers in ("100 3.50\n2000 4.50\n", "2000 4.50 1.25\n"):
            self.assertEqual(self.rows(LATENCY + "Step Energy\n" + numbers), LATENCY_ROWS)
            self.assert_remark("from line 7 on")
        self.assertEqual(self.rows(osu_barrier(5.0) + "17.25\n", 2, 1), [("barrier", 2, 2, 0, 5)])


class Imb(Reading):
    def test_each_table_has_the_first_ranks(self):
        text = imb(*(imb_table("Allreduce", ranks, TIMED, waiting=12 - ranks) for ranks in (2, 4, 8, 12)))
        for shape in ({"ppn": 4}, {"nodes": 3}, {"nodes": 3, "ppn": 4}):
            shapes = [(1, 2), (1, 4), (2, 8), (3, 12)]
            self.assertEqual(self.rows(text, **shape), [("allreduce", *each, 64, 4) for each in shapes])
        self.assertEqual([row[1:3] for row in self.rows(text, ppn=6)], [(1, 2), (1, 4), (2, 12)])
        self.assert_remark("the tables of 8 ranks: .*evenly")

    def test_the_shape_must_be_given_and_fit(self):
        text = imb(imb_table("Bcast", 2, TIMED, waiting=10))
        self.assert_refused("where its 12 ranks ran. Put --ppn", text)
        for shape in ({"ppn": 5}, {"nodes": 5}, {"nodes": 24}, {"nodes": 2, "ppn": 4}, {"ppn": 24}):
            self.assert_refused("this job had 12 ranks", text, **shape)

    def test_where_pingpong_ran(self):
        def pingpong(**layout):
            return imb(imb_table("PingPong", 2, [(8, 1000, 2.0, 4.0)], PINGPONG, **layout))

        self.assertEqual(self.rows(pingpong(waiting=6), ppn=4), [("pingpong", 1, 2, 8, 2)])
        self.assert_remark("ranks 0 and 1, which shared a host")
        between = [("pingpong", 2, 2, 8, 2)]
        self.assertEqual(self.rows(pingpong(waiting=1), ppn=1), between)
        self.assertEqual(self.rows(pingpong(waiting=6, order=[(0, 4)]), ppn=4), between)
        self.assertEqual(self.rows(pingpong()), between)
        self.assert_remark("between two hosts")

    def test_ranks_that_alternate_between_hosts_are_left_out(self):
        tables = imb_table("Bcast", 4, TIMED, order=[(0, 2), (1, 3)]), imb_table("Reduce", 4, TIMED)
        self.assertEqual(self.rows(imb(*tables), ppn=2), [("reduce", 2, 4, 64, 4)])
        self.assert_remark("in order")

    def test_rates_are_those_of_all_pairs(self):
        rows = [(0, 1000, 0.0, 1_000_000), (4_000_000, 10, 50.0, 12)]  # 12.5 messages a second
        tables = imb_table("Uniband", 4, rows, RATES), imb_table("Biband", 4, rows, RATES)
        self.assertEqual([row[4] for row in self.rows(imb(*tables), ppn=2)], [2, 160_000, 4, 320_000])

    def test_a_barrier_has_no_size_and_other_collectives_need_one(self):
        barrier = imb_table("Barrier", 2, [(1000, 1.0, 3.0, 2.0)], TIMES[1:])
        empty = [(0, 1000, 1.0, 1.0, 1.0)]
        text = imb(barrier, imb_table("Alltoall", 2, empty), imb_table("Sendrecv", 2, empty))
        self.assertEqual(self.rows(text, ppn=1), [("barrier", 2, 2, 0, 2), ("sendrecv", 2, 2, 0, 1)])

    def test_what_does_not_fit_is_named(self):
        gave_up = [(128, " time-out.; Time limit is over"), (256, " out-of-mem.; needed X=   1.001 GB")]
        text = imb(
            imb_table("Gather", 2, TIMED + gave_up),
            *(imb_table(name, 2, TIMED) for name in ("Multi-Bcast", "Exchange")),
        )
        for part in ("MPI-1 part (GPU)", "IMB-P2P part"):
            text += imb(imb_table("Bcast", 2, TIMED), part=part)
        self.assertEqual(self.rows(text, ppn=1), [("gather", 2, 2, 64, 4)])
        for words in ("Gather.*time-out", "Gather.*out-of-mem", "Multi-Bcast and Exchange", "GPU.* and the IMB-P2P"):
            self.assert_remark(words)

    def test_reduce_scatter_is_read_only_where_its_size_is_known(self):
        tables = imb_table("Reduce_scatter", 4, TIMED), imb_table("Scatter", 4, TIMED)
        self.assertEqual(self.rows(imb(*tables), ppn=2)[0], ("reduce_scatter", 2, 4, 64, 4))
        old = imb(*tables, release="Intel (R) MPI Benchmarks 2017 Update 2")
        self.assertEqual(self.rows(old, ppn=2), [("scatter", 2, 4, 64, 4)])
        self.assert_remark("Reduce_scatter: before IMB 2021")


class HpcChallenge(Reading):
    LOCAL = [("pingpong", 1, 2, 8, 0.25), ("pingpong", 1, 2, 2_000_000, 200)]
    REMOTE = [("pingpong", 2, 2, 8, 2), ("pingpong", 2, 2, 2_000_000, 500)]

    def test_full_hosts(self):
        self.assertEqual(self.figures(hpcc(), nodes=2), (12.5e9, 20e9, 40e9, 30e9))
        self.assertEqual(sorted(self.rows(hpcc(), ppn=4)), self.LOCAL + self.REMOTE)
        self.assertEqual(self.results.remarks, [])

    def test_one_host_or_one_rank_a_host(self):
        self.assertEqual(self.rows(hpcc(), nodes=1), self.LOCAL)
        # Every pair then crosses the network, and the mean pair takes half as long as the slowest.
        self.assertEqual(self.rows(hpcc(), ppn=1), [(*row[:-1], row[-1] / 2) for row in self.REMOTE])
        self.assertEqual(self.figures(hpcc(), ppn=1), (12.5e9, None, 40e9, None))

    def test_a_wide_stride_has_no_pair_within_a_host(self):
        self.assertEqual(sorted(self.rows(hpcc(strides=(3, 5)), ppn=4)), self.LOCAL[:1] + self.REMOTE)

    def test_an_unknown_shape_leaves_the_figures_of_one_core(self):
        self.assertEqual((self.figures(hpcc()), self.results.timings), ((12.5e9, None, 40e9, None), []))
        self.assert_remark("Put --ppn")

    def test_small_problems_are_left_out(self):
        self.assertEqual(self.figures(hpcc(STREAM_VectorSize=80_000, DGEMM_N=280), ppn=4), (None,) * 4)
        self.assert_remark("(?s)SingleSTREAM.*caches.*StarSTREAM.*order 280")
        # 48 MB a rank may fit the cache while the others are idle.
        self.assertEqual(self.figures(hpcc(STREAM_VectorSize=2_000_000), ppn=8)[:2], (None, 40e9))

    def test_a_rank_with_threads_is_not_a_core(self):
        self.assertEqual(self.figures(hpcc(STREAM_Threads=4), ppn=2), (None, 10e9, None, None))

    def test_runs_are_appended_to_one_file(self):
        good = "".join(hpcc(SingleDGEMM_Gflops=speed) for speed in (10, 50, 20, -1))
        bad = hpcc(SingleDGEMM_Gflops=99)
        text = bad.partition("Begin")[0] + good + bad.replace("Success=1", "Success=0") + bad.partition("End of")[0]
        self.assertEqual(self.figures(text, ppn=4)[2], 20e9)
        self.assert_remark("(?s)before its summary.*failed its own checks.*cut short")

    def test_the_real_program(self):
        sample = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
        self.write(re.sub(r"(?m)^2( +Ps)", r"1\1", re.sub(r"(?m)^1000( +Ns)", r"200\1", sample)), "hpccinf.txt")
        open_mpiexec(2, "hpcc", folder=self.folder)
        report = (self.folder / "hpccoutf.txt").read_text()
        short, long = self.read(report, nodes=1).timings
        # The body of the report has the same figures, in other units.
        milliseconds = re.findall(r"Latency   min / avg / max: +(\S+)", report)[-1]
        megabytes = re.findall(r"Bandwidth min / avg / max:.*/ +(\S+) MByte/s", report)[-1]
        self.assertAlmostEqual(short.seconds, float(milliseconds) * 1e-3, delta=1e-9 + 1e-5 * short.seconds)
        self.assert_within(1e-3, long.size / long.seconds, float(megabytes) * 1e6)
        self.assert_remark("(?s)SingleSTREAM.*caches.*DGEMM.*too small")


class Stream(Reading):
    def test_one_thread_is_a_core_and_several_are_a_host(self):
        self.assertEqual(self.figures(stream(10_000))[:2], (10e9, None))
        self.assertEqual(self.figures(stream(10_000, 1) + stream(80_000, 16), 4, 16)[:2], (10e9, 80e9))
        self.assertEqual(self.results.remarks, [])
        self.read(stream(80_000, 16), ppn=64)
        self.assert_remark("16 threads, and a host has 64 ranks")

    def test_the_median_is_over_the_runs_with_most_threads(self):
        runs = [(20_000, 2), (30_000, 4), (70_000, 8), (95_000, 8), (80_000, 8)]
        outputs = [Output(self.write(stream(*run), f"{run[0]}.out"), None, None) for run in runs]
        self.assertEqual(read_outputs(outputs).memory_bandwidth, 80e9)

    def test_fortran(self):
        self.assertEqual(self.figures(fortran_stream(12_000, 1))[0], 12e9)
        self.assert_within(1e-9, self.figures(fortran_stream(200_000, 32))[1], 200e9)

    def test_mpi_sums_over_the_hosts(self):
        self.assertEqual(self.figures(stream(300_000, ranks=24), nodes=3)[:2], (None, 100e9))
        self.assert_refused("24 ranks ran. Put --ppn", stream(300_000, ranks=24))

    def test_runs_that_would_mislead(self):
        self.assert_refused("229 MiB on a host may fit its caches.*1024 MiB", stream(900_000, 128, 10_000_000))
        self.assert_refused("validation failed", stream(10_000) + "Failed Validation on array a[]\n")
        lines = stream(3000).splitlines(keepends=True)
        self.assert_refused("several copies", "".join(line * 2 for line in lines))
        self.assert_refused("several copies", "".join(f"{rank}: {line}" for rank in (0, 1) for line in lines))


class Logs(Reading):
    LOG = LATENCY + imb(imb_table("Bcast", 2, TIMED)) + stream(10_000) + LATENCY
    ROWS = [*LATENCY_ROWS, *LATENCY_ROWS, ("bcast", 2, 2, 64, 4)]

    def check(self, text):
        self.assertEqual((self.rows(text, 2, 1), self.results.core_bandwidth), (self.ROWS, 10e9))
        self.assertEqual(self.results.remarks, [])

    def test_a_sentence_says_what_a_file_gives_and_lacks(self):
        self.check(self.LOG)
        self.assertEqual(self.results.files, [self.folder / "job.out"])
        (sentence,) = self.results.sources
        self.assertRegex(sentence, "job.out: OSU gives pingpong between hosts, but cannot show .*; IMB gives bcast")
        self.assertRegex(sentence, "STREAM gives the memory bandwidth of one core, but cannot show the network")

    def test_as_editors_save_it(self):
        self.check(self.LOG.replace("\n", "\r\n"))
        self.check("\ufeff" + re.sub("(?m)^", "0: ", self.LOG.lstrip()))
        self.check(self.LOG.rstrip())
        self.check(self.LOG.replace(" ", "\N{NO-BREAK SPACE}"))
        self.check(re.sub("(?m)^.+$", "\x1b[1;32m\\g<0>\x1b[0m", self.LOG))
        self.check("Grüße vom Rechenzentrum\n".encode("latin-1") + self.LOG.encode())

    def test_labels_of_launchers(self):
        tag = "[1,0]<stdout>:"
        for label in ("  0: ", "[0] ", tag, f"Fri Jan  1 12:00:00 2027{tag}", "[prterun-n1-7@1,0]<stdout>: "):
            self.check("".join(label + line for line in self.LOG.splitlines(keepends=True)))
        self.check(re.sub("(?m)^", "[0] ", self.LOG).replace("12.25", "[0] 12.25[0] "))

    def test_lines_of_the_batch_system(self):
        self.check(self.LOG.replace("\n", "\nsrun: Step created for job 12\n2 more processes have sent help\n"))

    def test_a_cut_never_changes_a_number(self):
        whole = set(self.ROWS)
        for end in range(len(LATENCY), len(self.LOG)):
            self.assertLessEqual(set(self.rows(self.LOG[:end], 2, 1)), whole)
            self.assertIn(self.results.core_bandwidth, (None, 10e9))
        self.assertEqual(self.rows(LATENCY[:-2]), LATENCY_ROWS[:1])
        self.assert_remark("line 5: the file is cut short")

    def test_a_damaged_row_is_named(self):
        self.assertEqual(self.rows(LATENCY.replace("12.25", "12.slurmstepd: error")), LATENCY_ROWS[:1])
        self.assert_remark("left out line 5")
        self.assert_refused("nothing to fit.*line 4 and line 5", re.sub(r"(\d)\.(\d\d)", r"\1,\2", LATENCY))

    def test_other_files_are_not_taken_for_output(self):
        table = self.write("link,op,size_bytes,duration_s\nremote,pingpong,8,1e-6\n")
        for path in (table, self.write(bytes(range(256)), "binary"), self.folder, self.folder / "absent"):
            self.assertFalse(is_benchmark_output(path))
        with self.assertRaisesRegex(InputError, "found no benchmark's heading"):
            read_outputs([Output(table, None, None)])

"""--kernels sample, on the dgemm of mock_blas.c, whose cost is known."""

from support import BUILD
from support.runs import TestInFolder, emurun

COLD = 100
NETWORK = 'format = 1\nnetwork = { bandwidth = "1 GB/s", latency = "1 us" }\n'


class Case(TestInFolder):
    def emulate(self, ranks, options, calls, **expectations):
        command = ("--kernels=sample", *options.split(), BUILD / "tests/products", *calls.split())
        result = emurun(ranks, *command, folder=self.folder, **expectations)
        rows = [line.split() for line in result.stdout.splitlines()]
        self.real = [tuple(map(int, row[1:])) for row in rows if row[0] == "real"]
        self.times = [float(row[1]) for row in rows if row[0] == "call"]
        self.outputs = [float(row[2]) for row in rows if row[0] == "call"]
        return result

    def assert_times(self, expected, first=0):
        self.assertEqual(len(self.times[first:]), len(expected))
        for time, seconds in zip(self.times[first:], expected, strict=True):
            self.assert_within(0.002, time, seconds, self.times)


class Sampling(Case):
    def test_first_calls_run_and_the_cold_one_does_not_count(self):
        for compute in ("measure", "ignore"):
            result = self.emulate(1, f"--compute={compute}", "8,N,20,20,20")
            self.assert_times([COLD + 8] + 7 * [8])
            self.assertEqual(self.outputs, 5 * [7] + 3 * [0])
            self.assertIs(result.summary["results_are_real"], False)
            self.assertIn("BLAS kernels are sampled", result.stderr)

    def test_only_calls_of_a_sampled_class_are_predicted(self):
        self.emulate(1, "", "5,N,20,20,20 1,N,23,21,22 1,N,24,20,20 1,T,20,20,20")
        self.assert_times([23 * 21 * 22 / 1000, 9.6, 24], first=5)
        self.assertEqual(self.outputs[5:], [0, 7, 7])

    def test_denormals_are_flushed_only_once_there_is_garbage(self):
        self.emulate(1, "", "6,N,20,20,20 1,N,10,10,10")
        self.assertEqual([call[-1] for call in self.real], 5 * [0] + [1])

    def test_across_ranks_or_per_rank(self):
        for option, samples in (("", 5), ("--sample=across-ranks", 5), ("--sample=per-rank", 15)):
            self.emulate(3, option, "7,N,20,20,20")
            self.assertEqual(len(self.real), samples, option)
            self.assertEqual(sum(round(time) % COLD for time in self.times), 21 * 8)

    def test_a_faster_host_takes_less_than_the_one_that_sampled(self):
        groups = "hosts.groups = [{ count = 1, relative_speed = 2 }, { count = 1, relative_speed = 8 }]"
        (self.folder / "p.toml").write_text(NETWORK + groups)
        self.emulate(2, "--platform=p.toml", "6,N,20,20,20")
        self.assert_times(5 * [8] + 6 * [2], first=1)

    def test_folded_operands_get_stand_ins(self):
        self.emulate(1, "--fold-above=1KiB", "7,N,20,20,20")
        self.assert_times([COLD + 8] + 6 * [8])
        self.assertEqual(self.real, 5 * [(20, 20, 20, 20, 1, 1)])
        self.assertEqual(self.outputs, 7 * [0])

    def test_a_huge_folded_call_is_rehearsed_in_part(self):
        self.emulate(1, "--fold-above=1KiB", "7,N,100000,100000,256")
        self.assert_times(7 * [100_000**2 * 256 / 1000])
        self.assertEqual(len(self.real), 5)
        for m, n, k, *_ in self.real:
            self.assertTrue(k == 256 and 2**31 < m * n * k <= 2**32, (m, n, k))


class Saving(Case):
    CALLS = "6,N,20,20,20 6,T,10,40,10 6,N,10,10,10"

    def test_the_saved_platform_predicts_the_same(self):
        self.emulate(1, "--save-kernels=saved.toml", self.CALLS)
        self.emulate(1, "--platform=saved.toml --kernels=model", self.CALLS + " 1,N,5,5,40 1,N,12,50,12")
        self.assert_times(6 * [8] + 6 * [12] + 6 * [1] + [1, 21.6])
        self.assertEqual(self.real, [])

    def test_it_keeps_the_platform_of_the_run(self):
        (self.folder / "base.toml").write_text(NETWORK + 'kernels.dger = [{ constant = "1 s", per_m = "2 s" }]')
        (self.folder / "p.toml").write_text('format = 1\nbase = "base.toml"\nhosts.count = 2\n')
        (self.folder / "elsewhere").mkdir()
        changes = "--set=network.latency=1000s --set=kernels.dger.0.per_m=3s --set=kernels.dgemm.constant=9s"
        saved = "elsewhere/saved.toml"
        sampled = self.emulate(2, f"--platform=p.toml {changes} --save-kernels={saved}", "5,N,20,20,20")
        cold = sum(self.times) - 10 * 8
        modelled = self.emulate(2, f"--platform={saved} --kernels=model", "5,N,20,20,20")
        self.assert_times(10 * [8])
        self.assert_within(0.001, modelled.summary["simulated_seconds"] + cold, sampled.summary["simulated_seconds"])
        self.assertRegex((self.folder / saved).read_text(), r'(?s)dger.*constant = "1 s".*per_m = "3s"')
        self.emulate(3, f"--platform={saved}", "", status=2)

    def test_without_samples(self):
        self.assertIn("no kernel was sampled", self.emulate(1, "--save-kernels=saved.toml", "").stderr)
        self.emulate(1, "--platform=saved.toml", "")
        refused = self.emulate(1, "--save-kernels=other.toml --kernels=run", "", status=2)
        self.assertIn("Add --kernels sample", refused.stderr)

"""The choices that follow MPICH 4.0.2's source, and the variables with which users change them."""

from support import BUILD
from support.runs import ENVIRONMENT, TestInFolder, emurun

ONE_CALL = BUILD / "tests/one_call"
TUNED = "OMPI_MCA_coll_tuned_"
DYNAMIC = {f"{TUNED}use_dynamic_rules": "1"}


class Choices(TestInFolder):
    def emulate(self, ranks, call, size, *options, variables=None, **expectations):
        environment = ENVIRONMENT | (variables or {})
        command = ["--compute", "ignore", *options, ONE_CALL, call, size]
        return emurun(ranks, *command, folder=self.folder, environment=environment, **expectations)

    def algorithm(self, *arguments, **keywords):
        [[name]] = self.emulate(*arguments, **keywords).summary["collectives"].values()
        return name


class Mpich(Choices):
    def test_gatherv_is_synchronous_from_32_ranks(self):
        self.assertEqual([self.algorithm(ranks, "gatherv", 8) for ranks in (31, 32)], ["linear", "linear_ssend"])

    def test_alltoall_is_scattered_up_to_8_ranks(self):
        self.assertEqual([self.algorithm(ranks, "alltoall", 8) for ranks in (8, 9)], ["scattered", "bruck"])

    def test_non_blocking_collectives_have_their_own_thresholds(self):
        for call, size, options, blocking, non_blocking in [
            ("alltoall", 2048, (), "scattered", "bruck"),
            ("allreduce", 2048, (), "rabenseifner", "recursive_doubling"),
            ("allreduce", 8, ("-ppn", 4), "two_level", "recursive_doubling"),
            ("bcast", 1 << 20, ("-ppn", 4), "scatter_ring", "two_level"),
        ]:
            with self.subTest(call=call, size=size):
                self.assertEqual(self.algorithm(16, call, size, *options), blocking)
                self.assertEqual(self.algorithm(16, f"i{call}", size, *options), non_blocking)


class Variables(Choices):
    def test_they_choose_algorithms(self):
        for call, variables, expected in [
            ("alltoall", {"MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM": "pairwise"}, "pairwise"),
            ("alltoall", {"MPICH_ALLTOALL_INTRA_ALGORITHM": "pairwise"}, "pairwise"),
            ("ialltoall", {"MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM": "pairwise"}, "bruck"),
            ("ialltoall", {"MPIR_CVAR_IALLTOALL_INTRA_ALGORITHM": "sched_pairwise"}, "pairwise"),
            ("gatherv", {"MPIR_CVAR_GATHERV_INTER_SSEND_MIN_PROCS": "16"}, "linear_ssend"),
            ("allreduce", DYNAMIC | {f"{TUNED}allreduce_algorithm": "4"}, "ring"),
            ("reduce", DYNAMIC | {f"{TUNED}reduce_algorithm": "5"}, "binomial"),
            ("reduce", DYNAMIC | {f"{TUNED}reduce_algorithm": "in-order_binary"}, "in_order_binary"),
            (
                "bcast",
                DYNAMIC | {f"{TUNED}bcast_algorithm": "2", f"{TUNED}bcast_algorithm_segmentsize": "32"},
                "chain:4:32",
            ),
        ]:
            with self.subTest(variables):
                result = self.emulate(16, call, 64, variables=variables)
                self.assertEqual([*next(iter(result.summary["collectives"].values()))], [expected])
                self.assertNotIn("ignor", result.stderr)

    def test_mpich_divides_by_hosts_first_unless_told_not_to(self):
        variables = {"MPIR_CVAR_BCAST_INTRA_ALGORITHM": "scatter_ring_allgather"}
        self.assertEqual(self.algorithm(16, "bcast", 64, "-ppn", 4, variables=variables), "two_level")
        variables["MPIR_CVAR_DEVICE_COLLECTIVES"] = "none"
        self.assertEqual(self.algorithm(16, "bcast", 64, "-ppn", 4, variables=variables), "scatter_ring")

    def test_genv_sets_them_and_coll_overrides_them(self):
        given = "-genv", "MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM", "pairwise"
        self.assertEqual(self.algorithm(16, "alltoall", 8, *given), "pairwise")
        self.assertEqual(self.algorithm(16, "alltoall", 8, *given, "--coll", "alltoall=burst"), "burst")

    def test_what_is_not_followed_is_named(self):
        for variable, value, remedy in [
            ("MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM", "nb", "--list-collectives"),
            ("MPIR_CVAR_ASYNC_PROGRESS", "1", "The platform"),
            (f"{TUNED}alltoall_algorithm", "2", "use_dynamic_rules=1"),
        ]:
            with self.subTest(variable):
                warnings = self.emulate(4, "alltoall", 8, variables={variable: value}).summary["warnings"]
                self.assertTrue(any(variable in text and remedy in text for text in warnings), warnings)

    def test_a_bad_value_is_refused(self):
        result = self.emulate(4, "bcast", 8, variables=DYNAMIC | {f"{TUNED}bcast_algorithm": "12"}, status=2)
        self.assertIn("scatter_allgather_ring", result.stderr)

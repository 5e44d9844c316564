"""Ranks that are spawned, and groups that connect."""

import json
from pathlib import Path

from support import BUILD, ROOT
from support.runs import Run, TestInFolder, emurun, run

SPAWNER = BUILD / "tests/spawner"
# A message between two hosts takes 0.01 s from when both ends are ready. Nothing else takes time worth counting.
PLATFORM = """
format = 1
[hosts]
count = 4
slots = 2
[network]
bandwidth = "1000 TB/s"
latency = "5 ms"
[calls]
spawn = "3 s"
"""


class OnSlowNetwork(TestInFolder):
    def emulate(self, ranks: int, arguments: str, options: str = "", status: int = 0) -> Run:
        (self.folder / "p.toml").write_text(PLATFORM)
        words = ["--platform", "p.toml", "--compute", "ignore", *options.split(), SPAWNER, *arguments.split()]
        return emurun(ranks, *words, folder=self.folder, status=status)

    def said(self, ranks: int, arguments: str, options: str = "") -> dict[str, str]:
        return dict(line.split() for line in self.emulate(ranks, arguments, options).stdout.splitlines())


class Semantics(OnSlowNetwork):
    def test_children_start_afresh(self) -> None:
        measured = "--compute measure --set hosts.memory_bandwidth=4GB/s"
        for options in ("--privatize mmap", "--privatize dlopen", measured, "--fold-above 1MiB"):
            with self.subTest(options):
                summary = self.emulate(2, "family -g 0", options).summary
                self.assertEqual((summary["ranks"], summary["spawned_ranks"]), (2, 4))

    def test_open_mpi_agrees_with_those_checks(self) -> None:
        """Debian's MPICH cannot spawn."""
        source = Path(__file__).with_name("spawner.c")
        run(["mpicc.openmpi", f"-I{ROOT}", "-o", "spawner", source, "-lopenblas"], self.folder)
        flags = "--allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo"
        command = [self.folder / "spawner", "family", "-g", 0]
        run(["mpiexec.openmpi", *flags.split(), "--mca", "mpi_yield_when_idle", 1, "-n", 2, *command], self.folder)
        emurun(2, *command, folder=self.folder)

    def test_other_programs(self) -> None:
        for options in ("--privatize mmap", "--privatize dlopen"):
            names = "tenant-bb tenant-cxx tenant-fortran tenant-bb"
            lines = self.emulate(1, f"others {SPAWNER.parent} {names}", options).stdout
            self.assertEqual(lines.count("1: bb number=0 sum=1 constructed=1 callback=bb counter=1011 local=103"), 2)
            self.assertIn("1: cxx sum=1 local=1 number=ff", lines)
            self.assertIn("1: fortran sum=1", lines)

    def test_mistakes_reach_all_ranks(self) -> None:
        self.emulate(3, "mistakes")

    def test_joining_at_a_socket(self) -> None:
        # The client comes at 1.01 s. Then go three messages to connect, and one each for the exchange, the parting
        # and the barrier.
        seconds = self.emulate(2, "join", "-ppn 1").summary["simulated_seconds"]
        self.assertAlmostEqual(seconds, 1.01 + 0.06, delta=1e-4)

    def test_the_universe(self) -> None:
        for options, size in {"": -1, "-usize 5": 5, "-usize SYSTEM": 8, "-usize SYSTEM -hosts node-1:3": 3}.items():
            self.assertEqual(self.emulate(1, "universe", options).stdout, f"{size}\n")
        self.assertIn("less than the 2 ranks", self.emulate(2, "universe", "-usize 1", status=2).stderr)


class Times(OnSlowNetwork):
    def test_a_spawn(self) -> None:
        # The child starts at 2 + 3 s, and exchanges three messages with its parent.
        self.assertEqual(self.said(1, "time", "-ppn 1"), {"child": "5.0300", "parent": "5.0300"})
        summary = self.emulate(1, "time", "-ppn 1").summary
        self.assertAlmostEqual(summary["simulated_seconds"], 105.03, places=5)
        self.assertEqual(summary["messages"], 6)

    def test_a_spawn_that_costs_nothing_is_doubted(self) -> None:
        for cost, is_doubted in {"0s": True, "1s": False}.items():
            warnings = self.emulate(1, "time", f"--set calls.spawn={cost}").summary["warnings"]
            self.assertEqual(any("calls.spawn" in warning for warning in warnings), is_doubted)

    def test_a_port(self) -> None:
        # Three exchanges from 5 s on; then the client's message, the barrier of the parting, and a second's sleep.
        said = self.said(3, "ports", "-ppn 1")
        self.assertEqual((said["accepted"], said["connected"]), ("5.0300", "5.0300"))
        self.assertEqual((said["closed"], said["refused"]), ("6.0500", "6.0500"))

    def test_a_child_takes_its_share_of_the_cores_while_it_lives(self) -> None:
        # 100³ × 1 µs on all four cores, and twice that on two.
        node = 'hosts = { cores = 4, kernel_cores = 4 }\nkernels.dgemm = [{ per_mnk = "1 us" }]\n'
        (self.folder / "node.toml").write_text(f'format = 1\nbase = "p.toml"\n{node}')
        said = self.said(1, "products", "--platform node.toml --kernels model")
        self.assertEqual(said, {"before": "1.000", "beside": "2.000", "child": "2.000", "after": "1.000"})

    def test_a_trace_counts_a_child_from_its_start(self) -> None:
        self.emulate(1, "time", "-ppn 1 --trace t.json")
        trace = json.loads((self.folder / "t.json").read_text())
        starts = [event["ts"] for event in trace["traceEvents"] if event["ph"] == "X" and event["tid"] == 1]
        self.assertAlmostEqual(min(starts), 5e6, delta=1)
        self.assertEqual(trace["emurun"]["ranks"], 2)
        run([ROOT / "scripts/emureport", "t.json"], self.folder)


class Places(OnSlowNetwork):
    def hosts(self, ranks: int, waves: str, options: str = "") -> str:
        return " ".join(host[-1] for _, host in sorted(self.said(ranks, f"waves {waves}", options).items()))

    def test_the_first_free_cores(self) -> None:
        self.assertEqual(self.hosts(3, "0:2 0:2"), "1 2 2 3")

    def test_cores_are_free_again_once_their_ranks_have_ended(self) -> None:
        # The first two live from 3 s to 13 s. The others are asked for at 12 s and at 15 s.
        self.assertEqual(self.hosts(1, "0:2 9:1 0:2"), "0 1 1 0 1")

    def test_only_the_hosts_of_a_hostfile(self) -> None:
        self.assertEqual(self.hosts(1, "0:3", "-hosts node-3,node-1"), "3 1 1")
        self.assertIn("List more hosts", self.emulate(1, "waves 0:4", "-hosts node-3,node-1", status=2).stderr)

    def test_hosts_that_the_program_names(self) -> None:
        self.assertEqual(self.hosts(1, "0:4:node-3:2,node-2 0:1:localhost"), "3 3 2 3 0")
        self.assertIn("hosts.cores", self.emulate(1, "waves 0:2:node-0", "--set hosts.cores=2", status=2).stderr)
        self.assertIn("elsewhere", self.emulate(1, "waves 0:1:elsewhere", status=2).stderr)

    def test_a_full_platform_stops_the_run(self) -> None:
        self.assertIn("have 7 free", self.emulate(1, "waves 0:8", status=2).stderr)
        self.assertIn("have 3 free", self.emulate(2, "waves 0:4", "-ppn 2 --ranks-per-core 2", status=2).stderr)

    def test_an_open_platform_grows_with_the_universe(self) -> None:
        command = ["--compute", "ignore", SPAWNER, "waves", "0:300"]
        self.assertIn("-usize", emurun(1, *command, folder=self.folder, status=2).stderr)
        self.assertIn(
            "0.299 node-300\n", emurun(1, "-usize", 301, "--trace=t.json", *command, folder=self.folder).stdout
        )


class Reports(OnSlowNetwork):
    def test_a_deadlock_between_two_worlds(self) -> None:
        report = self.emulate(1, "hang", status=1).stderr
        self.assertRegex(report, "deadlock(.|\n)*MPI_Recv")
        self.assertIn("MPI_COMM_PARENT", report)

    def test_what_cannot_follow_a_spawn_says_so(self) -> None:
        self.assertIn("--advise cannot follow", self.emulate(1, "time", "--advise draft.toml", status=2).stderr)
        self.assertIn("MPI_Comm_spawn", self.emulate(1, "time", "--record recording", status=1).stderr)

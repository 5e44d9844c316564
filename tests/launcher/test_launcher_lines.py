"""Where the lines of Hydra, Open MPI, Intel MPI and srun put ranks.

Hydra is asked as the tests run. For Open MPI the places are those of 4.1.4's --display-map on such hosts or of its
manual. For Intel MPI and srun they follow the documented rules.
"""

import json
import shlex

from support import BUILD
from support.runs import EMURUN, ENVIRONMENT, TestInFolder, run

PROGRAM = BUILD / "tests/surroundings"
NETWORK = "format = 1\n[network]\nbandwidth = '1 GB/s'\nlatency = '1 us'\n"
HOST = "[hosts]\ncores = 8\nsockets = 2\nmemory_domains = 4\n"


class Lines(TestInFolder):
    def setUp(self):
        super().setUp()
        (self.folder / "p.toml").write_text(NETWORK + HOST)

    def launch(self, line, *arguments, status=0):
        command = [EMURUN, "--platform", "p.toml", *shlex.split(line), PROGRAM, *arguments]
        return run(command, self.folder, status=status, environment=ENVIRONMENT)

    def values(self, line, name="host"):
        rows = [row.split(" ", 1) for row in self.launch(line, name).stdout.splitlines()]
        return [text.partition("=")[2] for _, text in sorted(rows, key=lambda row: int(row[0]))]

    def assert_hosts(self, expected):
        for line, hosts in expected.items():
            with self.subTest(line):
                self.assertEqual("".join(name.removeprefix("node-") for name in self.values(line)), hosts)

    def assert_refused(self, expected):
        for line, message in expected.items():
            with self.subTest(line):
                self.assertIn(message, self.launch(line, status=2).stderr)


class Hosts(Lines):
    def test_as_hydra_places_them(self):
        a, b = "127.0.0.1", "127.0.0.2"
        report = ["sh", "-c", "echo $PMI_RANK $MPIR_CVAR_CH3_INTERFACE_HOSTNAME"]
        for line in (
            f"-hosts {a},{a},{b},{b} -ppn 1 -n 4",
            f"-hosts {a},{b},{a} -ppn 2 -n 8",
            f"-hosts {a}:3,{a},{b} -ppn 2 -n 6",
            f"-hosts {a},{b} -n 5",
            f"-hosts {a}:2,{b}:3",
            f"-hosts {a},{b} -ppn 2",
        ):
            with self.subTest(line):
                real = run(["mpiexec.mpich", "-launcher", "fork", *line.split(), *report], self.folder).stdout
                self.assertEqual(self.values(line), [row.split()[1] for row in sorted(real.splitlines())])

    def test_intel_mpi(self):
        self.assert_hosts({"-perhost 2 -n 4": "0011", "-grr 3 -n 4": "0001", "-rr -hosts a,b -n 5": "ababa"})

    def test_open_mpi(self):
        (self.folder / "bare").write_text("a\nb\n")
        (self.folder / "slots").write_text("a slots=1\nb slots=3\n")
        self.assert_hosts(
            {
                "-np 10 --map-by core": "0000000011",
                "-np 10 --map-by slot --hostfile bare": "aaaaaaaabb",
                "-np 5 --map-by node --hostfile bare": "ababa",
                "-np 4 --bynode --hostfile slots": "abbb",
                "-np 4 --map-by node --nodes 3": "0120",
                "-np 4 --map-by node --rank-by slot --hostfile bare": "aabb",
                "--map-by ppr:2:node --rank-by node --hostfile bare": "abab",
                "--map-by ppr:3:node --hostfile bare": "aaabbb",
                "--map-by ppr:2:socket --hostfile bare": "aaaabbbb",
                "--map-by ppr:1:numa --nodes 2": "00001111",
                "-np 6 --map-by node:PE=2 --hostfile bare": "ababab",
                "-np 3 --map-by socket:PE=4": "001",
                "-np 4 -npernode 2": "0011",
                "-np 3 -npersocket 1": "001",
                "-pernode --hostfile bare": "ab",
                "-H a,b,a": "aab",
                "-H a:2,b:2 -c 3": "aab",
                "-H a,b -np 4 --oversubscribe": "aabb",
                "-N 2 -H a:4,b:4": "aabb",
            }
        )

    def test_srun(self):
        (self.folder / "list").write_text("b\na\n")
        self.assert_hosts(
            {
                "--nodes 3": "012",
                "--nodes=2 --ntasks-per-node=3": "000111",
                "--nodes 3 --ntasks 4": "0012",
                "-N3 -n4 -m cyclic": "0120",
                "-N 2 --ntasks 6 --distribution=plane=2": "001100",
                "--nodes 2 --ntasks-per-socket 1": "0011",
                "--ntasks 3 --cpus-per-task 4": "001",
                "-n 3 -c 8": "012",
                "-n 4 -w b,a,a": "aabb",
                "--nodelist ./list": "ab",
                "-w n[9-10] --ntasks-per-node 2": "n9n9n10n10",
            }
        )

    def test_a_guess_at_the_hosts_is_a_warning(self):
        self.assertIn("dealt to the 2 that they fill", self.launch("-np 9 --map-by node").stderr)
        self.assertNotIn("dealt to", self.launch("-np 9 --map-by node --nodes 2").stderr)

    def test_the_summary_has_the_flags(self):
        self.launch("--summary s.json --nodes 2 --map-by ppr:1:socket")
        settings = json.loads((self.folder / "s.json").read_text())["settings"]
        self.assertEqual([settings["np"], settings["launcher"]], [4, "openmpi"])
        self.assertEqual(settings["placement"], ["--nodes=2", "--map-by=ppr:1:socket"])

    def test_what_cannot_be_followed_is_refused(self):
        self.assert_refused(
            {
                "-np 4 -N 2": "--nodes 2 or -npernode 2",
                "-c 2": "--cpus-per-task 2 or -np 2",
                "--ntasks 2 -x a": "--nodelist",
                "--map-by ppr:2:node": "-np must come",
                "-np 2 --map-by l2cache": "ppr:N:PART",
                "-np 2 --map-by socket:span": "ppr:N:PART",
                "-np 2 --map-by socket --rank-by core": "slot, node",
                "-np 2 -ppn 2 -npersocket 2": "Leave one out",
                "-np 2 -bind-to user:0,2": "core, core:N",
                "-np 2 --cpu-bind map_cpu:0,4": "--distribution",
                "-np 2 -m arbitrary": "block, cyclic",
                "--nodes 2-4": "one number",
                "--nodes 1 --ntasks 9": "1 hosts take 8",
                "--nodes 3 -w a,b": "names 2",
                "--nodes 3 --set hosts.count=2": "has 2",
                "--nodes 1 --ntasks-per-node 3 -c 4": "too few for 3 ranks of 4 cores",
                "-np 1 true : -np 1 --map-by node": "holds for the whole run",
            }
        )


class Sockets(Lines):
    def assert_sockets(self, expected, binding="core"):
        """A kernel takes 2 s on socket 1, and 1 s on socket 0."""
        kernels = "[[kernels.daxpy]]\nsocket = 1\nconstant = '2 s'\n[[kernels.daxpy]]\nconstant = '1 s'\n"
        (self.folder / "p.toml").write_text(f"{NETWORK}{HOST}binding = '{binding}'\n{kernels}")
        for line, sockets in expected.items():
            with self.subTest(line):
                options = f"--platform p.toml --kernels model --compute ignore -l {line}".split()
                rows = sorted(run([EMURUN, *options, BUILD / "tests/host_speeds"], self.folder).stdout.splitlines())
                self.assertEqual("".join(str(round(float(row.split()[-1])) - 1) for row in rows), sockets)

    def test_hydra(self):
        """As HYDRA_TOPO_DEBUG shows them."""
        self.assert_sockets(
            {
                "-n 5 -bind-to core": "00001",
                "-n 5 -bind-to socket": "01010",
                "-n 5 -bind-to numa": "00110",
                "-n 5 -bind-to core:2": "00110",
                "-n 5 -bind-to core -map-by socket": "01010",
                "-n 5 -bind-to socket -map-by core": "00001",
            }
        )

    def test_open_mpi(self):
        self.assert_sockets(
            {
                "-np 4 --map-by socket": "0101",
                "-np 6 --bind-to socket": "001100",
                "-np 4 -npernode 4": "0011",
                "-np 4 -npersocket 2": "0011",
                "-np 4 --map-by ppr:2:socket --rank-by socket": "0101",
                "--nodes 2 -np 6 --map-by node:PE=2": "000011",
                "--nodes 2 -np 6 --map-by node --bind-to core": "000000",
            }
        )

    def test_srun(self):
        self.assert_sockets({"-n 4 -c 2": "0011", "-n 4 -m block:cyclic": "0101", "-n 3 -c 2 -m *:cyclic": "010"})

    def test_the_platforms_binding_holds_unless_the_line_has_one(self):
        self.assert_sockets(
            {"-n 4": "0101", "-n 4 -c 2": "0101", "-n 4 --map-by core": "0000", "-n 4 -m block:block": "0000"},
            binding="socket",
        )


class Names(Lines):
    def test_real_names_reach_the_program(self):
        (self.folder / "hosts").write_text("gpu[09-10,12]:2\nme@oak.example.org\nGPU09\n")
        expected = ["gpu09"] * 2 + ["gpu10"] * 2 + ["gpu12"] * 2 + ["oak.example.org", "gpu09"]
        self.assertEqual(self.values("-f hosts"), expected)
        self.assertEqual(self.values("-hosts r[1-2]n[1,3],x"), ["r1n1", "r1n3", "r2n1", "r2n3", "x"])
        self.assertEqual(self.values("--platform default -host localhost -np 3"), ["localhost"] * 3)

    def test_the_platforms_names_keep_their_hosts(self):
        self.assert_hosts({"-hosts node-[2-3],node-16777215": "2316777215", "-hosts a,node-0,b": "a0b"})
        self.assertIn("a stands for node-1", self.launch("-hosts a,node-0").stderr)

    def test_mistakes(self):
        self.assert_refused(
            {
                "--set hosts.count=2 -hosts a,b,c": "c is one host more than the 2",
                "--set hosts.count=2 -hosts node-2": "from node-0 to node-1",
                """--set 'hosts.names=["oak","elm"]' -hosts fir""": "from oak to elm",
                "-hosts a,4": 'no host "4"',
                "-hosts a[3-1]": "descends",
                "-hosts a[1-x]": "in place of a number",
                "-hosts a[0-99999999]": "more than 16777216 hosts",
            }
        )


class OtherFlags(Lines):
    def test_variables(self):
        self.assertEqual(self.values("-np 1 --export=ALL,B=1,A=\\'x,y\\'", "A"), ["x,y"])
        self.assertEqual(self.values(f"-np 1 -x A=1 {PROGRAM} A : -np 1", "A"), ["1", "(unset)"])
        self.assertIn("no such variable", self.launch("-np 1 -x NEVER_SET").stderr)

    def test_folders_and_labels(self):
        for flag in ("-wd /usr", "--chdir=/usr", "-D /usr"):
            self.assertEqual(self.values(f"-np 1 {flag}", "folder"), ["/usr"])
        for flag in ("--tag-output", "--label"):
            self.assertEqual(self.launch(f"-np 1 {flag}", "host").stdout, "[0] 0 host=node-0\n")

    def test_mca_parameters(self):
        name = "coll_tuned_use_dynamic_rules"
        self.assertEqual(self.values(f"-np 1 --mca {name} 1", f"OMPI_MCA_{name}"), ["1"])
        for key in ("plm_rsh_agent", "btl_base_warn_component_unused"):
            self.assertIn(f"--mca {key} is ignored", self.launch(f"-np 1 --mca {key} 0").stderr)
        self.assert_refused(
            {
                "-np 1 --mca pml ob1": "--platform",
                "-np 1 --mca btl_tcp_eager_limit 1": "--platform",
                "-np 1 --mca coll ^tuned": "--coll",
                "-np 1 --mca rmaps_base_mapping_policy node": "--map-by",
            }
        )

    def test_flags_of_the_batch_system_are_ignored_aloud(self):
        errors = self.launch("-n 1 -p debug --time=5 --mpi=pmix --exclusive").stderr
        self.assertEqual(errors.count("is ignored"), 4)

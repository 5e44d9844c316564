"""emucalib measures a known node under emurun, and emufit must give that node back."""

import shutil
import tempfile
import tomllib
import unittest
from pathlib import Path

from fitted import SCRIPTS, quantity

from support import BUILD
from support.runs import TestInFolder, emurun, run

KNOWN = """format = 1
base = "default"
[hosts]
slots = 4
memory_bandwidth = "6 GB/s"
core_bandwidth = "3 GB/s"
copy_bandwidth = "7 GB/s"
reduce_bandwidth = "2 GB/s"
[network]
message_rate = 2e6
[[messages.remote.segments]]
from = 0
isend = "1 us"
"""


def topology(cores, cache):
    threads = "".join(f'<object type="Core"><object type="PU" os_index="{i}"/></object>' for i in range(cores))
    return f'<topology><object type="L3Cache" depth="3" cache_size="{cache}">{threads}</object></topology>'


class NodeRecovery(TestInFolder):
    def recover(self, ranks, options, arguments):
        (self.folder / "known.toml").write_text(KNOWN)
        emucalib = [BUILD / "calib/emucalib", "--out", "data", "--matrix", "48MiB", *arguments]
        emurun(ranks, "--platform", "known.toml", "--kernels", "model", *options, *emucalib, folder=self.folder)
        # hwloc has described the machine that runs the test.
        for path in (self.folder / "data").glob("topology-*.xml"):
            path.write_text(topology(4, 8 << 20))
        run([SCRIPTS / "emufit", "data", "-o", "fitted.toml", "--no-plots"], self.folder)
        emurun(4, "--platform", "fitted.toml", BUILD / "tests/no_messages", folder=self.folder)
        return tomllib.loads((self.folder / "fitted.toml").read_text())

    def test_the_librarys_own_work_and_the_card(self):
        fitted = self.recover(8, ["--compute", "ignore"], ["--samples", 100, "--max-size", "1MiB"])
        self.assert_within(0.01, quantity(fitted["hosts"]["copy_bandwidth"]), 7e9)
        self.assert_within(0.01, quantity(fitted["hosts"]["reduce_bandwidth"]), 2e9)
        self.assert_within(0.02, fitted["network"]["message_rate"], 2e6)

    def test_memory_and_noise(self):
        def furthest_ratio():
            shutil.rmtree(self.folder / "data", ignore_errors=True)
            noisy = ["--set", "hosts.noise.interruption=100us", "--set", "hosts.noise.interval=1ms"]
            hosts = self.recover(4, noisy, ["--only", "kernels", "--budget", 20, "--samples", 30])["hosts"]
            self.assertEqual((hosts["cache"], hosts["kernels_on_full_node"]), (8 << 20, True))
            # Interruptions take a tenth of a core's time. The host adds short ones of its own, which take little.
            ratios = [
                quantity(hosts["core_bandwidth"]) / (3e9 / 1.1),
                quantity(hosts["memory_bandwidth"]) / 6e9,
                quantity(hosts["noise"]["interruption"]) / quantity(hosts["noise"]["interval"]) / 0.1,
            ]
            return max(ratios, key=lambda ratio: abs(ratio - 1))

        self.assert_measures(0.3, furthest_ratio, 1)


class MadeUpNode(unittest.TestCase):
    def fit(self, rows, cores=4, ranks=4, cache=10**6):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "node.csv").write_text("figure,ranks,amount,duration_s\n" + "".join(f"{row}\n" for row in rows))
        (folder / "topology-0.xml").write_text(topology(cores, cache))
        places = "".join(f"{rank},a,0,0,{rank}\n" for rank in range(ranks))
        (folder / "ranks.csv").write_text("rank,host,node,socket,core\n" + places)
        calls = "".join(f"0,0,dgemm,{side},{side},{side},{side**3 * 1e-10}\n" for side in range(100, 200))
        (folder / "kernels-0.csv").write_text("node,socket,kernel,m,n,k,duration_s\n" + calls)
        said = run([SCRIPTS / "emufit", ".", "-o", "fitted.toml", "--no-plots"], folder).stderr
        return tomllib.loads((folder / "fitted.toml").read_text())["hosts"], said

    def test_a_full_node_gives_its_memory_and_its_boost(self):
        hosts, _ = self.fit(["triad,1,1e8,0.01", "triad,4,4e8,0.02", "product,1,1e9,0.1", "product,4,4e9,0.125"])
        self.assertEqual([hosts[key] for key in ("core_bandwidth", "memory_bandwidth")], ["10 GB/s", "20 GB/s"])
        self.assertEqual(hosts["boost"], 1.25)

    def test_noise_is_told_from_the_bursts(self):
        hosts, _ = self.fit(["burst,4,1,0.00099", "burst,4,1,0.00101", "interruptions,4,1,0.00005"] * 10)
        self.assertEqual(hosts["noise"], {"deviation": 0.01, "interruption": "50 us", "interval": "2 ms"})

    def test_a_node_that_was_not_full_gives_no_total(self):
        hosts, said = self.fit(["triad,1,1e8,0.01", "triad,2,2e8,0.01"], cores=8, ranks=2)
        self.assertEqual(hosts.keys() & {"memory_bandwidth", "kernels_on_full_node"}, set())
        self.assertIn("one rank on every core", said)

    def test_arrays_within_the_caches_give_no_bandwidth(self):
        hosts, said = self.fit(["triad,1,1e8,0.01", "triad,4,4e8,0.02"], cache=10**9)
        self.assertEqual(hosts.keys() & {"memory_bandwidth", "core_bandwidth"}, set())
        self.assertIn("--matrix", said)

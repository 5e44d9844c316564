"""Inputs that have broken other simulators.

test_simgrid.py has two more: a host with no link, and two clusters with the same radicals.
"""

from inputs import InputTest

FROM_2017 = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "http://simgrid.gforge.inria.fr/simgrid/simgrid.dtd">
<platform version="4">
  <config id="General"><prop id="smpi/running-power" value="1Gf"/></config>
  <AS id="AS0" routing="Full">
    <cluster id="c" prefix="n" suffix=".org" radical="1-2" speed="1Gf" bw="125MBps" lat="50us"/>
  </AS>
</platform>
"""


class Cases(InputTest):
    def test_the_last_of_four_hosts_counts_without_a_final_newline(self):
        names = ["node-3", "node-1", "node-4", "node-9"]
        self.assertEqual(self.hosts(4, self.option("hostfile", "\n".join(names))), names)

    def test_a_platform_from_2017_runs_with_its_running_power(self):
        result = self.send(2, self.option("platform", FROM_2017))
        self.assertEqual(result.stdout.split()[1:], ["n1.org", "n2.org"])
        self.assertNotRegex(result.stderr, "running-power|host-speed")

    def test_a_bare_link_gives_its_arithmetic_and_says_that_it_is_uncalibrated(self):
        platform = self.option("platform", 'format = 1\n[network]\nbandwidth = "10 Gbit/s"\nlatency = "1 us"\n')
        result = self.send(2, platform, "--fold-above", "1MiB", count=100, size=64 << 20)
        self.assert_within(0.001, result.summary["simulated_seconds"], 100 * (64 << 20) * 8 / 10e9)  # 5.37 s
        self.assertIn("is uncalibrated", result.stderr)

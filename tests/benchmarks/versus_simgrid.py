"""Runs workloads.c under emurun and under SimGrid, on one XML platform and with the same algorithms."""

from dataclasses import dataclass

from benchmarks.costs import Emulator, measure, typical
from support.targets import meets

# A flat cluster is the platform that SimGrid builds and routes fastest. emurun has no cross-traffic.
PLATFORM = """<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <config>
    <prop id="network/crosstraffic" value="0"/>
    <prop id="network/weight-S" value="0"/>
    <prop id="network/TCP-gamma" value="0"/>
    <prop id="smpi/host-speed" value="1Gf"/>
    <prop id="smpi/alltoall" value="ring"/>
  </config>
  <zone id="world" routing="Full">
    <cluster id="c" prefix="node-" suffix="" radical="0-{last}" speed="1Gf" bw="10Gbps" lat="2us"/>
  </zone>
</platform>
"""
# SimGrid's default allreduce: all ranks send to rank 0 at once, which then broadcasts over a binomial tree.
RULES = """format = 1
allreduce = [{{ use = "reduce_bcast" }}]
reduce = [{{ use = "chain:{last}" }}]
bcast = [{{ use = "binomial" }}]
"""
# The fastest with which the program is still right. emurun gets the same stacks, but guards them and privatizes.
SIMGRID_SETTINGS = [
    "smpi/simulate-computation:no",
    "smpi/privatization:no",
    "smpi/shared-malloc:local",  # "global" maps its block over every buffer, and so takes twice as long
    "contexts/stack-size:64",
    "contexts/guard-size:0",
]
EMURUN_OPTIONS = ["--compute", "ignore", "--stack-size", "64KiB", "--coll", "rules=rules.toml"]
SIMGRID_CPU_LIMIT = 90
LARGEST_DIFFERENCE_PERCENT = 2


@dataclass
class Contest:
    emulator: Emulator
    with_peer: bool
    peer_settings: list

    def write_platform(self, ranks):
        folder = self.emulator.folder
        (folder / "platform.xml").write_text(PLATFORM.format(last=ranks - 1))
        (folder / "rules.toml").write_text(RULES.format(last=ranks - 1))
        (folder / "hosts").write_text("".join(f"node-{rank}\n" for rank in range(ranks)))

    def ours(self, ranks, pattern, rounds):
        options = ["--platform", "platform.xml", "--hostfile", "hosts", *EMURUN_OPTIONS]
        options += ["--fold-above", "1MiB"] if pattern == "alltoall" else []
        program = self.emulator.compile("workloads.c")
        return typical(lambda: self.emulator.run(ranks, *options, program, pattern, rounds))

    def theirs(self, ranks, pattern, rounds):
        command = ["smpirun", "-np", ranks, "-platform", "platform.xml", "-hostfile", "hosts"]
        command += [f"--cfg={setting}" for setting in SIMGRID_SETTINGS + self.peer_settings]
        command += [self.emulator.compile("workloads.c", "smpicc"), pattern, rounds]
        return typical(lambda: measure(command, self.emulator.folder, cpu_limit=SIMGRID_CPU_LIMIT))

    def messages(self, ranks, pattern, rounds, speedup):
        """Compares the cost of a message. A run of no rounds gives the start-up, which is left out."""
        self.write_platform(ranks)
        ours = self.ours(ranks, pattern, rounds)
        print(f"{ranks:,} ranks, {ours.messages:,} messages")

        def report(name, run, start_up):
            each = (run.seconds - start_up.seconds) / ours.messages * 1e6
            simulated = f"simulated {float(run.stdout):.9f} s" if run.finished else "cut off, so these are lower bounds"
            print(f"{describe(name, run)} {each:9.3f} us a message   {simulated}", flush=True)
            return each

        our_cost = report("emurun", ours, self.ours(ranks, pattern, 0))
        if not self.with_peer:
            return True
        theirs = self.theirs(ranks, pattern, rounds)
        their_cost = report("SimGrid", theirs, self.theirs(ranks, pattern, 0))
        same_work = True
        if theirs.finished:
            difference = 100 * abs(float(ours.stdout) / float(theirs.stdout) - 1)
            same_work = meets("  simulated times differ by", difference, LARGEST_DIFFERENCE_PERCENT, "%")
        return is_faster(our_cost, their_cost, speedup, "us a message", theirs.finished) and same_work

    def start_and_finish(self, ranks, speedup):
        self.write_platform(ranks)
        print(f"{ranks:,} ranks, no messages")
        ours = self.ours(ranks, "allreduce", 0)
        print(f"{describe('emurun', ours)} {ours.seconds / ranks * 1e6:9.3f} us a rank", flush=True)
        if not self.with_peer:
            return True
        theirs = self.theirs(ranks, "allreduce", 0)
        print(f"{describe('SimGrid', theirs)} {theirs.seconds / ranks * 1e6:9.3f} us a rank")
        return is_faster(ours.seconds, theirs.seconds, speedup, "s", theirs.finished)


def describe(name, run):
    return f"  {name:<8}{run.seconds:8.3f} s of CPU {run.megabytes:7.0f} MB"


def is_faster(ours, theirs, speedup, unit, exact):
    ratio = f"{'' if exact else 'at least '}{theirs / ours:.1f} times faster, against a target of {speedup}"
    return meets(f"  {ratio}", ours, float(f"{theirs / speedup:.4g}"), unit)

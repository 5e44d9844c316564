#!/usr/bin/python3
"""Compares --network packet with ns-3 on a TCP incast, and prints the manual's table. It takes some minutes.

It needs Debian's libns3-dev (3.37), g++ and libmpich-dev. Losses turn on microseconds, so each figure is the
median over random starts, which are the same for both. Times are in milliseconds.
"""

import argparse
import itertools
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.runs import emurun, run
from support.targets import meets

BUFFERS = (40, 160)  # packets
SENDERS = (2, 4, 8, 16, 32)
KIBIBYTES = (4, 16, 64, 256, 1024)
DRAWS = 21
JITTER_NS = 20_000

BITS_PER_SECOND = 10**9
LATENCY_NS = 25_000
TIMEOUT_NS = 200_000_000
SEGMENT = 1460
HEADERS = 42
GAP_NS = 1  # emurun's hosts are 100 ppm slower than its switches

# ns3_incast.cc explains "strict". ns-3's defaults are CUBIC, SACK and delayed acknowledgements.
VARIANTS = {"ns-3, no gap": ("newreno", 0), "ns-3, strict": ("strict", GAP_NS), "ns-3, defaults": ("defaults", GAP_NS)}


def build(folder):
    libraries = [f"-lns3-{name}" for name in ("core", "network", "internet", "point-to-point")]
    run(["g++", "-std=c++17", Path(__file__).with_suffix(".cc"), "-o", "with_ns3", *libraries], folder)
    run(["mpicc.mpich", Path(__file__).with_suffix(".c"), "-o", "with_mpi"], folder)


def draw_starts(senders, seed):
    generator = random.Random(seed)
    return [int(JITTER_NS * generator.random()) for _ in range(senders)]


def ns3_seconds(tcp, gap_ns, buffer, size, draws, folder):
    command = ["./with_ns3", tcp, *map(str, (BITS_PER_SECOND, LATENCY_NS, SEGMENT, buffer, TIMEOUT_NS, gap_ns, size))]
    lines = "".join(" ".join(map(str, starts)) + "\n" for starts in draws)
    return [float(word) for word in subprocess.check_output(command, input=lines, text=True, cwd=folder).split()]


def platform(buffer):
    # ns-3's switch stores a packet before it forwards it, and its acknowledgements take time on two cables.
    # Here that is spread over the four latencies of a round trip.
    stored_ns = 8e9 * (SEGMENT + 3 * HEADERS) / BITS_PER_SECOND
    return f"""
        format = 1
        base = 'nominal'
        messages.remote = {{asynchronous_below = '1 GiB', detached_below = '1 GiB'}}
        [network]
        bandwidth = '{BITS_PER_SECOND * SEGMENT / (SEGMENT + HEADERS)} bit/s'
        latency = '{LATENCY_NS + stored_ns / 4} ns'
        packets = {{size = {SEGMENT}, buffer = {buffer * SEGMENT}, retransmission_timeout = '{TIMEOUT_NS} ns'}}
    """


def our_seconds(buffer, size, draws, folder):
    Path(folder, "star.toml").write_text(platform(buffer))
    command = ["--platform", "star.toml", "--network", "packet", "--compute", "ignore", "./with_mpi", size]
    return [float(emurun(len(starts) + 1, *command, *starts, folder=folder).stdout) for starts in draws]


def describe(seconds):
    """The median in milliseconds, with the quartiles if they are far apart."""
    low, median, high = (1000 * each for each in statistics.quantiles(seconds))
    quartiles = " to ".join(format(float(f"{each:.3g}"), "g") for each in (low, high))
    return f"{median:.4g} ({quartiles})" if high > 1.1 * low else f"{median:.4g}"


def error(seconds, reference):
    return 100 * (statistics.median(seconds) / statistics.median(reference) - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", action="store_true", help="also run ns-3 in three other ways")
    parser.add_argument("--first-seed", type=int, default=100, help="of the random starts")
    options = parser.parse_args()
    variants = VARIANTS if options.variants else {}
    titles = ["Buffer", "Senders", "KiB", "emurun", "Error", "ns-3", *variants]
    print("|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")
    cases = []
    with tempfile.TemporaryDirectory() as folder:
        build(folder)
        for buffer, senders, kibibytes in itertools.product(BUFFERS, SENDERS, KIBIBYTES):
            draws = [draw_starts(senders, options.first_seed + draw) for draw in range(DRAWS)]
            case = (buffer, 1024 * kibibytes, draws, folder)
            times = {"emurun": our_seconds(*case), "ns-3": ns3_seconds("newreno", GAP_NS, *case)}
            times |= {name: ns3_seconds(*variant, *case) for name, variant in variants.items()}
            ours, *theirs = map(describe, times.values())
            row = [buffer, senders, kibibytes, ours, f"{error(times['emurun'], times['ns-3']):+.1f}%", *theirs]
            print("|", " | ".join(map(str, row)), "|", flush=True)
            cases.append(times)
    for one, other in itertools.combinations(cases[0], 2):
        close = sum(abs(error(times[one], times[other])) <= 10 for times in cases)
        print(f"{one} is within 10% of {other} in {close} of {len(cases)} cases")
    errors = [abs(error(times["emurun"], times["ns-3"])) for times in cases]
    print(f"median error: {statistics.median(errors):.1f} %")
    return 0 if meets("largest error", max(errors), 10, "%", ".1f") else 1


if __name__ == "__main__":
    sys.exit(main())

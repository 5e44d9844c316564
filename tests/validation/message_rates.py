#!/usr/bin/python3
"""Predicts the rates of many pairs of ranks between two nodes; see docs/explanation/accuracy.md.

Each cluster, fabric and library is described by two runs of IMB's Uniband: with one pair, and with the number of pairs
that sent the most messages. Every other run with several pairs, of Uniband and Biband, judges that. It takes a few
minutes. The status is 1 if the median misses.
"""

import argparse
import csv
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD
from support.runs import emurun
from support.targets import meets

SIZES = [2**power for power in range(0, 23, 2)]
SMALL = 256
BOUND = 15


def read_rates(path):
    """Messages a second, by set-up, benchmark, pairs and size. Repeats give their median."""
    runs = defaultdict(list)
    with open(path, newline="") as file:
        for row in csv.DictReader(file):
            if row["nodes"] == "2" and row["benchmark"] in ("imb_uniband", "imb_biband"):
                setup = row["system"], row["fabric"], row["mpi_library"]
                key = row["benchmark"], int(row["ranks"]) // 2, int(row["size_bytes"])
                runs[setup, key].append(float(row["messages_per_s"]))
    rates = defaultdict(dict)
    for (setup, key), values in runs.items():
        rates[setup][key] = statistics.median(values)
    return rates


def describe(rates):
    """The platform, and the numbers of pairs whose Uniband went into it."""
    one_way = {key[1:]: rate for key, rate in rates.items() if key[0] == "imb_uniband"}
    busiest = max((pairs for pairs, _ in one_way), key=lambda pairs: one_way[pairs, 1])
    bandwidth = one_way[busiest, SIZES[-1]] * SIZES[-1]
    # A card spends so many bytes' time on a message beyond its payload, as those of a kilobyte show.
    header = max(0, round(bandwidth / one_way[busiest, 1024] - 1024))
    segments = "".join(
        f'[[messages.remote.segments]]\nfrom = {size if size > 1 else 0}\nisend = "{1 / one_way[1, size]} s"\n'
        for size in SIZES
    )
    platform = f"""format = 1
[network]
bandwidth = "{bandwidth} B/s"
latency = "0.5 us"
message_rate = {one_way[busiest, 1]}
[messages.remote]
asynchronous_below = "8 KiB"
header = {header}
{segments}"""
    return platform, {1, busiest}


def predict(folder, benchmark, pairs, size):
    count = 2048 if size <= 4096 else 128
    load, directions = ("pairs", 1) if benchmark == "imb_uniband" else ("both_ways", 2)
    options = ["-ppn", pairs, "--platform", "cluster.toml", "--compute", "ignore"]
    result = emurun(2 * pairs, *options, BUILD / "tests/node", load, size, count, folder=folder)
    return directions * pairs * count / float(result.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of measurements, which has stackhpc/ in it")
    errors = []
    with tempfile.TemporaryDirectory() as work:
        for setup, rates in read_rates(parser.parse_args().data / "stackhpc/point_to_point.csv").items():
            platform, used = describe(rates)
            (Path(work) / "cluster.toml").write_text(platform)
            own = [
                (size, 100 * abs(predict(work, benchmark, pairs, size) / rate - 1))
                for (benchmark, pairs, size), rate in rates.items()
                if size in SIZES and pairs > 1 and (benchmark == "imb_biband" or pairs not in used)
            ]
            small = statistics.median(error for size, error in own if size <= SMALL)
            print(
                f"{', '.join(setup)}: {statistics.median(e for _, e in own):.1f}%; small ones {small:.1f}%", flush=True
            )
            errors += own
    small = [error for size, error in errors if size <= SMALL]
    print(f"Of {len(errors)} rates, {len(small)} are small, with a median of {statistics.median(small):.1f}%")
    return meets("Median error", statistics.median(error for _, error in errors), BOUND, "%", ".1f")


if __name__ == "__main__":
    sys.exit(0 if main() else 1)

#!/usr/bin/python3
"""Fits the SimGrid team's raw timings of graphene and Stampede, and prints the breakpoints beside theirs.

DATA holds graphene/ and stampede/, each with mpi_raw_*.csv (op, size_bytes, duration_s), and with the published
fit in network_segments.csv and platform.csv. The timings are from github.com/Ezibenroc/platform-calibration.
"""

import argparse
import csv
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))
from emutools.fit.cluster import fit_cluster  # noqa: E402
from emutools.fit.measurements import read_measurements  # noqa: E402
from emutools.fit.plots import draw_plots  # noqa: E402

# Section 4.1 of the 2013 paper has one more than the platform files.
ONLY_IN_PAPER = {"graphene": [10_000]}


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def published(folder, link):
    """The breakpoints, and the two thresholds, which are given only between hosts."""
    values = {row["parameter"]: row["value"] for row in rows(folder / "platform.csv")}
    if listed := values.get(f"{'loopback' if link == 'local' else link}_breakpoints_bytes"):
        breaks = [int(size) for size in listed.split()]
    else:
        breaks = [int(row["from_bytes"]) for row in rows(folder / "network_segments.csv")][1:]
    thresholds = [values[f"{name}_threshold_bytes"] for name in ("async_small", "detached") if link == "remote"]
    return sorted(breaks + ONLY_IN_PAPER.get(folder.name, [])), [int(size) for size in thresholds]


def listing(sizes):
    return "; ".join(f"{size:,.0f}" for size in sizes) or "none"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--plots", type=Path, metavar="FOLDER", help="where to draw the fits")
    arguments = parser.parse_args()
    folders = [arguments.data / name for name in ("graphene", "stampede")]
    for folder in [*folders, arguments.plots or Path()]:
        if not folder.is_dir():
            parser.error(f"{folder}: no such folder")

    for folder in folders:
        measurements = read_measurements([folder])
        cluster = fit_cluster(measurements)
        for name, link in cluster.links.items():
            breaks, thresholds = published(folder, name)
            print(f"{folder.name}, {name}")
            print(f"  breakpoints: {listing(link.transfer.starts[1:])}\n    published: {listing(breaks)}")
            print(f"  thresholds: {listing([link.asynchronous_below, link.detached_below])}")
            print(f"   published: {listing(thresholds)}")
            for operation, error in link.errors.items():
                print(f"  {operation} left out: {error}")
        if arguments.plots:
            for name, image in draw_plots(cluster, measurements).items():
                (arguments.plots / f"fit-{folder.name}-{name}.png").write_bytes(image)


if __name__ == "__main__":
    main()

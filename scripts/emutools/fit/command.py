"""Fits a platform for emurun to measurements of a cluster, and plots the fit."""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from emutools.errors import InputError
from emutools.fit.cluster import Cluster, fit_cluster
from emutools.fit.measurements import read_measurements
from emutools.fit.platform_file import error_lines, platform_text, rate
from emutools.inputs import note_inputs
from emutools.output import one_line, refuse_inputs, write_whole


def parse_arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="emufit", description=__doc__)
    parser.add_argument("measurements", nargs="+", type=Path, help="a folder from emucalib, or CSV files")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="NAME.toml", help="the platform to write")
    parser.add_argument("--no-plots", action="store_true", help="do not write NAME-{remote,local,kernels}.png")
    parser.add_argument("--penalty", type=float, default=1, help="the price of a breakpoint: raise it for fewer (1)")
    arguments = parser.parse_args(words)
    if not 0 < arguments.penalty < math.inf:
        parser.error("--penalty must be a positive number")
    return arguments


def check_output(output: Path) -> None:
    if output.suffix != ".toml" or output.is_dir():
        raise InputError(f"cannot write the platform to {output}. Name a file that ends in .toml.")
    if not output.parent.is_dir():
        raise InputError(f"cannot write {output}: there is no folder {output.parent}. Create it first.")


def plot_path(output: Path, name: str) -> Path:
    return output.with_name(f"{output.stem}-{name}.png")


def report(cluster: Cluster, remarks: list[str]) -> None:
    for name, link in cluster.links.items():
        print(
            f"{name}: {rate(link.bandwidth)}; asynchronous below {link.asynchronous_below:.0f} bytes, detached below "
            f"{link.detached_below:.0f}; segments from {', '.join(f'{start:.0f}' for start in link.transfer.starts)}"
        )
    print("Error on samples left out of the fit:", *error_lines(cluster), sep="\n  ")
    for remark in remarks + cluster.notices + [f"not calibrated: {doubt}." for doubt in cluster.doubts]:
        print(f"emufit: {one_line(remark)}", file=sys.stderr)


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(words)
    output: Path = arguments.output
    try:
        check_output(output)
        measurements = read_measurements(arguments.measurements)
        note_inputs(measurements.topologies)
        plots = [] if arguments.no_plots else [*measurements.messages, *(["kernels"] if measurements.kernels else [])]
        refuse_inputs([output, *(plot_path(output, name) for name in plots)], "Name another file with -o.")
        cluster = fit_cluster(measurements, arguments.penalty)
        files = {}
        if not arguments.no_plots:
            from emutools.fit.plots import draw_plots  # Matplotlib takes a second to load

            for name, image in draw_plots(cluster, measurements).items():
                files[plot_path(output, name)] = image
        files[output] = platform_text(cluster, measurements).encode()
        write_whole(files)
    except InputError as error:
        print(f"emufit: {one_line(str(error))}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"emufit: {error.filename or output}: {error.strerror}.", file=sys.stderr)
        return 2
    report(cluster, measurements.remarks)
    print("Wrote", ", ".join(one_line(str(path)) for path in reversed(files)))
    return 0

"""Fits a platform for emurun to measurements of a cluster, and plots the fit."""

import argparse
import math
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emutools.emurun import find_emurun
from emutools.errors import InputError
from emutools.fit.benchmarks.emulation import Emulator
from emutools.fit.benchmarks.judging import draw, percentile
from emutools.fit.benchmarks.reading import Output, is_benchmark_output, read_outputs
from emutools.fit.benchmarks.site import fit_site, site_text
from emutools.fit.cluster import Cluster, fit_cluster
from emutools.fit.measurements import read_measurements
from emutools.fit.platform_file import error_lines, platform_text, rate
from emutools.inputs import note_inputs
from emutools.output import one_line, refuse_inputs, write_whole


class AddFiles(argparse.Action):
    """Keeps each file with the --nodes and --ppn before it. Either of them after a file starts a new job."""

    def __call__(
        self, parser: argparse.ArgumentParser, state: argparse.Namespace, words: Any, option: Any = None
    ) -> None:
        if option:
            count, *words = words
            if not re.fullmatch(r"[1-9][0-9]{0,6}", count):
                parser.error(f"{option} must be a positive whole number, and not {count!r}")
            state.job = ({} if state.job_has_files else state.job) | {self.dest: int(count)}
            state.job_has_files = False
        state.outputs = [*state.outputs, *(Output(Path(word), **state.job) for word in words)]
        state.job_has_files |= bool(words)


def parse_arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="emufit", description=__doc__)
    parser.set_defaults(outputs=[], job={}, job_has_files=False)
    what = "a folder from emucalib, CSV files, or the output of OSU, IMB, HPC Challenge and STREAM"
    parser.add_argument("measurements", nargs="*", action=AddFiles, help=what)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="NAME.toml", help="the platform to write")
    for option, key, what in (("--nodes", "hosts", "nodes"), ("--ppn", "ranks_per_host", "ranks on each node")):
        help_text = f"the {what} of the job that printed the files after it"
        parser.add_argument(option, dest=key, nargs="+", action=AddFiles, metavar=("N", "FILE"), help=help_text)
    parser.add_argument(
        "--rules", default="", metavar="NAME", help="of the benchmarks' MPI library (default: inferred)"
    )
    parser.add_argument("--emurun", metavar="PATH", help="the emurun with which to emulate the benchmarks")
    parser.add_argument("--no-plots", action="store_true", help="do not write NAME-{remote,local,kernels,errors}.png")
    parser.add_argument("--penalty", type=float, default=1, help="the price of a breakpoint: raise it for fewer (1)")
    arguments = parser.parse_args(words)
    if not arguments.outputs:
        parser.error("the following arguments are required: measurements")
    if arguments.job and not arguments.job_has_files:
        parser.error("--nodes and --ppn describe the files that follow them. Put them before those files")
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


def report(cluster: Cluster) -> None:
    for name, link in cluster.links.items():
        print(
            f"{name}: {rate(link.bandwidth)}; asynchronous below {link.asynchronous_below:.0f} bytes, detached below "
            f"{link.detached_below:.0f}; segments from {', '.join(f'{start:.0f}' for start in link.transfer.starts)}"
        )
    print("Error on samples left out of the fit:", *error_lines(cluster), sep="\n  ")


def remark_on(remarks: list[str], doubts: list[str]) -> None:
    for remark in remarks + [f"not calibrated: {doubt}." for doubt in doubts]:
        print(f"emufit: {one_line(remark)}", file=sys.stderr)


def fit_samples(arguments: argparse.Namespace) -> list[Path]:
    output: Path = arguments.output
    measurements = read_measurements([each.path for each in arguments.outputs])
    if arguments.rules or arguments.job:
        raise InputError("--nodes, --ppn and --rules are for the output of benchmarks, and none is named. Remove them.")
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
    report(cluster)
    remark_on(measurements.remarks + cluster.notices, cluster.doubts)
    return list(files)


def fit_benchmarks(arguments: argparse.Namespace) -> list[Path]:
    output: Path = arguments.output
    rules_path, plot = output.with_name(f"{output.stem}-rules.toml"), plot_path(output, "errors")
    if folders := [each.path for each in arguments.outputs if each.path.is_dir()]:
        raise InputError(f"{folders[0]} is a folder. Fit emucalib's measurements or benchmarks, and not both at once.")
    results = read_outputs(arguments.outputs)
    rules = str(Path(arguments.rules).resolve()) if re.search("[./]", arguments.rules) else arguments.rules
    if Path(rules).is_absolute():
        note_inputs([Path(rules)])
    refuse_inputs([output, plot, *([] if rules else [rules_path])], "Name another file with -o.")
    cores = max(each.ranks_per_host or 1 for each in arguments.outputs)
    site = fit_site(results, cores, rules, Emulator(find_emurun(arguments.emurun)))
    files = {}
    if site.comparisons and not arguments.no_plots:
        files[plot] = draw({"median error": site.comparisons})
    if site.rules:
        site.model.hardware.rules = f"./{rules_path.name}"
        files[rules_path] = site.rules.encode()
    files[output] = site_text(site, results).encode()
    write_whole(files)
    print(*map(one_line, results.sources), sep="\n")
    print("Unknown:", *site.unknowns, sep="\n  ")
    if site.comparisons:
        errors = f"{percentile(site.comparisons, 50):.1%} in the median, {percentile(site.comparisons, 90):.1%}"
        print(f"Error on {len(site.comparisons)} timings of larger jobs: {errors} at the 90th percentile")
    remark_on(results.remarks, site.doubts)
    return list(files)


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(words)
    try:
        check_output(arguments.output)
        has_benchmarks = any(is_benchmark_output(each.path) for each in arguments.outputs)
        written = fit_benchmarks(arguments) if has_benchmarks else fit_samples(arguments)
    except InputError as error:
        print(f"emufit: {one_line(str(error))}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"emufit: {error.filename or arguments.output}: {error.strerror}.", file=sys.stderr)
        return 2
    print("Wrote", ", ".join(one_line(str(path)) for path in reversed(written)))
    return 0

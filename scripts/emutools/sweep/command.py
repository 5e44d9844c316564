"""Runs a program under emurun for every combination of the axes, and tabulates and plots its speedup.

Run the same command again to resume it, or with more values to extend it.
The status is 0 if every point finished, 1 if some did not or lack their figure, and 2 for a mistake in the command.
"""

import argparse
import os
import shlex
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from emutools.emurun import CommandLine, find_emurun, read_command_line
from emutools.errors import InputError
from emutools.output import one_line, write_whole
from emutools.sweep import metrics, sizes
from emutools.sweep.axes import Axis, Setting, grid, read_axes
from emutools.sweep.figures import read_figure
from emutools.sweep.judging import Judge, Reading, read_efficiency
from emutools.sweep.manifest import claimed
from emutools.sweep.page import comparison_page
from emutools.sweep.plan import Plan, read_templates
from emutools.sweep.reads import CONCLUSIONS
from emutools.sweep.running import ALWAYS_RETRIED, Point, Result, Runner, locked, run_points
from emutools.sweep.scaled import ScaledPlan, find_emuscale
from emutools.sweep.slurm import Cancelled

USAGE = "emusweep --np LIST --out DIR [options] -- [emurun options] program [arguments]"
SECONDS_BETWEEN_TABLES = 5
MOST_SIZES_TOLD = 20


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("emusweep", USAGE, __doc__, allow_abbrev=False)

    def repeated(*names: str, value: str, text: str) -> None:
        parser.add_argument(*names, action="append", default=[], metavar=value, help=text)

    repeated("--np", "-np", value="LIST", text="axis: numbers of ranks, as in 1,4,16 or 1-8")
    parser.add_argument("--out", metavar="DIR", help="the folder of the results")
    repeated("--platform", value="LIST", text="axis: platforms")
    repeated("--set", value="KEY=LIST", text="axis: a value of the platform, as in network.latency=1us,2us")
    repeated("--coll", value="NAME=LIST", text="axis: the algorithm of a collective, as in alltoallv=ring:1,ring:4")
    repeated("--seed", "--seeds", value="LIST", text="axis: seeds, as in 1-10; spread.csv gives the spread over them")
    repeated("--value", value="NAME=LIST", text="axis: replaces {NAME} in the command and the templates")
    repeated("--template", value="[NAME=]FILE", text="give each point a copy of FILE, with its placeholders filled")
    parser.add_argument("--stdin", metavar="FILE", help="a template for the program's standard input")
    repeated("--input", value="FILE", text="another file that the program reads, to refuse stale results")
    repeated(
        "--not-input", value="PATH", text="a file or folder that the program reads, but whose changes do not matter"
    )
    repeated("--sequential", value="[AXIS=VALUE,...:]TIME", text="the true sequential work (default: one rank's time)")
    parser.add_argument("--weak", action="store_true", help="the problem grows in proportion to the ranks")
    parser.add_argument("--time", metavar="PATTERN", help="judge by the seconds that the program prints at its (group)")
    parser.add_argument("--rate", metavar="PATTERN", help="judge by a rate that it prints there: higher is better")
    parser.add_argument("--region", metavar="NAME", help="judge by the time of that region, such as MPI_Pcontrol")
    parser.add_argument("--energy", action="store_true", help="judge by the energy, on a platform with [hosts.power]")
    parser.add_argument("--min-efficiency", metavar="SHARE", help="find the largest size that reaches it, as in 0.7")
    parser.add_argument(
        "--small", metavar="ARGUMENTS", help="predict each point with emuscale, from this small problem"
    )
    repeated("--small-template", value="[NAME=]FILE", text="the same, for a small problem that is in a file")
    parser.add_argument("--small-stdin", metavar="FILE", help="the same, for one on the standard input")
    parser.add_argument("--learn-np", metavar="FEW,MORE", help="the numbers of ranks that emuscale learns from")
    parser.add_argument("--jobs", "-j", type=int, metavar="N", help="points at once (default: all cores, if safe)")
    parser.add_argument("--timeout", metavar="TIME", help="give up on a point after this much of the host's time")
    parser.add_argument("--retry-failed", action="store_true", help="run the points that failed before again")
    parser.add_argument("--slurm", action="store_true", help="run the points as a Slurm job array")
    repeated("--sbatch", value="OPTION", text="pass it to sbatch, as in --sbatch=--time=30; implies --slurm")
    parser.add_argument("--emurun", metavar="PATH", help="the emurun to use")
    return parser


def make_runner(given: argparse.Namespace) -> Runner:
    if given.jobs is not None and given.jobs < 1:
        raise InputError(f"--jobs {given.jobs} would run nothing. Write 1 or more.")
    for option in given.sbatch:
        if not option.startswith("-") or option.partition("=")[0] in ("--array", "--wrap", "--clusters"):
            raise InputError(
                f"cannot pass {option!r} to sbatch. Write each option as one word, as in --sbatch=--time=30; "
                "--array, --wrap and --clusters cannot be used."
            )
    timeout = metrics.read_time("--timeout", given.timeout) if given.timeout else None
    sbatch = given.sbatch if given.slurm or given.sbatch else None
    return Runner(find_emurun(given.emurun), given.jobs, sbatch, timeout, given.retry_failed)


def make_plan(given: argparse.Namespace, emurun: str, axes: Sequence[Axis], line: CommandLine, out: Path) -> Plan:
    parts = (emurun, axes, line.options, line.command, read_templates(given.template), given.input, given.stdin, out)
    if given.small is None and not given.small_template and not given.small_stdin:
        if given.learn_np:
            raise InputError("--learn-np is for points that emuscale predicts. Give a small problem with --small.")
        return Plan(*parts)
    passed = {"--small": given.small, "--learn-np": given.learn_np}
    words = [f"{name}={value}" for name, value in passed.items() if value is not None]
    return ScaledPlan(*parts, None, words, read_templates(given.small_template), given.small_stdin)


def make_judge(given: argparse.Namespace, plan: Plan) -> Judge:
    figure = read_figure(given.time, given.rate, given.region, given.energy)
    if isinstance(plan, ScaledPlan) and not figure.is_whole_run:
        raise InputError(
            "emuscale predicts only the time of a whole run. Leave out --time, --rate, --region and --energy."
        )
    if given.weak and given.sequential:
        raise InputError("--sequential is the work of one problem, but under --weak it grows. Leave one of them out.")
    return Judge(figure, given.weak, None if given.min_efficiency is None else read_efficiency(given.min_efficiency))


class Tables:
    """Rewritten as points end, so that even a killed sweep leaves what it knew."""

    def __init__(
        self,
        out: Path,
        points: Sequence[tuple[Setting, Point]],
        sequential: Sequence[metrics.SequentialWork],
        judge: Judge,
    ) -> None:
        self.out, self.points, self.sequential, self.judge = out, points, sequential, judge
        self.results: dict[Path, Result] = {}
        self.readings: dict[Path, Reading] = {}
        self.written = time.monotonic()

    def add(self, result: Result) -> None:
        self.readings[result.folder] = self.judge.read(result)
        self.results[result.folder] = result
        if time.monotonic() - self.written > SECONDS_BETWEEN_TABLES:
            self.write()

    def run_in(self, setting: Setting, folder: Path) -> metrics.Run:
        reading = self.readings.get(folder, Reading())
        return metrics.Run(setting, f"points/{folder.name}", self.results.get(folder), reading)

    def write(self) -> list[metrics.Row]:
        runs = [self.run_in(setting, point.folder) for setting, point in self.points]
        rows = metrics.make_rows(runs, self.sequential, self.judge)
        results = metrics.results_table(rows, self.judge)
        spread = metrics.spread_table(metrics.over_seeds(rows), self.judge)
        write_whole({self.out / "results.csv": results, self.out / "spread.csv": spread})
        for name in CONCLUSIONS:  # they show an earlier table
            (self.out / name).unlink(missing_ok=True)
        self.written = time.monotonic()
        return rows


def write_conclusions(tables: Tables, rows: Sequence[metrics.Row], command: str) -> list[sizes.Size]:
    from emutools.sweep import plots  # Matplotlib takes a second to load, which a usage error need not wait for

    spreads, judge = metrics.over_seeds(rows), tables.judge
    largest = sizes.largest_sizes(spreads, judge)
    files = plots.draw(spreads, judge) | {"comparison.html": comparison_page(command, spreads, judge, largest)}
    if largest:
        files["sizes.csv"] = sizes.sizes_table(largest, judge)
    write_whole({tables.out / name: content for name, content in files.items()})
    return largest


def tell_sizes(largest: Sequence[sizes.Size], judge: Judge, runner: Runner) -> None:
    if largest:
        runner.say(f"{sizes.sizes_heading(judge)}:")
    for size in largest[:MOST_SIZES_TOLD]:
        runner.say(sizes.size_sentence(size, judge))
    if len(largest) > MOST_SIZES_TOLD:
        runner.say(f"sizes.csv has the other {len(largest) - MOST_SIZES_TOLD}.")


def conclude(tables: Tables, runner: Runner, command: str) -> int:
    rows, judge = tables.write(), tables.judge
    largest = write_conclusions(tables, rows, command)
    platforms = [result.summary["platform"] for result in tables.results.values() if result.seconds is not None]
    if names := sorted({str(platform["name"]) for platform in platforms if not platform["calibrated"]}):
        runner.say(f"these times come from uncalibrated platforms: {', '.join(names)}.")
    for warning, points in Counter(text for row in rows for text in row.warnings).most_common():
        if "is uncalibrated" not in warning:
            runner.say(f"warning, at {points} of {len(rows)} points: {warning}")
    wants_speedup = judge.figure.is_whole_run and not judge.is_weak and not largest
    if wants_speedup and any(row.metrics and row.baseline == "none" for row in rows):
        runner.say("some speedups are empty, for want of a time on one rank. Add 1 to --np, or give --sequential.")
    if (
        others := len(os.listdir(tables.out / "points"))
        - len({point.folder for _, point in tables.points})
        - (tables.out / "points/slurm").exists()
    ):
        runner.say(f"{others} earlier points are outside these axes. They are kept, but are not in the tables.")
    if failed := [row for row in rows if row.outcome != "finished"]:
        first = failed[0]
        remedy = (
            "the same command"
            if all(row.outcome in (*ALWAYS_RETRIED, "pending") for row in failed)
            else "--retry-failed"
        )
        runner.say(f"{len(failed)} of {len(rows)} points have no time; {remedy} runs them again.")
        runner.say(f"the first is {tables.out / first.folder}: {first.outcome}: {first.cause}")
    if lacking := [row for row in rows if row.why_no_figure]:
        runner.say(f"{len(lacking)} of {len(rows)} points finished without the figure. Asking for another reruns none.")
        runner.say(f"the first is {tables.out / lacking[0].folder}: {lacking[0].why_no_figure}.")
    tell_sizes(largest, judge, runner)
    runner.say(f"wrote {tables.out / 'comparison.html'}")
    runner.say(f"wrote {tables.out / 'results.csv'}")
    return 1 if failed or lacking else 0


def sweep(words: Sequence[str]) -> int:
    parser = make_parser()
    divide = words.index("--") if "--" in words else len(words)
    own = list(words[:divide])
    # argparse would take its value for an option.
    while "--small" in own[:-1]:
        at = own.index("--small")
        own[at : at + 2] = [f"--small={own[at + 1]}"]
    given, unknown = parser.parse_known_args(own)
    if unknown:
        raise InputError(f"{unknown[0]} is not an option of emusweep. Put emurun's options and the program after --.")
    if not given.np or not given.out:
        raise InputError(f"--np and --out are required. Write {USAGE}.")
    axes = read_axes(vars(given))
    runner = make_runner(given)
    line = read_command_line(runner.emurun, words[divide + 1 :])
    out = Path(given.out).absolute()
    plan = make_plan(given, runner.emurun, axes, line, out)
    plan.check()
    judge = make_judge(given, plan)
    if isinstance(plan, ScaledPlan):
        runner = replace(runner, emurun=find_emuscale())
    sequential = [metrics.read_sequential(text, axes) for text in given.sequential]
    settings = grid(axes)
    planned = [plan.point(setting) for setting in settings]
    points = [replace(point, notes_reads=True) for point, _ in planned]
    tables = Tables(out, list(zip(settings, points, strict=True)), sequential, judge)
    if not given.stdin and os.path.isfile("/dev/stdin"):
        runner.say("the points do not get this standard input. If the program reads it, use --stdin FILE.")
    with (
        locked(out),
        claimed(
            plan, points, (file for _, files in planned for file in files), given.not_input, runner.say
        ) as found_inputs,
    ):
        try:
            run_points(points, runner, tables.add, found_inputs.vet)
        except Cancelled as cancelled:
            runner.say(str(cancelled))
        except InputError:
            if tables.results:
                tables.write()
            raise
        except SystemExit:
            if tables.results:
                tables.write()
            runner.say(f"interrupted with {len(tables.results)} of {len(points)} points done. Run it again to resume.")
            raise
        return conclude(tables, runner, shlex.join(["emusweep", *words]))


def main(words: Sequence[str] | None = None) -> int:
    try:
        return sweep(sys.argv[1:] if words is None else words)
    except InputError as error:
        print(f"emusweep: {one_line(str(error))}", file=sys.stderr)
    except OSError as error:
        print(f"emusweep: {error.filename or 'cannot go on'}: {error.strerror}.", file=sys.stderr)
    return 2

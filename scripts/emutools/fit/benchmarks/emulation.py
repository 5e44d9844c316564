"""Predicts the timings of benchmarks, by running emubench under emurun."""

import json
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from emutools.errors import InputError
from emutools.fit.benchmarks.judging import Comparison
from emutools.fit.benchmarks.results import Timing

MOST_HOSTS_SHARED_EXACTLY = 64  # in a transposition, which would otherwise take hours


@dataclass(frozen=True)
class Run:
    """What the timings that are emulated together have in common."""

    pattern: str
    algorithm: str
    hosts: int
    ranks: int
    placement: tuple[int, ...]


def run_of(timing: Timing) -> Run:
    return Run(timing.pattern, timing.algorithm, timing.hosts, timing.ranks, timing.placement)


def by_run(timings: Iterable[Timing]) -> dict[Run, list[Timing]]:
    groups = defaultdict(list)
    for timing in timings:
        groups[run_of(timing)].append(timing)
    return groups


@dataclass
class Outcome:
    mean: dict[int, float]  # by size
    longest: dict[int, float]
    largest_message: int

    def seconds(self, timing: Timing) -> float:
        return (self.longest if timing.of_slowest_rank else self.mean)[timing.size]

    def comparisons(self, timings: Iterable[Timing]) -> list[Comparison]:
        return [
            Comparison(
                each.pattern,
                each.ranks,
                each.ranks // each.hosts,
                self.largest_message,
                self.seconds(each),
                each.seconds,
            )
            for each in timings
        ]


class Emulator:
    def __init__(self, emurun: str) -> None:
        self.emurun = emurun
        top = Path(emurun).resolve().parents[1]
        # In a build, in a wheel, and behind the link that any other install has.
        places = (
            top / "calib/emubench",
            top / "lib/emurun/emubench",
            Path(__file__).resolve().parents[3] / "lib/emubench",
        )
        self.emubench = next(filter(Path.exists, places), places[-1])
        if not self.emubench.exists():
            raise InputError(f"cannot find emubench, which is built with {emurun}. Build or install all of emurun.")

    def emulate(self, platform: Path | str, run: Run, sizes: Iterable[int]) -> Outcome:
        ordered = sorted(set(sizes))
        with tempfile.TemporaryDirectory() as folder:
            summary, hostfile = Path(folder) / "summary.json", Path(folder) / "hosts"
            command = [self.emurun, "-np", str(run.ranks), "-ppn", str(-(-run.ranks // run.hosts))]
            command += ["--platform", str(platform), "--compute", "ignore", "--summary", str(summary)]
            if run.algorithm:
                command += ["--coll", f"{run.pattern}={run.algorithm}"]
            if run.pattern.startswith("alltoall") and run.hosts > MOST_HOSTS_SHARED_EXACTLY:
                command += ["--batch-sharing", "2%"]
            if run.placement:
                hostfile.write_text("".join(f"node-{host}\n" for host in run.placement))
                command += ["--hostfile", str(hostfile)]
            command += [str(self.emubench), *(word for size in ordered for word in (run.pattern, str(size)))]
            ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            if ended.returncode != 0:
                raise InputError(f"emulating {run.pattern} on {run.ranks} ranks failed: {ended.stderr.strip()}")
            largest = json.loads(summary.read_text())["largest_message_bytes"]
        times = dict(zip(ordered, (line.split() for line in ended.stdout.splitlines()), strict=True))
        mean, longest = ({size: float(pair[column]) for size, pair in times.items()} for column in (0, 1))
        return Outcome(mean, longest, largest)

    def predict(self, platform_text: str, timings: Iterable[Timing]) -> dict[Timing, float]:
        predictions: dict[Timing, float] = {}
        with tempfile.NamedTemporaryFile("w", suffix=".toml", encoding="utf-8") as platform:
            platform.write(platform_text)
            platform.flush()
            for run, members in by_run(timings).items():
                outcome = self.emulate(platform.name, run, (timing.size for timing in members))
                predictions |= {timing: outcome.seconds(timing) for timing in members}
        return predictions

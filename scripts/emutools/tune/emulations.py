"""Turns candidates into runs of emurun, and their results into times. The runs are a sweep's points."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from emutools.errors import InputError
from emutools.sweep.running import Point, Result, Runner, run_points
from emutools.tune.hpl_input import LARGEST_INT, Candidate, describe, other_varying
from emutools.tune.screening import integrate, plan_windows

# Under --stop-after-steps, the summary tells when HPL's timed part began.
ALL_STEPS = LARGEST_INT
# What the smallest block size must lose to the best on a rank alone, for us to believe that the platform can tell.
NOTICEABLE_LOSS = 0.01


@dataclass
class Score:
    screened: float | None = None  # seconds
    full: float | None = None
    failure: str = ""
    warnings: Sequence[str] = ()
    joules: float | None = None  # in full, if that is known

    @property
    def seconds(self) -> float:
        return math.inf if self.failure else self.full or self.screened or math.inf

    def gflops_per_watt(self, candidate: Candidate) -> float | None:
        return candidate.gflops(self.seconds) * self.seconds / self.joules if self.joules and not self.failure else None

    def merit(self, candidate: Candidate, by_energy: bool) -> float:
        return (self.gflops_per_watt(candidate) or 0) if by_energy else candidate.gflops(self.seconds)


def step_times(result: Result) -> list[float]:
    return [*result.summary["step_starts"], result.summary["simulated_seconds"]]


def step_energies(result: Result) -> list[float]:
    """At each of its step_times(). Empty if the run gave none."""
    if "energy_joules" not in result.summary:
        return []
    return [*result.summary["energy"]["joules_before_steps"], result.summary["energy_joules"]]


def warnings_of(results: Sequence[Result]) -> list[str]:
    """That HPL's numbers are no solution goes without saying here."""
    return list(dict.fromkeys(text for result in results for text in result.warnings if "not a solution" not in text))


def failure_of(result: Result, expected: str) -> str:
    if result.outcome == expected and result.summary["step_starts"]:
        return ""
    return f"{result.cause or 'HPL skipped the test'} (see {result.folder})"


@dataclass
class Emulations:
    xhpl: Path
    options: Sequence[str]
    watched: Sequence[Path]
    folder: Path
    runner: Runner
    ranks_per_node: int | None = None
    by_energy: bool = False
    scores: dict[Candidate, Score] = field(default_factory=dict)
    cpu_seconds: dict[Path, float] = field(default_factory=dict)

    def point(self, run: Candidate, steps: int = ALL_STEPS, shown: Sequence[str] = ()) -> Point:
        options = ["-np", str(run.ranks), *self.options, f"--stop-after-steps={steps}"]
        options += ["--profile=hpl", "--compute=ignore", "--kernels=model"]
        if self.ranks_per_node and run.ranks > 1:
            options += ["-ppn", str(self.ranks_per_node)]
        text = run.text().encode()
        digest = hashlib.sha256(text + repr(options).encode()).hexdigest()[:8]
        name = f"n{run.n}-nb{run.nb}-{run.p}x{run.q}-b{run.bcast}d{run.depth}s{run.swap}-{digest}"
        label = f"{describe(run, shown)}, {'in full' if steps == ALL_STEPS else f'{steps} steps'}"
        return Point(self.folder / name, options, [str(self.xhpl)], {"HPL.dat": text}, label, self.watched)

    def run(self, points: Sequence[Point]) -> list[Result]:
        results = run_points(points, self.runner)
        self.cpu_seconds |= {result.folder: result.summary.get("cpu_seconds", 0) for result in results}
        return results

    def try_out(self, run: Candidate) -> Result:
        """One step, so that what would fail every run is reported once."""
        [result] = self.run([self.point(replace(run, n=2, nb=1, depth=0), 1)])
        if failure := failure_of(result, "stopped"):
            raise InputError(f"cannot run {self.xhpl} as {run.p} x {run.q} ranks: {failure}")
        return result

    def screen(self, candidates: Sequence[Candidate]) -> None:
        plans = {candidate: plan_windows(candidate) for candidate in candidates if candidate not in self.scores}
        shown = other_varying(candidates)
        points = {
            candidate: [self.point(window.run, window.steps, shown) for window in windows]
            or [self.point(candidate, shown=shown)]
            for candidate, windows in plans.items()
        }
        results = iter(self.run([point for group in points.values() for point in group]))
        for candidate, windows in plans.items():
            own = [next(results) for _ in points[candidate]]
            if not windows:
                self.record_full(candidate, own[0])
            elif failure := max(failure_of(result, "stopped") for result in own):
                self.scores[candidate] = Score(failure=failure)
            else:
                self.scores[candidate] = Score(integrate(candidate, windows, [step_times(result) for result in own]))
                if all(energies := [step_energies(result) for result in own]):
                    self.scores[candidate].joules = integrate(candidate, windows, energies)
            self.scores[candidate].warnings = warnings_of(own)
            self.require_energy(self.scores[candidate])

    def confirm(self, candidates: Sequence[Candidate]) -> None:
        for candidate, result in zip(candidates, self.run([self.point(c) for c in candidates]), strict=True):
            self.record_full(candidate, result)

    def record_full(self, candidate: Candidate, result: Result) -> None:
        score = self.scores.setdefault(candidate, Score())
        score.failure = failure_of(result, "finished")
        score.warnings = warnings_of([result])
        if not score.failure:
            times = step_times(result)
            score.full = times[-1] - times[0]
            score.joules = energies[-1] - energies[0] if (energies := step_energies(result)) else None
        self.require_energy(score)

    def require_energy(self, score: Score) -> None:
        if self.by_energy and not score.failure and not score.joules:
            score.failure = next((text for text in score.warnings if "no energy" in text), "it has no energy")

    def rate(self, candidate: Candidate) -> float:
        return self.scores[candidate].merit(candidate, self.by_energy)

    def small_blocks_look_free(self, best: Candidate, blocks: Sequence[int]) -> bool:
        """Whether a rank alone, on a matrix the size of its share, is about as fast with the smallest of the blocks."""
        order = max(round(best.n / math.sqrt(best.ranks)), 8 * max(blocks))
        runs = [replace(best, n=order, nb=block, p=1, q=1) for block in sorted(blocks)]
        results = self.run([self.point(run) for run in runs])
        if failure := max(failure_of(result, "finished") for result in results):
            raise InputError(f"cannot compare the block sizes on one rank: {failure}")
        seconds = [times[-1] - times[0] for times in map(step_times, results)]
        return seconds[0] < min(seconds) * (1 + NOTICEABLE_LOSS)

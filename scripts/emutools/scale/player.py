"""Runs emureplay under emurun: to look at the simulated machine, and to play a script on it."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emutools.check.case import SUMMARY_FORMAT
from emutools.errors import InputError
from emutools.scale.lesson import Mismatch
from emutools.scale.script import Script, write_script
from emutools.scale.steps import Sample, Steps
from emutools.sweep.point import WITHIN_THIS_PROCESS, read_json

CLOSING_LINE = re.compile(r"emurun: \w+ after \S+ s of simulated time; host time .*?, memory [\d.]+ \w+(.*)")
# Of the player's buffers, which say nothing about the program.
FOLDED = "only its timing means something"


@dataclass(frozen=True)
class Seat:
    """What the work of a rank depends on. The first three are 0 if the platform does not say."""

    core_speed: float
    cache_of_rank: float
    cache_of_host: float
    relative_speed: float


@dataclass(frozen=True)
class Timing:
    """How a lesson's work was timed."""

    seat: Seat
    real_core_speed: float  # 0 if nothing was measured

    def speed_on(self, seat: Seat) -> float:
        """What divides the lesson's work for a script, which emureplay divides by the relative speed again."""
        if not self.real_core_speed:
            return self.seat.relative_speed / seat.relative_speed
        return (seat.core_speed or self.real_core_speed) / (self.seat.core_speed or self.real_core_speed)


@dataclass(frozen=True)
class Played:
    summary: Mapping[str, Any]  # of the steps that were played
    seconds: float  # of all the steps
    spread: float  # its standard error, from those that were left out
    steps: int
    steps_played: int
    share_played: float  # of the messages
    barriers: Sequence[float]  # when each that ends a step is left
    known_errors: str  # what emurun's closing line says of the platform


@dataclass(frozen=True)
class Player:
    emurun: str
    options: Sequence[str]
    scratch: Path

    def command(self, ranks: int, *options: str) -> list[str]:
        launcher = Path(self.emurun).resolve()
        in_build = launcher.parents[1] / "replay/emureplay"
        emureplay = in_build if in_build.exists() else launcher.with_name("emureplay")
        return [*WITHIN_THIS_PROCESS, self.emurun, f"-np={ranks}", *self.options, *options, "--", str(emureplay)]

    def seat(self, ranks: int, *options: str) -> Seat:
        ended = subprocess.run(
            [*self.command(ranks, *options), "--seat"], stdin=subprocess.DEVNULL, capture_output=True
        )
        if ended.returncode != 0:
            raise InputError(ended.stderr.decode(errors="replace").rpartition("emurun: ")[2])
        return Seat(*map(float, ended.stdout.split()[-4:]))

    def run(self, ranks: int, folder: Path, outputs: Sequence[str], aloud: bool) -> tuple[int, list[str], str]:
        """The status, the messages and the standard output."""
        command = [*self.command(ranks, *outputs, f"--summary={folder}/summary.json"), "--script", str(folder)]
        said = []
        with (
            (folder / "laps").open("w") as laps,
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=laps, stderr=subprocess.PIPE) as process,
        ):
            try:
                for line in map(os.fsdecode, process.stderr or ()):
                    said.append(line.rstrip())
                    if aloud and not CLOSING_LINE.match(line) and FOLDED not in line:
                        print(line, end="", file=sys.stderr, flush=True)
            except BaseException:
                process.terminate()
                raise
        return process.returncode, said, (folder / "laps").read_text()

    def play(
        self, script: Script, timing: Timing, most_messages: float, outputs: Sequence[str] = (), aloud: bool = False
    ) -> Played:
        ranks = len(script.cast)
        seat = self.seat(ranks)
        speed = timing.speed_on(seat)
        steps = Steps.of(script, speed * seat.relative_speed)
        sample = Sample.within(steps, most_messages)
        played = sample.played
        with tempfile.TemporaryDirectory(prefix="script-", dir=self.scratch) as folder:
            write_script(
                script, sample.actions_played(), [ends[played[:-1]] for ends in steps.ends], speed, Path(folder)
            )
            status, said, laps = self.run(ranks, Path(folder), outputs, aloud)
            summary = read_json(Path(folder, "summary.json"), SUMMARY_FORMAT)
        if summary.get("outcome") in ("deadlock", "aborted"):
            cause = " ".join(line for line in said if "calibrated" not in line and FOLDED not in line)[:400]
            raise Mismatch(f"the calls that were learnt do not fit each other on {ranks} ranks. {cause}")
        if status != 0:
            raise InputError(f"the run on {ranks} ranks ended with status {status}. {'' if aloud else said[-1]}")
        ends = [*(float(line.split()[-1]) for line in laps.splitlines()), summary["simulated_seconds"]]
        seconds, spread = ends[-1], 0.0
        if len(played) < len(steps.work):
            durations, spread = sample.all_durations(ends)
            ends = durations.cumsum().tolist()
            seconds = ends[-1]
        first = script.parts[script.cast[0][0]]
        closing = (first.calls[first.order[end]].verb for end in steps.ends[script.cast[0][0]])
        barriers = [end for end, verb in zip(ends[:-1], closing, strict=False) if verb == "barrier"]
        share = steps.messages[played].sum() / steps.messages.sum() if steps.messages.any() else 1
        known_errors = "".join(found[1] for line in said if (found := CLOSING_LINE.match(line)))
        return Played(summary, seconds, spread, len(steps.work), len(played), share, barriers, known_errors)

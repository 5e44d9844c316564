"""The one number by which a sweep judges each point. It is read from what the point left, so no point runs again."""

import math
import re
from dataclasses import dataclass

from emutools.errors import InputError
from emutools.output import NUMBER, one_line
from emutools.sweep.point import Result

ENERGY_TITLE = "energy (J)"


class MissingFigure(Exception):
    """Why a point that finished has none."""


@dataclass(frozen=True)
class Figure:
    """The time of the whole run, unless there is a pattern or a region, or it is the energy."""

    pattern: re.Pattern[str] | None = None
    region: str | None = None
    is_rate: bool = False
    is_energy: bool = False

    @property
    def is_whole_run(self) -> bool:
        return self.pattern is None and self.region is None and not self.is_energy

    @property
    def is_time(self) -> bool:
        return not self.is_rate and not self.is_energy

    @property
    def title(self) -> str:
        if self.is_energy:
            return ENERGY_TITLE
        if self.pattern:
            return "printed rate" if self.is_rate else "printed time (s)"
        return "simulated time (s)" if self.region is None else "time of the region (s)"

    @property
    def description(self) -> str:
        if self.is_energy:
            what = "the energy of the whole run"
        elif self.pattern:
            what = f"the {'rate' if self.is_rate else 'time'} that the program prints at '{self.pattern.pattern}'"
        else:
            what = "the time of the whole run" if self.region is None else f"the time of the region '{self.region}'"
        return f"{what}; {'higher' if self.is_rate else 'lower'} is better"

    def of(self, result: Result) -> float:
        if self.is_energy:
            return energy_joules(result)
        if self.pattern:
            return printed_number(self.pattern, result)
        if self.region is not None:
            return region_seconds(self.region, result)
        return float(result.summary["simulated_seconds"])


def energy_joules(result: Result) -> float:
    if "energy_joules" in result.summary:
        return float(result.summary["energy_joules"])
    reasons = [text for text in result.warnings if "no energy is given" in text]
    raise MissingFigure(reasons[0].rstrip(".") if reasons else "its platform has no [hosts.power]")


def printed_number(pattern: re.Pattern[str], result: Result) -> float:
    last = None
    try:
        with (result.folder / "stdout").open(errors="replace") as lines:
            for line in lines:
                for match in pattern.finditer(line.rstrip("\n")):
                    last = match[1] or ""
    except OSError as error:
        raise MissingFigure(f"its stdout cannot be read: {error.strerror}") from None
    if last is None:
        raise MissingFigure(f"no line of its stdout matches '{pattern.pattern}'")
    number = re.sub("[dD]", "e", last.strip().removeprefix("+"))  # Fortran writes 1.5D+02
    if not re.fullmatch(NUMBER, number) or not 0 < float(number) < math.inf:
        raise MissingFigure(f"the pattern's group holds '{one_line(last):.60}', which is no number above zero")
    return float(number)


def region_seconds(name: str, result: Result) -> float:
    regions = result.summary.get("regions", {})
    if name not in regions:
        others = f"only {', '.join(regions):.200}" if regions else "nor any other: see MPI_Pcontrol or emu_region_begin"
        raise MissingFigure(one_line(f"it has no region '{name}', {others}"))
    if not (seconds := float(regions[name]["seconds"])):
        raise MissingFigure(f"its region '{name}' took no time")
    return seconds


def read_pattern(option: str, text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{option}: cannot read '{text}': {error}. Write a regular expression.") from None
    if pattern.groups != 1:
        raise InputError(
            f"{option}: '{text}' has {pattern.groups} groups. Put the number alone in parentheses, as in "
            r"'time = (\S+)', and write any other group as (?:...)."
        )
    return pattern


def read_figure(time: str | None, rate: str | None, region: str | None, energy: bool = False) -> Figure:
    if sum(text is not None for text in (time, rate, region)) + energy > 1:
        raise InputError("points are judged by one figure. Give only one of --time, --rate, --region and --energy.")
    if time is not None:
        return Figure(read_pattern("--time", time))
    if rate is not None:
        return Figure(read_pattern("--rate", rate), is_rate=True)
    return Figure(region=region, is_energy=energy)

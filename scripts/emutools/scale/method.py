"""The runs that lead to a prediction, in their order. docs/explanation/scaling.md gives the reasons."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from emutools.errors import InputError
from emutools.scale import sizing
from emutools.scale.following import Teacher, follow
from emutools.scale.lesson import Mismatch
from emutools.scale.likeness import (
    Growth,
    added_work,
    check_small_problem,
    growth_with_ranks,
    shares_shrink,
    work_shrinks,
)
from emutools.scale.player import Played
from emutools.scale.runs import Failure, Run, Runs, duration, say, size
from emutools.scale.script import Script
from emutools.scale.sizing import Cost, first_accepted
from emutools.scale.tiling import check_counts, find_layout, tile
from emutools.sweep.point import read_json, write_json

# The small problem is run on all the ranks if that is as cheap as this, or if nothing else will do.
CHEAP_SECONDS = 60
CHEAP_LESSON_BYTES = 200e6
UNEVEN_GRID = 60  # 5 x 4 x 3 shows the order of the axes
PLAYER_BYTES = 100e3  # for each rank
MOST_MESSAGES = 10e6
LARGEST_CHECK_ERROR = 0.5


class FixedProblem(Exception):
    """More ranks each get less of it, so a few ranks do not show the work of one among many."""


@dataclass(frozen=True)
class Model:
    name: str
    script_for: Callable[[int, Run], Script]  # for so many ranks, with the work of that real run


@dataclass(frozen=True)
class Prediction:
    method: str
    played: Played
    teachers: tuple[Run, Run]
    check: dict[str, Any]


def is_power(number: int, exponent: int) -> bool:
    return bool(round(number ** (1 / exponent)) ** exponent == number)


def are_of_one_kind(one: int, other: int) -> bool:
    """Then a program that takes one takes the other, and lays it out alike."""
    powers_of_two = one.bit_count() == other.bit_count() == 1 and not is_power(one, 3)
    return powers_of_two or any(is_power(one, exponent) and is_power(other, exponent) for exponent in (2, 3))


class Study:
    def __init__(self, runs: Runs) -> None:
        self.runs, self.request, self.target = runs, runs.request, runs.request.ranks
        self.small_runs: dict[int, Run] = {}
        self.probe()
        self.learn()

    def probe(self) -> None:
        runs, request = self.runs, self.request
        say("first, three short runs show what a rank costs.")
        sizes = [*sizing.PROBES, *request.learn_from]
        one = first_accepted(runs, request.small, sizes)
        other = first_accepted(runs, request.small, [ranks for ranks in (*sizes, 64) if ranks > one.ranks])
        if work_shrinks(one.lesson, other.lesson):
            raise FixedProblem
        self.small_cost = Cost.between(one, other, other.ranks - one.ranks)
        self.real_cost = self.small_cost.plus(Cost.between(one, runs.run(request.real, one.ranks), one.ranks))

    def announce(self, few: int, middle: int) -> None:
        seconds = few * self.small_cost.seconds + (few + middle) * self.real_cost.seconds
        small, target = self.small_cost, self.target
        say(
            f"the plan: both problems on {few} ranks, and the real one on {middle} as a check. That takes about "
            f"{duration(seconds)} and {size(middle * self.real_cost.memory)}."
        )
        say(
            f"then, unless its ranks form a grid, the small problem on {target:,} ranks: about "
            f"{duration(target * small.seconds)} and {size(target * small.memory)}."
        )
        say(f"last, the messages of {target:,} ranks: up to a few minutes, and {size(target * PLAYER_BYTES)}.")

    def even(self, sizes: Sequence[int]) -> list[int]:
        if found := [ranks for ranks in sizes if not self.request.uneven_placeholder(ranks)]:
            return found
        raise InputError(
            f"{{{self.request.uneven_placeholder(sizes[0])}}} is no whole number on {sizes[0]} ranks. Name two numbers "
            "of ranks on which it is with --learn-np, or take a problem that the ranks divide evenly."
        )

    def learn(self) -> None:
        runs, request, cost = self.runs, self.request, self.real_cost
        few_sizes = self.even(request.learn_from[:1] or sizing.few_sizes(cost))

        def middle_sizes(few: int) -> list[int]:
            return self.even(request.learn_from[1:] or sizing.middle_sizes(few, cost, self.target))

        self.announce(few_sizes[0], middle_sizes(few_sizes[0])[0])
        small = first_accepted(runs, request.small, few_sizes, self.small_cost.seconds)
        self.small_runs[small.ranks] = small
        self.few = runs.run(request.real, small.ranks, small.ranks * cost.seconds)
        check_small_problem(small.lesson, self.few.lesson)
        self.middle = self.least_disturbed(first_accepted(runs, request.real, middle_sizes(small.ranks), cost.seconds))
        speed = self.speed_beside(self.middle)
        if shares_shrink(self.few.lesson, self.middle.lesson, speed):
            raise FixedProblem
        self.growth: Growth = growth_with_ranks(self.few.lesson, self.middle.lesson, speed)

    def speed_beside(self, middle: Run) -> float:
        """The few may have been timed for another platform."""
        return 1 / self.few.timing.speed_on(middle.timing.seat)

    def least_disturbed(self, middle: Run) -> Run:
        """A slow moment of this machine looks like work that grows with the ranks, and would be multiplied by them."""

        def rise(run: Run) -> float:
            return added_work(self.few.lesson, run.lesson, self.speed_beside(run))

        if not rise(middle):
            return middle
        say("some work seems to grow with the ranks. A second run tells that from this machine's noise.")
        expected = middle.ranks * self.real_cost.seconds
        return min(middle, self.runs.run(self.request.real, middle.ranks, expected, again=True), key=rise)

    def small_on(self, ranks: int) -> Run:
        if ranks not in self.small_runs:
            self.small_runs[ranks] = self.runs.run(self.request.small, ranks, ranks * self.small_cost.seconds)
        return self.small_runs[ranks]

    def tiling(self) -> Model:
        check_counts(self.few.lesson, self.middle.lesson)
        witnesses = [self.middle.lesson]
        find_layout(self.few.lesson, witnesses, self.target)
        if not are_of_one_kind(self.few.ranks, self.target):
            try:
                witnesses.append(self.small_on(UNEVEN_GRID).lesson)
            except Failure:
                raise Mismatch("the program does not take every number of ranks") from None
        layout = find_layout(self.few.lesson, witnesses, self.target)
        return Model("tiled", lambda ranks, real: tile(real.lesson, layout, ranks, self.growth))

    def following(self) -> Model:
        few, middle = self.small_on(self.few.ranks).lesson, self.small_on(self.middle.ranks).lesson
        check_small_problem(middle, self.middle.lesson)
        small_growth = growth_with_ranks(few, middle, None)

        def script_for(ranks: int, real: Run) -> Script:
            teacher = Teacher(self.small_on(real.ranks).lesson, real.lesson, small_growth, self.growth)
            return follow(self.small_on(ranks).lesson, teacher)

        return Model("followed", script_for)

    def model_and_script(self) -> tuple[Model, Script]:
        small = self.small_runs[self.few.ranks]
        seconds = self.target * self.small_cost.seconds
        lesson_bytes = small.lesson_bytes() * self.target / small.ranks
        fits = self.small_cost.fits(self.target)
        if not (fits and seconds <= CHEAP_SECONDS and lesson_bytes <= CHEAP_LESSON_BYTES):
            try:
                model = self.tiling()
                return model, model.script_for(self.target, self.middle)
            except Mismatch as obstacle:
                if not fits:
                    raise Mismatch(
                        f"{obstacle}, so the small problem must run on all the ranks. That needs about "
                        f"{size(self.target * self.small_cost.memory)}. Make it smaller, or use a larger machine."
                    ) from None
                say(f"{obstacle}, so the small problem must run on all the ranks.")
        model = self.following()
        return model, model.script_for(self.target, self.middle)

    def check(self, model: Model) -> dict[str, Any]:
        """On the platform of the whole emulation, which may be an earlier one."""
        few, middle = self.few, self.middle
        path = middle.folder / f"check-{model.name}-{self.small_runs[few.ranks].folder.name}.json"
        teacher = [few.folder.name, few.summary["cpu_seconds"]]
        if (kept := read_json(path)).get("teacher") == teacher:
            return dict(kept["check"])
        player = replace(self.runs.player, options=middle.options)
        predicted = player.play(model.script_for(middle.ranks, few), few.timing, math.inf).seconds
        emulated = middle.summary["simulated_seconds"]
        check = {
            "ranks": middle.ranks,
            "platform": middle.summary["platform"]["name"],
            "predicted_seconds": predicted,
            "emulated_seconds": emulated,
            "error": predicted / emulated - 1 if emulated else 0,
        }
        write_json(path, {"teacher": teacher, "check": check})
        return check

    def predict(self) -> Prediction:
        model, script = self.model_and_script()
        check = self.check(model)
        found = (
            f"predicted from {self.few.ranks} ranks, the run on {check['ranks']} takes "
            f"{check['predicted_seconds']:.4g} s; emulated whole, it takes {check['emulated_seconds']:.4g} s."
        )
        if abs(check["error"]) > LARGEST_CHECK_ERROR:
            raise Mismatch(
                f"the check fails: {found} Give each rank the same share of the problem in every run. If this machine "
                f"was busy, delete {self.runs.folder} and try again."
            )
        say(f"the check: {found}")
        say(f"playing {self.target:,} ranks")
        outputs = self.request.filled(self.request.outputs)
        most_messages = math.inf if outputs or self.request.every_step else MOST_MESSAGES
        played = self.runs.player.play(script, self.middle.timing, most_messages, outputs, aloud=True)
        return Prediction(model.name, played, (self.few, self.middle), check)

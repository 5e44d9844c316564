"""The table by directory, and the tests that do not count as passes, each with its reason."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from mpich_suite.testlists import Test

# The percentage of judged tests that must pass.
TARGETS = {
    **dict.fromkeys(["attr", "coll", "comm", "datatype", "errhan", "group", "info", "init", "pt2pt", "topo"], 98),
    **dict.fromkeys(["rma", "io", "f77", "f90", "f08", "cxx"], 90),
    **dict.fromkeys(["part", "spawn", "threads"], 98),
}
COLUMNS = ["Directory", "Listed", "Excluded", "No real pass", "Judged", "Pass under emurun", "Rate", "Target"]


class Kind(Enum):
    EXCLUDED = "Excluded"
    NOT_JUDGED = "Not judged, for want of a pass under the real library"
    FAILED = "Failing under emurun"
    PASSED = "Passing"


@dataclass
class Outcome:
    test: Test
    kind: Kind
    reason: str = ""
    lacks_reference: bool = False


def passed_and_judged(outcomes: Sequence[Outcome]) -> tuple[int, int]:
    counts = Counter(outcome.kind for outcome in outcomes)
    return counts[Kind.PASSED], counts[Kind.PASSED] + counts[Kind.FAILED]


def by_directory(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    groups = {name: [outcome for outcome in outcomes if outcome.test.directory == name] for name in TARGETS}
    return {name: group for name, group in groups.items() if group}


def under_target(outcomes: Sequence[Outcome]) -> list[str]:
    """A directory in which nothing was judged has not met its target."""
    scores = {name: passed_and_judged(group) for name, group in by_directory(outcomes).items()}
    return [name for name, (passed, judged) in scores.items() if not judged or 100 * passed < TARGETS[name] * judged]


def row(name: str, outcomes: Sequence[Outcome]) -> list[str]:
    counts = Counter(outcome.kind for outcome in outcomes)
    passed, judged = passed_and_judged(outcomes)
    # Rounded down, so that a miss never reads as the target.
    rate = f"{1000 * passed // judged / 10}%" if judged else "-"
    numbers = [len(outcomes), counts[Kind.EXCLUDED], counts[Kind.NOT_JUDGED], judged, passed]
    return [name, *map(str, numbers), rate, f"{TARGETS[name]}%" if name in TARGETS else ""]


def table(outcomes: Sequence[Outcome], markdown: bool) -> list[str]:
    rows = [COLUMNS, *(row(name, group) for name, group in by_directory(outcomes).items()), row("all", outcomes)]
    if markdown:
        rows.insert(1, ["---"] + ["--:"] * (len(COLUMNS) - 1))
        return [f"| {' | '.join(cells)} |" for cells in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]).rstrip() for cells in rows]


def reasons(outcomes: Sequence[Outcome], kind: Kind, markdown: bool) -> list[str]:
    groups: dict[str, list[Test]] = {}
    for outcome in outcomes:
        if outcome.kind is kind:
            groups.setdefault(outcome.reason[:200], []).append(outcome.test)
    lines = ["", f"{kind.value}:", *([""] if markdown else [])] if groups else []
    for reason, tests in sorted(groups.items()):
        if markdown:
            lines.append(f"- {reason}: {', '.join(f'`{test}`' for test in tests)}")
        else:
            lines += [f"  {reason}", *(f"      {test}" for test in tests)]
    return lines


def report(outcomes: Sequence[Outcome], markdown: bool) -> str:
    lines = table(outcomes, markdown)
    if unchecked := sum(outcome.lacks_reference for outcome in outcomes):
        lines += [
            "",
            f"{unchecked} of the judged tests were not checked under the real library; --reference does that.",
        ]
    for kind in (Kind.EXCLUDED, Kind.NOT_JUDGED, Kind.FAILED):
        lines += reasons(outcomes, kind, markdown)
    return "\n".join(lines)

"""The candidates from best to worst, as a table and as CSV."""

from collections.abc import Mapping, Sequence

from emutools.output import as_csv, one_line
from emutools.sweep.point import WARNING_SEPARATOR
from emutools.tune.emulations import Score
from emutools.tune.hpl_input import SEARCHED, Candidate, other_varying

FORMAT = 1
Ranking = Sequence[tuple[Candidate, Score]]


def by_rate(scores: Mapping[Candidate, Score], by_energy: bool = False) -> Ranking:
    return sorted(scores.items(), key=lambda entry: -entry[1].merit(entry[0], by_energy))


def has_energy(ranking: Ranking) -> bool:
    return any(score.joules for _, score in ranking)


def cell(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)


def csv_record(place: int, candidate: Candidate, score: Score) -> dict[str, object]:
    return {
        "place": "" if score.failure else place,
        **{key: getattr(candidate, key) for key in SEARCHED},
        "gflops": "" if score.failure else cell(candidate.gflops(score.seconds), ".7g"),
        "screened_seconds": cell(score.screened, ".7g"),
        "full_seconds": cell(score.full, ".7g"),
        "failure": score.failure and f"failed: {one_line(score.failure)}",
        "format": FORMAT,
        "warnings": WARNING_SEPARATOR.join(score.warnings),
    }


def csv_table(ranking: Ranking) -> bytes:
    records = [csv_record(place, *entry) for place, entry in enumerate(ranking, 1)]
    if has_energy(ranking):
        for record, (candidate, score) in zip(records, ranking, strict=True):
            record["energy_joules"] = "" if score.failure else cell(score.joules, ".7g")
            record["gflops_per_watt"] = cell(score.gflops_per_watt(candidate), ".7g")
    return as_csv(records)


def table(ranking: Ranking) -> str:
    keys = [*SEARCHED, *other_varying([candidate for candidate, _ in ranking])]
    rows = [[*map(str.upper, keys), "Gflop/s", "screened (s)", "full (s)"]]
    for candidate, score in ranking:
        rate = "failed" if score.failure else f"{candidate.gflops(score.seconds):.1f}"
        times = [cell(score.screened, ".3f"), cell(score.full, ".3f")]
        rows.append([*(str(getattr(candidate, key)) for key in keys), rate, *times])
    if has_energy(ranking):
        rates = ["Gflop/s/W", *(cell(score.gflops_per_watt(candidate), ".4g") for candidate, score in ranking)]
        rows = [[*row, rate] for row, rate in zip(rows, rates, strict=True)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)).rstrip() for row in rows)

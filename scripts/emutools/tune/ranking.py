"""The candidates from best to worst, as a table and as CSV."""

import csv
import io
from collections.abc import Mapping, Sequence

from emutools.output import one_line
from emutools.tune.emulations import Score
from emutools.tune.hpl_input import SEARCHED, Candidate

FORMAT = 1
Ranking = Sequence[tuple[Candidate, Score]]


def by_rate(scores: Mapping[Candidate, Score]) -> Ranking:
    return sorted(scores.items(), key=lambda entry: -entry[0].gflops(entry[1].seconds))


def cell(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)


def csv_text(ranking: Ranking) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["place", *SEARCHED, "gflops", "screened_seconds", "full_seconds", "failure", "format"])
    for place, (candidate, score) in enumerate(ranking, 1):
        rate = None if score.failure else candidate.gflops(score.seconds)
        figures = [cell(value, ".7g") for value in (rate, score.screened, score.full)]
        # The prefix keeps a spreadsheet from taking a program's message for a formula.
        failure = score.failure and f"failed: {one_line(score.failure)}"
        settings = [getattr(candidate, key) for key in SEARCHED]
        writer.writerow(["" if failure else place, *settings, *figures, failure, FORMAT])
    return text.getvalue()


def table(ranking: Ranking) -> str:
    rows = [["N", "NB", "P", "Q", "BCAST", "DEPTH", "SWAP", "Gflop/s", "screened (s)", "full (s)"]]
    for candidate, score in ranking:
        rate = "failed" if score.failure else f"{candidate.gflops(score.seconds):.1f}"
        times = [cell(score.screened, ".3f"), cell(score.full, ".3f")]
        rows.append([*(str(getattr(candidate, key)) for key in SEARCHED), rate, *times])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)).rstrip() for row in rows)

"""The largest number of ranks at which each curve is still efficient enough."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from emutools.output import as_csv
from emutools.sweep.axes import Setting, describe, varying_columns
from emutools.sweep.judging import Judge
from emutools.sweep.metrics import Spread, beside_axes, without


@dataclass(frozen=True)
class Curve:
    """The settings that differ only by their ranks, from the fewest up."""

    setting: Setting
    label: str
    spreads: Sequence[Spread]


@dataclass(frozen=True)
class Size:
    curve: Curve
    largest: Spread | None
    remark: str


def curves_of(spreads: Sequence[Spread]) -> list[Curve]:
    columns = [column for column in varying_columns([spread.setting for spread in spreads]) if column != "ranks"]
    groups: dict[tuple[tuple[str, str], ...], list[Spread]] = {}
    for spread in spreads:
        groups.setdefault(without(spread.setting, "ranks"), []).append(spread)
    return [Curve(dict(setting), describe(dict(setting), columns), members) for setting, members in groups.items()]


def largest_size(curve: Curve, column: str, least: float) -> Size:
    efficiencies = [spread.mean(column) for spread in curve.spreads]
    # Rounding must not turn away a point that lies on the limit.
    passing = [at for at, each in enumerate(efficiencies) if each and (each >= least or math.isclose(each, least))]
    if not passing:
        return Size(curve, None, "none reaches it" if any(efficiencies) else "no point has an efficiency")
    last = passing[-1]
    remarks = {
        "the largest that was tried": last == len(efficiencies) - 1,
        "only the baseline itself": last == 0 and efficiencies[0] == 1,
        "a larger point has no efficiency": None in efficiencies[last:],
        "a smaller point falls short": any(efficiencies[at] and at not in passing for at in range(last)),
    }
    return Size(curve, curve.spreads[last], "; ".join(text for text, holds in remarks.items() if holds))


def largest_sizes(spreads: Sequence[Spread], judge: Judge) -> list[Size]:
    if judge.least_efficiency is None:
        return []
    return [largest_size(curve, judge.efficiency_column, judge.least_efficiency) for curve in curves_of(spreads)]


def sizes_heading(judge: Judge) -> str:
    kind = "weak" if judge.is_weak else "strong"
    return f"the largest size with a {kind}-scaling efficiency of {100 * (judge.least_efficiency or 0):g}% or more"


def size_sentence(size: Size, judge: Judge) -> str:
    start = f"{size.curve.label}: " if size.curve.label else ""
    if not (spread := size.largest):
        return start + size.remark
    ranks, nodes = spread.setting["ranks"], spread.mean("nodes")
    where = f" on {nodes:g} node{'s' * (nodes != 1)}" if nodes else ""
    efficiency = f"at {spread.mean(judge.efficiency_column):.0%}" + (f" ({size.remark})" if size.remark else "")
    return f"{start}{ranks} rank{'s' * (ranks != '1')}{where}, {efficiency}"


def sizes_table(sizes: Sequence[Size], judge: Judge) -> bytes:
    def record(size: Size) -> dict[str, object]:
        spread = size.largest
        cells: dict[str, object] = {"ranks": spread.setting["ranks"] if spread else None}
        cells |= {column: spread.mean(column) if spread else None for column in judge.columns}
        return {**size.curve.setting, **beside_axes(size.curve.setting, cells | {"remark": size.remark})}

    return as_csv(map(record, sizes))

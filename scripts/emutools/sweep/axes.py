"""The axes of a sweep, read from its options, and the grid that they span."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from emutools.errors import InputError

MOST_POINTS = 100_000
# The other columns of the tables, and the placeholders that always exist.
RESERVED = {
    *("ranks", "np", "p", "q", "seed", "platform", "outcome", "cause", "folder", "runs", "finished"),
    *("simulated_seconds", "speedup", "efficiency", "karp_flatt", "sequential_seconds", "baseline", "warnings"),
}

Setting = Mapping[str, str]  # one value for each axis, by its column


@dataclass(frozen=True)
class Axis:
    column: str
    values: Sequence[str]
    option: str = ""  # what stands before the value on emurun's command line; empty for a --value


def split_list(option: str, text: str) -> list[str]:
    """At commas, but for those within brackets or after a backslash."""
    items, depth = [""], 0
    for piece in re.findall(r"\\,|.", text, re.S):
        depth += (piece in "[{") - (piece in "]}")
        if piece == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += piece[-1]
    if not all(items := [item.strip() for item in items]):
        raise InputError(f"{option} {text!r} has an empty value. Separate the values with single commas.")
    return items


def whole_numbers(option: str, texts: Sequence[str], lowest: int) -> list[str]:
    numbers: set[int] = set()
    for item in (item for text in texts for item in split_list(option, text)):
        bounds = re.fullmatch(r"([0-9]{1,20})(?:-([0-9]{1,20}))?", item)
        first, last = (int(bounds[1]), int(bounds[2] or bounds[1])) if bounds else (-1, -1)
        if not lowest <= first <= last < first + MOST_POINTS:
            raise InputError(f"{option}: cannot use {item!r}. Write whole numbers from {lowest}, as in 1,4,16 or 1-8.")
        numbers.update(range(first, last + 1))
    return [str(number) for number in sorted(numbers)]


def named_lists(option: str, texts: Sequence[str], example: str) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for text in texts:
        name, equals, values = text.partition("=")
        if not equals or not re.fullmatch(r"[A-Za-z_][\w.-]*", name):
            raise InputError(f"{option}: cannot read {text!r}. Write a name and its values, as in {option} {example}.")
        lists[name] = list(dict.fromkeys([*lists.get(name, []), *split_list(option, values)]))
    return lists


def read_axes(given: Mapping[str, Sequence[str]]) -> list[Axis]:
    """In the order of the table's columns. The last varies fastest."""
    axes = []
    if platforms := [name for text in given["platform"] for name in split_list("--platform", text)]:
        axes.append(Axis("platform", list(dict.fromkeys(platforms)), "--platform="))
    for key, values in named_lists("--set", given["set"], "network.latency=1us,2us").items():
        axes.append(Axis(key, values, f"--set={key}="))
    for name, values in named_lists("--coll", given["coll"], "alltoallv=ring:1,ring:4").items():
        axes.append(Axis(f"coll.{name}", values, f"--coll={name}="))
    for name, values in named_lists("--value", given["value"], "nb=128,256").items():
        if name in RESERVED or name in (axis.column for axis in axes):
            raise InputError(f"--value {name}: emusweep uses that name itself. Choose another.")
        axes.append(Axis(name, values))
    axes.append(Axis("ranks", whole_numbers("--np", given["np"], 1), "-np="))
    if given["seed"]:
        axes.append(Axis("seed", whole_numbers("--seed", given["seed"], 0), "--seed="))
    return axes


def grid(axes: Sequence[Axis]) -> list[Setting]:
    if (size := math.prod(len(axis.values) for axis in axes)) > MOST_POINTS:
        raise InputError(f"the axes make {size} points, and the limit is {MOST_POINTS}. Give fewer values.")
    columns = [axis.column for axis in axes]
    return [dict(zip(columns, values, strict=True)) for values in itertools.product(*(axis.values for axis in axes))]


def describe(setting: Setting, columns: Sequence[str]) -> str:
    return " ".join(f"{column}={setting[column]}" for column in columns)


def varying_columns(settings: Sequence[Setting]) -> list[str]:
    return [column for column in settings[0] if len({setting[column] for setting in settings}) > 1]

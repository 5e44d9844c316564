"""Fills in {NAME} and {ARITHMETIC}, in a command or a template."""

import ast
import functools
import math
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from emutools.errors import InputError

PLACEHOLDER = re.compile(rb"(?<!\$)\{([\w.*/%()+-]{1,200})\}")  # ${name} is a shell's
OPERATIONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}


@functools.cache
def balanced_grid(ranks: int, axes: int) -> tuple[int, ...]:
    """Its sides, from the longest down. Of all grids it has the least sum of sides."""
    if axes == 1:
        return (ranks,)
    shortest = (side for side in range(1, round(min(ranks, 1 << 32) ** (1 / axes)) + 1) if ranks % side == 0)
    grids = (tuple(sorted((*balanced_grid(ranks // side, axes - 1), side), reverse=True)) for side in shortest)
    return min(grids, key=lambda sides: (sum(sides), sides))


def grid_values(ranks: int, prefix: str = "") -> dict[str, str]:
    numbers = [ranks, ranks, *balanced_grid(ranks, 2), *balanced_grid(ranks, 3)]
    return {prefix + name: str(n) for name, n in zip(("ranks", "np", "q", "p", "x", "y", "z"), numbers, strict=True)}


def arithmetic_in(text: str) -> ast.expr | None:
    try:
        tree = ast.parse(text, mode="eval").body
    except SyntaxError:
        return None
    plain = (ast.BinOp, ast.Name, ast.Load, *OPERATIONS)
    is_plain = all(
        isinstance(node, plain) or isinstance(node, ast.Constant) and type(node.value) in (int, float)
        for node in ast.walk(tree)
    )
    return tree if is_plain else None


def names_in(tree: ast.expr | None) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} if tree else set()


def used_names(texts: Iterable[bytes]) -> set[str]:
    inner = {found.decode() for text in texts for found in PLACEHOLDER.findall(text)}
    return inner.union(*(names_in(arithmetic_in(text)) for text in inner))


def evaluate(node: ast.expr, values: Mapping[str, str]) -> Fraction:
    if isinstance(node, ast.BinOp):
        return Fraction(OPERATIONS[type(node.op)](evaluate(node.left, values), evaluate(node.right, values)))
    text = values[node.id] if isinstance(node, ast.Name) else ast.unparse(node)
    if not math.isfinite(float(text)):
        raise ValueError
    return Fraction(text)


def value_of(text: str, values: Mapping[str, str]) -> str | None:
    if text in values:
        return values[text]
    tree = arithmetic_in(text)
    if not tree or not (names := names_in(tree)) or not names <= values.keys():
        return None
    try:
        number = evaluate(tree, values)
        return str(number) if number.denominator == 1 else repr(float(number))
    except (ArithmeticError, ValueError):
        given = ", ".join(f"{name} = {values[name]}" for name in sorted(names))
        raise InputError(
            f"cannot work out {{{text}}} with {given}. Use numbers, and divide by none that is 0."
        ) from None


def standing_for(text: str, values: Mapping[str, str], at_target: Mapping[str, str]) -> tuple[str | None, float]:
    """Its value in a run that stands for a larger one, and the share by which that was rounded."""
    here, there = value_of(text, values), value_of(text, at_target)
    if not here or not there or here == there:
        return here, 0
    # As with {360/x}, this is one rank's share of a fixed problem.
    if float(there) < float(here):
        return there, 0
    if not there.isdigit() or here.isdigit():
        return here, 0
    whole = max(1, round(float(here)))
    return str(whole), abs(1 - float(here) / whole)


def rounded_placeholders(text: bytes, values: Mapping[str, str], at_target: Mapping[str, str]) -> dict[str, float]:
    return {found: standing_for(found, values, at_target)[1] for found in map(bytes.decode, PLACEHOLDER.findall(text))}


def fill(text: bytes, values: Mapping[str, str], at_target: Mapping[str, str] | None = None) -> bytes:
    """On bytes, so that a template keeps its encoding and its line ends. Other braces stay as they are."""

    def filled(found: re.Match[bytes]) -> bytes:
        value, _ = standing_for(found[1].decode(), values, at_target or values)
        return found[0] if value is None else os.fsencode(value)

    return PLACEHOLDER.sub(filled, text)

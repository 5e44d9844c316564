"""Finds the rules of a profile that change the messages, by adding its rules one at a time."""

import json
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Skipping a function may be what makes a buffer safe to fold, so functions come first.
KINDS = ("replace", "sample", "amend", "fold")


@dataclass(frozen=True)
class Rule:
    kind: str  # one of KINDS, or "defaults" for one key of that table
    keys: dict[str, Any]

    def __str__(self) -> str:
        if self.kind == "defaults":
            return f"[defaults] {assignments(self.keys)[0]}"
        return f"[[{self.kind}]] function = {toml_value(self.keys['function'])}"


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{toml_value(key)} = {toml_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(toml_value(item) for item in value) + "]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def assignments(keys: dict[str, Any]) -> list[str]:
    return [f"{key} = {toml_value(value)}" for key, value in keys.items()]


def as_list(tables: Any) -> list[dict[str, Any]]:
    """emurun takes a lone [fold] for a list of one."""
    return tables if isinstance(tables, list) else [tables]


def read_rules(path: Path) -> list[Rule]:
    """Of a profile that emurun has accepted."""
    profile = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    rules = [Rule(kind, keys) for kind in KINDS for keys in as_list(profile.get(kind, []))]
    return rules + [Rule("defaults", {key: value}) for key, value in profile.get("defaults", {}).items()]


def profile_text(rules: Sequence[Rule]) -> str:
    lines = ["format = 1", "[defaults]"]
    for rule in sorted(rules, key=lambda rule: rule.kind != "defaults"):
        lines += ([] if rule.kind == "defaults" else [f"[[{rule.kind}]]"]) + assignments(rule.keys)
    return "\n".join(lines) + "\n"


def harmful_rules(rules: Sequence[Rule], passes: Callable[[Sequence[Rule]], bool]) -> list[Rule]:
    """The profile is known to fail whole, and to pass when empty. The rules not returned have passed together."""
    kept: list[Rule] = []
    harmful: list[Rule] = []
    for rule in rules:
        is_whole_profile = len(kept) + 1 == len(rules)
        (kept if not is_whole_profile and passes([*kept, rule]) else harmful).append(rule)
    return harmful

"""For the tools that run emurun: where it is, and its command line as users write it."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from emutools.errors import InputError

WITHOUT_VALUE = ("h", "help", "l", "prepend-rank", "genvall", "envall", "synchronous-sends")
SETS_VARIABLE = ("env", "genv")

Option = tuple[str, str]


def find_emurun(named: str | None) -> str:
    beside = Path(sys.argv[0]).parent
    in_checkout = Path(__file__).resolve().parents[2] / "build"
    folders = os.pathsep.join([str(beside), str(in_checkout), *os.get_exec_path()])
    if found := shutil.which(named) if named else shutil.which("emurun", path=folders):
        return found
    raise InputError(f"cannot find {named or 'emurun'}. Build it, or give its path with --emurun.")


def split_at_program(words: Sequence[str]) -> tuple[list[Option], list[str]]:
    """The value of a flag is empty. Which options exist is for emurun to say."""
    options, rest = [], list(words)
    while rest and rest[0].startswith("-"):
        name, equals, value = rest.pop(0).partition("=")
        if name == "--":
            break
        if name.lstrip("-") not in WITHOUT_VALUE:
            if not equals and rest and not rest[0].startswith("--"):
                value = rest.pop(0)
            if not value:
                raise InputError(f"{name} has no value. See emurun --help.")
        if name.lstrip("-") in SETS_VARIABLE and "=" not in value and rest:
            value += f"={rest.pop(0)}"
        options.append((name, value))
    return options, rest


def as_word(name: str, value: str) -> str:
    return f"{name}={value}" if value else name

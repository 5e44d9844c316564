"""For the tools that run emurun: where it is, and how it reads a command line."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from emutools.errors import InputError
from emutools.inputs import refuse_newer

REPORT_FORMAT = 1
OUTPUT_OPTIONS = ("--trace", "--record", "--advise", "--save-kernels")  # and --summary, which the tools set themselves


@dataclass(frozen=True)
class Option:
    name: str  # the same for all its spellings
    written: str
    value: str  # empty for a flag

    def __str__(self) -> str:
        return f"{self.written}={self.value}" if self.value else self.written


@dataclass(frozen=True)
class CommandLine:
    options: Sequence[Option]
    command: Sequence[str]
    inputs: Sequence[Path]  # that the options make emurun read, up to the first mistake in one

    def value_of(self, name: str) -> str | None:
        return next((option.value for option in reversed(self.options) if option.name == name), None)


def search_emurun(named: str | None) -> str | None:
    beside = Path(sys.argv[0]).parent
    in_checkout = Path(__file__).resolve().parents[2] / "build"
    folders = os.pathsep.join([str(beside), str(in_checkout), *os.get_exec_path()])
    return shutil.which(named) if named else shutil.which("emurun", path=folders)


def find_emurun(named: str | None) -> str:
    if found := search_emurun(named):
        return found
    raise InputError(f"cannot find {named or 'emurun'}. Build it, or give its path with --emurun.")


def as_text(word: str | list[int]) -> str:
    return os.fsdecode(word.encode() if isinstance(word, str) else bytes(word))


def read_command_line(emurun: str, words: Sequence[str]) -> CommandLine:
    """Values may be placeholders, and -np and the program may be missing."""
    ended = subprocess.run([emurun, "--dry-run", *words], stdin=subprocess.DEVNULL, capture_output=True)
    if ended.returncode != 0:
        complaint = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("emurun: ")
        # Stored results are reused only with the emurun that made them, which may be too old to answer.
        if complaint.startswith("unknown option --dry-run.") and (own := search_emurun(None)) not in (None, emurun):
            return read_command_line(str(own), words)
        raise InputError(complaint or f"{emurun} failed with status {ended.returncode}. Check --emurun.")
    try:
        report = json.loads(ended.stdout)
    except ValueError:
        raise InputError(f"{emurun} does not answer as emurun does. Check --emurun.") from None
    refuse_newer("emurun's reading of the options", report["format"], REPORT_FORMAT)
    return CommandLine(
        [Option(option["name"], option["written"], as_text(option["value"])) for option in report["options"]],
        [as_text(word) for word in report["command"]],
        [Path(as_text(path)) for path in report["inputs"]],
    )


def take_own_options(
    words: Sequence[str], valued: Sequence[str], flags: Sequence[str]
) -> tuple[str, dict[str, list[str]], list[str]]:
    """For a tool whose options stand among emurun's: the emurun to use, their values, and the other words.

    Those after the program's name are the program's.
    """
    own: dict[str, list[str]] = {name: [] for name in ("--emurun", *valued, *flags)}
    given = [
        word.partition("=")[2] or next_word
        for word, next_word in pairwise([*words, ""])
        if word.partition("=")[0] == "--emurun"
    ]
    rest = list(words)
    while (at := next((at for at, word in enumerate(rest) if word.partition("=")[0] in own), None)) is not None:
        name, equals, value = rest[at].partition("=")
        reader = search_emurun(next(reversed(own["--emurun"]), None)) or find_emurun(next(iter(given), None))
        if "--" in rest[:at] or (at > 0 and read_command_line(reader, rest[:at]).command):
            break
        is_apart = not equals and name not in flags
        value = "".join(rest[at + 1 : at + 2]) if is_apart else value
        # The arguments of a small problem may be none, or start with dashes.
        if name not in (*flags, "--small") and (not value or value.startswith("--")):
            raise InputError(f"{name} has no value. Write {name} {'PATH' if name == '--emurun' else 'and its value'}.")
        own[name].append(value)
        del rest[at : at + 1 + is_apart]
    return find_emurun(next(reversed(own["--emurun"]), None)), own, rest

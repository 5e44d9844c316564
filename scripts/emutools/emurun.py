"""For the tools that run emurun: where it is, and how it reads a command line."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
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

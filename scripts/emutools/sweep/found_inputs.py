"""Keeps apart the points that read different contents of a file which the command does not name.

The first point that finished sets the content. No result is changed on disk, so --not-input brings back the others.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from emutools.errors import InputError
from emutools.sweep.contents import digest, stamp
from emutools.sweep.point import Result, recorded
from emutools.sweep.reads import CHANGED_MEANWHILE

# Taken as read by a point that has no record of its reads.
USUAL_INPUTS = ("HPL.dat", "hpccinf.txt")


def if_harmless(name: str) -> str:
    return f"If the times do not depend on it, add --not-input {os.path.relpath(name)}."


class FoundInputs:
    def __init__(self, out: Path, touched: Sequence[str], ignored: Sequence[str]) -> None:
        """`touched` are the files whose stamps have changed since the sweep began."""
        self.out, self.ignored = out, [Path(name).resolve() for name in ignored]
        self.contents: dict[str, str] = {}
        files = sorted(out.glob("points/*/result.json"), key=lambda file: stamp(file)[1:])
        finished = [result for file in files if (result := recorded(file.parent)) and result.outcome == "finished"]
        self.has_times = bool(finished)
        oldest = next((each.folder / "result.json" for each in finished if each.read is None), None)
        # Such a point may have read the earlier content of these.
        self.doubted = {name for name in touched if oldest and os.stat(name).st_ctime >= oldest.stat().st_mtime}
        self.seen = {name for result in finished for name in result.read or {}}
        for result in finished:
            self.vet(result)

    def counts(self, name: str) -> bool:
        return not any(Path(name).resolve().is_relative_to(path) for path in self.ignored)

    def refuse_changes(self) -> None:
        for name, then in self.contents.items():
            if digest(Path(name)) != then:
                raise InputError(
                    f"{name} has changed since the points in {self.out} read it. They are kept: put the earlier "
                    f"content back to go on, or use another --out for the new one. {if_harmless(name)}"
                )
        for name in sorted(filter(self.counts, self.doubted)):
            if name in self.seen or Path(name).name in USUAL_INPUTS:
                raise InputError(
                    f"{name} has changed since points in {self.out} were run, which may have read it. They are kept: "
                    f"use another --out. {if_harmless(name)}"
                )

    def vet(self, result: Result) -> Result:
        """The result itself, or a lost one if it does not belong with the others."""
        read = {name: content for name, content in (result.read or {}).items() if self.counts(name)}
        for name, content in read.items():
            # A failure sets nothing, so that the user is free to mend the input.
            expected = self.contents.get(name) or (content if result.outcome == "finished" else digest(Path(name)))
            if content != expected or content == CHANGED_MEANWHILE or name in self.doubted:
                cause = f"it read {name}, which changed during the sweep. {if_harmless(name)}"
                return Result(result.folder, "lost", cause)
        if result.outcome == "finished":
            self.contents |= read
        return result

"""What the readers of files share: the record of what was read, limits, format versions, and remedies for a typo."""

import difflib
from collections.abc import Iterable
from pathlib import Path

from emutools.errors import InputError

LARGEST_FILE = 1 << 30
MOST_LINES = 1 << 24
LONGEST_LINE = 1 << 20

# The kind of each file that this run reads, by its absolute path. No output may replace one.
noted_inputs: dict[Path, str] = {}


def note_inputs(paths: Iterable[str | Path], kind: str = "input") -> None:
    for path in paths:
        noted_inputs.setdefault(Path(path).absolute(), kind)


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    """In pieces, since a pipe or a device has no size and may have no end."""
    too_large = InputError(
        f"{path} exceeds {LARGEST_FILE >> 30} GiB or {MOST_LINES} lines. Check the path, or split it."
    )
    if path.stat().st_size > LARGEST_FILE:
        raise too_large
    note_inputs([path])
    pieces: list[str] = []
    lines = 0
    with path.open(encoding=encoding) as file:
        while piece := file.read(LONGEST_LINE):
            if len(piece) == LONGEST_LINE and "\n" not in piece:
                raise InputError(f"{path}:{lines + 1}: the line exceeds {LONGEST_LINE >> 20} MiB. Name a text file.")
            lines += piece.count("\n")
            if lines > MOST_LINES or len(pieces) * LONGEST_LINE >= LARGEST_FILE:
                raise too_large
            pieces.append(piece)
    return "".join(pieces)


def refuse_newer(place: object, written: object, newest: int) -> None:
    if isinstance(written, int) and written > newest:
        raise InputError(
            f"{place}: the file is in format {written}, and this tool reads up to format {newest}. "
            "Use the tools of a newer emurun."
        )


def nearest(word: str, known: Iterable[str]) -> str | None:
    return next(iter(difflib.get_close_matches(word[:200], list(known), 1, 0.7)), None)

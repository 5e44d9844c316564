"""Writes files whole, and never over an input. Keeps other people's text from being read as TOML or as a formula."""

import csv
import io
import json
import os
import re
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path

from emutools.errors import InputError
from emutools.inputs import noted_inputs

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


def file_identity(path: Path) -> tuple[int, int] | None:
    """The same under all names of a file."""
    if not os.path.isfile(path):
        return None
    status = path.stat()
    return status.st_dev, status.st_ino


def refuse_inputs(outputs: Iterable[Path], remedy: str = "Name another output.") -> None:
    """Call it before long work, for the files that will be written or removed."""
    existing = {identity: path for path in outputs if (identity := file_identity(path))}
    for path, kind in noted_inputs.items() if existing else ():
        if (identity := file_identity(path)) and (output := existing.get(identity)):
            raise InputError(f"writing {output} would replace the {kind} {path}. {remedy}")


def write_whole(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are on disk. They then appear in the order given."""
    refuse_inputs(contents)
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}") for path in contents}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # it names the draft, or no file at all
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def one_line(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def toml_string(text: str) -> str:
    return json.dumps(one_line(text), ensure_ascii=False)


def toml_comment(text: str, indent: str = "") -> list[str]:
    margin = "# " + indent
    hanging = margin + ("  " if indent else "")
    return textwrap.wrap(one_line(text), 118, initial_indent=margin, subsequent_indent=hanging, break_on_hyphens=False)


def csv_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(value, str) and re.match(r"\s*[-=+@]", value) and not re.fullmatch(f"[-+]{NUMBER}", value)
    return f"'{value}" if is_formula else value


def as_csv(records: Iterable[Mapping[str, object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, record in enumerate(records):
        if number == 0:
            writer.writerow(record)
        writer.writerow(map(csv_cell, record.values()))
    return text.getvalue().encode(errors="backslashreplace")

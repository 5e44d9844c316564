"""Reads CSV as programs, people and spreadsheets save it."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from emutools.errors import InputError
from emutools.inputs import nearest, read_text

GROUPED_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])(?=[,;\t|])")


@dataclass(slots=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}:{self.line}: {message}")

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def choice(self, column: str, choices: Collection[str]) -> str:
        if (word := self.text(column).lower()) not in choices:
            guess = nearest(word, choices)
            remedy = f"Did you mean {guess!r}?" if guess else f"Write one of {', '.join(choices)}."
            raise self.error(f"{column} is {self.text(column)!r:.200}. {remedy}")
        return word

    def number(self, column: str, most: float = 1e15) -> float:
        try:
            value = float(self.text(column).replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 <= value <= most:
            raise self.error(
                f"{column} is {self.text(column)!r:.200}. Write a plain number from 0 to {most:g}, with no unit."
            )
        return value

    def count(self, column: str) -> int:
        if GROUPED_THOUSANDS.fullmatch(self.text(column)) or not (value := self.number(column)).is_integer():
            raise self.error(f"{column} is {self.text(column)!r}. Write a whole number, with no thousands separator.")
        return int(value)


@dataclass
class Table:
    path: Path
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    # The last line, if no newline ends it: a killed writer may have cut it anywhere.
    unfinished_line: int | None = None

    header_line: int = 1
    unknown_columns: list[str] = field(default_factory=list)

    def misspellings(self, *columns: str) -> list[str]:
        """A sentence for each of these columns that is absent while an unknown one resembles it."""
        guesses = {column: nearest(column, self.unknown_columns) for column in columns if column not in self.columns}
        return [f"The column {typed!r} is unknown. Did you mean {name!r}?" for name, typed in guesses.items() if typed]

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self.columns]:
            listing = f"The header has {', '.join(self.columns):.500}; it needs {', '.join(columns)}."
            remedy = " ".join(self.misspellings(*missing)) or listing
            raise InputError(f"{self.path}:{self.header_line}: no column named {', '.join(missing)}. {remedy}")


def records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # Such a row would pass for a comment, and go missing.
    for number, line in enumerate(io.StringIO(text), 1):
        if match := SPREADSHEET_ERROR.match(line):
            raise InputError(f"{path}:{number}: {match[0]} is a spreadsheet's error. Write the value in its place.")
    lines = ("\n" if line.lstrip().startswith("#") else line for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}. Look for a quote that is not closed.") from None


def find_header(path: Path, text: str, known: Collection[str]) -> tuple[str, int]:
    """The delimiter and the number of the first line that names two known columns. A title may stand above it."""
    for number, line in enumerate(text.split("\n", 100)[:100], 1):
        for delimiter in ",;\t|":
            if sum(cell.strip().strip('"').lower() in known for cell in line.split(delimiter)) >= 2:
                return delimiter, number
    raise InputError(f"{path}: found no header. The first line must name the columns, such as {', '.join(known)}.")


def read_table(path: Path, known: Collection[str]) -> Table:
    """An empty file, or one cut within its header, is a table with no columns."""
    try:
        text = read_text(path)
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as CSV in UTF-8.") from None
    table = Table(path)
    if "\n" not in text.strip():
        return table
    if not text.endswith("\n"):
        table.unfinished_line = text.count("\n") + 1
    delimiter, header_line = find_header(path, text, known)
    for line, cells in records(path, text, delimiter):
        lowered = [cell.lower() for cell in cells]
        if line == header_line:
            table.columns, table.header_line = lowered, line
            table.unknown_columns = [name for name in lowered if name not in known]
            if repeated := [name for name in known if lowered.count(name) > 1]:
                raise InputError(f"{path}:{line}: two columns are named {repeated[0]}. Remove one.")
        elif line > header_line and lowered != table.columns:
            if len(cells) > len(table.columns) and (delimiter == "," or any(cells[len(table.columns) :])):
                raise InputError(
                    f"{path}:{line}: {len(cells)} values under {len(table.columns)} columns. "
                    "If numbers have decimal commas, use points, or separate the columns with semicolons."
                )
            table.rows.append(Row(path, line, dict(zip(table.columns, cells, strict=False))))
    return table

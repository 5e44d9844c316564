"""Walks through a JSON file that may be larger than memory, however it is laid out in lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from emutools.errors import InputError

CHUNK = 1 << 20
LARGEST_VALUE = 1 << 29  # the totals of several million ranks
NOT_SPACE = re.compile(r"\S")
PART_OF_A_TOKEN = re.compile(r"[\w.+\\-]*\s*")
REST_OF_A_NUMBER = re.compile(r"(\.|[eE][-+]?)?")  # "1." and "1e-" both parse as 1
DECODER = json.JSONDecoder()


class JsonStream:
    def __init__(self, path: Path, file: TextIO) -> None:
        self.path = path
        self.file = file
        self.text = ""
        self.at = 0
        self.lines_dropped = 0

    def read_more(self) -> bool:
        # Doubling what is held keeps the retries on one long value linear.
        more = self.file.read(max(CHUNK, len(self.text) - self.at))
        self.lines_dropped += self.text.count("\n", 0, self.at)
        self.text = self.text[self.at :] + more
        self.at = 0
        return bool(more)

    def cut_short(self) -> InputError:
        return InputError(
            f"{self.path} is cut short: it ends in the middle of its JSON. The run may still be going, or the disk "
            "filled up, or a copy broke off. Trace again; emurun --stop-at ends a long run cleanly."
        )

    def damaged(self, at: int, what: str) -> InputError:
        line = self.lines_dropped + self.text.count("\n", 0, at) + 1
        return InputError(f"{self.path}:{line}: this is not valid JSON: {what}. Give the trace as emurun wrote it.")

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while not (found := NOT_SPACE.search(self.text, self.at)):
            self.at = len(self.text)
            if not self.read_more():
                return ""
        self.at = found.start()
        return found.group()

    def take(self, choices: str) -> str:
        if not (sign := self.peek()):
            raise self.cut_short()
        if sign not in choices:
            raise self.damaged(self.at, f"expected {' or '.join(map(repr, choices))}, found {sign!r}")
        self.at += 1
        return sign

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # No token spans lines, so more text cannot mend a mistake that has a line's end after it.
                if self.text.find("\n", error.pos, len(self.text.rstrip())) >= 0 or len(self.text) > LARGEST_VALUE:
                    raise self.damaged(error.pos, error.msg.lower()) from None
                distance = error.pos - self.at
                if not self.read_more():
                    is_at_end = PART_OF_A_TOKEN.fullmatch(self.text, distance) or error.msg.startswith("Unterminated")
                    raise self.cut_short() if is_at_end else self.damaged(distance, error.msg.lower()) from None
            except (RecursionError, ValueError):
                raise self.damaged(self.at, "a value is too deep or too long") from None
            else:
                if not REST_OF_A_NUMBER.fullmatch(self.text, end):
                    self.at = end
                    return value
                if not self.read_more():
                    raise self.cut_short()

    def keys(self) -> Iterator[str]:
        """The keys of an object. The caller takes the value of each."""
        self.take("{")
        sign = self.take("}") if self.peek() == "}" else ","
        while sign == ",":
            if self.peek() not in ('"', ""):
                raise self.damaged(self.at, f"expected a key in quotes, found {self.peek()!r}")
            key = self.value()
            self.take(":")
            yield key
            sign = self.take(",}")

    def whole_lines(self) -> list[Any]:
        """All the elements held, if they stand one to a line: a single call parses them twice as fast."""
        self.peek()
        end = self.text.rfind("},\n{", self.at)
        try:
            elements: list[Any] = json.loads(f"[{self.text[self.at : end + 1]}]") if end >= 0 else []
        except (RecursionError, ValueError):
            return []
        if elements:
            self.at = end + 2
        return elements

    def batches(self) -> Iterator[list[Any]]:
        """The elements of an array, some thousands at a time."""
        self.take("[")
        sign = self.take("]") if self.peek() == "]" else ","
        while sign == ",":
            batch = self.whole_lines()
            held = self.text
            while sign == "," and self.text is held:
                batch.append(self.value())
                sign = self.take(",]")
            yield batch

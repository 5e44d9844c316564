"""Writes files whole or not at all, and keeps other people's text from being read as TOML."""

import json
import os
import textwrap
from collections.abc import Mapping
from pathlib import Path


def write_whole(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are on disk. They then appear in the order given."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}") for path in contents}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            draft.replace(path)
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

"""Tells whether a file has changed: cheaply by its stamp, or surely by its digest."""

import contextlib
import functools
import hashlib
from pathlib import Path


def stamp(path: Path) -> list[int]:
    with contextlib.suppress(OSError):
        status = path.stat()
        return [status.st_size, status.st_mtime_ns]
    return []


@functools.cache
def digest_at(path: Path, _stamp: tuple[int, ...]) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digest(path: Path) -> str:
    return digest_at(path, tuple(stamp(path))) if path.is_file() else ""

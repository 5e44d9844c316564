"""Builds an earlier emurun out of git's history, to be measured beside today's."""

import fcntl

from support import BUILD, ROOT
from support.runs import run

FIRST_RELEASE = "27af26b"


def launcher_of(commit):
    folder = BUILD / "releases" / commit
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            run(["git", "archive", "--output", folder / "source.tar", commit], ROOT)
            run(["tar", "-xf", "source.tar"], folder)
            run(["meson", "setup", "build", "-Dtests=false"], folder)
            run(["ninja", "-C", "build"], folder, timeout=3600)
            (folder / "complete").touch()
    return folder / "build/emurun"

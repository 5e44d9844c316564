"""How every tool starts and ends."""

import importlib
import os
import signal
import sys
from typing import NoReturn

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy", "matplotlib": "Matplotlib", "ijson": "ijson"}
OLDEST_PYTHON = (3, 11)


def unwind(number: int, _: object) -> NoReturn:
    """Unwinding ends the runs in progress and removes drafts. A repeat of the signal must not cut that short."""
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: None)
    sys.exit(128 + number)


def refuse_python(name: str, cause: str) -> NoReturn:
    print(f"emu{name}: {cause}, or use another Python, as in: /path/to/python3 {sys.argv[0]}", file=sys.stderr)
    sys.exit(2)


def run_tool(name: str) -> NoReturn:
    """Runs main() of emutools/NAME/command.py, which is imported only now, since NumPy takes a while to load."""
    for ending in ENDINGS:
        # Under nohup, a hang-up stays ignored.
        if ending != signal.SIGHUP or signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, unwind)
    # A stored result is reused if its command is the same, so the command must say everything.
    if os.environ.pop("EMURUN_OPTIONS", "") and name in ("check", "scale", "sweep", "tune"):
        print(f"emu{name}: EMURUN_OPTIONS does not apply. Give its options on the command line.", file=sys.stderr)
    if sys.version_info < OLDEST_PYTHON:
        refuse_python(name, f"{sys.executable} is older than {'.'.join(map(str, OLDEST_PYTHON))}. Upgrade it")
    try:
        try:
            sys.exit(importlib.import_module(f"emutools.{name}.command").main())
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        if package not in LIBRARIES:
            raise
        cause = f"it needs {LIBRARIES[package]}, which {sys.executable} lacks"
        refuse_python(name, f"{cause}. Install that (on Debian: python3-{package})")
    except OSError as error:
        # Or Python would try again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            sys.exit(128 + signal.SIGPIPE)
        print(f"emu{name}: cannot write {error.filename or 'the standard output'}: {error.strerror}.", file=sys.stderr)
        sys.exit(2)

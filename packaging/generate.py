#!/usr/bin/env python3
"""Writes the man pages and the completion from what each command prints for --help, so that they cannot go stale.

Usage: generate.py OUTPUT_FOLDER VERSION MANUAL NAME=PATH...

The first command is emurun. MANUAL is where README.md will be installed.
"""

import os
import subprocess
import sys
from pathlib import Path

import completion
import help_text
from man_page import man_page

HERE = Path(__file__).resolve().parent

# The tools need these libraries to work, but the machine that builds them need not have any.
WITHOUT_LIBRARIES = """
import runpy, sys, unittest.mock
sys.modules.update(dict.fromkeys(
    "ijson numpy numpy.typing scipy scipy.optimize matplotlib matplotlib.figure".split(), unittest.mock.MagicMock()))
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def ask(path: str, question: str) -> str:
    with open(path, "rb") as program:
        is_python = b"python" in program.readline(80)
    command = [sys.executable, "-B", "-c", WITHOUT_LIBRARIES, path] if is_python else [os.path.abspath(path)]
    # argparse would wrap its lines at the width of the terminal.
    environment = os.environ | {"COLUMNS": "1000", "NO_COLOR": "1"}
    return subprocess.check_output([*command, question], env=environment, stdin=subprocess.DEVNULL, encoding="utf-8")


def shipped_names(emurun: str) -> completion.Names:
    platforms = [line.split()[0] for line in ask(emurun, "--list-platforms").splitlines()]
    profiles = [*HERE.parent.glob("preload/profiles/*/"), *HERE.parent.glob("profiles/*.toml")]
    names = sorted(path.stem for path in profiles if path.is_dir() or path.suffix == ".toml")
    return {"--platform": platforms, "--show-platform": platforms, "--profile": names}


def write_dependencies(output: Path, commands: list[str]) -> None:
    """Tells Ninja what else holds the words of --help, or lays them out."""
    sources = [
        *commands,
        *HERE.parent.glob("scripts/emutools/*/command.py"),
        *HERE.glob("*.py"),
        HERE / "completion.bash",
    ]
    listed = " ".join(str(source).replace(" ", "\\ ") for source in sources)
    (output / "manual.d").write_text(f"{output / 'emurun'}: {listed}\n")


def main(output: str, version: str, manual: str, *commands: str) -> None:
    paths = dict(command.split("=", 1) for command in commands)
    helps = []
    for name, path in paths.items():
        # A script that is installed under a longer name calls itself by the name that it was started with.
        text = ask(path, "--help").replace(f"usage: {Path(path).name} ", f"usage: {name} ")
        helps.append(help_text.parse(name, text))
    shipped = shipped_names(paths["emurun"])
    files = {f"{help.command}.1": man_page(help, version, manual) for help in helps}
    files["emurun"] = completion.for_bash(helps, shipped, (HERE / "completion.bash").read_text())
    files["_emurun"] = completion.for_zsh(helps, shipped)
    for name, text in files.items():
        Path(output, name).write_text(text, encoding="utf-8")
    write_dependencies(Path(output), list(paths.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])

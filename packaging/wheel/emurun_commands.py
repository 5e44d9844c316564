"""The wheel's entry point for the tools in Python, whose code lies with the rest of the install."""

import importlib
import sys
from pathlib import Path


def main() -> None:
    command = Path(sys.argv[0]).resolve()
    sys.path.insert(0, str(command.parents[1] / "share/emurun"))
    importlib.import_module("emutools.tool").run_tool(command.name.removeprefix("emu"))

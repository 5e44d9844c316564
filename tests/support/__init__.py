"""What the end-to-end tests share. Meson passes the paths of the build's products in the environment."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("EMURUN_BUILD", ROOT / "build")).resolve()

# The MPICH that the build found, under Debian's names; see name-mpich.
for variable in ("PATH", "LIBRARY_PATH"):
    os.environ[variable] = os.pathsep.join(filter(None, [str(BUILD / "tests/mpich"), os.environ.get(variable)]))

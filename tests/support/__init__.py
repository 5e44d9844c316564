"""What the end-to-end tests share. Meson passes the paths of the build's products in the environment."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("EMURUN_BUILD", ROOT / "build")).resolve()

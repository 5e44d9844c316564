"""What the targets in Python share. Import it before the tools."""

import atexit
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from emutools.errors import InputError  # noqa: E402

FOLDER = Path(tempfile.mkdtemp(prefix="files-", dir="."))
atexit.register(shutil.rmtree, FOLDER)


def outcome(read, contents, name):
    """What `read` makes of a file, or None if it refuses it as it should."""
    path = FOLDER / name
    # Truncating a file makes ext4 write it out.
    path.unlink(missing_ok=True)
    path.write_bytes(contents)
    try:
        return read(path)
    except InputError as error:
        assert name in str(error), f"the message names no file: {error}"
        return None


def as_windows_saves(contents):
    """None unless the contents have Unix line endings and no part of a byte-order mark."""
    if b"\r" in contents or contents.startswith(b"\xef"):
        return None
    return b"\xef\xbb\xbf" + contents.replace(b"\n", b"\r\n")


def fuzz(parsers):
    """The first byte of an input is a key of `parsers`."""

    def one_input(data):
        if parser := parsers.get(data[:1]):
            parser(data[1:])

    warnings.simplefilter("error")  # NumPy only warns of an overflow
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()

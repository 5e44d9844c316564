"""Makes a wheel of an installed prefix. pip unpacks it into the same layout, so emurun starts without Python."""

import argparse
import base64
import hashlib
import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TAG = "py3-none-manylinux_2_28_x86_64"
REQUIRED = ("ijson", "matplotlib", "numpy", "scipy")
# The shim opens these by name.
OPENED_LATER = ("libunwind-x86_64.so.8", "libdw.so.1")
# emucalib measures the cluster's own libraries, so a copy of ours would give a wrong platform.
OF_THE_SITE = ("libmpi", "libopenblas", "libhwloc")
# Every system has it, and a program's own must not be displaced by another.
OF_THE_SYSTEM = ("libgcc_s",)

SHELL_COMMAND = """#!/bin/sh
exec "$(dirname "$(realpath "$0")")/../{target}" "$@"
"""


def binaries_in(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink())
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


class Prefix:
    def __init__(self, root: Path, toolchain: Path) -> None:
        self.root, self.toolchain = root, toolchain
        self.bundled = root / "lib/emurun/bundled"
        self.python_commands: list[str] = []

    def patchelf(self, *arguments: str | Path) -> str:
        return subprocess.check_output([self.toolchain / "bin/patchelf", *arguments], text=True)

    def needs_of(self, binary: Path) -> list[str]:
        """Those that the wheel is to bring along."""
        names = self.patchelf("--print-needed", binary).split()
        ours = (name for name in names if not name.startswith(OF_THE_SITE + OF_THE_SYSTEM))
        return [name for name in ours if (self.toolchain / "lib" / name).exists()]

    def bundle_libraries(self) -> None:
        wanted = [*OPENED_LATER, *(name for binary in binaries_in(self.root) for name in self.needs_of(binary))]
        self.bundled.mkdir()
        while wanted:
            if not (copy := self.bundled / wanted.pop()).exists():
                shutil.copy(self.toolchain / "lib" / copy.name, copy)
                wanted += self.needs_of(copy)
                self.copy_licences(f"lib/{copy.name}")
        strip = self.toolchain / "bin/x86_64-conda-linux-gnu-strip"
        for binary in binaries_in(self.root):
            subprocess.run([strip, "--strip-debug", binary], check=True)
            paths = self.patchelf("--print-rpath", binary).strip().split(":")
            paths = [path for path in paths if path.startswith("$ORIGIN") and binary.parent != self.bundled]
            if self.needs_of(binary):
                up = "/.." * len(binary.parent.relative_to(self.root).parts)
                paths.append(f"$ORIGIN{up}/{self.bundled.relative_to(self.root)}")
            self.patchelf(*(["--set-rpath", ":".join(paths)] if paths else ["--remove-rpath"]), binary)

    def copy_licences(self, file: str) -> None:
        """Those of the conda package that has the file."""
        for record in (self.toolchain / "conda-meta").glob("*.json"):
            package = json.loads(record.read_text())
            if file in package["files"] and (texts := Path(package["link"]["source"], "info/licenses")).exists():
                shutil.copytree(texts, self.root / "share/doc/emurun/third-party" / package["name"], dirs_exist_ok=True)

    def replace_links(self) -> None:
        """A wheel cannot hold any. The tools do without the one to a folder."""
        for link in [path for path in self.root.rglob("*") if path.is_symlink()]:
            target = link.resolve()
            link.unlink()
            if link.parent.name == "bin" and b"python" in target.read_bytes().splitlines()[0]:
                self.python_commands.append(link.name)
            elif link.parent.name == "bin":
                link.write_text(SHELL_COMMAND.format(target=target.relative_to(self.root)))
                link.chmod(0o755)
            elif target.is_file():
                shutil.copy(target, link)


def write_wheel(prefix: Path, python_commands: list[str], folder: Path) -> Path:
    version = re.findall(r"^  version: '(.*)',", (ROOT / "meson.build").read_text(), re.MULTILINE)[0]
    name = f"emurun-{version}"
    metadata = f"Metadata-Version: 2.1\nName: emurun\nVersion: {version}\nLicense: MIT\nRequires-Python: >=3.11\n"
    metadata += "Summary: Predicts how long an unmodified MPI program takes on a cluster\n"
    metadata += "".join(f"Requires-Dist: {package}\n" for package in REQUIRED)
    wheel, record = folder / f"{name}-{TAG}.whl", ""
    draft = wheel.with_suffix(".partial")
    with zipfile.ZipFile(draft, "w") as archive:

        def add(path: str, contents: bytes, mode: int = 0o100644) -> None:
            nonlocal record
            entry = zipfile.ZipInfo(path)
            entry.external_attr = mode << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
            record += f"{path},sha256={digest},{len(contents)}\n"

        for file in sorted(path for path in prefix.rglob("*") if path.is_file()):
            place = f"scripts/{file.name}" if file.parent == prefix / "bin" else f"data/{file.relative_to(prefix)}"
            add(f"{name}.data/{place}", file.read_bytes(), file.stat().st_mode)
        add("emurun_commands.py", Path(__file__).with_name("emurun_commands.py").read_bytes())
        entry_points = "".join(f"{command} = emurun_commands:main\n" for command in sorted(python_commands))
        add(f"{name}.dist-info/entry_points.txt", f"[console_scripts]\n{entry_points}".encode())
        add(f"{name}.dist-info/METADATA", metadata.encode())
        add(f"{name}.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode())
        archive.writestr(f"{name}.dist-info/RECORD", f"{record}{name}.dist-info/RECORD,,\n")
    return draft.replace(wheel)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("prefix", "toolchain", "folder"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    prefix = Prefix(options.prefix.resolve(), options.toolchain)
    prefix.bundle_libraries()
    # These are compiled in.
    for header in ("CLI/CLI.hpp", "capstone/capstone.h", "fmt/format.h", "nlohmann/json.hpp", "toml++/toml.h"):
        prefix.copy_licences(f"include/{header}")
    prefix.replace_links()
    print(write_wheel(prefix.root, prefix.python_commands, options.folder))


if __name__ == "__main__":
    main()

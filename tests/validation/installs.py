#!/usr/bin/env python3
"""Installs the committed tree in each way, deletes what it was built from, and uses it as an unprivileged user.

Run as root, it acts as `nobody`, and really installs and removes the Debian package; otherwise it unpacks that.
The ways `wheel`, `channel` and `conda` need micromamba. The last builds programs with conda-forge's MPICH.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import ROOT, hpl  # noqa: E402
from support.runs import run  # noqa: E402

IS_ROOT = os.geteuid() == 0
RANKS = [f"rank {rank} of 3" for rank in range(3)]
SMALL = hpl.Input(sizes=(300,), blocks=(32,), grids=((2, 2),))
# With the flags of the usual build, ccache has nearly every object.
AS_USUAL = ["-Dtests=false", "-Dwerror=true"]


def build(*command, folder, **expectations):
    return run(command, folder, timeout=3600, **expectations).stdout


def clone(work):
    build("git", "clone", "-q", ROOT.as_uri(), "source", folder=work)
    return work / "source"


def install(source, *options, destination=()):
    build("meson", "setup", "build", *AS_USUAL, *options, folder=source)
    build("meson", "install", "-C", "build", *destination, folder=source)
    shutil.rmtree(source)


class User:
    """Has a folder to work in, no home, and only the install and the system on the PATH."""

    def __init__(self, work, commands):
        self.folder = Path(tempfile.mkdtemp(prefix="work folder ", dir=work))
        self.folder.chmod(0o777)
        self.environment = {"PATH": f"{commands}:/usr/bin:/bin", "HOME": "/nonexistent", "OPENBLAS_NUM_THREADS": "1"}

    def do(self, *command, **expectations):
        unprivileged = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if IS_ROOT else []
        return run([*unprivileged, *command], self.folder, environment=self.environment, timeout=900, **expectations)

    def run_hpl(self, xhpl):
        SMALL.write(self.folder)
        solved = self.do("emurun", "-np", 4, "--profile", "none", xhpl).stdout
        assert hpl.tally(solved) == {"passed": 1}, solved
        shutil.copy(xhpl.with_name("HPL.dat"), self.folder)
        (predicted,) = hpl.results(self.do("emurun", "-np", 256, "--platform", "stampede", xhpl).stdout)
        print(f"  HPL solves on 4 ranks, and predicts {predicted.gflops:g} Gflop/s on 256", flush=True)
        return predicted.gflops

    def run_tools(self, xhpl):
        SMALL.write(self.folder)
        self.do("emurun", "-np", 4, "--trace", "trace.json", "--record", "emulated", xhpl)
        self.do("emureport", "trace.json")
        self.do("emurun", "-np", 4, "emureplay", "emulated")
        self.do("emucheck", "--profile", "hpl", "-np", 4, xhpl, status=None).stdout.index("messages")
        self.do("emusweep", "--np", "4,5", "--template", "HPL.dat", "--out", "sweep", "--", xhpl)
        self.do("emutune", "--platform", "stampede", "--screen", "HPL.dat", "--out", "tuned", xhpl)
        modelled = ["--platform", "stampede-cpu", "-ppn", 2, "--kernels", "model", "--compute", "ignore"]
        self.do("emurun", "-np", 4, *modelled, "emucalib", "--out", "measured", "--only", "messages", "--samples", 400)
        self.do("emufit", "measured", "-o", "fitted.toml")
        self.do("emurun", "-np", 4, "--platform", "fitted.toml", "--profile", "none", xhpl)
        hpl.Input(sizes=(100,), blocks=(32,), grids=((1, 1),)).write(self.folder)
        self.do("mpiexec.mpich", "-n", 1, "emurecord", "real", xhpl)
        self.do("emurun", "-np", 1, "emureplay", "real")
        self.do("emurun-huge-pages", "status")
        for product in ("trace.html", "sweep/times.png", "fitted-remote.png"):
            assert (self.folder / product).stat().st_size > 0
        print("  every other command does its work", flush=True)


class Trial:
    def __init__(self, work, versions, built):
        self.work, self.versions, self.built = work, versions, built
        self.xhpl = None
        self.predictions = set()

    def use(self, commands, tools=True):
        user = User(self.work, commands)
        # Without a home there is no ccache, so only the first install compiles HPL.
        if self.xhpl is None:
            user.do("emurun-build-hpl", "hpl")
            self.xhpl = user.folder / "hpl/xhpl"
        self.predictions.add(user.run_hpl(self.xhpl))
        assert len(self.predictions) == 1, f"the installs disagree: {self.predictions}"
        if tools:
            user.run_tools(self.xhpl)
        return user

    def prefix(self):
        """Odd folders, one of them outside the prefix, staged under DESTDIR and then moved."""
        folders = ["--prefix=/opt/emu run", "--bindir=my bin/x86", "--libdir=/opt/lib raries", "--datadir=a/b/da ta"]
        install(clone(self.work), *folders, destination=["--destdir", self.work / "staged"])
        moved = (self.work / "staged/opt").rename(self.work / "moved here")
        user = self.use(moved / "emu run/my bin/x86")
        user.environment["PKG_CONFIG_PATH"] = str(moved / "lib raries/pkgconfig")
        flags = shlex.split(user.do("pkg-config", "--cflags", "emurun").stdout)
        user.do("gcc", *flags, "-fsyntax-only", "-include", "emu.h", "-x", "c", "/dev/null")
        watched = json.dumps([file.read_text() for file in (user.folder / "sweep").glob("*.json")])
        assert "libemu-preload.so" in watched, "emusweep does not watch the shim"

    def tarball(self):
        source = clone(self.work)
        build("meson", "setup", "build", "-Dtests=false", folder=source)
        build("meson", "dist", "-C", "build", "--no-tests", folder=source)
        build("tar", "-xf", *source.glob("build/meson-dist/*.tar.xz"), folder=self.work)
        shutil.rmtree(source)
        (unpacked,) = self.work.glob("emurun-*/")
        assert not (unpacked / ".git").exists() and "werror=false" in (unpacked / "meson.build").read_text()
        install(unpacked, f"--prefix={self.work / 'from tarball'}")
        self.use(self.work / "from tarball/bin", tools=False)

    def git(self):
        install(clone(self.work), f"--prefix={self.work / 'from-git'}")
        self.use(self.work / "from-git/bin", tools=False)

    def deb(self):
        source = clone(self.work)
        package = build("scripts/build-deb", self.work / "package", *AS_USUAL, folder=source).strip()
        shutil.rmtree(source)
        if not IS_ROOT:
            build("dpkg-deb", "-x", package, "unpacked", folder=self.work)
            self.use(self.work / "unpacked/usr/bin")
            return
        assert not Path("/usr/bin/emurun").exists(), "emurun is installed already, and this would remove it"
        try:
            build("apt-get", "-qq", "install", "--no-install-recommends", package, folder=self.work)
            self.use("/usr/bin").do("man", "emurun")
        finally:
            build("dpkg", "--purge", "emurun", folder=self.work)
        assert not Path("/usr/share/emurun").exists(), "removing the package left files behind"

    def without_compilers(self, commands):
        """As the README's first example, with an HPL that was built elsewhere."""
        if self.xhpl is None:
            build(ROOT / "scripts/build-hpl", "hpl", folder=self.work)
            self.xhpl = self.work / "hpl/xhpl"
        user = User(self.work, commands)
        needed = self.work / "only what the test needs"
        needed.mkdir(exist_ok=True)
        for name in ("timeout", "setpriv", "sh", "dirname", "realpath"):
            if not (needed / name).exists():
                (needed / name).symlink_to(shutil.which(name))
        user.environment["PATH"] = f"{commands}:{needed}"
        self.predictions.add(user.run_hpl(self.xhpl))
        self.use(commands)

    def package_from(self, script):
        if script in self.built:
            return self.built[script]
        source = clone(self.work)
        package = build(f"scripts/{script}", self.work / "packages", folder=source).strip()
        shutil.rmtree(source)
        return Path(package)

    def wheel(self):
        package = self.package_from("build-wheel")
        build("/usr/bin/python3", "-m", "venv", "from pip", folder=self.work)
        build(
            self.work / "from pip/bin/python3", "-m", "pip", "install", "--only-binary=:all:", package, folder=self.work
        )
        self.without_compilers(self.work / "from pip/bin")

    def channel(self):
        channel, home = self.package_from("build-conda").parents[1], self.work / "from-conda"
        build(
            "micromamba",
            "create",
            "-y",
            "-q",
            "-p",
            home,
            "-c",
            channel,
            "-c",
            "conda-forge",
            "emurun",
            folder=self.work,
        )
        self.without_compilers(home / "bin")

    def conda(self):
        if not (self.work / "from-git").exists():
            self.git()
        for version in self.versions:
            home = self.work / f"mpich-{version}"
            packages = [f"mpich={version}", "gcc_linux-64", "gxx_linux-64", "gfortran_linux-64"]
            build("micromamba", "create", "-y", "-q", "-p", home, "-c", "conda-forge", *packages, folder=self.work)
            user = User(self.work, f"{self.work}/from-git/bin:{home}/bin")
            print(" ", re.sub(r"\s+", " ", user.do("mpichversion").stdout.splitlines()[0]), flush=True)
            self.run_languages(user)
            # The system's compiler knows where the system's OpenBLAS is.
            user.environment["MPICH_CC"] = "gcc"
            user.do("emurun-build-hpl", "--mpicc", home / "bin/mpicc", "hpl")
            assert "libmpi.so.12" in user.do("readelf", "-d", "hpl/xhpl").stdout
            assert {user.run_hpl(user.folder / "hpl/xhpl")} == self.predictions

    def run_languages(self, user):
        for source in (
            "product/newer.c",
            "product/bindings.cpp",
            "product/bindings.F90",
            "image/ranks.c",
            "support/check.h",
        ):
            (user.folder / "tests" / source).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / "tests" / source, user.folder / "tests" / source)
        fortran = ["mpifort", "-fallow-argument-mismatch", "tests/product/bindings.F90"]
        commands = [["mpicc", "tests/image/ranks.c"], ["mpicxx", "tests/product/bindings.cpp"]]
        commands += [[*fortran, f"-D{binding}"] for binding in ("MPIF_H", "USE_MPI", "USE_F08")]
        if "MPIX_Op_create_x" in user.do("mpicc", "-E", "-I.", "-include", "mpi.h", "-x", "c", "/dev/null").stdout:
            commands.append(["mpicc", "-I.", "tests/product/newer.c"])
        for command in commands:
            # With the first, the program gets conda-forge's Fortran or C++ library; with the second, the system's.
            for run_path in ("--disable-new-dtags", "--enable-new-dtags"):
                user.do(*command, "-w", f"-Wl,{run_path}", "-o", "program")
                for privatization in ("mmap", "dlopen"):
                    result = user.do("emurun", "-np", 3, "--privatize", privatization, "./program")
                    assert sorted(result.stdout.splitlines()) == RANKS, result
            real = user.do("mpiexec", "-n", 1, "./program")
            assert real.stdout == "rank 0 of 1\n", real
        print(f"  {len(commands)} programs in C, C++ and Fortran pass", flush=True)


def main():
    ways = ["prefix", "tarball", "git", "deb", "wheel", "channel", "conda"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", default=ways, metavar="WAY", help=f"any of {', '.join(ways)} (default: all)")
    parser.add_argument("--mpich", action="append", metavar="VERSION", help="of conda-forge's MPICH (default: 5.0)")
    parser.add_argument("--wheel", type=Path, help="one that is built already")
    parser.add_argument("--conda-package", type=Path, help="likewise")
    arguments = parser.parse_args()
    given = {"build-wheel": arguments.wheel, "build-conda": arguments.conda_package}
    if unknown := set(arguments.ways) - set(ways):
        parser.error(f"no such way: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as work:
        Path(work).chmod(0o755)
        trial = Trial(
            Path(work), arguments.mpich or ["5.0"], {script: file.resolve() for script, file in given.items() if file}
        )
        for way in arguments.ways:
            print(way, flush=True)
            getattr(trial, way)()
    print("all passed")


if __name__ == "__main__":
    main()

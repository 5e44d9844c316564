"""MPICH's test/mpi folder in the cache, and the programs built from it on demand.

The suite's own Makefiles go through libtool, which costs more than compiling a test does. So we read
each program's sources and definitions from Makefile.am and call the compiler wrappers ourselves.
Several clones may use the cache at once: each product is made under a lock of its own.
"""

import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "emurun/mpich-suite"
COMPILERS = {".c": "mpicc", ".cxx": "mpicxx", ".f": "mpif77", ".f90": "mpifort"}
# As in the names of Debian's commands, such as mpicc.mpich.
LIBRARIES = ["mpich", "openmpi"]
C_UTILITIES = ["util/mtest.c", "util/mtest_common.c", "util/dtypes.c", "dtpools/src/*.c"]
BINDING_UTILITIES = {
    "f77": "util/mtest_f77.f",
    "f90": "util/mtest_f90.f90",
    "f08": "util/mtest_f08.f90",
    "cxx": "util/mtest_cxx.cxx",
}


class BuildError(Exception):
    pass


def call(*command: str | Path, folder: Path) -> str:
    ended = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if ended.returncode != 0:
        raise BuildError(f"{' '.join(map(str, command))} failed in {folder}:\n{ended.stderr[-2000:]}")
    return ended.stdout


def made_once(folder: Path, make: Callable[[Path], object]) -> Path:
    """Has `make` fill the folder, unless somebody already did. An interrupted attempt is started again."""
    complete = folder / "complete"
    if not complete.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with Path(f"{folder}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                complete.touch()
    return folder


def automake_variables(folder: Path) -> dict[str, list[str]]:
    text = (folder / "Makefile.am").read_text().replace("\\\n", " ")
    assignments = re.findall(r"^(?:nodist_)?(\w+)[ \t]*=(.*)", text, re.MULTILINE)
    return {name: [word for word in value.split() if not word.startswith("$")] for name, value in assignments}


class Tree:
    """Programs are named by their path in the suite, as in `f77/io/writef`."""

    def __init__(self, library: str) -> None:
        self.library = library
        self.compilers = {suffix: f"{name}.{library}" for suffix, name in COMPILERS.items()}
        tarball = Path(call(ROOT / "scripts/fetch-debian-source", "mpich", folder=ROOT).strip())
        self.cache = CACHE / tarball.name / library
        self.top = made_once(self.cache / "tree", lambda folder: self._configure(tarball, folder))

    def binary(self, program: str) -> Path:
        folder = made_once(self.cache / "programs" / program, lambda folder: self._build(program, folder))
        return folder / Path(program).name

    def imports(self, program: str) -> list[str]:
        """What the test's own code refers to, without the utilities that all tests share."""
        return (self.binary(program).parent / "imports").read_text().split()

    def sources(self, program: str) -> list[Path]:
        path = self.top / program
        variables = automake_variables(path.parent)
        default = path.name + variables.get("AM_DEFAULT_SOURCE_EXT", [".c"])[0]
        names = variables.get(f"{path.name}_SOURCES", [default])
        return [path.parent / name for name in names if Path(name).suffix in COMPILERS]

    def yield_when_idle(self) -> Path:
        command = ["gcc", "-O2", "-shared", "-fPIC", "-o", "yield.so", str(ROOT / "tests/support/yield_when_idle.c")]
        return made_once(self.cache / "preload", lambda folder: call(*command, folder=folder)) / "yield.so"

    def _configure(self, tarball: Path, folder: Path) -> None:
        only_tests = ["--strip-components=3", "--wildcards", "--no-wildcards-match-slash", "*/test/mpi"]
        call("tar", "-xf", tarball, *only_tests, folder=folder)
        wrappers = {"MPICC": ".c", "MPICXX": ".cxx", "MPIF77": ".f", "MPIFC": ".f90"}
        settings = [f"{name}={self.compilers[suffix]}" for name, suffix in wrappers.items()]
        settings += [setting.removeprefix("MPI") for setting in settings]
        options = ["--disable-dependency-tracking", "--disable-shared"]
        # Otherwise the utilities use whichever libraries for GPUs are installed.
        options += ["--without-cuda", "--without-hip", "--without-ze"]
        options += ["FFLAGS=-fallow-argument-mismatch", "FCFLAGS=-fallow-argument-mismatch"]
        if self.library != "mpich":
            # Every C++ test needs this file, and Open MPI has these two constants only in C.
            utilities = folder / BINDING_UTILITIES["cxx"]
            utilities.write_text(utilities.read_text().replace("MPI::Win::NULL_", "MPI_WIN_NULL_"))
            options.append("--enable-strictmpi")
        call("./configure", *settings, f"MPIEXEC=mpiexec.{self.library}", *options, folder=folder)

    def _compile(self, sources: Iterable[Path], flags: list[str], folder: Path) -> list[str]:
        objects = []
        for source in sources:
            includes = [source.parent, self.top / "include", self.top / "dtpools/include", self.top / "dtpools"]
            if source.suffix == ".f":
                includes.append(self.top / "f77/attr")
            objects.append(f"{source.name}.o")
            options = ["-w", "-g1", "-DHAVE_CONFIG_H", *flags, *(f"-I{path}" for path in includes)]
            # The utilities use the functions of MPI 1, which Open MPI has but hides.
            options.append("-DOMPI_OMIT_MPI1_COMPAT_DECLS=0")
            if source.suffix in (".f", ".f90"):
                options += ["-fcray-pointer", "-fallow-argument-mismatch"]
            call(self.compilers[source.suffix], *options, "-c", source, "-o", objects[-1], folder=folder)
        return objects

    def _utilities(self, name: str, patterns: list[str], *flags: str) -> Path:
        def make(folder: Path) -> None:
            sources = [source for pattern in patterns for source in sorted(self.top.glob(pattern))]
            # With a section for each function, a binary imports only what it can reach.
            objects = self._compile(sources, ["-O1", "-ffunction-sections", *flags], folder)
            call("ar", "rcs", "utilities.a", *objects, folder=folder)

        return made_once(self.cache / "utilities" / name, make) / "utilities.a"

    def _generate(self, sources: list[Path]) -> None:
        """Has make write the sources that come from a template or from another folder."""
        with (self.cache / "generate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for source in sources:
                if not source.exists():
                    call("make", "--assume-old=Makefile", source.name, folder=source.parent)

    def _build(self, program: str, folder: Path) -> None:
        path = self.top / program
        sources = self.sources(program)
        self._generate(sources)
        definitions = automake_variables(path.parent).get(f"{path.name}_CPPFLAGS", [])
        language = program.split("/")[0]
        threading, flags = ("thread", ["-DMTEST_USE_THREAD"]) if language == "threads" else ("single", [])
        objects = self._compile(sources, ["-O0", *definitions, *flags], folder)
        (folder / "imports").write_text(call("nm", "--undefined-only", "--just-symbols", *objects, folder=folder))

        archives = [self._utilities(threading, [*C_UTILITIES, f"util/mtest_{threading}.c"], *flags)]
        if language in BINDING_UTILITIES:
            archives.insert(0, self._utilities(language, [BINDING_UTILITIES[language]]))
        linker = self.compilers[next((source.suffix for source in sources if source.suffix != ".c"), ".c")]
        # The default linker reads every library behind libmpich, which takes longer than compiling.
        options = ["-fuse-ld=gold"] if shutil.which("ld.gold") else []
        options.append("-Wl,--gc-sections,--as-needed")
        call(linker, *options, "-o", path.name, *objects, *archives, "-lm", folder=folder)

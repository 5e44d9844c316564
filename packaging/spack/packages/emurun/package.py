"""Spack's recipe. It builds the tree that it is in."""

from pathlib import Path

from spack.package import MesonPackage, conflicts, depends_on, requires, variant, version


class Emurun(MesonPackage):  # type: ignore[misc]
    """Predicts how long an unmodified MPI program takes on a cluster."""

    git = Path(__file__).resolve().parents[4].as_uri()
    version("main", branch="main")

    variant("calibration", default=True, description="Build emucalib, which measures a cluster")

    requires("platform=linux target=x86_64:")
    conflicts("%gcc@:11", msg="emurun needs C++20")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    for tool in ("meson@1:", "pkgconfig", "cli11", "fmt@9:", "nlohmann-json", "tomlplusplus"):
        depends_on(tool, type="build")
    for library in ("capstone", "elfutils", "libunwind", "pugixml"):
        depends_on(library)
    for library in ("mpi", "hwloc@2:", "openblas"):
        depends_on(library, when="+calibration")
    depends_on("python@3.11:", type=("build", "run"))
    for module in ("py-ijson", "py-matplotlib", "py-numpy", "py-scipy"):
        depends_on(module, type="run")

    def meson_args(self) -> list[str]:
        calibrates = self.spec.satisfies("+calibration")
        return [
            "-Dtests=false",
            "-Dwerror=false",
            f"-Dpython={self.spec['python'].command.path}",
            f"-Dcalibration={'enabled' if calibrates else 'disabled'}",
            f"-Dmpi={self.spec['mpi'].mpicc if calibrates else 'none'}",
        ]

"""Programs that others wrote, and mostly built, pass their own checks."""

import hashlib
import inspect
import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import BUILD, ROOT
from support.runs import ENVIRONMENT, TestInFolder, emurun, run

SCALAPACK = Path("/usr/lib/x86_64-linux-gnu/scalapack/mpich-tests")


class Debian(TestInFolder):
    def check_scalapack(self, program, data, skipped=0):
        shutil.copy(SCALAPACK / data, self.folder)
        output = emurun(4, SCALAPACK / program, folder=self.folder).stdout
        counts = re.search(r"Finished +(\d+) tests.*\n +(\d+) tests completed and passed", output)
        self.assertTrue(counts, output[-2000:])
        total, passed = map(int, counts.groups())
        self.assertGreater(passed, 0)
        self.assertEqual(passed, total - skipped)
        self.assertIn(f" {skipped} tests skipped", output)

    def test_scalapack_lu(self):
        self.check_scalapack("xdlu", "LU.dat")

    def test_scalapack_cholesky(self):
        self.check_scalapack("xdllt", "LLT.dat")

    def test_scalapack_qr(self):
        # It finds these cases of its own input illegal under mpiexec too.
        self.check_scalapack("xdqr", "QR.dat", skipped=32)

    def test_netpipe_finds_its_messages_intact(self):
        result = emurun(2, "NPmpich2", "-i", folder=self.folder)
        checks = re.findall(r"(\d+) bytes +\d+ times --> +(.*)", result.stderr)
        self.assertEqual({verdict for _, verdict in checks}, {"Integrity check passed"}, result)
        self.assertGreater(int(checks[-1][0]), 4 << 20)


def compile_hpcc(hpl):
    """HPL's part gets the very commands of scripts/build-hpl, so that ccache has the objects already."""

    def sources(*patterns):
        return [str(path.relative_to(hpl)) for pattern in patterns for path in sorted(hpl.glob(pattern))]

    def compile_one(source):
        # An optimiser would defeat the probing of the machine's precision.
        exact = Path(source).name in ("HPL_dlamch.c", "HPL_slamch.c", "noopt.c")
        own = source.startswith("..")
        flags = [*(["-I../include"] if own else []), "-O0" if exact else "-O1" if own else "-O3"]
        command = ["mpicc.mpich", "-c", "-w", "-Iinclude", *flags, source, "-o", f"{source}.o"]
        run(command, hpl, environment=ENVIRONMENT | {"MPICH_CC": "ccache gcc"})
        return f"{source}.o"

    library = sources("src/*/*.c", *(f"testing/{part}/*.c" for part in ("matgen", "pmatgen", "ptest", "*timer")))
    benchmarks = sources(*(f"../{part}/*.c" for part in ("DGEMM", "FFT", "PTRANS", "RandomAccess", "STREAM", "src")))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        run(["ar", "rcs", "libhpl.a", *pool.map(compile_one, library)], hpl)
        objects = list(pool.map(compile_one, benchmarks))
    run(["mpicc.mpich", *objects, "libhpl.a", "-lopenblas", "-lm", "-o", "../hpcc"], hpl)


def build_hpcc():
    """The folder with the program and its sample input, which the first test that asks builds."""
    folder = BUILD / "hpcc" / hashlib.sha256(inspect.getsource(compile_hpcc).encode()).hexdigest()[:12]
    if not (folder / "hpcc").exists():
        folder.mkdir(parents=True, exist_ok=True)
        tarball = run([ROOT / "scripts/fetch-debian-source", "hpcc"], ROOT).stdout.strip()
        with tempfile.TemporaryDirectory(dir=folder) as work:
            run(["tar", "-xf", tarball, "--strip-components=1", "--no-same-owner"], work)
            compile_hpcc(Path(work) / "hpl")
            for name in ("_hpccinf.txt", "hpcc"):
                (Path(work) / name).rename(folder / name)
    return folder


class HpcChallenge(TestInFolder):
    def check(self, profile):
        built = build_hpcc()
        # Every benchmark takes its size from HPL's N.
        sample, changes = re.subn(r"1000( +Ns)", r"400\1", (built / "_hpccinf.txt").read_text())
        self.assertEqual(changes, 1)
        (self.folder / "hpccinf.txt").write_text(sample)
        summary = emurun(4, "--profile", profile, built / "hpcc", folder=self.folder).summary
        self.assertEqual((summary["settings"]["profile"], summary["results_are_real"]), ("none", True))

        report = (self.folder / "hpccoutf.txt").read_text()
        self.assertIn("\nSuccess=1\n", report)
        # Success=1 does not cover every benchmark's own verdict.
        self.assertRegex(report, r"\.{6} PASSED")
        self.assertNotRegex(report, r"FAILED|\(failed\)|Failed Validation")
        figures = dict(re.findall(r"^(\w+)=(\S+)$", report, re.MULTILINE))
        self.assertEqual((figures["MPIRandomAccess_Errors"], figures["MPIRandomAccess_LCG_Errors"]), ("0", "0"))
        self.assertEqual(float(figures["PTRANS_residual"]), 0)
        self.assertLess(float(figures["MPIFFT_maxErr"]), 1e-13)

    def test_it_succeeds_without_a_profile(self):
        self.check("none")

    def test_auto_does_not_take_it_for_hpl(self):
        self.check("auto")

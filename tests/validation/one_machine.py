#!/usr/bin/python3
"""Calibrates this machine, then compares predictions with real runs under MPICH; see docs/explanation/accuracy.md.

It needs two idle cores for about five minutes. Each platform is fitted before the runs that judge it, and from
emucalib's measurements alone. The status is 1 if a figure misses its target.
"""

import argparse
import re
import statistics
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from shaped_link import PAYLOAD_SHARE, shaped_link

from product.test_packages import compile_hpcc
from support import BUILD, ROOT, hpl
from support.runs import emurun, run

EMUCALIB = BUILD / "calib/emucalib"
TWO_CORES = ["mpiexec.mpich", "-n", 2, "-bind-to", "core"]
LINK_BITS_PER_SECOND = 1e9


@dataclass(frozen=True)
class Scale:
    link_budget: int
    machine_budget: int
    matrix: str
    hpcc_order: int
    hpl_order: int
    netpipe: tuple


FULL = Scale(40, 90, "384MiB", 8000, 19_200, ())
REHEARSAL = Scale(6, 4, "16MiB", 2000, 2000, ("-n", 5))


def verdict(name, error, target, detail):
    met = abs(error) <= target
    print(f"{name:10} {error:+7.1%}  target {target:.0%}  {'met' if met else 'MISSED':6}  {detail}", flush=True)
    return met


def compare(name, predicted, measured, target):
    return verdict(name, predicted / measured - 1, target, f"predicted {predicted:.4g} s, measured {measured:.4g} s")


def subfolder(folder, name):
    (folder / name).mkdir()
    return folder / name


def fit(folder):
    run([ROOT / "scripts/emufit", "measurements", "-o", "platform.toml"], folder)
    return folder / "platform.toml"


def build_hpcc(benchmarks=("PTRANS", "MPIFFT")):
    """HPC Challenge, less its main program's calls of the other benchmarks, which take minutes on a slow link."""
    program = BUILD / "hpcc" / "-".join(benchmarks).lower()
    if not program.exists():
        program.parent.mkdir(exist_ok=True)
        tarball = run([ROOT / "scripts/fetch-debian-source", "hpcc"], ROOT).stdout.strip()
        with tempfile.TemporaryDirectory(dir=program.parent) as work:
            run(["tar", "-xf", tarball, "--strip-components=1", "--no-same-owner"], work)
            main = Path(work) / "src/hpcc.c"
            main.write_text(re.sub(rf"if \(params\.Run(?!({'|'.join(benchmarks)})\b)\w+\)", "if (0)", main.read_text()))
            compile_hpcc(Path(work) / "hpl")
            (Path(work) / "hpcc").rename(program)
    return program


def write_hpcc_input(folder, order):
    hpl.Input(sizes=(order,), blocks=(128,), grids=((1, 2),)).write(folder)
    no_further_ptrans_cases = "separator\n0\n0\n0\n0\n"
    (folder / "hpccinf.txt").write_text((folder / "HPL.dat").read_text() + no_further_ptrans_cases)


def hpcc_seconds(folder):
    """The median of PTRANS's five transpositions, and the forward FFT."""
    report = (folder / "hpccoutf.txt").read_text()
    transpositions = re.findall(r"^WALL .* (\S+) PASSED", report, re.MULTILINE)
    figures = dict(re.findall(r"^(\w+)=(\S+)$", report, re.MULTILINE))
    assert len(transpositions) == 5 and float(figures["MPIFFT_maxErr"]) < 1e-12, f"wrong results in {folder}"
    points = int(figures["MPIFFT_N"])
    return {
        # From its times, since each of its rates is the lowest so far.
        "PTRANS": statistics.median(map(float, transpositions)),
        "FFT": 5e-9 * points * (points.bit_length() - 1) / float(figures["MPIFFT_Gflops"]),
    }


def fitted_bits_per_second(platform):
    """The rate of the largest messages."""

    def bits(text):
        number, prefix, unit = re.fullmatch(r"(\S+) ([kMG]?)(B|bit)/s", text).groups()
        return float(number) * {"": 1, "k": 1e3, "M": 1e6, "G": 1e9}[prefix] * (8 if unit == "B" else 1)

    values = tomllib.loads(platform.read_text())
    last = values["messages"]["remote"]["segments"][-1]
    rate = bits(values["network"]["bandwidth"]) * last.get("bandwidth_factor", 1)
    return min(rate, bits(last["flow_bandwidth"])) if "flow_bandwidth" in last else rate


def across_the_link(folder, scale):
    hpcc = build_hpcc()
    real, emulated = subfolder(folder, "real"), subfolder(folder, "emulated")
    write_hpcc_input(real, scale.hpcc_order)
    write_hpcc_input(emulated, scale.hpcc_order)
    with shaped_link(LINK_BITS_PER_SECOND) as link:
        options = ["--out", "measurements", "--only", "messages", "--budget", scale.link_budget]
        run(link.mpiexec(EMUCALIB, *options, folder=folder), folder)
        samples = [line.split(",") for line in (folder / "measurements/messages.csv").read_text().splitlines()[1:]]
        assert {sample[0] for sample in samples} == {"remote"}, "MPICH did not see two hosts"
        assert link.bytes_carried() > sum(int(sample[2]) for sample in samples), "messages went round the link"
        platform = fit(folder)
        run(link.mpiexec(hpcc, folder=real), real)
    emurun(2, "--platform", platform, "-ppn", 1, hpcc, folder=emulated)

    rate, payload_rate = fitted_bits_per_second(platform), PAYLOAD_SHARE * LINK_BITS_PER_SECOND
    detail = f"fitted {rate / 1e6:.1f} Mbit/s, payload {payload_rate / 1e6:.1f}"
    detail += f"; {rate / LINK_BITS_PER_SECOND - 1:+.1%} from the rate of whole frames"
    yield verdict("link rate", rate / payload_rate - 1, 0.05, detail)
    predicted, measured = hpcc_seconds(emulated), hpcc_seconds(real)
    for name in measured:
        yield compare(name, predicted[name], measured[name], 0.15)


def netpipe_seconds(path):
    # Its rates, in units of 2^20 bit/s, have more digits than its times.
    rows = map(str.split, path.read_text().splitlines())
    return {int(size): 8 * int(size) / (float(rate) * 2**20) for size, rate, _ in rows}


def compare_netpipe(folder, platform, scale):
    netpipe = ["NPmpich2", "-p", 0]
    run([*TWO_CORES, *netpipe, *scale.netpipe, "-o", "netpipe-real.txt"], folder)
    # Left alone, it repeats each size for a tenth of a second, which an emulation does not need.
    repeats = scale.netpipe or ("-n", 100)
    emurun(2, "--platform", platform, "--compute", "ignore", *netpipe, *repeats, "-o", "netpipe.txt", folder=folder)
    predicted, measured = netpipe_seconds(folder / "netpipe.txt"), netpipe_seconds(folder / "netpipe-real.txt")
    errors = {size: predicted[size] / measured[size] - 1 for size in measured}
    worst = max(errors, key=lambda size: abs(errors[size]))
    detail = f"median absolute error of {len(errors)} sizes; the worst is {errors[worst]:+.0%} at {worst} bytes"
    return verdict("NetPIPE", statistics.median(map(abs, errors.values())), 0.15, detail)


def compare_hpl(folder, platform, scale):
    case = hpl.Input(
        sizes=(scale.hpl_order,), blocks=(192,), grids=((1, 2),), broadcasts=(1,), depths=(1,), swap=2,
        transposed_l1=True, transposed_u=True, equilibrate=True,
    )  # fmt: skip
    predicted = hpl.emulate(hpl.xhpl(), case, "--platform", platform, folder=folder).stdout
    measured = run([*TWO_CORES, hpl.xhpl()], folder, timeout=1800).stdout
    (folder / "hpl.txt").write_text(predicted)
    (folder / "hpl-real.txt").write_text(measured)
    assert hpl.tally(measured) == {"passed": 1}, measured
    return compare("HPL", hpl.results(predicted)[0].seconds, hpl.results(measured)[0].seconds, 0.05)


def within_the_machine(folder, scale):
    hpl.xhpl()
    options = ["--out", "measurements", "--budget", scale.machine_budget, "--matrix", scale.matrix]
    run([*TWO_CORES, EMUCALIB, *options], folder)
    platform = fit(folder)
    yield compare_hpl(folder, platform, scale)
    yield compare_netpipe(folder, platform, scale)


def main():
    parts = {"link": across_the_link, "machine": within_the_machine}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rehearse", action="store_true", help="tiny sizes, whose figures mean nothing")
    arguments = parser.parse_args()

    folder = Path(tempfile.mkdtemp(prefix="one-machine-", dir=BUILD))
    print(f"Measurements, platforms, plots and outputs go to {folder}", flush=True)
    verdicts = []
    for name in [arguments.only] if arguments.only else parts:
        verdicts += parts[name](subfolder(folder, name), REHEARSAL if arguments.rehearse else FULL)
    return 0 if all(verdicts) or arguments.rehearse else 1


if __name__ == "__main__":
    sys.exit(main())

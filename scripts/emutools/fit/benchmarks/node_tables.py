"""A host's memory and arithmetic, from STREAM and DGEMM."""

from emutools.fit.benchmarks.results import Results
from emutools.fit.node import NOTICEABLE_BOOST
from emutools.fit.platform_file import rate, time

ASSUMED = "dtrsm runs at half the rate of dgemm, and the others at that of one core's triad"
BYTES_OF_NUMBER = 8
# The numbers that each routine reads or writes, for each unit of its term.
STREAMING_KERNELS = {
    "dgemv": ("per_mn", 1),
    "dger": ("per_mn", 2),
    "dtrsv": ("per_mn", 0.5),
    "daxpy": ("per_n", 3),
    "dcopy": ("per_n", 2),
    "dscal": ("per_n", 2),
    "dswap": ("per_n", 4),
    "idamax": ("per_n", 1),
}


def host_keys(results: Results) -> str:
    figures = {"memory_bandwidth": results.memory_bandwidth, "core_bandwidth": results.core_bandwidth}
    lines = [f'{key} = "{rate(float(f"{value:.3g}"))}"' for key, value in figures.items() if value]
    if results.full_dgemm:
        lines.append("kernels_on_full_node = true")
        if (boost := (results.lone_dgemm or 0) / results.full_dgemm) >= NOTICEABLE_BOOST:
            lines.append(f"boost = {boost:.3g}")
    return "".join(line + "\n" for line in lines)


def kernels_table(results: Results) -> str:
    if not (flop_rate := results.full_dgemm or results.lone_dgemm):
        return ""
    lines = ["", f"[kernels]  # assumed: {ASSUMED}"]
    lines += [f'{name} = [{{ per_mnk = "{time(2 / flop_rate)}" }}]' for name in ("dgemm", "dtrsm")]
    if results.core_bandwidth:
        for name, (term, numbers) in STREAMING_KERNELS.items():
            lines.append(f'{name} = [{{ {term} = "{time(numbers * BYTES_OF_NUMBER / results.core_bandwidth)}" }}]')
    return "\n".join(lines) + "\n"

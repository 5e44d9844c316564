"""Made-up results, laid out as OSU, IMB, HPC Challenge and STREAM print theirs."""

TIMES = ("#bytes", "#repetitions", "t_min[usec]", "t_max[usec]", "t_avg[usec]")
PINGPONG = ("#bytes", "#repetitions", "t[usec]", "Mbytes/sec")
RATES = ("#bytes", "#repetitions", "Mbytes/sec", "Msg/sec")


def cells(values, width):
    return "".join(f"{value:{width}.2f}" if isinstance(value, float) else f"{value:>{width}}" for value in values)


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def osu(title, rows, columns=("Avg Latency(us)",), notes=(), version="7.5"):
    table = [f"{size:<10}{cells(figures, 18)}" for size, *figures in rows]
    return text_of(["", f"# OSU {title} Test v{version}", *notes, f"{'# Size':10}{cells(columns, 18)}", *table])


def osu_barrier(microseconds):
    return text_of(["", "# OSU MPI Barrier Latency Test v5.6.3", "# Avg Latency(us)", cells([microseconds], 17)])


def imb_table(name, processes, rows, columns=TIMES, waiting=0, order=()):
    lines = ["", "#-----", f"# Benchmarking {name} "]
    lines.append(f"# #processes = {processes}" + ("; rank order (rowwise): " if order else " "))
    lines += [f"#  {cells(row, 5)}\n# " for row in order]
    if waiting:
        lines.append(f"# ( {waiting} additional process{'es' * (waiting > 1)} waiting in MPI_Barrier)")
    return text_of([*lines, "#-----", cells(columns, 13), *(cells(row, 13) for row in rows)])


def imb(*tables, release="Intel(R) MPI Benchmarks 2021.11", part="MPI-1 part"):
    return f"#-----\n#    {release}, {part}    \n#-----\n{''.join(tables)}\n\n# All processes entering MPI_Finalize\n\n"


def hpcc(strides=(1, 1), **changes):
    figures = {
        "Success": 1,
        "CommWorldProcs": 8,
        "DGEMM_N": 5000,
        "StarDGEMM_Gflops": 30,
        "SingleDGEMM_Gflops": 40,
        "STREAM_VectorSize": 25_000_000,
        "STREAM_Threads": 1,
        "StarSTREAM_Triad": 5,
        "SingleSTREAM_Triad": 12.5,
        "MaxPingPongLatency_usec": 2,
        "AvgPingPongLatency_usec": 1,
        "MinPingPongLatency_usec": 0.25,
        "MinPingPongBandwidth_GBytes": 4,
        "AvgPingPongBandwidth_GBytes": 8,
        "MaxPingPongBandwidth_GBytes": 10,
        "NaturallyOrderedRingLatency_usec": 3,
    } | changes
    report = ["This is the DARPA/DOE HPC Challenge Benchmark version 1.5.0", "Array size = 25000000, Offset = 0"]
    report += ["Triad:          5.0000       0.1200       0.1200       0.1200"]
    report += [f"stride for latency                  = {stride:10}" for stride in strides]
    summary = [f"{key}={value}" for key, value in figures.items()]
    return text_of([*report, "Begin of Summary section.", *summary, "End of Summary section."])


def stream(rate, threads=None, elements=100_000_000, ranks=None):
    lines = ["-----", "STREAM version $Revision: 5.10 $", "This system uses 8 bytes per array element."]
    if ranks:
        lines += [f"Total Aggregate Array size = {elements * ranks} (elements)"]
        lines += [
            f"Data is distributed across {ranks} MPI ranks",
            f"   Array size per MPI rank = {elements} (elements)",
        ]
    else:
        lines += [f"Array size = {elements} (elements), Offset = 0 (elements)"]
    if threads:
        lines += ["Number of Threads requested = 256", f"Number of Threads counted = {threads}"]
    lines += ["Function    Best Rate MB/s  Avg time     Min time     Max time"]
    for name, figure in (("Copy:", 2 * rate), ("Triad:", rate)):
        lines += [f"{name:11}{figure:12.1f}  {0.3:11.6f}  {0.2:11.6f}  {0.4:11.6f}"]
    return text_of([*lines, "-----", "Solution Validates: avg error less than 1.000000e-13 on all three arrays"])


def fortran_stream(rate, threads, elements=100_000_000):
    best = 24 * elements / (rate * 1e6)
    shown = f"{rate:10.4f}" if rate < 100_000 else "*" * 10
    lines = [" Assuming 8 bytes per DOUBLE PRECISION word", " STREAM Version $Revision: 5.6 $"]
    lines += [f" Array size = {elements:10}", f" Number of Threads = {threads:12}"]
    lines += ["Function     Rate (MB/s)  Avg time   Min time  Max time"]
    return text_of([*lines, f"Triad:     {shown}  {2 * best:10.4f}  {best:10.4f}  {3 * best:10.4f}"])

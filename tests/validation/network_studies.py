#!/usr/bin/python3
"""Regenerates the plots of docs/explanation/studies.md, and prints their points.

Each point is one run of emurun. Its result is kept in the build folder under its command, so an interrupted study
goes on where it stopped, and a change to a plot costs nothing. After a change to emurun, use --afresh.
"""

import argparse
import hashlib
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD, ROOT

CACHE = BUILD / "network-studies"

TRANSPOSITION_RANKS = (100, 200, 400, 900, 1600, 3000)
HALO_RANKS = (100, 400, 1000, 3000, 10_000, 30_000)
ALLREDUCE_RANKS = (100, 200, 300, 500, 700, 1000, 2000)
ALLTOALL_RANKS = (2, 4, 8, 16, 32, 64, 128)
RADICES = range(2, 33)
ROUTINGS = ("minimal", "valiant", "ugal")
LARGE_MACHINES = ("dragonfly-ml", "torus-l", "fattree-l")

PER_SECOND = {"s": 1, "ms": 1e3, "µs": 1e6}

Curve = dict[int, float]  # in seconds


@dataclass(frozen=True)
class Panel:
    title: str
    curves: dict[str, Curve]
    unit: str = "s"
    x_label: str = "ranks"


def predict(ranks: int, arguments: str) -> float:
    """The seconds that the program reports. Paths are relative to the build folder."""
    words = f"./emurun -np {ranks} --compute ignore --fold-above 16KiB {arguments}".split()
    command = " ".join(words)
    kept = CACHE / hashlib.sha256(command.encode()).hexdigest()
    if kept.exists():
        return float(kept.read_text().split()[0])
    print(command, end=" ... ", file=sys.stderr, flush=True)
    started = time.monotonic()
    run = subprocess.run(words, cwd=BUILD, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    reported = re.search(r" seconds=(\S+)", run.stdout)
    if run.returncode != 0 or not reported:
        sys.exit(f"failed with status {run.returncode}\n{run.stdout}{run.stderr}")
    print(f"took {time.monotonic() - started:.1f} s", file=sys.stderr)
    unfinished = kept.with_suffix(".new")
    unfinished.write_text(f"{reported[1]} {command}\n")
    unfinished.replace(kept)
    return float(reported[1])


def sweep(counts: Iterable[int], arguments: str) -> Curve:
    return {ranks: predict(ranks, arguments) for ranks in counts}


def routed(routing: str) -> str:
    """Empty for the platforms' own routing, so that panels share their common curve."""
    return "" if routing == "minimal" else f"--set network.dragonfly.routing={routing}"


def transposition(counts: list[int]) -> list[Panel]:
    def curve(platform: str = "dragonfly-mm", algorithm: str = "ring:4", options: str = "") -> Curve:
        return sweep(counts, f"--platform {platform} --coll alltoallv={algorithm} {options} examples/transposition")

    return [
        Panel("Algorithm", {name: curve(algorithm=name) for name in ("ring:4", "ring:1", "burst", "bruck")}),
        Panel("Topology", {name: curve(name) for name in ("dragonfly-mm", "torus-m", "fattree-m")}),
        Panel("Dragonfly shape", {name: curve(name) for name in ("dragonfly-mm", "dragonfly-sl", "dragonfly-ls")}),
        Panel("Routing", {name: curve(options=routed(name)) for name in ROUTINGS}),
        Panel(
            "Bandwidth",
            {f"{rate} GB/s": curve(options=f"--set network.bandwidth={rate}GB/s") for rate in (1, 10, 100, 1000)},
        ),
        Panel(
            "Latency",
            {f"{delay} ns": curve(options=f"--set network.latency={delay}ns") for delay in (10, 100, 1000, 10_000)},
        ),
    ]


def halo(counts: list[int]) -> list[Panel]:
    def curve(platform: str = "dragonfly-ml", width: int = 20, options: str = "") -> Curve:
        return sweep(counts, f"--platform {platform} {options} examples/halo --width {width}")

    return [
        Panel("Width", {f"{width} points": curve(width=width) for width in (3, 10, 20, 30)}, "ms"),
        Panel("Topology", {name: curve(name) for name in LARGE_MACHINES}, "ms"),
        Panel("Routing", {name: curve(options=routed(name)) for name in ROUTINGS}, "ms"),
    ]


def allreduce(counts: list[int]) -> list[Panel]:
    def solver(radix: int, platform: str = "dragonfly-ml", options: str = "") -> str:
        return f"--platform {platform} --coll allreduce=recursive:{radix} {options} examples/allreduce"

    by_radix = {ranks: {k: predict(ranks, f"{solver(k)} --single") for k in RADICES} for ranks in counts}
    best = {ranks: min(times, key=times.__getitem__) for ranks, times in by_radix.items()}
    print("best radix:", ", ".join(f"{radix} at {ranks} ranks" for ranks, radix in best.items()))
    algorithms = {
        "MPICH's choice": sweep(counts, "--platform dragonfly-ml examples/allreduce"),
        "recursive:8": sweep(counts, solver(8)),
        "best radix": {ranks: predict(ranks, solver(radix)) for ranks, radix in best.items()},
    }
    routings = {name: sweep(counts, solver(8, options=routed(name))) for name in ROUTINGS}
    shown = {f"{ranks} ranks, best {best[ranks]}": by_radix[ranks] for ranks in counts[::3]}
    return [
        Panel("Algorithm, 50 allreduces", algorithms, "µs"),
        Panel("Topology, 50 with recursive:8", {name: sweep(counts, solver(8, name)) for name in LARGE_MACHINES}, "µs"),
        Panel("Routing, 50 with recursive:8", routings, "µs"),
        Panel("Radix, one allreduce", shown, "µs", x_label="radix"),
    ]


def graphene(counts: list[int]) -> list[Panel]:
    def curve(model: str, block: int) -> Curve:
        program = f"tests/timed_alltoall --block {block}"
        return sweep(counts, f"--platform graphene --network {model} --coll alltoall=ring:1 {program}")

    return [
        Panel(f"Blocks of {size}", {model: curve(model, block) for model in ("hybrid", "fluid", "loggps")})
        for size, block in (("100 KiB", 100 << 10), ("4 MiB", 4 << 20))
    ]


STUDIES: dict[str, tuple[Callable[[list[int]], list[Panel]], Iterable[int]]] = {
    "transposition": (transposition, TRANSPOSITION_RANKS),
    "halo": (halo, HALO_RANKS),
    "allreduce": (allreduce, ALLREDUCE_RANKS),
    "graphene": (graphene, ALLTOALL_RANKS),
}


def print_points(study: str, panel: Panel) -> None:
    print(f"\n{study}: {panel.title} (seconds)")
    print(f"{panel.x_label:>20}", *(f"{x:>10}" for x in next(iter(panel.curves.values()))))
    for name, curve in panel.curves.items():
        print(f"{name:>20}", *(f"{y:10.4g}" for y in curve.values()), flush=True)


def draw(axes: Axes, panel: Panel) -> None:
    # Hollow markers of different shapes keep curves apart that lie on each other.
    for (name, curve), marker in zip(panel.curves.items(), "os^x", strict=False):
        times = [seconds * PER_SECOND[panel.unit] for seconds in curve.values()]
        axes.loglog(list(curve), times, marker=marker, markersize=5, fillstyle="none", linewidth=1, label=name)
    for axis, (low, high) in ((axes.xaxis, axes.get_xlim()), (axes.yaxis, axes.get_ylim())):
        axis.set_major_locator(LogLocator(subs=(1,) if high > 250 * low else (1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
    axes.set(title=panel.title, xlabel=panel.x_label, ylabel=f"time ({panel.unit})")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small", ncol=2, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2))


def plot(panels: list[Panel], file: Path) -> None:
    columns = 2 if len(panels) % 3 else 3
    rows = len(panels) // columns
    figure = Figure(figsize=(3.7 * columns, 3.7 * rows), layout="constrained")
    for place, panel in enumerate(panels, 1):
        draw(figure.add_subplot(rows, columns, place), panel)
    figure.savefig(file, dpi=85)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"of {', '.join(STUDIES)}; all by default")
    parser.add_argument("--afresh", action="store_true", help="forget the results of all earlier runs")
    parser.add_argument("--max-ranks", type=int, default=sys.maxsize, metavar="N", help="leave out larger runs")
    parser.add_argument("--output", type=Path, default=ROOT / "docs/plots", metavar="FOLDER", help="for the plots")
    options = parser.parse_args()
    for name in options.studies:
        if name not in STUDIES:
            parser.error(f"there is no study '{name}'; choose among {', '.join(STUDIES)}")
    chosen = options.studies or list(STUDIES)
    if options.max_ranks < (fewest := max(min(STUDIES[name][1]) for name in chosen)):
        parser.error(f"--max-ranks would leave a plot empty; use {fewest} or more")
    if not (BUILD / "emurun").exists():
        parser.error(f"{BUILD / 'emurun'} is missing; run meson setup build && ninja -C build")

    if options.afresh and CACHE.exists():
        shutil.rmtree(CACHE)
    CACHE.mkdir(exist_ok=True)
    options.output.mkdir(parents=True, exist_ok=True)
    for name in chosen:
        study, counts = STUDIES[name]
        panels = study([ranks for ranks in counts if ranks <= options.max_ranks])
        for panel in panels:
            print_points(name, panel)
        plot(panels, options.output / f"{name}.png")


if __name__ == "__main__":
    main()

"""Makes the platform of a site from the results of its benchmarks."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from emutools.fit.benchmarks.emulation import Emulator, by_run
from emutools.fit.benchmarks.fitting import Fit, fastest_rate, first_guess, is_affordable, per_host
from emutools.fit.benchmarks.judging import Comparison, errors_table, percentile
from emutools.fit.benchmarks.model import Hardware, Model
from emutools.fit.benchmarks.node_tables import host_keys, kernels_table
from emutools.fit.benchmarks.results import COLLECTIVES, Results, Timing
from emutools.fit.benchmarks.rules import infer_rules, rule_file
from emutools.fit.cluster import LEAST_LARGEST
from emutools.fit.platform_file import commented_sections
from emutools.output import toml_string

MADE_UP_BANDWIDTH = 12.5e9
USUAL_CACHE_OF_CORE = 2 << 20  # as a platform assumes
MOST_JUDGED_MESSAGES = 5_000_000  # in one timing
MOST_ERROR = 0.3  # in the median
# For each cost: what stands in for it, and what would show it.
UNKNOWNS = {
    "cable": "The latency between hosts is assumed. Run osu_latency on two nodes.",
    "overhead": "What a message costs its sender and its receiver is assumed. Run osu_bw on two nodes.",
    "card_gap": "A card's message rate has no limit. Run osu_mbw_mr or osu_alltoallv on full nodes.",
    "local_overhead": "Messages within a host have assumed costs. Run osu_latency on one node.",
    "local_crowded": "A host's ranks do not slow each other's short messages. Run osu_alltoallv on one full node.",
    "reduce": "The speed of reductions is assumed. Run osu_allreduce, and name the library with --rules.",
}


@dataclass
class Site:
    model: Model
    rules: str  # the text of a file, if they were inferred
    comparisons: list[Comparison]  # with the timings that judge it
    unknowns: list[str]
    doubts: list[str]  # it is calibrated if there are none


def divide(timings: Sequence[Timing]) -> tuple[list[Timing], list[Timing]]:
    """Collectives on more hosts than the smallest such job had are kept to judge the platform."""
    smallest = min((each.hosts for each in timings if each.hosts > 1 and each.pattern in COLLECTIVES), default=0)
    judging = [each for each in timings if each.pattern in COLLECTIVES and each.hosts > max(smallest, 1)]
    kept = set(judging)
    return [each for each in timings if each not in kept], judging


def hardware_of(results: Results, cores: int, rules: str) -> Hardware:
    hosts = host_keys(results)
    if results.timings and all(timing.hosts == 1 for timing in results.timings):
        hosts += "count = 1  # nothing is known of messages between hosts\n"
    hardware = Hardware(cores, fastest_rate(results.timings) or MADE_UP_BANDWIDTH, hosts, rules=rules)
    if results.memory_bandwidth:
        return replace(hardware, cache=USUAL_CACHE_OF_CORE * cores, memory_bandwidth=results.memory_bandwidth)
    return hardware


def compare(platform: Path, timings: Sequence[Timing], emulator: Emulator) -> list[Comparison]:
    comparisons = []
    for run, members in by_run(timings).items():
        outcome = emulator.emulate(platform, run, (timing.size for timing in members))
        comparisons += outcome.comparisons(members)
    return comparisons


def unknowns_of(model: Model, results: Results) -> list[str]:
    unknowns = [sentence for name, sentence in UNKNOWNS.items() if name not in model.fitted]
    if not results.memory_bandwidth:
        unknowns.append("A host's memory has no limit. Run STREAM with a thread on every core.")
    if not (results.full_dgemm or results.lone_dgemm):
        unknowns.append("BLAS kernels have no costs. Run HPC Challenge on one full node, or emucalib.")
    if not model.hardware.rules:
        unknowns.append(
            "Collectives follow the rules of the program's library. Time them, or name theirs with --rules."
        )
    return [*unknowns, "No benchmark shows the topology, the caches or the speed of the cores. Add them by hand."]


def doubts_of(timings: Sequence[Timing], comparisons: Sequence[Comparison]) -> list[str]:
    if not timings:
        return ["no messages were timed, so the network is made up"]
    doubts = []
    across = [timing for timing in timings if timing.hosts > 1] or timings
    if not any(timing.pattern == "pingpong" for timing in across):
        doubts.append(f"no ping-pong was timed {'between hosts' if across[0].hosts > 1 else 'within a host'}")
    if (largest := max(timing.size for timing in across)) < LEAST_LARGEST:
        doubts.append(f"messages were timed only up to {largest} bytes")
    if across[0].hosts > 1 and not fastest_rate(timings):
        doubts.append("nothing shows the bandwidth between hosts, which is made up")
    if comparisons and (error := percentile(comparisons, 50)) > MOST_ERROR:
        doubts.append(f"the collectives of the larger jobs are missed by {error:.0%} in the median")
    return doubts


def fit_site(results: Results, most_ranks_per_host: int, rules: str, emulator: Emulator) -> Site:
    calibrating, judging = divide(results.timings)
    cores = max([most_ranks_per_host, results.cores, *map(per_host, results.timings)])
    model = first_guess(hardware_of(replace(results, timings=calibrating), cores, rules), calibrating)
    Fit(model, calibrating, emulator).all_costs()
    lists = "" if rules else infer_rules(model, calibrating, emulator)
    inferred = rule_file("Inferred by emufit from the times of the library's collectives", lists) if lists else ""
    with tempfile.TemporaryDirectory() as folder:
        if inferred:
            model.hardware.rules = "./rules.toml"
            (Path(folder) / model.hardware.rules).write_text(inferred, encoding="utf-8")
        (platform := Path(folder) / "platform.toml").write_text(model.platform(), encoding="utf-8")
        affordable = [timing for timing in judging if is_affordable(timing, MOST_JUDGED_MESSAGES)]
        comparisons = compare(platform, affordable, emulator)
    unknowns = unknowns_of(model, results)
    if dear := [timing for timing in calibrating if not is_affordable(timing)]:
        unknowns.append(
            f"Some collectives on {min(t.ranks for t in dear)} ranks or more were too long to fit. Time fewer."
        )
    if not comparisons:
        unknowns.append("The error is unknown. Time collectives in jobs of two sizes: the larger then judges the fit.")
    return Site(model, inferred, comparisons, unknowns, doubts_of(calibrating, comparisons))


def site_text(site: Site, results: Results) -> str:
    sections = {
        "Fitted by emufit to:": results.sources,
        "Unknown:": site.unknowns,
        "Remarks:": results.remarks,
        "Not calibrated, because:": site.doubts,
    }
    lines = commented_sections(sections)
    lines += ["format = 1", f"description = {toml_string('Fitted by emufit to the output of benchmarks')}"]
    lines.append(f"calibrated = {'false' if site.doubts else 'true'}")
    errors = errors_table("collectives", site.comparisons) if site.comparisons else ""
    return "\n".join(lines) + "\n" + site.model.tables() + kernels_table(results) + errors

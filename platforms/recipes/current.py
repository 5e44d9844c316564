#!/usr/bin/python3
"""Writes the platforms of current machines, with emufit's method, from the timings that calibrate them."""

import argparse
import math
import pickle
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))

from data_sets import archer2_between_switches
from descriptions import MACHINES, MEBIBYTE, Machine
from emutools.emurun import find_emurun
from emutools.fit.benchmarks.emulation import Emulator
from emutools.fit.benchmarks.fitting import TINY, Fit, first_guess, per_host, ring_steps
from emutools.fit.benchmarks.model import Hardware, Model
from emutools.fit.benchmarks.node_tables import host_keys, kernels_table
from emutools.fit.benchmarks.results import Results, Timing
from emutools.fit.benchmarks.rules import infer_rules, rule_file
from emutools.fit.platform_file import rate
from emutools.output import toml_comment, toml_string

PLATFORMS = Path(__file__).resolve().parents[1]
SHARE_OF_PEAK = 0.8  # assumed for dgemm; the UK machines reach 0.7 to 0.8
SENDERS_COSTS = (0, 0.3e-6, 0.6e-6, 1e-6, 1.5e-6)
WIDE_JOB = 32  # hosts; every such job spanned several groups
WITHIN_HOST = ("local_overhead", "local_latency", "local_isend", "local_copy", "local_crowded", "copies", "block")
INFERRED = "# platforms/recipes/current.py inferred these from IMB. Collectives that were not timed follow MPICH.\n"
# The rules that were inferred for a machine, and ship under another name.
SHIPPED_RULES = {"cirrus": ("intel-mpi", "The defaults of Intel MPI 18, as their times on Cirrus suggest")}


def complete_node(machine: Machine, results: Results) -> list[str]:
    """Fills in what was not measured, and says how."""
    processor, notes = machine.processor, []
    if not results.memory_bandwidth:
        results.memory_bandwidth, results.core_bandwidth = processor.memory_bandwidth, processor.core_bandwidth
        notes.append("Its memory was not measured: the bandwidths are the share of the peak that like nodes reach.")
    if not results.full_dgemm:
        results.full_dgemm = SHARE_OF_PEAK * processor.vector_flops_per_cycle * processor.gigahertz * 1e9
        notes.append("Its dgemm was not measured: the rate is derived from the maker's figures.")
    return notes


def hardware_of(machine: Machine, results: Results) -> Hardware:
    processor = machine.processor
    hosts = [f"count = {machine.hosts}"] if machine.hosts else []
    hosts += [f"spacing = {machine.spacing}  # as in the jobs that were timed"] if machine.spacing > 1 else []
    hosts += [f"sockets = {processor.sockets}", f"memory_domains = {processor.domains}"]
    hosts += [f'binding = "{processor.binding}"', f'cache = "{processor.cache_mebibytes} MiB"']
    hosts.append(f"core = {{ gigahertz = {processor.gigahertz}, flops_per_cycle = {processor.flops_per_cycle} }}")
    network = ['topology = "flat"']
    if machine.levels:
        network = ['topology = "cabinets"', "cabinets = ["]
        for level in machine.levels:
            shape = f"children = [{level.children}], repeat = {level.count}"
            network.append(f'  {{ {shape}, bandwidth = "{rate(level.bandwidth)}", latency = "{level.latency}" }},')
        network.append("]")
    return Hardware(
        processor.cores,
        machine.bandwidth,
        "\n".join(hosts) + "\n" + host_keys(results),
        "\n".join(network),
        machine.rails,
        processor.cache_mebibytes * MEBIBYTE,
        results.memory_bandwidth or math.inf,
        machine.rules,
        machine.connecting,
    )


def inherit(model: Model, relative: Model, wanted: Callable[[str], bool]) -> None:
    # A faster cable moves the same share of its rate.
    slower = model.line_time(1) / relative.line_time(1)
    slower_rail = relative.hardware.bandwidth / model.hardware.bandwidth
    scales = {"wire": slower, "flow": slower_rail, "card_gap": relative.hardware.rails / model.hardware.rails}
    model.values |= {key: value * scales.get(key[0], 1) for key, value in relative.values.items() if wanted(key[0])}


def fit_without_pingpong(fit: Fit) -> None:
    """A ring is mostly between neighbours, and gives only the sum of a latency and the overheads. Trees send between
    groups at most steps, and the ranks' skew after a barrier shows which part of that sum is the sender's."""
    short = [each for each in fit.remote if per_host(each) == 1 and not ring_steps(each) and each.size <= 2 * TINY]
    short = [each for each in short if each.algorithm != "neighbor_exchange"]
    wide = [each for each in short if each.pattern != "bcast" and each.hosts >= WIDE_JOB and fit.is_connected(each)]
    outcomes = []
    for cost in SENDERS_COSTS if short else ():
        fit.model.values["isend", 0] = cost
        for _ in range(2):
            fit.smallest_between_hosts()
            fit.one("group", {each: math.log2(each.ranks) for each in wide})
        predicted = fit.emulator.predict(fit.model.platform(), short)
        outcomes.append(
            (median(abs(math.log(predicted[each] / each.seconds)) for each in short), dict(fit.model.values))
        )
    if outcomes:
        fit.model.values = min(outcomes, key=lambda outcome: outcome[0])[1]


def fit_neighbours_on_host(fit: Fit) -> None:
    """Where nothing was timed within one host, most steps of a ring through fuller hosts still are."""
    rings = [each for each in fit.remote if each.placement and per_host(each) > 1 and ring_steps(each)]
    if rings:
        fit.model.values["local_isend", 0] = 0
    fit.one("local_overhead", {each: 2 * ring_steps(each) for each in rings if each.size <= 2 * TINY}, least=0.1e-6)


def as_cray_chooses(timing: Timing) -> Timing:
    """Names the algorithm where that makes the timing show the cost of one size of message."""
    if timing.algorithm:
        return timing
    if timing.pattern.startswith("allgather") and timing.size >= 2048:
        return replace(timing, algorithm="ring")
    if timing.pattern == "allreduce" and timing.size <= 2048 and per_host(timing) == 1:
        return replace(timing, algorithm="recursive_doubling")
    return timing


def fit_shared_buffer(fit: Fit) -> None:
    gathers = [each for each in fit.local + fit.remote if each.pattern == "allgather" and per_host(each) > 1]
    fit.one("shared_buffer", {each: each.size * each.ranks for each in gathers if 256 <= each.size <= 1024})


def fit_copies(fit: Fit) -> None:
    """Bruck's allgather ends by moving the whole result."""
    brucks = [each for each in fit.remote if each.algorithm == "bruck" and each.size * each.ranks >= 2**19]
    if brucks:
        fit.model.values["copy", 0] = 1 / 10e9
    fit.one("copy", {each: each.size * each.ranks for each in brucks}, least=1 / 40e9)


def fit_card_to_allreduce(fit: Fit) -> None:
    """Where no stream of many pairs was timed, only this shows what a host's ranks do to each other's messages."""
    rows = [each for each in fit.remote if each.pattern == "allreduce" and each.size <= 1024]
    fit.one("card_gap", {each: per_host(each) * math.log2(each.hosts) for each in rows})


def fit_machine(
    name: str, data: Path, models: dict[str, Model], emulator: Emulator
) -> tuple[Model, Results, list[str]]:
    machine = MACHINES[name]
    results = machine.timings(data).calibrating
    notes = complete_node(machine, results)
    model = first_guess(hardware_of(machine, results), results.timings)
    if machine.relative:
        inherit(model, models[machine.relative], lambda _: True)
        model.rendezvous = dict(models[machine.relative].rendezvous)
        notes.append(f"Costs that its own timings do not show are those of {machine.relative}.")
    if machine.host_relative:
        inherit(model, models[machine.host_relative], lambda cost: cost in WITHIN_HOST)
        notes.append(f"Messages within a host start from the costs of {machine.host_relative}.")
    if machine.rendezvous:
        model.rendezvous = dict(zip(("remote", "local"), machine.rendezvous, strict=True))
    latencies = {level.latency for level in machine.levels}
    if "$switch" in latencies:  # Slingshot's; a route between two groups has four such cables
        model.values["switch", 0] = archer2_between_switches(data) / 4
    if "$group" in latencies:
        model.values.setdefault(("group", 0), model.get("switch") or 0.3e-6)

    is_cray = machine.rules == "cray-mpich"
    fit = Fit(model, list(map(as_cray_chooses, results.timings)) if is_cray else results.timings, emulator)
    if "$group" in latencies:
        fit_without_pingpong(fit)
    fit.all_costs()
    fit_neighbours_on_host(fit)
    fit_copies(fit)
    if is_cray:
        fit_shared_buffer(fit)
    if name == "aws-parallel-cluster":
        fit_card_to_allreduce(fit)
        fit.reductions()
    return model, results, notes


def platform_text(machine: Machine, model: Model, results: Results, notes: list[str]) -> str:
    origin = f"{machine.sources} platforms/recipes/current.py fitted this file to the timings that calibrate it."
    notes = [
        origin,
        "The node and the network follow public descriptions. Switches, uplinks and the clock are partly assumed.",
        *notes,
    ]
    lines = [line for note in notes for line in toml_comment(note)]
    lines += ["format = 1", f"description = {toml_string(machine.description)}", "calibrated = true"]
    return "\n".join(lines) + "\n" + model.tables() + kernels_table(results)


def write_machine(name: str, data: Path, models: dict[str, Model], emulator: Emulator, work: Path, out: Path) -> Model:
    machine = MACHINES[name]
    model, results, notes = fit_machine(name, data, models, emulator)
    if not machine.rules:
        lists = infer_rules(model, results.timings, emulator)
        model.hardware.rules = f"./{name}-rules.toml"
        (work / model.hardware.rules).write_text(rule_file(machine.description, lists))
        if name in SHIPPED_RULES:
            shipped, description = SHIPPED_RULES[name]
            (out / "collectives").mkdir(exist_ok=True)
            (out / f"collectives/{shipped}.toml").write_text(INFERRED + rule_file(description, lists))
    ((out if machine.is_shipped else work) / f"{name}.toml").write_text(platform_text(machine, model, results, notes))
    return model


def fit_machines(names: Iterable[str], data: Path, emulator: Emulator, work: Path, out: Path) -> None:
    """`work` gets the machines that do not ship, and the costs of all, for their relatives."""
    for name in names:
        relatives = {
            each: work / f"{each}.pickle" for each in (MACHINES[name].relative, MACHINES[name].host_relative) if each
        }
        fit_machines((each for each, kept in relatives.items() if not kept.exists()), data, emulator, work, out)
        models = {each: pickle.loads(kept.read_bytes()) for each, kept in relatives.items()}
        (work / f"{name}.pickle").write_bytes(pickle.dumps(write_machine(name, data, models, emulator, work, out)))
        print(f"Fitted {name}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of measurements, which has pico/ and uk-hpc/ in it")
    parser.add_argument("names", nargs="*", metavar="NAME", help="of machines (default: all)")
    parser.add_argument("--out", type=Path, default=PLATFORMS, help="where to write (default: platforms/)")
    parser.add_argument("--work", type=Path, default=PLATFORMS.parent / "build/machines", help="for those not shipped")
    parser.add_argument("--emurun", help="the emurun to use")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - MACHINES.keys():
        parser.error(f"there is no machine {unknown.pop()}. Use some of {', '.join(MACHINES)}")
    if not (options.data / "pico").is_dir():
        parser.error(f"{options.data} has no pico/; name the folder of measurements")
    options.work.mkdir(parents=True, exist_ok=True)
    emulator = Emulator(find_emurun(options.emurun))
    fit_machines(options.names or MACHINES, options.data, emulator, options.work, options.out)


if __name__ == "__main__":
    main()

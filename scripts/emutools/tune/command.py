"""Finds the best HPL.dat for a platform, or predicts the time of one from a few of its steps."""

import argparse
import contextlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emutools.emurun import find_emurun, read_command_line
from emutools.errors import InputError
from emutools.inputs import note_inputs
from emutools.output import one_line, refuse_inputs, write_whole
from emutools.sweep.running import Runner, locked
from emutools.tune import ranking
from emutools.tune.emulations import Emulations
from emutools.tune.hpl_input import RANGES, TITLE, Candidate, describe, other_varying, read_tests, whole_number
from emutools.tune.search import Machine, Space, default_grids, read_candidates, search

DEFAULTS = {"fill": "70,80", "nb": "128,192,256,384,512", "bcast": "0,1,2,3,4,5", "depth": "0,1"}
CHOICES = ("n", "fill", "nb", "grid", "bcast", "depth", "swap")
FOR_EMURUN = ("set", "network", "batch_sharing", "seed")
MEMORY_UNITS = {"MB": 1e6, "GB": 1e9, "TB": 1e12, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
MEMORY_UNITS |= {"M": 2**20, "G": 2**30, "T": 2**40}
ROWS_SHOWN = 15
CONFIRMED = 3


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="emutune", description=__doc__, allow_abbrev=False)
    parser.add_argument("xhpl", help="the HPL program")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for HPL.dat, ranking.csv and the runs")
    parser.add_argument("--screen", type=Path, metavar="HPL.dat", help="only predict the tests of this file")

    add = parser.add_argument_group("the machine").add_argument
    add("--platform", default="default", metavar="NAME|FILE")
    add("--nodes", metavar="N")
    add("--memory", metavar="SIZE", help="of each node, as in 192GiB")
    add("-ppn", metavar="K", help="ranks on each node (the platform's slots)")
    for name in FOR_EMURUN:
        add("--" + name.replace("_", "-"), action="append", default=[], metavar="VALUE", help="as for emurun")

    add = parser.add_argument_group("the search; lists have commas").add_argument
    add("--n", metavar="LIST", help="orders (those that --fill gives)")
    add("--fill", metavar="LIST", help=f"percentages of the memory for HPL to take ({DEFAULTS['fill']})")
    add("--grid", metavar="LIST", help="as in 16x16,8x32 (up to six of the squarest)")
    for name in ("nb", "bcast", "depth"):
        add("--" + name, metavar="LIST", help=f"({DEFAULTS[name]})")
    add("--swap", metavar="LIST", help="(0,1; and 2 if its threshold reaches a block size)")
    add("--base", type=Path, metavar="HPL.dat", help="gives the settings that are not searched")
    add("--energy", action="store_true", help="rank by Gflop/s per watt, on a platform with [hosts.power]")
    add("--exhaustive", action="store_true", help="screen every combination, rather than in stages")
    add("--candidates", type=Path, metavar="FILE.csv", help="screen just these: columns n,nb,p,q,bcast,depth,swap")
    add("--confirm", metavar="K", help=f"emulate the best K in full; may be 0 ({CONFIRMED})")

    add = parser.add_argument_group("running").add_argument
    add("--jobs", "-j", metavar="N", help="runs at once (one to a core)")
    add("--slurm", action="store_true", help="run each stage as a Slurm job array")
    add("--sbatch", action="append", default=[], metavar="OPTION", help="as in --sbatch=--time=30; implies --slurm")
    add("--emurun", metavar="PATH", help="the emurun to use")
    return parser


def check_combination(given: argparse.Namespace) -> None:
    def refuse(names: Sequence[str], reason: str) -> None:
        for name in names:
            if getattr(given, name) not in (None, False):
                raise InputError(f"--{name} cannot be used with {reason}. Leave one out.")

    if given.screen:
        others = ("nodes", "memory", "base", "exhaustive", "candidates", "confirm")
        refuse((*CHOICES, *others), "--screen, which takes the file as it is")
        if not given.out and (given.slurm or given.sbatch):
            raise InputError("Slurm's nodes must see the runs. Give --out a folder that they share.")
        return
    if missing := [f"--{name}" for name in ("nodes", "memory", "out") if not getattr(given, name)]:
        raise InputError(f"give {', '.join(missing)}, as in emutune --nodes 16 --memory 192GiB --out tuned ./xhpl.")
    if given.candidates:
        refuse(CHOICES, "--candidates, which lists all there is to try")
    if given.n:
        refuse(["fill"], "--n, which gives the orders")
    best = given.out / "HPL.dat"
    if best.exists() and not best.read_bytes().startswith(TITLE.encode()):
        raise InputError(f"{best} is not emutune's, and would be overwritten. Move it, or use another --out.")


def count(text: str | None, option: str, least: int = 1) -> int | None:
    return None if text is None else whole_number(text, option, least, 1 << 24)


def read_memory(text: str) -> float:
    match = re.fullmatch(r"\s*(\d{1,15}(?:\.\d+)?)\s*(\w+)\s*", text)
    if not match or match[2] not in MEMORY_UNITS or float(match[1]) == 0:
        raise InputError(f"--memory is {text!r}. Write a size with its unit, such as 192GiB or 32GB.")
    return float(match[1]) * MEMORY_UNITS[match[2]]


def read_choices(given: argparse.Namespace, base: Candidate, machine: Machine) -> dict[str, list[Any]]:
    def words(name: str) -> list[str]:
        text = getattr(given, name)
        return [word.strip() for word in (DEFAULTS[name] if text is None else text).split(",")]

    def numbers(name: str) -> list[int]:
        return [whole_number(word, f"a value of --{name}", *RANGES[name]) for word in words(name)]

    def grid(word: str) -> tuple[int, int]:
        if not (match := re.fullmatch(r"([1-9][0-9]{0,7}) ?[xX] ?([1-9][0-9]{0,7})", word)):
            raise InputError(f"a value of --grid is {word!r}. Write PxQ, as in 16x32.")
        p, q = int(match[1]), int(match[2])
        if p * q > machine.ranks:
            raise InputError(f"the grid {word} needs {p * q} ranks, and the nodes have {machine.ranks}. Raise --nodes.")
        return p, q

    choices: dict[str, list[Any]] = {name: numbers(name) for name in ("nb", "bcast", "depth")}
    # The mixed swap is the long one wherever a rank has more columns than the threshold.
    swaps = [0, 1, 2] if base.swap_threshold >= min(choices["nb"]) else [0, 1]
    choices["swap"] = swaps if given.swap is None else numbers("swap")
    choices["grid"] = default_grids(machine.ranks) if given.grid is None else [grid(word) for word in words("grid")]
    if given.n is None:
        choices["size"] = [whole_number(w.removesuffix("%"), "a value of --fill", 1, 100) / 100 for w in words("fill")]
    else:
        choices["size"] = numbers("n")
    return {name: list(dict.fromkeys(values)) for name, values in choices.items()}


def read_base(path: Path | None, runner: Runner) -> Candidate:
    tests = read_tests(path) if path else [Candidate()]
    if len({(test.pfact, test.nbmin, test.ndiv, test.rfact) for test in tests}) > 1:
        runner.say(f"{path} has several values of PFACT, NBMIN, NDIV or RFACT: taking the first of each.")
    return tests[0]


def make_emulations(given: argparse.Namespace, out: Path) -> Emulations:
    if not (xhpl := shutil.which(given.xhpl)):
        raise InputError(f"{given.xhpl} is not a program. Give the path of HPL, as in ./xhpl.")
    for option in given.sbatch:
        if not option.startswith("-") or option.partition("=")[0] in ("--array", "--wrap", "--clusters"):
            raise InputError(f"cannot pass {option!r} to sbatch. Write one option to a word, as in --sbatch=--time=30.")
    sbatch = given.sbatch if given.slurm or given.sbatch else None
    runner = Runner(find_emurun(given.emurun), count(given.jobs, "--jobs"), sbatch, name="emutune")
    watched = read_command_line(runner.emurun, [f"--platform={given.platform}"]).inputs
    # The runs start in other folders. A shipped platform is made of no files.
    options = [f"--platform={os.path.abspath(given.platform) if watched else given.platform}"]
    options += [f"--{name.replace('_', '-')}={value}" for name in FOR_EMURUN for value in getattr(given, name)]
    note_inputs([xhpl, *read_command_line(runner.emurun, options).inputs])
    note_inputs(filter(None, [given.screen, given.base, given.candidates]))
    ranks_per_node = count(given.ppn, "-ppn")
    return Emulations(Path(os.path.abspath(xhpl)), options, watched, out / "runs", runner, ranks_per_node, given.energy)


def meet_platform(emulations: Emulations) -> int:
    """The ranks on each node."""
    trial = emulations.try_out(Candidate())
    if emulations.by_energy and "energy_joules" not in trial.summary:
        raise InputError("--energy needs a platform that gives an energy. Add [hosts.power] to it, with idle and busy.")
    platform = trial.summary["platform"]
    if not platform["calibrated"]:
        emulations.runner.say(f"warning: the platform '{platform['name']}' is uncalibrated: it is no real machine.")
    return emulations.ranks_per_node or int(platform["slots"])


def report_ending(emulations: Emulations) -> int:
    say = emulations.runner.say
    say(f"{len(emulations.cpu_seconds)} runs, which took {sum(emulations.cpu_seconds.values()):.0f} s of CPU in all")
    for warning in dict.fromkeys(text for score in emulations.scores.values() for text in score.warnings):
        if "is uncalibrated" not in warning:  # said at the start
            say(f"warning: {warning}")
    others = other_varying(emulations.scores)
    failures = [
        f"{describe(candidate, others)}: {score.failure}"
        for candidate, score in emulations.scores.items()
        if score.failure
    ]
    if failures:
        say(f"{len(failures)} of {len(emulations.scores)} candidates failed. The first is {failures[0]}")
    return 1 if failures else 0


def screen(given: argparse.Namespace, emulations: Emulations) -> int:
    tests = read_tests(given.screen)
    meet_platform(emulations)
    emulations.screen(tests)
    print(ranking.table([(test, emulations.scores[test]) for test in tests]))
    return report_ending(emulations)


def warn_about_blocks(emulations: Emulations, best: Candidate) -> None:
    blocks = sorted({candidate.nb for candidate, score in emulations.scores.items() if not score.failure})
    if len(blocks) > 1 and emulations.small_blocks_look_free(best, blocks):
        emulations.runner.say(
            f"warning: this platform's kernels are as fast at NB={blocks[0]} as at any size up to {blocks[-1]}, as "
            "when their costs follow the flops alone. A real BLAS is slower on small blocks, so the ranking may favour "
            "them wrongly. Give --nb the sizes that your BLAS runs well, or calibrate dgemm at several values of k."
        )


def tune(given: argparse.Namespace, emulations: Emulations) -> int:
    nodes, memory = whole_number(given.nodes, "--nodes", 1, 1 << 24), read_memory(given.memory)
    confirmed = CONFIRMED if given.confirm is None else count(given.confirm, "--confirm", 0)
    refuse_inputs([given.out / "ranking.csv", given.out / "HPL.dat"], "Copy it elsewhere, or use another --out.")
    base = read_base(given.base, emulations.runner)
    emulations.ranks_per_node = meet_platform(emulations)
    machine = Machine(nodes, emulations.ranks_per_node, memory)

    def judge(stage: str, candidates: Sequence[Candidate]) -> dict[Candidate, float]:
        if new := [candidate for candidate in candidates if candidate not in emulations.scores]:
            if not emulations.scores:
                emulations.try_out(max(new, key=lambda candidate: candidate.ranks))
            emulations.runner.say(f"screening {stage}: {len(new)} candidates")
            emulations.screen(new)
        return {candidate: emulations.rate(candidate) for candidate in candidates}

    if given.candidates:
        judge("the list", read_candidates(given.candidates, base, machine))
    else:
        search(Space(base, machine, read_choices(given, base, machine)), judge, given.exhaustive)

    screened = ranking.by_rate(emulations.scores, given.energy)
    finalists = [candidate for candidate, score in screened[:confirmed] if not score.failure]
    if unconfirmed := [candidate for candidate in finalists if emulations.scores[candidate].full is None]:
        emulations.runner.say(f"confirming the best {len(finalists)} in full")
        emulations.confirm(unconfirmed)
    # A time that was only screened does not overtake one that was confirmed.
    ranked = ranking.by_rate(emulations.scores, given.energy)
    ranked = sorted(ranked, key=lambda entry: (bool(entry[1].failure), entry[0] not in finalists))
    best, score = ranked[0]
    print(ranking.table(ranked[:ROWS_SHOWN]), flush=True)
    write_whole({given.out / "ranking.csv": ranking.csv_table(ranked)})
    if score.failure:
        (given.out / "HPL.dat").unlink(missing_ok=True)
        return report_ending(emulations)
    write_whole({given.out / "HPL.dat": best.text().encode()})
    print(f"The best of {len(ranked)} is {best}, on {best.ranks} ranks, in {machine.fill(best):.0%} of the memory.")
    print(f"Wrote {one_line(str(given.out / 'HPL.dat'))} and ranking.csv beside it.", flush=True)
    warn_about_blocks(emulations, best)
    return report_ending(emulations)


def main(words: Sequence[str] | None = None) -> int:
    given = make_parser().parse_args(words)
    try:
        check_combination(given)
        with contextlib.ExitStack() as stack:
            out = given.out or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="emutune-")))
            emulations = make_emulations(given, out)
            stack.enter_context(locked(out))
            return (screen if given.screen else tune)(given, emulations)
    except InputError as error:
        print(f"emutune: {one_line(str(error))}", file=sys.stderr)
    except OSError as error:
        print(f"emutune: {error.filename or 'cannot go on'}: {error.strerror}.", file=sys.stderr)
    return 2

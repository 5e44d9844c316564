"""Usage: emucheck --profile NAME|FILE -np N [options of emurun] program [arguments]

Runs a small case for real and with the profile, and tells whether the messages and the predicted time stayed the same.
If the messages did not, it runs the case once more for each rule, to find those at fault.

--fold-above, --kernels, --sample and --save-kernels go with the profile; other options apply to every run.
The status is 0 if the profile passes, 1 if it does not, and 2 if there is no verdict.

Options:
  --tolerance PERCENT  how far the predicted time may move (default: 10%)
  --sizes-vary         accept as many messages with other sizes, if their sum is within the tolerance
  --emurun PATH        the emurun to use
"""

import math
import os
import re
import stat
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from emutools.check import report
from emutools.check.blame import Rule, harmful_rules, profile_text, read_rules
from emutools.check.case import Case, Limits, Run
from emutools.emurun import OUTPUT_OPTIONS, read_command_line, take_own_options
from emutools.errors import InputError
from emutools.inputs import note_inputs
from emutools.output import NUMBER, refuse_inputs

SHORTCUTS = ("--fold-above", "--kernels", "--sample", "--save-kernels")
REFUSED = {
    "--summary": "emucheck runs the case several times",
    "--advise": "emucheck runs the case several times",
    "--stop-at": "runs that stop at a time have not sent the same messages",
}


def patience_after(real: Run) -> float:
    """A loop that waits for garbage to converge never ends."""
    return 10 + 5 * real.wall_seconds


def find_cause(case: Case, profile: str, real: Run, limits: Limits) -> str:
    def passes(rules: Sequence[Rule]) -> bool:
        trial = case.scratch / "trial.toml"
        trial.write_text(profile_text(rules), encoding="utf-8")
        return limits.same_messages(case.run_with(str(trial), patience_after(real)), real)

    if not limits.same_messages(case.run_for_real(), real):
        return (
            "But two real runs differ as well, so the profile may be innocent. Fix the program's seed, keep it from "
            "reading what an earlier run wrote, and try --compute ignore if its messages depend on timing."
        )
    if case.shortcuts and not passes([]):
        return f"The check fails with {' '.join(case.shortcuts)} alone. Leave that out, and write rules instead."
    rules = read_rules(Path(profile)) if Path(profile).is_file() else []
    if not rules:
        return "The profile does not keep the messages of this case. Draft another with emurun --advise."
    return report.blame(harmful_rules(rules, passes))


def median_times(case: Case, profile: str, real: Run, profiled: Run) -> tuple[float, float]:
    """Of three pairs, since one disturbed measurement must not fail a profile."""
    pairs = [(real, profiled), *((case.run_for_real(), case.run_with(profile, patience_after(real))) for _ in range(2))]
    real_time, profiled_time = (
        median(run.summary.simulated_seconds for run in runs if run.succeeded and run.summary)
        for runs in zip(*pairs, strict=True)
    )
    return real_time, profiled_time


def check_time(case: Case, profile: str, real: Run, profiled: Run, limits: Limits) -> bool:
    assert real.summary and profiled.summary
    messages = report.likeness(real.summary, profiled.summary)
    before, after = real.summary.simulated_seconds, profiled.summary.simulated_seconds
    if not limits.is_near(after, before):
        print("The times differ, so each run is made twice more.", flush=True)
        before, after = median_times(case, profile, real, profiled)
    if not limits.is_near(after, before):
        print(f"FAILED: {messages}, but the time differs. {report.time_moved(before, after)}")
        print(report.time_remedy(limits.tolerance))
        return False
    print(f"PASSED: {messages}. {report.time_moved(before, after)}")
    if profiled.summary.results_are_real:
        print("But nothing was folded or skipped, so this case does not test the profile. Try a larger one.")
    return True


def check(case: Case, profile: str, limits: Limits) -> bool:
    real = case.run_for_real()
    if not real.succeeded or not real.summary:
        raise InputError(
            f"without the profile, the run {report.ending(real)}:\n{report.quoted(real.output[-2:] + real.errors)}\n"
            "Give a case that succeeds, and is small enough to run for real."
        )
    profiled = case.run_with(profile, patience_after(real))
    remarks = report.new_errors(profiled, real)
    if profiled.status == 2 and not profiled.summary:
        raise InputError(f"emurun refuses the profile:\n{report.quoted(remarks)}")
    if not profiled.succeeded:
        remarks = profiled.output[-2:] + remarks
    if remarks:
        print(report.quoted(remarks))
    if not profiled.succeeded or not profiled.summary:
        print(f"FAILED: with the profile, the run {report.ending(profiled)}.")
        if profiled.summary and profiled.summary.messages == real.summary.messages:
            print("Its messages were the same, so it may only have found its results wrong. Turn its own check off.")
    else:
        print(report.table(real.summary, profiled.summary))
        if limits.same_messages(profiled, real):
            return check_time(case, profile, real, profiled, limits)
        print(f"FAILED: {report.difference(real.summary, profiled.summary)}.")
    sys.stdout.flush()
    print(find_cause(case, profile, real, limits))
    return False


def read_limits(own: Mapping[str, Sequence[str]]) -> Limits:
    text = own["--tolerance"][-1] if own["--tolerance"] else "10%"
    found = re.fullmatch(rf"({NUMBER}) ?(%?)", text)
    # A bare 0.2 may mean 20% or 0.2%.
    if not found or not math.isfinite(number := float(found[1])) or not found[2] and 0 < number < 1:
        raise InputError(f"cannot use --tolerance {text}. Write a percentage, as in 20%.")
    return Limits(number / 100, bool(own["--sizes-vary"]))


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    try:
        # The usage must not need an emurun.
        wants_help = words and words[0] in ("-h", "--help")
        emurun, own, words = (
            ("", {}, words) if wants_help else take_own_options(words, ["--tolerance"], ["--sizes-vary"])
        )
        if not emurun or (line := read_command_line(emurun, words)).value_of("--help") is not None:
            print(__doc__, end="")
            return 0
        for name in {option.name for option in line.options} & REFUSED.keys():
            raise InputError(f"{name} cannot be used: {REFUSED[name]}. Leave it out.")
        if not (profile := line.value_of("--profile")) or not line.command:
            raise InputError("name a profile and a program, as in emucheck --profile draft.toml -np 4 ./program.")
        # The real run comes first, and its emurun does not know that the profile will be read.
        note_inputs(line.inputs)
        outputs = [Path(option.value) for option in line.options if option.name in OUTPUT_OPTIONS]
        refuse_inputs([*outputs, *(file for folder in outputs for file in folder.glob("rank-*.txt"))])
        if sys.stdin and stat.S_ISFIFO(os.fstat(sys.stdin.fileno()).st_mode):
            print("emucheck: a pipe cannot be read twice, so the program gets no input. Use < FILE.", file=sys.stderr)
        limits = read_limits(own)
        common = [str(option) for option in line.options if option.name not in (*SHORTCUTS, "--profile")]
        shortcuts = [str(option) for option in line.options if option.name in SHORTCUTS]
        with tempfile.TemporaryDirectory(prefix="emucheck-") as scratch:
            return 0 if check(Case(emurun, common, shortcuts, line.command, Path(scratch)), profile, limits) else 1
    except InputError as error:
        print(f"emucheck: {error}", file=sys.stderr)
    except OSError as error:
        print(f"emucheck: {error.filename or 'cannot go on'}: {error.strerror}.", file=sys.stderr)
    return 2

"""Usage: emuscale -np N --small ARGUMENTS [options of emurun] program [arguments]

Predicts the run that emurun would make with the same options, if this machine were large enough. It learns from real
runs on a few ranks, and checks itself against a whole emulation on some more.

In arguments and templates, {ranks} is the number of ranks, {p} and {q} their squarest grid, and {x}, {y} and {z} their
most cubic grid. Arithmetic works too, as in {20*x}. The status is 1 if there is no prediction, and 2 for a mistake in
the command.

Options:
  --small ARGUMENTS             the arguments of a small problem of the same shape, as one word
  --template [NAME=]FILE        give each run a copy of FILE, with its placeholders filled
  --small-template [NAME=]FILE  the same, for the small problem alone
  --stdin FILE                  a template for the program's standard input
  --small-stdin FILE            the same, for the small problem alone
  --value NAME=VALUE            another placeholder
  --learn-np FEW,MORE           the numbers of ranks to learn from (default: 27,64 if they suit)
  --learnt DIR                  where the runs are kept for reuse (default: emuscale-learnt)
  --every-step                  play all the steps of a long run, and extrapolate none
  --emurun PATH                 the emurun to use
"""

import os
import stat
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from emutools.emurun import read_command_line, take_own_options
from emutools.errors import InputError
from emutools.inputs import note_inputs
from emutools.output import refuse_inputs
from emutools.scale import summary
from emutools.scale.lesson import Mismatch
from emutools.scale.method import FixedProblem, Study
from emutools.scale.request import FLAGS, VALUED, Request, read_request
from emutools.scale.runs import Failure, Runs, say
from emutools.scale.sizing import USUAL_MIDDLE

FIXED_PROBLEM = (
    "the problem stays the same as ranks are added, so a few of them cannot show the work of one among many. Write its "
    "size so that each keeps its share, as in {4096*x/target_x} for a side of 4096."
)


def emulate_whole(runs: Runs) -> None:
    result = runs.emulate_whole()
    sys.stdout.buffer.write((result.folder / "stdout").read_bytes())
    sys.stdout.flush()
    sys.stderr.buffer.write((result.folder / "stderr").read_bytes())
    if runs.request.summary:
        summary.write_summary(runs.request.summary, {**result.summary, "scale": {"method": "whole"}})


def refuse_outputs(request: Request) -> None:
    traces = [Path(option.value) for option in request.outputs if option.name == "--trace"]
    for output in filter(None, [request.summary, *traces]):
        refuse_inputs([output])
        if not os.access(output.parent, os.W_OK) or output.exists() and not output.is_file():
            raise InputError(f"cannot write {output}. Name a regular file in a folder that exists and is writable.")


def predict(request: Request, command: Sequence[str]) -> None:
    started = time.monotonic()
    runs = Runs(request)
    if request.summary:
        summary.mark_unfinished(request.summary)
    if request.ranks <= max(request.learn_from, default=USUAL_MIDDLE):
        say("learning would take as many ranks, so the run is emulated whole.")
        return emulate_whole(runs)
    try:
        study = Study(runs)
    except FixedProblem:
        say(f"{FIXED_PROBLEM} Meanwhile the run is emulated whole, if it fits.")
        try:
            return emulate_whole(runs)
        except Failure as failure:
            raise Mismatch(FIXED_PROBLEM) if failure.lacks_memory else failure from None
    refuse_outputs(request)
    prediction = study.predict()
    for warning in summary.new_warnings(prediction):
        say(warning)
    say(summary.closing_line(prediction))
    if request.summary:
        summary.write_summary(
            request.summary, summary.summary_of(prediction, command, runs.made, time.monotonic() - started)
        )


def scale(words: Sequence[str]) -> None:
    # The usage must not need an emurun.
    if words and words[0] in ("-h", "--help"):
        return print(__doc__, end="")
    emurun, own, rest = take_own_options(words, VALUED, FLAGS)
    line = read_command_line(emurun, rest)
    if line.value_of("--help") is not None:
        return print(__doc__, end="")
    request = read_request(emurun, own, line)
    for plan in (request.small, request.real):
        point, named = plan.point(request.setting(request.ranks))
        note_inputs([point.command[0], *point.watched, *named, *plan.sources()])
    refuse_outputs(request)
    if not request.real.stdin and sys.stdin and stat.S_ISREG((given := os.fstat(0)).st_mode) and given.st_size:
        raise InputError("the runs cannot share this standard input. Name the file with --stdin.")
    try:
        predict(request, point.command)
    except SystemExit:
        say("interrupted. Run the same command to go on from the runs that are done.")
        raise


def main(words: Sequence[str] | None = None) -> int:
    try:
        scale(sys.argv[1:] if words is None else words)
        return 0
    except (Mismatch, Failure) as error:
        say(f"no prediction: {error}")
        if isinstance(error, Failure) and error.lacks_memory:
            say("to learn from fewer ranks, name them as in --learn-np 8,16.")
        return 1
    except InputError as error:
        say(str(error))
    except OSError as error:
        say(f"{error.filename or 'cannot go on'}: {error.strerror}.")
    return 2

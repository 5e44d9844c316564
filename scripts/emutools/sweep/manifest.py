"""sweep.json: what all points of a folder have in common, so that two sweeps are never mixed."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from emutools.errors import InputError
from emutools.inputs import note_inputs
from emutools.output import refuse_inputs
from emutools.sweep.contents import digest, stamp
from emutools.sweep.found_inputs import FoundInputs
from emutools.sweep.plan import Plan
from emutools.sweep.point import Point, read_json, write_json
from emutools.sweep.reads import SWEEP_FILES
from emutools.sweep.running import emurun_files

START_OVER = "Use another --out, or delete that folder to start over."


def command_line(plan: Plan) -> str:
    words = [f"--template={name}={source}" for name, source in sorted(plan.templates.items())]
    words += [f"--stdin={plan.stdin}"] if plan.stdin else []
    return shlex.join([*words, *plan.own_options(), "--", *map(str, plan.options), *plan.command])


def digests(paths: Iterable[Path]) -> dict[str, str]:
    return {str(path.absolute()): digest(path) for path in set(paths)}


@contextlib.contextmanager
def claimed(
    plan: Plan, points: Sequence[Point], arguments: Iterable[Path], ignored: Sequence[str], say: Callable[[str], None]
) -> Iterator[FoundInputs]:
    """`arguments` are the files that the program's arguments name. They count as inputs until a run writes them."""
    path = plan.out / "sweep.json"
    before = read_json(path)
    if not {"command", "folder", "files", "outputs", "nearby"} <= before.keys():
        if found := [name for name in SWEEP_FILES if (plan.out / name).exists()]:
            raise InputError(f"{plan.out} has a {found[0]} that this emusweep cannot continue from. {START_OVER}")
        nearby = {name: stamp(Path(name)) for name in os.listdir() if os.path.isfile(name)}
        before = {"command": command_line(plan), "folder": os.getcwd(), "files": {}, "outputs": [], "nearby": nearby}
    if (before["command"], before["folder"]) != (command_line(plan), os.getcwd()):
        raise InputError(
            f"{plan.out} holds a different sweep: {before['command']}, run from {before['folder']}. {START_OVER}"
        )
    sources = [Path(name) for name in plan.sources()]
    used = [file for point in points for file in (Path(point.command[0]), *point.watched)]
    arguments = set(arguments)
    note_inputs({*sources, *used, *arguments})
    refuse_inputs((plan.out / name for name in SWEEP_FILES), "Use another --out.")
    named = digests(file for file in arguments if str(file) not in before["outputs"])
    files = named | digests([*emurun_files(plan.emurun), *sources, *used])
    touched = [os.path.abspath(name) for name, then in before["nearby"].items() if stamp(Path(name)) not in ([], then)]
    touched = [name for name in touched if name not in files]
    found_inputs = FoundInputs(plan.out, touched, ignored)
    # Without a time to protect, the user is free to mend the input.
    has_times = found_inputs.has_times
    if has_times and (changed := [name for name, now in files.items() if before["files"].get(name, now) != now]):
        raise InputError(f"{changed[0]} has changed since the points in {plan.out} were run. {START_OVER}")
    found_inputs.refuse_changes()
    unwatched = [name for name in touched if name not in found_inputs.contents and found_inputs.counts(name)]
    if has_times and (changed := [os.path.basename(name) for name in unwatched]):
        say(
            f"warning: changed since this sweep began: {', '.join(sorted(changed)[:5])}. "
            "If the program reads that, the points done before are stale: use another --out, with --input FILE."
        )
    before["files"] |= files
    write_json(path, before)
    try:
        yield found_inputs
    finally:
        if written := [name for name, then in named.items() if digest(Path(name)) != then]:
            say(f"warning: {written[0]} changed while the points ran; it now counts as an output that they all share.")
            write_json(path, before | {"outputs": before["outputs"] + written})

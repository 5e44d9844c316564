"""What the user asks for: emurun's command line, with emuscale's own options among emurun's."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from emutools.emurun import CommandLine, Option
from emutools.errors import InputError
from emutools.placeholders import rounded_placeholders
from emutools.sweep.axes import Setting, whole_numbers
from emutools.sweep.plan import Plan, read_templates

VALUED = (
    *("--small", "--template", "--small-template", "--stdin", "--small-stdin"),
    *("--value", "--learn-np", "--learnt"),
)
FLAGS = ("--every-step",)
MOST_ROUNDING = 0.005
DEFAULT_FOLDER = "emuscale-learnt"

# Of the large run alone.
OF_RESULT = ("-np", "--summary", "--trace", "--trace-ranks", "--trace-window", "--stop-at")
# A lesson holds for any value of these.
OF_MACHINE = ("--platform", "--set", "--network", "--batch-sharing", "--coll", "--seed")
# They have had their effect when the program has run, and mean nothing to emureplay.
OF_PROGRAM = ("--profile", "--compute", "--kernels", "--sample", "--fold-above", "--privatize", "--stack-size")
REFUSED = {
    "--record": "the large run is never made. Record a smaller one with emurun",
    "--advise": "it drafts a profile, and emuscale needs none. Use it with emurun",
    "--save-kernels": "the large run is never made. Save them from a smaller one, with emurun",
    "--stop-after-steps": "every run must reach its end. Give the program fewer steps",
    "-wdir": "each run has a folder of its own. Start emuscale from that folder",
}


@dataclass(frozen=True)
class Request:
    ranks: int
    real: Plan
    small: Plan
    values: Setting
    outputs: Sequence[Option]  # of OF_RESULT, without -np and --summary
    summary: Path | None
    learn_from: Sequence[int]  # two numbers of ranks, or none
    every_step: bool

    def setting(self, ranks: int) -> Setting:
        return {**self.values, "ranks": str(ranks)}

    def filled(self, options: Sequence[Option]) -> list[str]:
        texts = (os.fsencode(str(option)) for option in options)
        return [os.fsdecode(self.real.fill(text, self.setting(self.ranks))) for text in texts]

    def uneven_placeholder(self, ranks: int) -> str | None:
        """One that must be rounded so much on so many ranks that their shares would not be the real ones."""
        values, at_target = (self.real.values(self.setting(each), each, self.ranks) for each in (ranks, self.ranks))
        rounded = rounded_placeholders(b" ".join([*self.real.texts(), *self.small.texts()]), values, at_target)
        return next((text for text, share in rounded.items() if share > MOST_ROUNDING), None)

    def playing_options(self) -> list[str]:
        return self.filled([option for option in self.real.options if option.name not in OF_PROGRAM])


def small_command(command: Sequence[str], texts: Sequence[str]) -> Sequence[str]:
    if not texts:
        return command
    try:
        arguments = shlex.split(texts[-1])
    except ValueError as error:
        raise InputError(f"cannot read --small {texts[-1]!r}: {error}. Quote the arguments as in a shell.") from None
    script = next((at for at, word in enumerate(command) if word.endswith(".py")), 0)
    names_script = any(word.endswith(".py") for word in arguments)
    return [*command[: 1 if names_script else script + 1], *arguments]


def read_values(texts: Sequence[str]) -> dict[str, str]:
    if wrong := [text for text in texts if "=" not in text or text.startswith("ranks=")]:
        raise InputError(f"cannot use --value {wrong[0]}. Write a name other than ranks and its value, as in nb=128.")
    return dict(text.split("=", 1) for text in texts)


def read_learning_sizes(texts: Sequence[str]) -> list[int]:
    sizes = [int(text) for text in whole_numbers("--learn-np", texts[-1:], 2)]
    if texts and len(sizes) != 2:
        raise InputError(f"--learn-np {texts[-1]} must name two numbers of ranks. Write them as in 27,64.")
    return sizes


def read_request(emurun: str, own: Mapping[str, Sequence[str]], line: CommandLine) -> Request:
    for name in {option.name for option in line.options} & REFUSED.keys():
        raise InputError(f"{name} cannot be used: {REFUSED[name]}.")
    count = line.value_of("-np") or ""
    if not (count.isascii() and count.isdigit() and int(count) > 0 and line.command):
        raise InputError('name the ranks and a program, as in emuscale -np 8000 --small "-s 5" ./lulesh -s 45.')
    if ":" in line.command:
        raise InputError("a job of several programs cannot be scaled. Run it with emurun.")
    if not (own["--small"] or own["--small-template"] or own["--small-stdin"]):
        raise InputError(
            'no small problem is given. Write its arguments as in --small "-s 5 -i 20", or name its input with '
            "--small-template or --small-stdin."
        )

    def last(name: str) -> str | None:
        return own[name][-1] if own[name] else None

    ranks, templates = int(count), read_templates(own["--template"])
    options = [option for option in line.options if option.name not in OF_RESULT]
    folder = Path(last("--learnt") or DEFAULT_FOLDER).absolute()
    real = Plan(emurun, [], options, line.command, templates, [], last("--stdin"), folder, ranks)
    small = replace(
        real,
        command=small_command(line.command, own["--small"]),
        templates=templates | read_templates(own["--small-template"]),
        stdin=last("--small-stdin") or real.stdin,
    )
    real.check()
    small.check()
    summary = line.value_of("--summary")
    return Request(
        ranks,
        real,
        small,
        read_values(own["--value"]),
        [option for option in line.options if option.name in OF_RESULT[2:]],
        Path(summary) if summary else None,
        read_learning_sizes(own["--learn-np"]),
        bool(own["--every-step"]),
    )

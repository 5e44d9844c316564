"""Turns the user's command and one setting of the axes into a point.

A point runs in a folder of its own, so that points cannot overwrite each other's files. Yet the command was written for
the current folder, and many programs fall back on defaults if their input is missing. So the point's folder gets a link
to each entry of the current one, and a copy of the small files that are known to be inputs.
"""

import functools
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from emutools.emurun import OUTPUT_OPTIONS, Option, read_command_line
from emutools.errors import InputError
from emutools.placeholders import fill, grid_values, used_names
from emutools.sweep.axes import Axis, Setting, describe
from emutools.sweep.point import Point
from emutools.sweep.running import identity

LARGEST_COPY = 1 << 20


def check_options(options: Sequence[Option], axes: Sequence[Axis]) -> None:
    for option in options:
        name, written, value = option.name, option.written, option.value
        if name == "-np":
            raise InputError(f"{written} stands after --. Give the numbers of ranks before it, as in --np 1,4,16.")
        if name == "--summary":
            raise InputError("--summary cannot be used: each point's folder gets a summary.json. Leave it out.")
        if name == "-wdir":
            raise InputError(f"{written} cannot be used: each point runs in a folder of its own. Start from {value}.")
        if name in OUTPUT_OPTIONS and "/" in value:
            raise InputError(f"all points would write {value}. Give {name} a plain name: it goes in each one's folder.")
        if any(axis.option and f"{name}={value}".startswith(axis.option) for axis in axes):
            raise InputError(f"{name} {value} is also an axis of the sweep. Give it before -- or after, not both.")


def read_templates(texts: Sequence[str]) -> dict[str, str]:
    templates = {}
    for text in texts:
        name, source = (Path(text).name, text) if os.path.isfile(text) or "=" not in text else text.split("=", 1)
        if name in ("", ".", "..") or "/" in name or name in templates:
            raise InputError(f"--template {text}: each copy needs a plain name of its own. Write NAME=FILE.")
        templates[name] = source
    return templates


def anchored(word: str) -> str:
    """A path that leaves the current folder, alone or after an =, would lead nowhere from the point's."""
    found = re.fullmatch(r"((?:[^=/]*=)*)((?:\./)*\.\./.*)", word, re.S)
    return found[1] + os.path.join(os.getcwd(), found[2]) if found else word


def named_files(words: Sequence[str]) -> list[str]:
    return [name for word in words for name in {word, word.partition("=")[2]} if os.path.isfile(name)]


@functools.cache
def read_through(emurun: str, option: str) -> Sequence[Path]:
    """The files that one option makes emurun read, such as a platform's bases. Mistakes are for the run to report."""
    return read_command_line(emurun, [option]).inputs


@functools.cache
def content_of(path: str) -> bytes:
    return Path(path).read_bytes()


@dataclass(frozen=True)
class Plan:
    emurun: str
    axes: Sequence[Axis]
    options: Sequence[Option]
    command: Sequence[str]
    templates: Mapping[str, str]  # the name in the point's folder, and the user's file
    inputs: Sequence[str]
    stdin: str | None
    out: Path
    target: int | None = None  # the ranks of the run for which the points stand, if they are smaller

    def sources(self) -> list[str]:
        """The files whose placeholders are filled."""
        return [*self.templates.values(), *filter(None, [self.stdin])]

    def own_options(self) -> list[str]:
        """Others of the sweep that all its points depend on."""
        return []

    def texts(self) -> Iterator[bytes]:
        yield from map(os.fsencode, [*(option.value for option in self.options), *self.command, *self.own_options()])
        yield from map(content_of, self.sources())

    def check(self) -> None:
        if not self.command:
            raise InputError("no program is named. Write emusweep --np 1,4,16 --out DIR -- [emurun options] program.")
        check_options(self.options, self.axes)
        for name in [*self.inputs, *self.sources()]:
            if not os.path.isfile(name):
                raise InputError(f"{name} is not a file. Check the path.")
        used = used_names(self.texts())
        for axis in self.axes:
            if not axis.option and axis.column not in used:
                raise InputError(
                    f"--value {axis.column} would change nothing. Write {{{axis.column}}} in the command, or in a "
                    "file given to --template or --stdin (which cannot be in UTF-16)."
                )

    def program(self, name: str) -> str:
        if found := shutil.which(name):
            return os.path.join(os.getcwd(), found.removeprefix("./"))
        remedy = f"Write ./{name} for the one in this folder." if shutil.which(f"./{name}") else "Check its path."
        raise InputError(f"cannot run {name}: there is no such executable file. {remedy}")

    def local_name(self, word: str) -> str:
        """A word that names a template must get the filled copy."""
        for start in (0, word.find("=") + 1):
            for name, source in self.templates.items():
                if os.path.isfile(word[start:]) and os.path.samefile(word[start:], source):
                    return word[:start] + ("./" if "/" in word[start:] else "") + name
        return anchored(word)

    def values(self, setting: Setting, ranks: int, target: int) -> dict[str, str]:
        """A --value may take a name such as x for itself."""
        seed = {option.name: option.value for option in self.options}.get("--seed", "0")
        return {"seed": seed, **grid_values(ranks), **grid_values(target, "target_"), **setting, "ranks": str(ranks)}

    def fill(self, text: bytes, setting: Setting) -> bytes:
        ranks = int(setting["ranks"])
        target = self.target or ranks
        return fill(text, self.values(setting, ranks, target), self.values(setting, target, target))

    def point(self, setting: Setting) -> tuple[Point, list[Path]]:
        """Also the files that only the program's arguments name, which may turn out to be outputs."""

        def word(text: str) -> str:
            return os.fsdecode(self.fill(os.fsencode(text), setting))

        options = [str(replace(option, value=self.local_name(word(option.value)))) for option in self.options]
        options += [anchored(axis.option + setting[axis.column]) for axis in self.axes if axis.option]
        # The default, spelt out so that a later --seed 0-4 finds this point done.
        options += [] if any(option.startswith("--seed=") for option in options) else ["--seed=0"]
        arguments = [self.local_name(word(text)) for text in self.command[1:]]
        files = {name: self.fill(content_of(source), setting) for name, source in self.templates.items()}
        stdin = self.fill(content_of(self.stdin), setting) if self.stdin else b""
        point = Point(self.out, options, [self.program(word(self.command[0])), *arguments], files, stdin=stdin)

        watched = set(map(Path, self.inputs))
        for option in (option for option in options if not option.startswith(OUTPUT_OPTIONS)):
            if named := [
                name for name in named_files([option.partition("=")[2]]) if os.path.normpath(name) not in files
            ]:
                watched |= {*map(Path, named), *read_through(self.emurun, option)}
        inputs = [*self.inputs, *(name for name in named_files(arguments) if os.path.normpath(name) not in files)]
        small = [name for name in map(os.path.normpath, inputs) if os.path.getsize(name) <= LARGEST_COPY]
        copies = {name: content_of(name) for name in small if "/" not in name and not os.access(name, os.X_OK)}
        varying = [axis.column for axis in self.axes if len(axis.values) > 1 or axis.column == "ranks"]
        point = replace(
            point,
            folder=self.out / "points" / f"np{setting['ranks']}-{identity(point)[:12]}",
            files=copies | files,
            label=describe(setting, varying),
            watched=sorted({path.absolute() for path in watched}),
            surroundings=Path.cwd(),
        )
        return point, [Path(name).absolute() for name in inputs[len(self.inputs) :]]

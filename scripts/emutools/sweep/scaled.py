"""A sweep whose points emuscale predicts, in place of emurun. They share what it learns."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from emutools.errors import InputError
from emutools.placeholders import fill
from emutools.sweep.axes import Setting
from emutools.sweep.plan import Plan
from emutools.sweep.point import Point
from emutools.sweep.running import emurun_files


def find_emuscale() -> str:
    if found := shutil.which("emuscale", path=Path(sys.argv[0]).parent):
        return found
    raise InputError(f"there is no emuscale beside {sys.argv[0]}. Install emurun again.")


@dataclass(frozen=True)
class ScaledPlan(Plan):
    passed: Sequence[str] = ()  # options of emuscale, as they stand
    small_templates: Mapping[str, str] = field(default_factory=dict)
    small_stdin: str | None = None

    def sources(self) -> list[str]:
        return [*super().sources(), *self.small_templates.values(), *filter(None, [self.small_stdin])]

    def own_options(self) -> list[str]:
        options = [f"--small-template={name}={os.path.abspath(file)}" for name, file in self.small_templates.items()]
        options += [f"--small-stdin={os.path.abspath(self.small_stdin)}"] if self.small_stdin else []
        return [*self.passed, *options]

    def fill(self, text: bytes, setting: Setting) -> bytes:
        """What depends on the ranks is left for emuscale, which runs other numbers of them."""
        return fill(text, {name: value for name, value in setting.items() if name != "ranks"})

    def point(self, setting: Setting) -> tuple[Point, list[Path]]:
        point, named = super().point(setting)
        options = [f"--emurun={os.path.abspath(self.emurun)}", f"--learnt={self.out / 'learnt'}", *self.own_options()]
        options += [f"--template={name}={name}" for name in self.templates]
        options += [f"--stdin={os.path.abspath(self.stdin)}"] if self.stdin else []
        options += [f"--value={name}={value}" for name, value in setting.items() if name != "ranks"]
        watched = [*point.watched, *emurun_files(self.emurun), *map(Path, self.sources())]
        return replace(point, options=[*options, *point.options], watched=watched, stdin=b""), named

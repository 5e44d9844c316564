"""The C prototypes of MPI's functions and callbacks, from mpi/prototypes.txt."""

import re
from dataclasses import dataclass
from pathlib import Path

BINDINGS = Path(__file__).resolve().parents[1]
TYPE = re.compile(r"(?P<ordinary>\w+)(?:\|(?P<large>\w+))?(?P<stars>\**)(?P<brackets>(?:\[\d*\])*)(?P<constant>!?)")


@dataclass
class Parameter:
    type: str
    name: str
    is_constant: bool
    stars: int
    brackets: str

    @property
    def is_array(self) -> bool:
        return bool(self.brackets)

    def declaration(self) -> str:
        return f"{'const ' * self.is_constant}{self.type}{'*' * self.stars} {self.name}{self.brackets}"


@dataclass
class Prototype:
    result: str
    name: str
    parameters: list[Parameter]
    is_variadic: bool = False

    @property
    def declarations(self) -> str:
        return ", ".join([p.declaration() for p in self.parameters] + ["..."] * self.is_variadic) or "void"


def in_full(name: str) -> str:
    return name if name.islower() or name.startswith("MPIX_") else f"MPI_{name}"


def read_section(heading: str) -> list[list[str]]:
    text = (BINDINGS / "mpi/prototypes.txt").read_text().split(f"\n[{heading}]\n")[1].split("\n[")[0]
    return [line.split() for line in text.splitlines() if line and not line.startswith("#")]


def parameter(name: str, spelling: str, is_large: bool) -> Parameter:
    parts = TYPE.fullmatch(spelling)
    if not parts:
        raise ValueError(f"prototypes.txt: {name} has the malformed type {spelling}")
    base = parts["large"] if is_large and parts["large"] else parts["ordinary"]
    return Parameter(in_full(base), name, bool(parts["constant"]), len(parts["stars"]), parts["brackets"])


def read_signatures(heading: str) -> dict[str, Prototype]:
    usual = {name: spelling for spelling, *names in read_section("parameters") for name in names}
    prototypes = {}
    for head, *words in read_section(heading):
        short_name, _, result = head.partition(":")
        pairs = [word.partition(":") for word in words if word != "..."]
        types = {name: spelling or usual[name] for name, _, spelling in pairs}
        for is_large in (False, True) if "|" in "".join(types.values()) else (False,):
            name = in_full(short_name) + "_c" * is_large
            parameters = [parameter(*pair, is_large) for pair in types.items()]
            prototypes[name] = Prototype(in_full(result or "int"), name, parameters, "..." in words)
    return prototypes


def read_prototypes() -> dict[str, Prototype]:
    """With the extensions, whose parameters do not matter."""
    names = re.sub(r"#.*", "", (BINDINGS / "abi/extensions.txt").read_text()).split()
    return read_signatures("functions") | {name: Prototype("int", name, []) for name in names}

"""The C prototypes of MPI's functions, from MPICH's preprocessed header and from mpi/newer_functions.h."""

import re
from dataclasses import dataclass
from pathlib import Path

BINDINGS = Path(__file__).resolve().parents[1]
PROTOTYPE = re.compile(r"\b(\w+)\s+(MPIX?_(?:GPU_|[A-Z])[a-z0-9_]*)\s*\(([^()]*)\)[^;{]*;")
PARAMETER = re.compile(r"(?P<const>const )?(?P<type>\w+)\b(?P<pointer>.*?)(?P<name>\w+) ?(?P<array>(?:\[\w*\])*)")


@dataclass
class Parameter:
    type: str
    name: str
    is_constant: bool
    stars: int
    is_array: bool


@dataclass
class Prototype:
    result: str
    name: str
    declarations: str

    def parameters(self) -> list[Parameter]:
        matches = [PARAMETER.fullmatch(text.strip()) for text in self.declarations.split(",")]
        return [
            Parameter(m["type"], m["name"], bool(m["const"]), m["pointer"].count("*"), bool(m["array"]))
            for m in matches
            if m
        ]


def read_prototypes(header: Path) -> dict[str, Prototype]:
    text = header.read_text() + (BINDINGS / "mpi/newer_functions.h").read_text()
    found = PROTOTYPE.findall(re.sub(r"^(#|//).*|\btypedef\b[^;]*;", "", text, flags=re.MULTILINE))
    prototypes = {name: Prototype(result, name, " ".join(rest.split())) for result, name, rest in found}
    for name in re.sub(r"#.*", "", (BINDINGS / "abi/extensions.txt").read_text()).split():
        prototypes.setdefault(name, Prototype("int", name, "void"))
    return prototypes

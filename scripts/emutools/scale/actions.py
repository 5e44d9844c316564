"""What the fields of each action mean. docs/reference/files.md lists the actions."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

# One letter for each field.
COMM, NEW_COMM, DESTINATION, SOURCE, SENT_TAG, AWAITED_TAG, ROOT = "CNDSTUR"
MESSAGE = "M"  # the bytes that are sent
BUFFER = "B"  # the room of a receive
BLOCK = "K"  # the bytes or the elements of a collective; in a list, an item or a run of them
LENGTH = "L"  # of a list of blocks, which follow it
OWN = "O"  # another number that differs from rank to rank
OTHER = "-"

MESSAGES = {
    **dict.fromkeys(("send", "ssend", "bsend"), "CDTM"),
    **dict.fromkeys(("isend", "issend", "ibsend"), "-CDTM"),
    **{"recv": "CSUB", "irecv": "-CSUB", "sendrecv": "CDTMSUB", "isendrecv": "-CDTMSUB"},
    **{"probe": "CSU", "iprobe": "CSU", "mprobe": "-CSU", "improbe": "-CSU", "mrecv": "-B", "imrecv": "--B"},
}
COLLECTIVES = {
    **{"barrier": "C", "bcast": "CRK", "gather": "CRKK", "scatter": "CRKK", "gatherv": "CRKL", "scatterv": "CRLK"},
    **{"allgather": "CKK", "alltoall": "CKK", "allgatherv": "CKL", "alltoallv": "CLL", "alltoallw": "CLL"},
    **dict.fromkeys(("allreduce", "scan", "exscan", "reduce_scatter_block"), "CK"),
    **{"reduce": "CRK", "reduce_scatter": "CL"},
}
CONSTRUCTORS = {
    **dict.fromkeys(("comm_dup", "comm_create", "comm_create_group", "intercomm_merge"), "CN"),
    **dict.fromkeys(("cart_create", "cart_sub", "graph_create", "dist_graph_create"), "CN"),
    **{"comm_idup": "-CN", "comm_split": "CNOO", "intercomm_create": "CN", "comm_free": "C"},
}
COMPLETIONS = ("wait", "test", "free")


class Call(NamedTuple):
    site: int
    verb: str
    fields: tuple[str, ...]

    @property
    def roles(self) -> str:
        return roles_of(self.verb, self.fields)

    @property
    def collective(self) -> str | None:
        return collective_of(self.verb)

    def field(self, role: str) -> str | None:
        return self.fields[at] if (at := self.roles.find(role)) >= 0 else None

    def rank_or_tag(self, role: str) -> int | None:
        """None also for a word such as `none`."""
        word = self.field(role)
        return int(word) if word and word.isdigit() else None

    def changed(self, change: Callable[[str, str], str]) -> "Call":
        """`change` gets each field's role and text."""
        return self._replace(fields=tuple(map(change, self.roles, self.fields)))

    def size(self) -> float:
        """Of a message; or the mean of a collective's blocks, without the empty ones."""
        sizes = [
            size
            for role, word in zip(self.roles, self.fields, strict=True)
            if role in (MESSAGE, BLOCK) and word != "inplace"
            for size in items_of(word)
            if size
        ]
        return sum(sizes) / len(sizes) if sizes else 0

    def resized(self, factor: float) -> "Call":
        def resize(role: str, word: str) -> str:
            if role not in (MESSAGE, BLOCK) or word == "inplace":
                return word
            if ":" in word:
                return " ".join(resize(role, str(size)) for size in items_of(word))
            size, star, repeats = word.partition("*")
            return f"{max(1, round(int(size) * factor)) if int(size) else 0}{star}{repeats}"

        return self if factor == 1 else split_again(self.changed(resize))


def split_again(call: Call) -> Call:
    """For a call in which one field has become several."""
    return call._replace(fields=tuple(" ".join(call.fields).split()))


def items_of(word: str) -> Iterator[int]:
    first, mark, second = (*re.split("([*:])", word), "", "")[:3]
    if mark == ":":
        return iter(range(int(first), int(second) + 1))
    return iter([int(first)] * (int(second) if mark else 1))


@functools.cache
def collective_of(verb: str) -> str | None:
    """Its name, whatever its form."""
    name = verb.removesuffix("_init").removeprefix("i").removeprefix("neighbor_")
    return name if name in COLLECTIVES else None


def starts_request(verb: str) -> bool:
    is_immediate = verb.startswith("i") and verb not in ("iprobe", "improbe") and not verb.startswith("intercomm")
    return is_immediate or verb in ("start", "comm_idup")


@functools.lru_cache(1 << 16)
def roles_of(verb: str, fields: tuple[str, ...]) -> str:
    if name := collective_of(verb):
        has_request = verb.startswith("i") or verb.endswith("_init")
        layout = OTHER * has_request + COLLECTIVES[name]
    else:
        layout = MESSAGES.get(verb) or CONSTRUCTORS.get(verb, "")
    roles = ""
    for role in layout:
        is_list = role == LENGTH and fields[len(roles)] != "inplace"
        left = int(fields[len(roles)]) if is_list else 0
        roles += role
        while left > 0:
            left -= len(list(items_of(fields[len(roles)])))
            roles += BLOCK
    return roles.ljust(len(fields), OTHER)

#!/usr/bin/env python3
"""What it costs to emulate the skeletons of examples/ on the largest machines.

One allreduce and one halo exchange run on 1,000,000 ranks, and the transposition on 10,000. The runs follow each
other, since one may take 10 GB. Whatever follows `--` goes to emurun, as in `-- --coll alltoallv=ring:4`.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import BUILD
from support.runs import emurun
from support.targets import meets

MAX_BYTES = 16e9
# A run goes on past its target, to show by how much it misses, and because the host may be busy.
PATIENCE = 3


@dataclass(frozen=True)
class Case:
    ranks: int
    platforms: Sequence[str]
    max_seconds: float
    arguments: Sequence[str] = ()


CASES = {
    "allreduce": Case(1_000_000, ["fattree-l"], 600, ["--single"]),
    "halo": Case(1_000_000, ["fattree-l"], 600),
    "transposition": Case(10_000, ["torus-m", "fattree-m", "dragonfly-mm"], 300),
}


def measure(name: str, platform: str, ranks: int, emurun_options: Sequence[str]) -> bool:
    case = CASES[name]
    print(f"{name} on {ranks:,} ranks of {platform}", *emurun_options, flush=True)
    options = ["--platform", platform, "--compute", "ignore", "--fold-above", "16KiB", *emurun_options]
    program = [BUILD / "examples" / name, *case.arguments]
    with tempfile.TemporaryDirectory() as folder:
        try:
            run = emurun(ranks, *options, *program, folder=folder, timeout=PATIENCE * case.max_seconds)
        except AssertionError as failure:
            print(f"  FAILED: {failure}", flush=True)
            return False
    seconds, messages = run.summary["cpu_seconds"], run.summary["messages"]
    print(f"  {run.stdout.strip()}")
    print(f"  {messages:,} messages, set-up included: {seconds / max(messages, 1) * 1e6:.2f} microseconds each")
    fast = meets("  CPU", seconds, case.max_seconds, "s", ".1f")
    return meets("  peak memory", run.summary["peak_memory_bytes"] / 1e9, MAX_BYTES / 1e9, "GB", ".1f") and fast


def main(words: list[str]) -> bool:
    ours = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--platform", action="append", metavar="NAME", help="in place of a case's own; may be repeated")
    parser.add_argument("--ranks", type=int, metavar="N", help="in place of a case's own; the targets stay")
    options = parser.parse_intermixed_args(words[:ours])
    for name in options.cases:
        if name not in CASES:
            parser.error(f"there is no case '{name}'; choose among {', '.join(CASES)}")
    verdicts = [
        measure(name, platform, options.ranks or CASES[name].ranks, words[ours + 1 :])
        for name in options.cases or CASES
        for platform in options.platform or CASES[name].platforms
    ]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)

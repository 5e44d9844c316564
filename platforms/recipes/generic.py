#!/usr/bin/python3
"""Gives the generic platforms the software costs of measured machines. Their cables stay nominal."""

import argparse
import pickle
from pathlib import Path

from current import PLATFORMS
from emutools.fit.benchmarks.model import LEAST_COPIED, SIZES, Model

MARK = "# platforms/recipes/generic.py wrote the rest.\n"
# Each platform, with the machines that lend it their costs between hosts and within one.
LENDERS = {"default": ("csd3-ib", "peta4"), "infiniband-qdr": ("cirrus", "cirrus")}
NOMINAL_LOOPBACK = 10e9
LARGEST_DELAYED = 64 * 1024  # beyond it the rate decides


class SoftwareCosts(Model):
    """Has no rates of its own, so that it suits any cable that the user sets."""

    def remote_segment(self, size: int) -> dict[str, float]:
        size = min(size, LARGEST_DELAYED)
        # A delay that longer messages do not have is a quirk of the lender.
        delay = min(self.get("delay", each) for each in SIZES if size <= each <= LARGEST_DELAYED)
        costs = super().remote_segment(size) | {"delay": delay}
        return {key: cost for key, cost in costs.items() if "bandwidth" not in key}

    def local_segment(self, size: int) -> dict[str, float]:
        size = min(size, LARGEST_DELAYED)
        costs = {key: cost for key, cost in super().local_segment(size).items() if "bandwidth" not in key}
        beyond_rate = max(self.get("local_copy", size) - size / NOMINAL_LOOPBACK, 0)
        return costs | {"delay": beyond_rate if size >= LEAST_COPIED else 0}


def costs_text(remote: Model, local: Model) -> str:
    lines = ["[calls]", 'sendrecv = "isend"']
    for link, lender in (("remote", remote), ("local", local)):
        costs = SoftwareCosts(**vars(lender))
        lines += ["", f"[messages.{link}]", "segments = [", *costs.segment_lines(link), "]"]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=PLATFORMS.parent / "build/machines", help="as for current.py")
    options = parser.parse_args()
    for name, lenders in LENDERS.items():
        kept = [options.work / f"{lender}.pickle" for lender in lenders]
        if not all(path.exists() for path in kept):
            parser.error(f"{name} takes its costs from {' and '.join(lenders)}. Fit those with current.py first")
        path = PLATFORMS / f"{name}.toml"
        head = path.read_text(encoding="utf-8").partition(MARK)[0]
        path.write_text(head + MARK + costs_text(*(pickle.loads(each.read_bytes()) for each in kept)), encoding="utf-8")


if __name__ == "__main__":
    main()

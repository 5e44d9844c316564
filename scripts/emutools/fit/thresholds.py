"""Finds the sizes at which messages change their mode of sending."""

from collections.abc import Mapping

import numpy as np

from emutools.fit.measurements import Timings
from emutools.fit.segments import Array, Mask, Piecewise, Samples, fit_segments, roundest

DEFAULT_DETACHED_BELOW = 65536
FEWEST_SAMPLES = 10
JUMP = 1.3


def best_step(sizes: Array, above: Mask) -> float:
    """The threshold that puts the fewest samples on the wrong side."""
    distinct, index = np.unique(sizes, return_inverse=True)
    mistakes = np.concatenate([[0], np.cumsum(np.bincount(index, np.where(above, 1, -1)))])
    cut = int(np.argmin(mistakes))
    if cut == len(distinct):
        return float(distinct[-1] + 1)
    return roundest(distinct[cut - 1], distinct[cut]) if cut else 0


def jumps(curve: Piecewise) -> list[float]:
    starts = curve.starts[1:]
    return [float(start) for start in starts[curve(starts) > JUMP * curve(starts - 1)]]


def detached_threshold(timings: Mapping[str, Timings], one_way: Piecewise) -> tuple[float, str]:
    """The threshold, and how it is known."""
    if (late := timings.get("late_send")) and len(late.sizes) >= FEWEST_SAMPLES:
        size = best_step(late.sizes, late.durations > 0.7 * late.delays)
        if size > late.sizes.max():
            return size, "a lower bound: no send waited for a late receiver"
        return size, "measured: from here a send waits for a late receiver"
    if (send := timings.get("send")) and len(send.sizes) >= FEWEST_SAMPLES:
        share = send.durations / one_way(send.sizes)
        if candidates := jumps(fit_segments(send.sizes, send.durations)):
            size = min(candidates, key=lambda size: int(np.sum((share > 0.5) != (send.sizes >= size))))
        else:
            size = best_step(send.sizes, share > 0.85)
        return size, "inferred: from here a send takes most of the message's time"
    return DEFAULT_DETACHED_BELOW, "assumed: sends were not timed"


def asynchronous_threshold(timings: Mapping[str, Timings], one_way: Piecewise, detached: float) -> tuple[float, str]:
    """A late receive pays only its overhead for a message that left at once, but the transfer too for another."""
    if "recv" not in timings or "send" not in timings:
        return detached, "assumed: late receives were not timed"
    receives, sends = (timings[name].where(timings[name].sizes < detached) for name in ("recv", "send"))
    if min(len(receives.sizes), len(sends.sizes)) < FEWEST_SAMPLES:
        return detached, "assumed: too few messages were smaller"
    after_send = one_way(receives.sizes) - fit_segments(sends.sizes, sends.durations)(receives.sizes)
    shares = Samples(receives.sizes, receives.durations / np.maximum(after_send, 1e-12))

    def typical_share(low: float, high: float) -> float:
        chosen = shares.where((shares.sizes >= low) & (shares.sizes < high)).durations
        return float(np.median(chosen)) if len(chosen) >= 3 else np.nan

    # A receive with cold caches may be as slow as a transfer, so a high share alone proves nothing.
    curve = fit_segments(receives.sizes, receives.durations)
    for size in reversed(jumps(curve)):
        if typical_share(size / 2, size) < 0.75 <= typical_share(size, detached):
            return size, "measured: from here a late receive waits for the transfer"
    if np.quantile(np.abs(curve(receives.sizes) / np.maximum(after_send, 1e-12) - 1), 0.9) < 0.03:
        return 0, "measured: every late receive waits for the transfer"
    return detached, "measured: no late receive below the other threshold waits for the transfer"

"""The error of a fit on samples that it has not seen."""

from dataclasses import dataclass

import numpy as np

from emutools.fit.segments import Array, Mask, ordinary


@dataclass
class Error:
    samples: int
    single: float  # the median relative error on one sample, which its own scatter dominates
    summed: float  # the relative error on the sum of a band of like samples, averaged over the bands
    stalls: float  # the share of the time that went to stalls, which `summed` leaves out

    def __str__(self) -> str:
        return (
            f"{self.summed:.1%} on sums, {self.single:.1%} on single samples "
            f"({self.samples} samples; stalls took {self.stalls:.1%} of the time)"
        )


def left_out(keys: Array) -> Mask:
    """One distinct key in five, never the smallest or largest. All the repeats of a key go the same way."""
    distinct, index = np.unique(keys, return_inverse=True)
    return np.asarray((index % 5 == 2) & (index < len(distinct) - 1))


def error_of(predicted: Array, measured: Array) -> Error:
    """The samples come in order of size."""
    kept = ordinary(measured / np.maximum(predicted, 1e-12) / np.median(measured / np.maximum(predicted, 1e-12)))
    bands = np.array_split(np.flatnonzero(kept), np.clip(kept.sum() // 20, 1, 10))
    summed = np.mean([abs(predicted[band].sum() / measured[band].sum() - 1) for band in bands])
    single = np.median(np.abs(predicted / measured - 1))
    return Error(len(measured), float(single), float(summed), float(measured[~kept].sum() / measured.sum()))

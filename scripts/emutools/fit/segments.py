"""Fits durations with straight lines in the size, and finds where one line gives way to the next.

Sizes span nine decades, so errors are relative. A prediction adds up many messages, so the lines go through the
mean, not the median: a slow mode that takes a third of the messages must count. Only rare stalls are left out.

Dividing each error by its own sample would favour the fast ones. So errors are divided by an estimate of the mean:
first a running median, then the previous fit. Given those weights, dynamic programming finds the best breaks
exactly, with a price on each. Several curves may be fitted at once, and then share their breaks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]

STALL = 3  # times the 90th percentile
IMPOSSIBLY_FAST = 0.02  # of the typical duration
# However densely it is sampled, a decade of sizes counts for no more than so many samples of this relative error.
TOLERANCE, SAMPLES_A_DECADE = 0.03, 50
MOST_CANDIDATES = 250
FEWEST_SIZES = 4  # in a segment


@dataclass
class Samples:
    sizes: Array
    durations: Array

    def where(self, chosen: Mask) -> "Samples":
        return Samples(self.sizes[chosen], self.durations[chosen])


@dataclass
class Piecewise:
    """Line i holds from starts[i] up to starts[i + 1]. The first starts at 0. No coefficient is negative."""

    starts: Array
    intercepts: Array
    slopes: Array

    def index(self, sizes: Array) -> NDArray[np.intp]:
        return np.searchsorted(self.starts, sizes, side="right") - 1

    def __call__(self, sizes: Array) -> Array:
        index = self.index(sizes)
        return np.asarray(self.intercepts[index] + self.slopes[index] * sizes)


def roundest(below: float, above: float) -> float:
    """The multiple of the largest power of two in (below, above]. Libraries choose such thresholds."""
    shift = max((int(below) ^ int(above)).bit_length() - 1, 0)
    return float(int(above) >> shift << shift)


def by_size(samples: Samples) -> NDArray[np.intp]:
    """Equal sizes come in an arbitrary but fixed order, so that neighbours are independent."""
    return np.asarray(np.lexsort((np.random.default_rng(0).random(len(samples.sizes)), samples.sizes)))


def ordinary(ratios: Array) -> Mask:
    """Which samples are not stalls, given their ratios to a typical duration, in order of size."""
    usual_worst = ndimage.percentile_filter(ratios, 90, size=min(201, len(ratios)), mode="mirror")
    return np.asarray((ratios <= STALL * np.maximum(usual_worst, 1)) & (ratios >= IMPOSSIBLY_FAST))


def running_median(durations: Array) -> Array:
    window = int(np.clip(len(durations) // 100, 2, 15)) * 2 + 1
    return np.asarray(ndimage.median_filter(durations, size=window, mode="mirror"))


def without_stalls(samples: Samples, curve: Piecewise) -> Samples:
    order = by_size(samples)
    ordered = Samples(samples.sizes[order], samples.durations[order])
    return ordered.where(ordinary(ordered.durations / np.maximum(curve(ordered.sizes), 1e-12)))


def scatter(sizes: Array, ratios: Array) -> Array:
    """The variance of each ratio, from differences between neighbouring sizes, which a wrong fit hardly changes.
    Repeats of a size often share their luck; comparing their means keeps them from counting as independent."""
    _, index, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return np.full(len(sizes), ratios.var())
    steps = np.diff(np.bincount(index, ratios) / counts) ** 2 / (1 / counts[1:] + 1 / counts[:-1])
    smooth = ndimage.uniform_filter1d(np.append(steps, steps[-1]), min(201, len(counts) // 8 + 5), mode="mirror")
    return np.asarray(smooth[index])


def moments(samples: Samples, typical: Array, sizes: Array) -> Array:
    """For each of `sizes`, the weighted sums of 1, x, x², y, xy and y², and the number of sizes: 1 or 0."""
    kept = ordinary(samples.durations / typical)
    x, y, typical = samples.sizes[kept], samples.durations[kept], typical[kept]
    variance = scatter(x, y / typical)
    in_decade = np.searchsorted(x, x * 10**0.5, side="right") - np.searchsorted(x, x / 10**0.5)
    weights = 1 / (typical**2 * (variance + TOLERANCE**2 * in_decade / SAMPLES_A_DECADE))
    index = np.searchsorted(sizes, x)
    sums = [np.bincount(index, weights * term, len(sizes)) for term in (1, x, x * x, y, x * y, y * y)]
    return np.stack([*sums, sums[0] > 0], axis=-1)


def best_lines(sums: Array) -> tuple[Array, Array, Array]:
    """Intercepts, slopes and squared errors of least squares, with neither coefficient negative."""
    w, x, xx, y, xy, yy, count = np.moveaxis(sums, -1, 0)
    with np.errstate(all="ignore"):
        slope = (w * xy - x * y) / (w * xx - x * x)
        intercept = (y - slope * x) / w
        flat = (count < 2) | ~(slope > 0) | ~np.isfinite(slope)
        proportional = ~flat & (intercept < 0)
        slope = np.where(flat, 0, np.where(proportional, xy / xx, slope))
        intercept = np.where(flat, np.nan_to_num(y / w), np.where(proportional, 0, intercept))
    return intercept, slope, yy - intercept * y - slope * xy


def best_cuts(sums: Array, sizes: Array, price: float) -> list[int]:
    """Indices of the sizes that start a segment, but for the first. `sums` is by size, curve and moment,
    and `price` is that of one parameter."""

    def cost(totals: Array, first: Array, last: Array) -> Array:
        # The top line is extrapolated, so its slope must rest on a wide range.
        narrow = (totals[..., -1].max(axis=-1) < FEWEST_SIZES) | ((last == sizes[-1]) & (last < 2 * first))
        return np.asarray(np.where(narrow, 1e18, best_lines(totals)[2].sum(axis=-1)))

    price *= 2 * sums[..., -1].any(axis=0).sum() + 2  # a line for each curve that is present, and the cut
    edges = np.unique(np.linspace(0, len(sizes), MOST_CANDIDATES + 1).astype(int))
    bins = np.add.reduceat(sums, edges[:-1])
    best, previous = np.zeros(len(edges)), np.zeros(len(edges), int)
    for end in range(1, len(edges)):
        # Summed afresh for each end: differences of running sums would lose the small weights.
        totals = np.cumsum(bins[end - 1 :: -1], axis=0)[::-1]
        costs = best[:end] + price + cost(totals, sizes[edges[:end]], sizes[edges[end] - 1])
        previous[end], best[end] = np.argmin(costs), np.min(costs)
    path = [len(edges) - 1]
    while path[0]:
        path.insert(0, previous[path[0]])
    cuts = [int(edges[step]) for step in path]

    # Each cut moves to the best of all sizes. A segment that only bridged two candidates then goes.
    position = 1
    while position < len(cuts) - 1:
        low, high = cuts[position - 1], cuts[position + 1]
        left = cost(np.cumsum(sums[low:high], axis=0), sizes[low], sizes[low:high])
        right = cost(np.cumsum(sums[low:high][::-1], axis=0)[::-1], sizes[low:high], sizes[high - 1])
        split = left[:-1] + right[1:]
        if split.min() + price < left[-1]:
            cuts[position] = low + 1 + int(np.argmin(split))
            position += 1
        else:
            del cuts[position]
            position = max(position - 1, 1)
    return cuts[1:-1]


def fit_together(curves: Sequence[Samples], breaks: Iterable[float] = (), penalty: float = 1) -> list[Piecewise]:
    """One fit for each curve, all with the same starts, among them `breaks`. A higher penalty gives fewer."""
    curves = [Samples(curve.sizes[order], curve.durations[order]) for curve in curves for order in [by_size(curve)]]
    sizes = np.unique(np.concatenate([curve.sizes for curve in curves]))
    forced = {int(np.searchsorted(sizes, size)): float(size) for size in breaks if sizes[0] < size <= sizes[-1]}
    bounds = [0, *sorted(forced), len(sizes)]
    price = penalty * np.log(sum(len(curve.sizes) for curve in curves) + 1)
    typical = [running_median(curve.durations) for curve in curves]
    for _ in range(3):
        sums = np.stack([moments(curve, level, sizes) for curve, level in zip(curves, typical, strict=True)], axis=1)
        cuts = []
        for low, high in zip(bounds, bounds[1:], strict=False):
            cuts += [low, *(low + cut for cut in best_cuts(sums[low:high], sizes[low:high], price))]
        starts = np.array([0.0, *(forced.get(cut) or roundest(sizes[cut - 1], sizes[cut]) for cut in cuts[1:])])
        intercepts, slopes, _ = best_lines(np.add.reduceat(sums, cuts))
        fits = [Piecewise(starts, intercepts[:, number], slopes[:, number]) for number in range(len(curves))]
        for number, (fit, curve) in enumerate(zip(fits, curves, strict=True)):
            typical[number] = np.where(fit(curve.sizes) > 0, fit(curve.sizes), typical[number])
    return fits


def fit_segments(sizes: Array, durations: Array, breaks: Iterable[float] = (), penalty: float = 1) -> Piecewise:
    """Fits one curve. Durations must be positive."""
    return fit_together([Samples(np.asarray(sizes, float), np.asarray(durations, float))], breaks, penalty)[0]

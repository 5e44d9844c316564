"""Fits a kernel's duration with polynomials in m, n and k.

No coefficient is negative, so a cost is positive and grows with each dimension, however far from the samples.
Half the weight is spread evenly over the calls and half by their durations: small calls are many, but large ones
take the time. Where one polynomial cannot serve both, the calls are split by an `above` bound. Nodes and sockets
get rules of their own only where their speeds differ by more than chance and by enough to matter.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import nnls

from emutools.fit.measurements import KernelCalls
from emutools.fit.segments import IMPOSSIBLY_FAST, STALL, Array, Mask
from emutools.fit.validation import Error, error_of, left_out

TERMS = ("", "m", "n", "k", "mn", "mk", "nk", "mnk")
FEWEST_CALLS = 8
FEWEST_IN_RULE = 30
MOST_SEARCHED = 1000  # calls, when looking for a bound
SPLIT_GAIN = 0.8  # what a bound must at least reduce the squared error to
LEAST_DIFFERENCE, STANDARD_ERRORS = 0.02, 4

Place = tuple[int, int]


@dataclass
class Rule:
    above: Array  # bounds on m, n and k; 0 for none
    coefficients: Array  # of TERMS
    deviation: float  # as a fraction of the cost
    places: list[Place] = field(default_factory=list)  # empty for all


@dataclass
class Kernel:
    rules: list[Rule]
    error: Error | None = None

    def predict(self, places: Array, shapes: Array) -> Array:
        costs, terms = np.zeros(len(shapes)), terms_of(shapes)
        for rule in reversed(self.rules):
            applies = (shapes > rule.above).all(axis=1) & (at(places, rule.places) if rule.places else True)
            costs[applies] = terms[applies] @ rule.coefficients
        return costs


def at(places: Array, chosen: list[Place]) -> Mask:
    return np.asarray(np.any([(places == place).all(axis=1) for place in chosen], axis=0))


def terms_of(shapes: Array) -> Array:
    return np.stack([shapes[:, ["mnk".index(name) for name in term]].prod(axis=1) for term in TERMS], axis=1)


def importance(costs: Array) -> Array:
    return np.asarray(1 + costs / costs.mean())


def solve(terms: Array, durations: Array, typical: Array, used: list[int]) -> tuple[Array, float]:
    """The coefficients, and the sum of squared relative errors."""
    weights = np.sqrt(importance(typical)) / typical
    matrix = terms[:, used] * weights[:, None]
    scales = np.linalg.norm(matrix, axis=0)
    solution, residual = nnls(matrix / scales, durations * weights, maxiter=1000)
    coefficients = np.zeros(len(TERMS))
    coefficients[used] = solution / scales
    return coefficients, residual**2


def usable_terms(shapes: Array) -> list[int]:
    """Dimensions that are always 1 have no terms."""
    idle = {name for name, column in zip("mnk", shapes.T, strict=True) if (column == 1).all()}
    return [index for index, term in enumerate(TERMS) if not idle & set(term)]


def polynomial(shapes: Array, durations: Array, prune: bool = True) -> tuple[Array, Mask]:
    """The coefficients, and which calls are not stalls."""
    terms, used = terms_of(shapes), usable_terms(shapes)
    # A stall barely moves a fit of errors relative to each sample, which is a safe start, if a low one.
    scales = np.linalg.norm(terms[:, used] / durations[:, None], axis=0)
    start = nnls(terms[:, used] / durations[:, None] / scales, np.ones(len(durations)), maxiter=1000)[0] / scales
    typical = terms[:, used] @ start
    for _ in range(3 if prune else 1):
        ratios = durations / typical
        kept = (ratios <= STALL * np.quantile(ratios, 0.9)) & (ratios >= IMPOSSIBLY_FAST * np.median(ratios))
        coefficients, squares = solve(terms[kept], durations[kept], typical[kept], used)
        typical = terms @ coefficients
    # A term that only follows the noise could dominate for shapes unlike those measured.
    for index in list(used) if prune else []:
        if fewer := [other for other in used if other != index]:
            simpler, more_squares = solve(terms[kept], durations[kept], typical[kept], fewer)
            if more_squares <= squares * (1 + 2 * np.log(kept.sum()) / kept.sum()) + 1e-10 * kept.sum():
                used, coefficients, squares = fewer, simpler, more_squares
    return coefficients, kept


def best_bound(shapes: Array, durations: Array, whole: Array) -> Array | None:
    step = -(-len(durations) // MOST_SEARCHED)
    shapes, durations = shapes[::step], durations[::step]
    terms = terms_of(shapes)
    weights = importance(terms @ whole)

    def squares(chosen: Mask) -> float:
        costs = terms[chosen] @ polynomial(shapes[chosen], durations[chosen], prune=False)[0]
        return float(np.sum(weights[chosen] * np.log(durations[chosen] / costs) ** 2))

    varying = np.ptp(shapes, axis=0) > 0
    directions = np.unique([*np.eye(3)[varying], varying, varying & [True, True, False]], axis=0)
    needed = min(SPLIT_GAIN, len(durations) ** (-12 / len(durations)))
    best, least = None, needed * squares(np.ones(len(durations), bool)) - 1e-4 * len(durations)
    for bound in (direction * 2**power for direction in directions for power in range(int(shapes.max()).bit_length())):
        above = (shapes > bound).all(axis=1)
        if least > 0 and min(above.sum(), (~above).sum()) >= FEWEST_IN_RULE:
            total = squares(above) + squares(~above)
            if total < least:
                best, least = bound, total
    return best


def fit_rules(shapes: Array, durations: Array, above: Array, depth: int = 2) -> list[Rule]:
    coefficients, kept = polynomial(shapes, durations)
    if depth and (bound := best_bound(shapes[kept], durations[kept], coefficients)) is not None:
        large = (shapes > bound).all(axis=1)
        return [
            *fit_rules(shapes[large], durations[large], np.maximum(above, bound), depth - 1),
            *fit_rules(shapes[~large], durations[~large], above, depth - 1),
        ]
    costs = terms_of(shapes[kept]) @ coefficients
    deviation = np.sqrt(np.average((durations[kept] / costs - 1) ** 2, weights=costs))
    return [Rule(above, coefficients, float(deviation))]


def speed_classes(calls: KernelCalls, costs: Array) -> list[list[Place]]:
    """The places, from fast to slow, with those that cannot be told apart together."""
    ratios = calls.durations / costs
    kept = ratios <= STALL * np.quantile(ratios, 0.9)
    speeds = []
    for node, socket in np.unique(calls.places, axis=0).astype(int).tolist():
        here = at(calls.places, [(node, socket)]) & kept
        if here.sum() >= FEWEST_IN_RULE:
            weights = importance(costs[here]) / importance(costs[here]).sum()
            mean = weights @ ratios[here]
            speeds.append((float(mean), float(np.linalg.norm(weights * (ratios[here] - mean))), (node, socket)))
    classes: list[list[Place]] = []
    first_mean = first_error = -np.inf
    for mean, error, place in sorted(speeds):
        if not classes or mean - first_mean > max(LEAST_DIFFERENCE, STANDARD_ERRORS * np.hypot(error, first_error)):
            classes.append([])
            first_mean, first_error = mean, error
        classes[-1].append(place)
    return classes


def fit_places(calls: KernelCalls) -> Kernel:
    pooled = Kernel(fit_rules(calls.shapes, calls.durations, np.zeros(3)))
    classes = speed_classes(calls, pooled.predict(calls.places, calls.shapes))
    own = []
    for places in classes if len(classes) > 1 else []:
        here = at(calls.places, places)
        rules = fit_rules(calls.shapes[here], calls.durations[here], np.zeros(3))
        own += [replace(rule, places=sorted(places)) for rule in rules]
    return Kernel(own + pooled.rules)


def fit_kernel(calls: KernelCalls) -> Kernel:
    kernel = fit_places(calls)
    volumes = calls.shapes.prod(axis=1)
    if (out := left_out(volumes)).any():
        blind = fit_places(KernelCalls(calls.places[~out], calls.shapes[~out], calls.durations[~out]))
        unseen = np.flatnonzero(out)[np.argsort(volumes[out], kind="stable")]
        kernel.error = error_of(blind.predict(calls.places[unseen], calls.shapes[unseen]), calls.durations[unseen])
    return kernel

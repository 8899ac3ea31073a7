"""The ridge stack from moments alone. With no people to leave out, Mallows' C_p chooses the penalty."""

from dataclasses import dataclass

import numpy as np

from prstool.core.arrays import Array
from prstool.evaluate.ridge import ridge
from prstool.evaluate.summary.moments import Moments

PENALTIES = np.logspace(-0.5, -4, 8)
WORTHWHILE = 4.0  # the gain in χ² that justifies a lighter penalty; C_p alone is too easily led by noise
HOPELESS = 6.0  # a path ends this far, in χ², below its best
CLEAR = 10.0  # the lead in χ² that overturns a method's own choice


@dataclass(frozen=True, eq=False)
class Stack:
    """`r2` is what the coefficients are expected to explain in new people: the apparent R², less the optimism."""

    coefficients: Array
    r2: float


def fit_stack(moments: Moments, among: Array, groups: Array, free: bool = False) -> Stack:
    """Combine the candidates `among` into a prediction of the standardised trait.

    A candidate's penalty grows with the size of its group, so that each group has the same say before the data do,
    however fine its grid.
    """
    sd, correlation = moments.sd[among], moments.correlation[among]
    gram = moments.gram[np.ix_(among, among)] / np.outer(sd, sd)
    crowding = np.bincount(groups[among])[groups[among]]
    best, weights = Stack(np.zeros(len(groups)), -np.inf), None
    for penalty in PENALTIES:
        weights = ridge(gram, correlation, penalty * crowding, weights, free)
        if not weights.any():
            break
        # The ridge is there to steady the direction. The length is refitted, or a heavy ridge could never win.
        slope = correlation @ weights / (weights @ gram @ weights)
        used = np.flatnonzero(weights)
        freedom = max(1.0, slope * degrees_of_freedom(gram[np.ix_(used, used)], penalty * crowding[used]))
        r2 = slope * correlation @ weights - 2 * freedom / moments.n
        if moments.n * (r2 - best.r2) > WORTHWHILE:
            coefficients = np.zeros(len(groups))
            coefficients[among] = slope * weights / sd
            best = Stack(coefficients, float(r2))
        elif moments.n * (best.r2 - r2) > HOPELESS:
            break
    return best


def degrees_of_freedom(gram: Array, penalties: Array) -> float:
    """The trace of the hat matrix, tr G(G + diag(penalties))⁻¹."""
    return float(len(penalties) - np.diag(np.linalg.inv(gram + np.diag(penalties))) @ penalties)


def clearly_better(stack: Stack, candidate: int, moments: Moments) -> bool:
    alone = max(moments.correlation[candidate], 0) ** 2 - 2 / moments.n
    return bool(moments.n * (stack.r2 - alone) > CLEAR)

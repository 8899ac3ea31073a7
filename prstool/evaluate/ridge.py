"""Ridge regression from a Gram matrix, so that people and summary statistics share one solver."""

import numpy as np

from prstool.core.arrays import Array

TOLERANCE = 1e-9  # of the gradient, relative to the largest cross-product


def ridge(gram: Array, cross: Array, penalty: float | Array, start: Array | None, free: bool) -> Array:
    """As `nonnegative_ridge`, but `free` weights may take either sign."""
    if free:
        return np.asarray(np.linalg.solve(_penalised(gram, penalty), cross))
    return nonnegative_ridge(gram, cross, penalty, start)


def nonnegative_ridge(gram: Array, cross: Array, penalty: float | Array, start: Array | None = None) -> Array:
    """Minimise ½w'(gram + diag(penalty))w − cross'w over w ≥ 0. The sum in brackets must be positive definite.

    `start` is the solution of a nearby problem, such as the previous penalty's. This is Lawson and Hanson's active-set
    method, with a bolder step that frees and fixes many weights at once wherever that lowers the objective.
    """
    system = _penalised(gram, penalty)
    weights = _positive_solution(system, cross, cross > 0 if start is None else start > 0)
    while True:
        pull = np.where(weights > 0, 0, cross - system @ weights)
        wanted = pull > TOLERANCE * np.abs(cross).max(initial=0)
        if not wanted.any():
            return weights
        # Where the free weights are at their optimum, the objective is −½cross'w.
        better = _positive_solution(system, cross, (weights > 0) | wanted)
        if cross @ better <= cross @ weights:
            better = _free_one(system, cross, weights, int(pull.argmax()))
        if cross @ better <= cross @ weights:  # what is left is rounding
            return weights
        weights = better


def _penalised(gram: Array, penalty: float | Array) -> Array:
    return np.asarray(gram + np.diag(np.broadcast_to(penalty, len(gram))).astype(np.float64))


def _solve(system: Array, cross: Array, free: Array) -> Array:
    weights = np.zeros(len(cross))
    weights[free] = np.linalg.solve(system[free][:, free], cross[free])
    return weights


def _positive_solution(system: Array, cross: Array, free: Array) -> Array:
    """Solve for the free weights, fixing at 0 those that come out negative, until none does."""
    while ((weights := _solve(system, cross, free)) < 0).any():
        free = weights > 0
    return weights


def _free_one(system: Array, cross: Array, weights: Array, freed: int) -> Array:
    """Free one weight and move towards the new optimum, fixing each weight that reaches 0 on the way."""
    free = weights > 0
    free[freed] = True
    while ((target := _solve(system, cross, free)) < 0).any():
        blocked = np.flatnonzero(target < 0)
        steps = weights[blocked] / (weights[blocked] - target[blocked])
        weights = np.maximum(weights + steps.min() * (target - weights), 0)
        free[blocked[steps.argmin()]] = False
    return target

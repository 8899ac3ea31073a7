"""The cross-validated ridge stack of many scores, and the averaging of stacks (Hoggart et al. 2024)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prstool.core.arrays import Array
from prstool.evaluate.people.regression import MOST_NEWTON_STEPS, Outcome, standardise
from prstool.evaluate.ridge import ridge

PENALTIES = np.logspace(3, -2, 16)
STALE = 0.1  # root mean square change in the linear predictor that calls for a new quadratic approximation
HOPELESS = 3.0  # a path ends this far below its best log-likelihood


@dataclass(frozen=True, eq=False)
class Stack:
    """`coefficients` are for the scores as given.

    `held_out` is each person's score, less its covariates' part, and `error` the mean deviance, in fits without them.
    """

    coefficients: Array
    held_out: Array
    error: float
    penalty: float


class _Quadratic:
    """The loss near a linear predictor as weighted least squares, with the covariates projected out."""

    def __init__(self, scores: Array, outcome: Outcome, predictor: Array) -> None:
        mean, variance = outcome.moments(predictor)
        self.origin = predictor
        self.root = np.sqrt(variance)
        self.working = predictor + (outcome.trait - mean) / variance
        basis = np.linalg.qr(outcome.basis * self.root[:, None])[0]
        self.covariate_leverage = (basis**2).sum(axis=1)
        self.response = self.root * self.working - basis @ (basis.T @ (self.root * self.working))
        basis = basis.astype(np.float32)
        self.scores = scores.T * self.root.astype(np.float32)  # a row a score, so that a subset is cheap to take
        self.scores -= (self.scores @ basis) @ basis.T
        self.gram = (self.scores @ self.scores.T).astype(np.float64) / len(outcome)
        self.cross = (self.scores @ self.response.astype(np.float32)).astype(np.float64) / len(outcome)

    def solve(self, penalty: float, start: Array | None, free: bool) -> Array:
        return ridge(self.gram, self.cross, penalty, start, free)

    def predictor(self, weights: Array) -> Array:
        return np.asarray(self.working - (self.response - weights.astype(np.float32) @ self.scores) / self.root)

    def left_out(self, weights: Array, penalty: float) -> tuple[Array, Array]:
        """Each person's linear predictor and score in a fit without them, with the set of scores in use held fixed."""
        used = np.flatnonzero(weights)
        scores, system = self.scores[used], self.gram[used][:, used] + penalty * np.eye(len(used))
        solved = np.linalg.inv(system).astype(np.float32) @ scores
        leverage = np.einsum("ji,ji->i", solved, scores) / scores.shape[1]
        fitted = weights[used].astype(np.float32) @ scores
        residual = (self.response - fitted) / np.maximum(1 - self.covariate_leverage - leverage, 1e-6)
        return self.working - residual / self.root, (fitted - leverage * residual) / self.root


def fit_stack(scores: Array, outcome: Outcome, free: bool = False, penalties: Array = PENALTIES) -> Stack:
    """Minimise mean deviance/2 + γ‖w‖²/2 over w ≥ 0 on the standardised scores, with γ chosen by leave-one-out."""
    standard, spread = standardise(np.asfortranarray(scores, np.float32))
    linear = outcome.family == "gaussian"
    loss, weights = _Quadratic(standard, outcome, outcome.baseline), None
    path: list[tuple[Stack, Array]] = []
    for penalty in map(float, penalties):
        weights = loss.solve(penalty, weights, free)
        if not linear and _distance(loss.predictor(weights), loss.origin) > STALE:
            loss = _Quadratic(standard, outcome, loss.predictor(weights))
            weights = loss.solve(penalty, weights, free)
        predictor, held_out = loss.left_out(weights, penalty)
        path.append((Stack(weights, held_out, outcome.deviances(predictor).mean(), penalty), predictor))
        likelihood = outcome.log_likelihood(np.array([stack.error for stack, _ in path]))
        if likelihood[-1] < likelihood.max() - HOPELESS:
            break
    best, predictor = min(path, key=lambda step: step[0].error)
    weights = best.coefficients
    for _ in range(0 if linear else MOST_NEWTON_STEPS):
        loss = _Quadratic(standard, outcome, predictor)
        weights = loss.solve(best.penalty, weights, free)
        if _distance(predictor := loss.predictor(weights), loss.origin) < 1e-2:
            break
    return replace(best, coefficients=weights / spread)


def _distance(one: Array, other: Array) -> float:
    return float(np.sqrt(np.mean((one - other) ** 2)))


def average_stacks(stacks: Sequence[Stack], outcome: Outcome) -> tuple[Stack, Array]:
    """The average of stacks on the same scores, and their shares in it, which follow their held-out likelihoods."""
    errors = np.array([stack.error for stack in stacks])
    likelihood = outcome.log_likelihood(errors)
    odds = np.exp(likelihood - likelihood.max())
    shares = odds / odds.sum()
    coefficients = shares @ np.array([stack.coefficients for stack in stacks])
    return Stack(coefficients, shares @ np.array([stack.held_out for stack in stacks]), shares @ errors, np.nan), shares


def baseline_error(outcome: Outcome) -> float:
    """The leave-one-out error of the covariates alone."""
    return fit_stack(np.zeros((len(outcome), 1)), outcome, penalties=PENALTIES[:1]).error

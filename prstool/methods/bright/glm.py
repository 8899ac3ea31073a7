"""Penalised generalised linear models, many at a time, so that one decoding of the genotypes serves them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prstool.core.arrays import Array
from prstool.evaluate.people.regression import Outcome, inverse_information
from prstool.kernels.descent import sweep_people
from prstool.methods.bright.design import Design
from prstool.methods.bright.penalty import penalty_shape, penalty_value
from prstool.methods.bright.settings import PenaltySettings

TOLERANCE_IN_SE = 0.02
FOLD_TOLERANCE_IN_SE = 0.05  # a fold only has to rank the cells
SINGLE_PRECISION_TOLERANCE = 1e-5  # a tighter one needs residuals in double precision
SMALLEST_VARIANCE = 1e-5
MOST_HALVINGS = 12
ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Fold:
    """The people that fit a model, with everyone's predictor from covariates alone and from those with the prior."""

    training: Array
    scales: Array
    baseline: Array
    prior: Array
    mix: Array


class Fit:
    """One η in one fold: an ordinary penalised GLM for the response ỹ = (y + ηm)/(1+η).

    `predictor` is θ for everyone, so the people held out are predicted along the way.
    """

    def __init__(self, design: Design, outcome: Outcome, fold: Fold, eta: float, settings: PenaltySettings) -> None:
        self.terms, self.outcome, self.fold, self.eta, self.settings = design.terms, outcome, fold, eta, settings
        self.response = (outcome.trait + eta * outcome.moments(fold.prior)[0]) / (1 + eta)
        self.shares = fold.training / fold.training.sum()
        self.predictor = fold.baseline.copy()
        self.beta = np.zeros(self.terms.starts[-1])
        self.watched = np.zeros(len(self.terms.multipliers), bool)
        self.failed = False
        standard_error = (fold.training @ outcome.moments(fold.baseline)[1]) ** -0.5
        share = TOLERANCE_IN_SE if fold.training.all() else FOLD_TOLERANCE_IN_SE
        self.tolerance = float(settings.tolerance or share * standard_error / np.sqrt(1 + eta))
        self._precision = np.float32 if self.tolerance > SINGLE_PRECISION_TOLERANCE or not settings.tolerance else float
        self._goal = np.empty(np.diff(self.terms.starts).max())

    def reweight(self, lam: float) -> None:
        """Start a sweep: take the quadratic approximation at θ, and refit the intercept and covariates to it."""
        mean, variance = self.outcome.moments(self.predictor)
        variance = np.maximum(variance, SMALLEST_VARIANCE)
        weights, residual, basis = variance * self.shares, (self.response - mean) / variance, self.outcome.basis
        shift = basis @ (inverse_information(basis, weights) @ (basis.T @ (weights * residual)))
        self._weights, self._residual = weights.astype(self._precision), (residual - shift).astype(self._precision)
        self._working = self.predictor + shift + self._residual
        self._previous = None if self.outcome.family == "gaussian" else self.beta.copy()
        self._strength = lam / (1 + self.eta)
        convex = self.settings.penalty == "lasso"
        self._bound = 0.25 if self.outcome.family == "bernoulli" and not convex else variance[self.fold.training].max()
        self._shape = penalty_shape(self._strength, self.settings)
        self._largest = float(np.sqrt(self.shares @ shift**2))

    def sweep(self, groups: Array, columns: Array, everything: bool) -> None:
        problem = columns, groups, self.terms.starts, self.terms.multipliers, self.fold.scales, self._weights
        state = self.beta, self._residual, self.watched, self._goal
        moved = sweep_people(*problem, *state, everything, self._bound, *self._shape, self.tolerance)
        self._largest = max(self._largest, moved)

    def settle(self) -> bool:
        """End a sweep, halving its step while the objective rises. True when nothing moved beyond the tolerance."""
        predictor = self._working - self._residual
        if self._previous is not None and self._largest > self.tolerance:
            before = self._objective(self.predictor, self._previous)
            for _ in range(MOST_HALVINGS):
                if self._objective(predictor, self.beta) <= before + ROUNDING:
                    break
                predictor, self.beta = (predictor + self.predictor) / 2, (self.beta + self._previous) / 2
                self.watched |= self.terms.lengths(self.beta) > 0
        self.predictor = predictor
        self.failed = not np.isfinite(predictor).all()
        return self.failed or self._largest <= self.tolerance

    def _objective(self, predictor: Array, beta: Array) -> float:
        """The mean of b(θ) − ỹθ, and the penalty, whose γ is relative to the curvature bound."""
        bernoulli = self.outcome.family == "bernoulli"
        cumulant = np.logaddexp(0, predictor) if bernoulli else np.exp(np.minimum(predictor, 300))
        penalty = self._bound * penalty_value(self.terms, beta, self._strength / self._bound, self.settings)
        return float(self.shares @ (cumulant - self.response * predictor)) + penalty


def converge(design: Design, fits: Sequence[Fit], lam: float, most_sweeps: int) -> None:
    """Sweep the watched variants until they settle, then all of them, until none enters. Failures are marked."""
    sweeps = dict.fromkeys(fits, 0)

    def unsettled(moving: list[Fit], everything: bool) -> list[Fit]:
        watched = np.logical_or.reduce([fit.watched for fit in moving]) | everything
        for fit in moving:
            fit.reweight(lam)
        for groups, columns in design.pieces(np.flatnonzero(watched)):
            for fit in moving:
                fit.sweep(groups, columns, everything)
        moving = [fit for fit in moving if not fit.settle()]
        for fit in moving:
            sweeps[fit] += 1
            fit.failed = sweeps[fit] >= most_sweeps
        return [fit for fit in moving if not fit.failed]

    unfinished = list(fits)
    while unfinished := [fit for fit in unfinished if not fit.failed]:
        moving = unfinished
        while moving:
            moving = unsettled(moving, everything=False)
        if unfinished := [fit for fit in unfinished if not fit.failed]:
            unfinished = unsettled(unfinished, everything=True)

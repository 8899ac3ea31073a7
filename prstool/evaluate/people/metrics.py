"""A score's accuracy, written as functions of means over people.

A bootstrap sample only reweights people, so one matrix product gives those means in every sample. A regression is
carried from the whole set to a sample by one Newton step, and the AUC by its first-order expansion; the errors of
both are of a smaller order than the width of an interval.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from prstool.core.arrays import Array
from prstool.evaluate.people.criteria import share_below
from prstool.evaluate.people.regression import Outcome, inverse_information, standardise

# Takes terms, people down, and gives their means in the whole set (first row) and in each bootstrap sample.
Means = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Refit:
    """A regression's mean deviance and last coefficient in each sample."""

    deviance: Array
    slope: Array


def refit(outcome: Outcome, design: Array, means: Means, offset: Array | float = 0.0) -> Refit:
    coefficients, predictor = outcome.fit(design, offset)
    mean, variance = outcome.moments(predictor)
    sampled = means(np.column_stack([outcome.deviances(predictor), design * (outcome.trait - mean)[:, None]]))
    gradient = sampled[:, 1:]
    step = len(outcome) * gradient @ inverse_information(design, variance)
    return Refit(sampled[:, 0] - (step * gradient).sum(axis=1), coefficients[-1] + step[:, -1])


class Metrics:
    """Measures scores against one outcome. Each metric is an array over the samples of `means`."""

    def __init__(self, outcome: Outcome, means: Means, prevalence: float | None = None) -> None:
        self.outcome, self.means, self.prevalence = outcome, means, prevalence
        self.covariates = outcome.basis * np.sqrt(len(outcome))
        self.without = refit(outcome, self.covariates, means).deviance

    def of(self, score: Array) -> Mapping[str, Array]:
        outcome, people = self.outcome, len(self.outcome)
        standard = standardise(score[:, None])[0][:, 0]
        design = np.column_stack([self.covariates, standard])
        fit = refit(outcome, design, self.means)
        per_sd = fit.slope * np.sqrt(self.variance(standard) * people / (people - 1))
        if outcome.family == "poisson":
            return {"r2": 1 - fit.deviance / self.without, "deviance": fit.deviance, "log_rate_ratio_per_sd": per_sd}
        if outcome.family == "bernoulli":
            metrics = {"r2": nagelkerke(fit.deviance, self.without), "auc": self.auc(score), "log_or_per_sd": per_sd}
            return metrics | ({"liability_r2": self.liability(design, self.prevalence)} if self.prevalence else {})
        return {
            "r2": adjusted_r2(fit.deviance, self.without, people - self.covariates.shape[1]),
            "incremental_r2": (self.without - fit.deviance) / self.variance(outcome.trait),
            "correlation": self.correlation(standard),
            "slope_per_sd": per_sd,
            "mse": fit.deviance,
            "mspe": refit(outcome, self.covariates, self.means, score).deviance,
        }

    def variance(self, values: Array) -> Array:
        centred = values - values.mean()
        mean, square = self.means(np.column_stack([centred, centred**2])).T
        return np.asarray(square - mean**2)

    def correlation(self, score: Array) -> Array:
        trait = self.outcome.trait - self.outcome.trait.mean()
        x, y, xx, yy, xy = self.means(np.column_stack([score, trait, score**2, trait**2, score * trait])).T
        return np.asarray((xy - x * y) / np.sqrt((xx - x**2) * (yy - y**2)))

    def auc(self, score: Array) -> Array:
        """The mean share of controls below a case, plus that of cases above a control, less the AUC itself."""
        cases = self.outcome.trait == 1
        below, above = share_below(score, score[~cases]), 1 - share_below(score, score[cases])
        share, of_cases, of_controls = self.means(np.column_stack([cases, cases * below, ~cases * above])).T
        return np.asarray(of_cases / share + of_controls / (1 - share) - below[cases].mean())

    def liability(self, design: Array, prevalence: float) -> Array:
        linear = Outcome("gaussian", self.outcome.trait, self.outcome.covariates)
        observed = 1 - refit(linear, design, self.means).deviance / refit(linear, self.covariates, self.means).deviance
        return liability_r2(observed, self.means(linear.trait[:, None])[:, 0], prevalence)


def adjusted_r2(squares: Array, squares_without: Array, freedom_without: int) -> Array:
    """1 − (RSS₁/df₁)/(RSS₀/df₀): the share of the variance left by the covariates that the score explains."""
    return np.asarray(1 - (squares / (freedom_without - 1)) / (squares_without / freedom_without))


def nagelkerke(deviance: Array, deviance_without: Array) -> Array:
    """From mean deviances with and without the score."""
    return np.asarray(np.expm1(deviance - deviance_without) / np.expm1(-deviance_without))


def liability_r2(observed: Array, case_share: Array, prevalence: float) -> Array:
    """R² on the 0/1 scale carried to the liability scale, allowing for oversampled cases (Lee et al. 2012)."""
    threshold = NormalDist().inv_cdf(1 - prevalence)
    density, variance = NormalDist().pdf(threshold), prevalence * (1 - prevalence)
    scale = variance**2 / (density**2 * case_share * (1 - case_share))
    shift = density / prevalence * (case_share - prevalence) / (1 - prevalence)
    return np.asarray(scale * observed / (1 + scale * shift * (shift - threshold) * observed))

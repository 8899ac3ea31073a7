"""How well single candidates predict the tuning people's trait."""

import numpy as np

from prstool.core.arrays import Array
from prstool.core.errors import UsageError
from prstool.evaluate.people.regression import Outcome, standardise


def criterion_name(asked: str, family: str) -> str:
    if asked == "auc" and family != "bernoulli":
        raise UsageError("--criterion auc needs a binary trait. Use --criterion correlation.")
    return asked if asked != "auto" else "auc" if family == "bernoulli" else "correlation"


def criterion_values(name: str, scores: Array, outcome: Outcome) -> Array:
    """The criterion of each column; NaN for a constant one, which is never chosen."""
    standard, spread = standardise(scores)
    if name == "correlation":
        values = partial_correlations(standard, outcome)
    elif name == "auc":
        cases = outcome.trait == 1
        values = np.array([share_below(np.sort(score[cases]), score[~cases]).mean() for score in scores.T])
    else:
        predictors = (outcome.fit(outcome.basis, score - score.mean())[1] for score in scores.T)
        values = np.array([outcome.deviances(predictor).mean() for predictor in predictors])
    return np.where(np.isfinite(spread), values, np.nan)


def partial_correlations(scores: Array, outcome: Outcome) -> Array:
    """Each score's correlation with the trait, once the covariates are regressed out of both."""
    trait = standardise(outcome.residualise(outcome.trait.astype(np.float64))[:, None])[0][:, 0]
    adjusted = standardise(outcome.residualise(scores))[0]
    return np.asarray(trait.astype(scores.dtype) @ adjusted / len(trait), np.float64)


def share_below(values: Array, others: Array) -> Array:
    """The share of `others` that lie below each value, with ties counting a half. Its mean is the AUC."""
    ordered = np.sort(others)
    return np.asarray(
        (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(ordered))
    )

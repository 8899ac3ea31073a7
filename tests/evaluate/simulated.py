"""Simulated traits and models for the tests of tuning and measuring."""

import numpy as np
import polars as pl

from prstool.core.candidates import Candidates
from prstool.evaluate.people.regression import Outcome
from prstool.io.models import Model

FAMILIES = ["gaussian", "bernoulli", "poisson"]


def simulate(random, family, people, effect=0.5):
    """A true score, and an outcome that depends on it and on two covariates, one of them correlated with it."""
    score = random.normal(size=people)
    covariates = random.normal(size=(people, 2)) + np.outer(score, [0.3, 0])
    predictor = effect * score + covariates @ [0.3, -0.2]
    if family == "gaussian":
        trait = 5 + predictor + random.normal(size=people)
    elif family == "bernoulli":
        trait = random.random(people) < 1 / (1 + np.exp(1 - predictor))
    else:
        trait = random.poisson(np.exp(predictor / 2))
    return score, Outcome(family, trait.astype(float), covariates)


def noisy_copies(random, score, count, noise=1.0):
    """Candidates that share one error and have a smaller one each, as those of one grid do."""
    shared, own = random.normal(size=(len(score), 1)), random.normal(size=(len(score), count))
    return (score[:, None] + noise * (0.8 * shared + 0.6 * own)).astype(np.float32)


def model_of(name, count, method=None, **columns):
    """A model with a table but no variants, for what works from scores alone."""
    table = pl.DataFrame({"step": np.arange(2.0, count + 2), **columns})
    return Model(name, Candidates(method or name, pl.DataFrame(), np.empty((0, count)), table))


def unrelated(people):
    ids = [f"person{number}" for number in range(people)]
    nothing = pl.lit(None, pl.String)
    return pl.DataFrame({"FID": ids, "IID": ids}).with_columns(FAMILY=nothing, GROUP=nothing)

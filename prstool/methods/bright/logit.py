"""The logit link: a quadratic approximation of the likelihood around a logistic LASSO fit of the target."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.statistics import correlation_of_t
from prstool.core.variants import drop_where
from prstool.io.matching.match import match_variants
from prstool.io.weights.files import Weights
from prstool.ld.study import Study
from prstool.methods.bright.target import Target, summary_target


@dataclass(frozen=True, eq=False)
class Logit:
    """A logistic LASSO fit of the target GWAS's own people.

    `lasso` is b̂, in log odds per allele. `corr_pred` is r̂ = Z'μ̂/n, for standardised genotypes and the fitted
    probabilities μ̂. `fitted_variance` is v, the mean of μ̂(1−μ̂); without it the trait's variance stands in.
    """

    lasso: Weights
    corr_pred: Weights
    case_fraction: float
    fitted_variance: float | None = None


def logit_target(study: Study, logit: Logit) -> Target:
    trait_variance = logit.case_fraction * (1 - logit.case_fraction)
    v = logit.fitted_variance or trait_variance
    people = 1 / (4 * trait_variance) if study.binary else 1  # for each unit of the study's effective N
    genome = study.genome
    r = correlation_of_t(genome["Z"].to_numpy(), genome["N"].to_numpy() * people) * np.sqrt(trait_variance)
    predicted, lasso = _on_panel(logit.corr_pred, study), np.nan_to_num(_on_panel(logit.lasso, study))
    target = summary_target(study)
    variants = target.variants.with_columns(R=pl.Series((r - predicted[genome["ROW"].to_numpy()]) / v).fill_nan(None))
    variants, dropped = drop_where(variants, {f"not in {logit.corr_pred.name}": pl.col("R").is_null()}, study.name)
    if variants.is_empty():
        raise DataError(logit.corr_pred.name, f"it has no variant of {study.name}", "Give r̂ for the GWAS's variants")
    target = Target(study.with_genome(genome, dropped), variants, study.n * people, 1.0, v)
    target = target.with_rows(np.flatnonzero(lasso))
    rows, sd = target.variants["ROW"].to_numpy(), target.variants["SD"].to_numpy()
    return target.with_columns([pl.Series("LASSO", lasso[rows] * sd)])


def _on_panel(values: Weights, study: Study) -> Array:
    """The file's value for each variant of the LD source, signed for its A1; NaN where the file has none."""
    values.require_additive()
    if values.scores.width != 1:
        raise DataError(values.name, f"it has {values.scores.width} columns of values", "Give one")
    match = match_variants(values.variants, study.ld.variants, (values.name, study.ld.name), study.settings)
    placed = np.full(study.ld.variants.height, np.nan)
    placed[match.reference] = values.scores.to_series().to_numpy()[match.query] * match.sign
    return placed

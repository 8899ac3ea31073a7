"""Tuning models on a GWAS, in place of people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prstool.core.arrays import Array
from prstool.core.variants import all_dropped
from prstool.evaluate.guards import check_candidates
from prstool.evaluate.placed import PlacedPool, place_pool
from prstool.evaluate.pool import Pool
from prstool.evaluate.results import FINAL, Tuned, Validation, metrics_table
from prstool.evaluate.settings import ValidateSettings
from prstool.evaluate.summary.choice import tune_moments
from prstool.evaluate.summary.guards import check_refits
from prstool.evaluate.summary.moments import Moments, score_moments, trait_covariances
from prstool.evaluate.summary.within import describe, unmeasured, within
from prstool.io.models import Model
from prstool.io.settings import MatchSettings
from prstool.ld.study import Study


@dataclass(frozen=True)
class Refit:
    """After a pseudo-split: the same models fitted on the whole GWAS, and the part that the others were fitted on."""

    models: Sequence[Model]
    train: Study


def tune_on_gwas(
    models: Sequence[Model], study: Study, settings: ValidateSettings, matching: MatchSettings, refit: Refit | None
) -> Tuned:
    if refit:
        check_refits(models, refit.models, study, refit.train)
    placed = place_pool(Pool.of(models), study.ld, matching, study.settings.chr)
    moments, usable = score_moments(within(placed, study), study), placed.pool.usable
    check_candidates(placed.pool, moments.correlation * np.sqrt(moments.n), study.name)
    if refit:
        twins, placed = placed, place_pool(Pool.of(refit.models), study.ld, matching, study.settings.chr)
        moments = replace(moments, with_trait=moments.with_trait - splitting_noise(twins, placed, refit.train, study))
    pool = placed.pool
    moments = replace(moments, with_trait=np.where(usable & pool.usable, moments.with_trait, np.nan))
    choice = tune_moments(pool, moments, np.sqrt(study.trait_variance), settings)
    apparent = _correlation(moments, choice.scores[FINAL])
    figures = {"r2": apparent**2, "correlation": apparent}.items()
    validation = Validation(
        models=pool.models,
        tuning=pool.tuning_table(choice.criterion, choice.values, choice.scores[FINAL], moments.sd),
        metrics=metrics_table((FINAL, "tune", name, value, None, None, round(study.n)) for name, value in figures),
        dropped=all_dropped([study.dropped, placed.dropped, unmeasured(placed, study)]),
        family=study.family,
        sets={"tune": describe(study)},
        procedure=_procedure(pool, choice.scores[FINAL], study, settings, refit is not None),
        notes=list(placed.notes),
    )
    return Tuned(validation, placed.combine(choice.scores))


def splitting_noise(twins: PlacedPool, refits: PlacedPool, train: Study, tune: Study) -> Array:
    """What the split's random draw adds to each refitted candidate's covariance with the trait in the tuning part.

    A refit knows nothing of the draw, so this has mean 0 and can be subtracted without bias. A refit also resembles
    its twin from the training part, so subtracting it removes most of the twin's noise.
    """
    in_train, in_tune = (trait_covariances(within(refits, part), part) for part in (train, tune))
    # A twin with far smaller weights, as under a strict threshold, has only a part of its refit's noise.
    size = trait_covariances(within(twins, train), train) / np.where(in_train > 0, in_train, np.inf)
    return np.asarray(np.clip(size, 0, 1) * (in_tune - in_train) * train.n / (train.n + tune.n))


def _correlation(moments: Moments, coefficients: Array) -> float:
    used = coefficients != 0
    return float(moments.with_trait[used] @ coefficients[used] / np.sqrt(coefficients @ moments.gram @ coefficients))


def _procedure(pool: Pool, coefficients: Array, study: Study, settings: ValidateSettings, refitted: bool) -> str:
    used = np.flatnonzero(coefficients)
    if settings.select == "best":
        choice = "The best single candidate was chosen"
    elif len(used) == 1 and pool.favoured[used[0]]:
        choice = f"The own choice of {pool.models[pool.owner[used[0]]].name} was kept, as no stack was clearly better"
    else:
        choice = "Candidates were combined by ridge regression, with the penalty chosen by Mallows' Cp,"
    source = "a pseudo-split of the training GWAS" if refitted else "an independent GWAS"
    text = f"{choice} on {source} (N = {study.n:,.0f}), with LD from {study.ld.size:,} people."
    return f"{text} The result was applied to the same grids fitted on the whole GWAS." if refitted else text

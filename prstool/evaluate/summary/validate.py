"""`validate` when a GWAS stands in for the tuning people, the test people, or both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import MODEL_COLUMNS, Candidates
from prstool.core.errors import UsageError
from prstool.core.variants import all_dropped
from prstool.evaluate.people.validate import validate
from prstool.evaluate.pool import Pool
from prstool.evaluate.results import FINAL, Validation, metrics_table
from prstool.evaluate.settings import ValidateSettings
from prstool.evaluate.summary import guards
from prstool.evaluate.summary.moments import Moments, score_moments, trait_covariances
from prstool.evaluate.summary.placed import PlacedPool, named_scores, place_pool
from prstool.evaluate.summary.testing import describe, measure_on_gwas, measure_on_people, spelled_by
from prstool.evaluate.summary.tuning import tune_moments
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.models import Model
from prstool.io.people.phenotypes import Phenotypes
from prstool.io.settings import MatchSettings
from prstool.ld.study import Study


@dataclass(frozen=True)
class Refit:
    """After a pseudo-split: the same models fitted on the whole GWAS, and the part that the others were fitted on."""

    models: Sequence[Model]
    train: Study


class _Tuned(NamedTuple):
    """A validation that awaits its test and its weights. `released` says which of `scores` each weights file holds."""

    validation: Validation
    scores: Candidates
    released: dict[str, str]


def validate_on_gwas(
    models: Sequence[Model],
    tune: Study | Phenotypes | None,
    test: Study | Phenotypes | None = None,
    genotypes: Genotypes | None = None,
    settings: ValidateSettings | None = None,
    matching: MatchSettings | None = None,
    trait: str = "",
    refit: Refit | None = None,
) -> Validation:
    """Combine the models' candidates in `tune`, and measure the result in `test`. Each is a GWAS or people.

    People need their `genotypes`. The weights are spelled as the genotypes are, or else as the LD is.
    With no `tune`, a finished score is measured as it is.
    """
    settings, matching = settings or ValidateSettings(), matching or MatchSettings()
    guards.check_roles([*models, *(refit.models if refit else [])], tune, test, settings)
    if isinstance(tune, Study):
        validation, scores, released = _tune_on_gwas(models, tune, settings, matching, refit)
    elif tune is not None and genotypes is not None:
        validation, scores, released = _tune_on_people(models, genotypes, tune, settings, matching)
    elif tune is None and isinstance(test, Study):
        validation, scores, released = _untuned(models, test, matching)
    else:
        raise UsageError("Give a tuning GWAS, tuning people with their genotypes, or a finished score's test GWAS.")
    later = replace(matching, liftover=None)  # tuned scores are already in the build of the genotypes or the LD
    if genotypes is not None and not isinstance(tune, Phenotypes):
        scores, match = spelled_by(genotypes, scores, later)
        validation = replace(validation, dropped=all_dropped([validation.dropped, match.dropped]))
        if isinstance(test, Phenotypes):
            validation = measure_on_people(validation, scores, genotypes, match.reference, test, settings)
    elif isinstance(test, Phenotypes):
        raise UsageError("Test people need their genotypes, and go with a tuning GWAS here.")
    if isinstance(test, Study):
        validation = measure_on_gwas(validation, scores, test, settings, later)
    names = scores.table["score"].to_list()
    wanted = released if settings.each_method else {FINAL: FINAL}
    weights = {name: scores.weights_of(names.index(score)) for name, score in wanted.items()}
    return replace(validation, weights=weights, trait=trait)


def _tune_on_gwas(
    models: Sequence[Model], study: Study, settings: ValidateSettings, matching: MatchSettings, refit: Refit | None
) -> _Tuned:
    guards.check_not_fitted_on(models, study)
    if refit:
        guards.check_refits(models, refit.models, study, refit.train)
    placed = place_pool(Pool.of(models), study, matching)
    moments = score_moments(placed.within(study), study)
    usable = placed.pool.usable
    guards.check_candidates(placed.pool, moments, study.name)
    if refit:
        twins, placed = placed, place_pool(Pool.of(refit.models), study, matching)
        noise = splitting_noise(twins, placed, refit.train, study)
        moments = replace(moments, with_trait=moments.with_trait - noise)
    moments = replace(moments, with_trait=np.where(usable & placed.pool.usable, moments.with_trait, np.nan))
    tuned = tune_moments(placed.pool, moments, np.sqrt(study.trait_variance), settings)
    released = {
        method: next(label for label, score in tuned.scores.items() if score is own)
        for method, own in tuned.methods.items()
    }
    apparent = _correlation(moments, tuned.scores[FINAL])
    figures = {"r2": apparent**2, "correlation": apparent}
    validation = Validation(
        models=placed.pool.models,
        weights={},
        tuning=placed.pool.tuning_table(tuned.criterion, tuned.values, tuned.scores[FINAL], moments.sd),
        metrics=metrics_table(
            (FINAL, "tune", name, value, None, None, round(study.n)) for name, value in figures.items()
        ),
        dropped=all_dropped([study.dropped, placed.unplaced, placed.unmeasured(study)]),
        family="bernoulli" if study.binary else "gaussian",
        sets={"tune": describe(study)},
        procedure=_procedure(placed.pool, tuned.scores[FINAL], study, settings, refit is not None),
    )
    return _Tuned(validation, placed.combine(tuned.scores), released | {FINAL: FINAL})


def _untuned(models: Sequence[Model], test: Study, matching: MatchSettings) -> _Tuned:
    pool = Pool.of(models)
    if len(models) > 1 or (len(pool) > 1 and not pool.favoured.any()):
        raise UsageError(f"There are {len(pool):,} candidates to choose from. Give --tune or --tune-sumstats.")
    placed, chosen = place_pool(pool, test, matching), 1.0 * (np.arange(len(pool)) == pool.favoured.argmax())
    validation = Validation(
        models=pool.models,
        weights={},
        tuning=pool.tuning_table("correlation", np.full(len(pool), np.nan), chosen),
        metrics=metrics_table([]),
        dropped=placed.unplaced,
        family="bernoulli" if test.binary else "gaussian",
        procedure="The score was measured as it was given, with no tuning.",
    )
    return _Tuned(validation, placed.combine({FINAL: chosen}), {FINAL: FINAL})


def splitting_noise(twins: PlacedPool, refits: PlacedPool, train: Study, tune: Study) -> Array:
    """What the split's random draw adds to each refitted candidate's covariance with the trait in the tuning part.

    A refit knows nothing of the draw, so this has mean 0 and can be subtracted without bias. A refit also resembles
    its twin from the training part, so subtracting it removes most of the twin's noise.
    """
    in_train, in_tune = (trait_covariances(refits.within(part), part) for part in (train, tune))
    # A twin with far smaller weights, as under a strict threshold, has only a part of its refit's noise.
    size = trait_covariances(twins.within(train), train) / np.where(in_train > 0, in_train, np.inf)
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
    return text + " The result was applied to the same grids fitted on the whole GWAS." * refitted


def _tune_on_people(
    models: Sequence[Model], genotypes: Genotypes, tune: Phenotypes, settings: ValidateSettings, matching: MatchSettings
) -> _Tuned:
    # Nested cross-validation, which a report calls for, is not needed beside a test GWAS.
    validation = validate(models, genotypes, tune, None, replace(settings, each_method=True, report=False), matching)
    several = len(validation.weights) > 2
    released = {name: name if several else FINAL for name in validation.weights}
    names = list(dict.fromkeys([FINAL, *released.values()]))
    long = pl.concat(validation.weights[name].with_columns(SCORE=pl.lit(name)) for name in names)
    wide = long.pivot("SCORE", index=MODEL_COLUMNS, values="WEIGHT", aggregate_function="sum").sort("CHR", "POS")
    weights = wide.select(names).fill_null(0).to_numpy()
    return _Tuned(validation, named_scores(wide.select(MODEL_COLUMNS), weights, names), released)

"""`validate`: tune models on people or on a GWAS, then measure the result on other people or on another GWAS."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prstool.core.candidates import GIVEN_WEIGHTS
from prstool.core.errors import UsageError
from prstool.core.progress import log
from prstool.core.variants import all_dropped
from prstool.evaluate.guards import overlap_notes
from prstool.evaluate.people.guards import check_not_trained_on, check_sets, outcome_of
from prstool.evaluate.people.testing import measure_on_people
from prstool.evaluate.people.tuning import tune_on_people
from prstool.evaluate.placed import place_pool
from prstool.evaluate.pool import Pool
from prstool.evaluate.results import FINAL, SCORE_NAME, Tuned, Validation, metrics_table
from prstool.evaluate.settings import ValidateSettings
from prstool.evaluate.summary.guards import check_independent, check_not_fitted_on
from prstool.evaluate.summary.testing import measure_on_gwas
from prstool.evaluate.summary.tuning import Refit, tune_on_gwas
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.models import Model
from prstool.io.people.phenotypes import Phenotypes
from prstool.io.settings import MatchSettings
from prstool.io.weights.respell import warn_if_ids_break_plink
from prstool.ld.source import LdSource
from prstool.ld.study import Study

Sample = Phenotypes | Study  # people, or a GWAS that stands in for them


def validate(
    models: Sequence[Model],
    tune: Sample | None,
    test: Sample | None = None,
    genotypes: Genotypes | None = None,
    settings: ValidateSettings | None = None,
    matching: MatchSettings | None = None,
    refit: Refit | None = None,
) -> Validation:
    """Combine the models' candidates in `tune`, and measure the result in `test`.

    With no `test`, tuning people are cross-validated. With no `tune`, a finished score is measured as it is.
    People need their `genotypes`. The weights are spelled as the genotypes are, or else as the LD is.
    """
    settings, matching = settings or ValidateSettings(), matching or MatchSettings()
    later = replace(matching, liftover=None)  # tuned scores are already in the build of the genotypes or the LD
    notes = _check_samples(models, refit.models if refit else [], tune, test, settings)
    if isinstance(tune, Phenotypes):
        tuned = tune_on_people(models, tune, _required(genotypes), settings, matching, tested=test is not None)
    elif isinstance(tune, Study):
        tuned = tune_on_gwas(models, tune, settings, matching, refit)
        tuned = _spelled_by(genotypes, tuned, later) if genotypes else tuned
    elif isinstance(test, Phenotypes):
        tuned = _untuned(models, _required(genotypes).keep(test.rows), settings, matching)
    else:
        tuned = _untuned(models, test.ld if test and not genotypes else _required(genotypes), settings, matching)
    validation, scores = tuned
    if isinstance(test, Phenotypes):
        validation = measure_on_people(tuned, test, _required(genotypes), settings)
    elif isinstance(test, Study):
        validation = measure_on_gwas(tuned, test, settings, later)
    notes += [*validation.notes, *overlap_notes(validation.metrics)]
    for note in notes:
        log.warning(note)
    methods = Pool(validation.models).score_names if settings.each_method else {}
    released = {method: score for method, score in methods.items() if method != GIVEN_WEIGHTS} | {FINAL: FINAL}
    weights = {
        name: scores.weights_of(scores.table["score"].to_list().index(score)) for name, score in released.items()
    }
    if genotypes:
        warn_if_ids_break_plink(weights[FINAL]["ID"], genotypes.variants, genotypes.name)
    return replace(validation, weights=weights, notes=notes)


def _required(genotypes: Genotypes | None) -> Genotypes:
    if genotypes is None:
        raise UsageError("Tuning and test people need their genotypes.")
    return genotypes


def _check_samples(
    models: Sequence[Model],
    refits: Sequence[Model],
    tune: Sample | None,
    test: Sample | None,
    settings: ValidateSettings,
) -> list[str]:
    """Refuse samples that are not independent of the models or each other, and options that they cannot serve."""
    if (measured := test or tune) is None:
        raise UsageError("Give people or a GWAS to tune on, to test on, or both.")
    if settings.group and not (isinstance(measured, Phenotypes) and (test or settings.report)):
        raise UsageError("--group needs people to measure accuracy in: --test, or cross-validation with the report.")
    if settings.group and isinstance(measured, Phenotypes) and not measured.people["GROUP"].count():
        raise UsageError(f"Nobody in {measured.source} has a {settings.group}. In Python, give it to read_phenotypes.")
    if settings.prevalence and measured.family != "bernoulli":
        raise UsageError("--prevalence applies to a binary trait only.")
    notes = list(check_sets(tune, test)) if isinstance(tune, Phenotypes) and isinstance(test, Phenotypes) else []
    if people := [sample for sample in (tune, test) if isinstance(sample, Phenotypes)]:
        outcome_of(people[-1])  # before the long work
        check_not_trained_on([*models, *refits], people)
    if isinstance(test, Study):
        check_not_fitted_on([*models, *refits], test)
    if isinstance(tune, Study):
        check_not_fitted_on(models, tune)
        if isinstance(test, Study):
            check_independent(tune, test)
    return notes


def _untuned(
    models: Sequence[Model], source: Genotypes | LdSource, settings: ValidateSettings, matching: MatchSettings
) -> Tuned:
    """A model's only candidate, or its own choice."""
    pool = Pool.of(models)
    if len(models) > 1 or (len(pool) > 1 and not pool.favoured.any()):
        raise UsageError(
            f"There are {len(pool):,} candidates to choose from. Give --tune or --tune-sumstats, or one weights file."
        )
    placed = replace(place_pool(pool, source, matching, settings.chr), own_frequencies=True)
    chosen = pool.alone(int(pool.favoured.argmax()))
    validation = Validation(
        models=pool.models,
        tuning=pool.tuning_table("correlation", np.full(len(pool), np.nan), chosen),
        metrics=metrics_table([]),
        dropped=placed.dropped,
        procedure="The score was taken as it was given, with no tuning.",
        notes=list(placed.notes),
    )
    return Tuned(validation, placed.combine({FINAL: chosen}))


def _spelled_by(genotypes: Genotypes, tuned: Tuned, matching: MatchSettings) -> Tuned:
    """Scores that were tuned on a GWAS, on the variants that a cohort has. They keep the LD's frequencies."""
    validation, scores = tuned
    placed = replace(place_pool(Pool([Model(SCORE_NAME, scores)]), genotypes, matching), own_frequencies=True)
    dropped, notes = all_dropped([validation.dropped, placed.dropped]), [*validation.notes, *placed.notes]
    each_alone = dict(zip(scores.table["score"], np.eye(len(scores)), strict=True))
    return Tuned(replace(validation, dropped=dropped, notes=notes), placed.combine(each_alone))

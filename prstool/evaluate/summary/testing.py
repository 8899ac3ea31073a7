"""Measuring tuned scores, given as candidates with their names in the column `score`, on a GWAS or on people."""

from dataclasses import replace

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import Candidates
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.variants import VARIANT_COLUMNS, all_dropped
from prstool.evaluate.people import guards
from prstool.evaluate.people.validate import assess
from prstool.evaluate.pool import Pool
from prstool.evaluate.results import FINAL, Validation, metrics_table
from prstool.evaluate.scoring.sums import additive_values, sum_scores
from prstool.evaluate.settings import ValidateSettings
from prstool.evaluate.summary.accuracy import metric_rows
from prstool.evaluate.summary.effect import associate
from prstool.evaluate.summary.guards import WRONG_WAY
from prstool.evaluate.summary.placed import place_pool
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.matching.match import Match, match_variants
from prstool.io.models import Model
from prstool.io.people.phenotypes import Phenotypes
from prstool.io.settings import MatchSettings
from prstool.io.weights.respell import warn_if_ids_break_plink
from prstool.ld.study import Study

TUNED_SCORE = "the tuned score"


def describe(study: Study) -> str:
    return f"a GWAS of {'effective ' * study.binary}size {study.n:,.0f}"


def measure_on_gwas(
    validation: Validation, scores: Candidates, study: Study, settings: ValidateSettings, matching: MatchSettings
) -> Validation:
    placed = place_pool(Pool([Model(TUNED_SCORE, scores)]), study, matching)
    ((_, match),) = placed.within(study)
    weights = np.zeros((study.variants.height, len(scores)))
    weights[match.reference] = scores.dense(match.query) * match.sign[:, None]
    names = scores.table["score"].to_list()
    tested = associate(weights, study)
    z = float(tested.z[names.index(FINAL)])
    if np.isnan(z):
        cause = f"the variance of {TUNED_SCORE} is not positive with this LD"
        raise DataError(study.ld.name, cause, "Give a larger panel, or an LD cache, of the test GWAS's ancestry")
    if z < -guards.SIGNIFICANT_Z:
        raise DataError(study.name, f"{TUNED_SCORE} points the wrong way in it (z = {z:.1f})", WRONG_WAY)
    table = metrics_table(metric_rows(names, tested, study.binary, settings.prevalence))
    return _with_test(
        validation, table, z, describe(study), all_dropped([study.dropped, placed.unplaced, placed.unmeasured(study)])
    )


def spelled_by(genotypes: Genotypes, scores: Candidates, matching: MatchSettings) -> tuple[Candidates, Match]:
    """The scores on the variants that a cohort has, with its ids and alleles, and the match that found them."""
    match = match_variants(scores.variants, genotypes.variants, (TUNED_SCORE, genotypes.name), matching)
    warn_if_ids_break_plink(genotypes.variants["ID"][match.reference], genotypes.variants, genotypes.name)
    frequency = np.abs(match.swapped - scores.variants["A1_FREQ"].to_numpy()[match.query])
    variants = genotypes.variants.select(VARIANT_COLUMNS)[match.reference].with_columns(A1_FREQ=frequency)
    weights = scores.dense(match.query) * match.sign.astype(np.float32)[:, None]
    return replace(scores, variants=variants, weights=weights), match


def measure_on_people(
    validation: Validation,
    scores: Candidates,
    genotypes: Genotypes,
    rows: Array,
    test: Phenotypes,
    settings: ValidateSettings,
) -> Validation:
    """`scores` are spelled by the genotypes, and `rows` are their variants there."""
    outcome = guards.outcome_of(test)
    values = additive_values(scores.variants["A1_FREQ"].to_numpy())
    sums = sum_scores(genotypes.keep(test.rows), rows, values, scores.dense, len(scores))
    named = dict(zip(scores.table["score"], sums.T, strict=True))
    z = guards.check_direction(named[FINAL], outcome, test.source)
    table, curves = assess(named, test, "test", settings)
    validation = replace(validation, curves=curves, family=test.family)
    return _with_test(validation, table, z, guards.describe_set(test), test.dropped)


def _with_test(validation: Validation, table: pl.DataFrame, z: float, words: str, dropped: pl.DataFrame) -> Validation:
    notes = [note for note in guards.accuracy_notes(table, z) if note not in validation.notes]
    for note in notes:
        log.warning(note)
    return replace(
        validation,
        metrics=pl.concat([table, validation.metrics]),
        dropped=all_dropped([validation.dropped, dropped]),
        sets=validation.sets | {"test": words},
        notes=[*validation.notes, *notes],
    )

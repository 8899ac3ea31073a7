"""Measuring scores in people who took no part in tuning them."""

from dataclasses import replace

import polars as pl

from prstool.core.arrays import Array
from prstool.evaluate.guards import check_direction, signal_notes
from prstool.evaluate.people.accuracy import measure
from prstool.evaluate.people.curves import score_curves
from prstool.evaluate.people.guards import describe_set, outcome_of
from prstool.evaluate.results import BASE_ONLY, FINAL, TARGET_ONLY, Curves, Tuned, Validation
from prstool.evaluate.scoring.sums import additive_values, sum_scores
from prstool.evaluate.settings import ValidateSettings
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.people.phenotypes import Phenotypes


def measure_on_people(tuned: Tuned, test: Phenotypes, genotypes: Genotypes, settings: ValidateSettings) -> Validation:
    """The scores are summed from the very weights that are released, whose ROW is in `genotypes`."""
    validation, scores = tuned
    rows, values = scores.variants["ROW"].to_numpy(), additive_values(scores.variants["A1_FREQ"].to_numpy())
    sums, _ = sum_scores(genotypes.keep(test.rows), rows, values, scores.dense, len(scores))
    metrics, curves, z = assess(dict(zip(scores.table["score"], sums.T, strict=True)), test, "test", settings)
    check_direction(z, test.source)
    validation = replace(validation, curves=curves, family=test.family, notes=[*validation.notes, *signal_notes(z)])
    return validation.with_test(metrics, describe_set(test), describe_intervals(settings), test.dropped)


def assess(
    scores: dict[str, Array], people: Phenotypes, name: str, settings: ValidateSettings
) -> tuple[pl.DataFrame, Curves | None, float]:
    """The metrics of named scores, the report's curves, and the z of the released score."""
    outcome = outcome_of(people)
    drawn = {model: scores[model] for model in (FINAL, TARGET_ONLY, BASE_ONLY) if model in scores}
    curves = score_curves(drawn, outcome) if settings.report else None
    z = float(outcome.z_scores(scores[FINAL][:, None])[0])
    return measure(scores, outcome, people.people, name, settings), curves, z


def describe_intervals(settings: ValidateSettings) -> str:
    """The end of a sentence on how accuracy was measured."""
    text = f", with 95% intervals from {settings.bootstrap:,} bootstrap samples that keep families together"
    text += f" (seed {settings.seed})."
    return f"{text} The prevalence was taken as {settings.prevalence:g}." if settings.prevalence else text

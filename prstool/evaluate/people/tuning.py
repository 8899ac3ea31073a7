"""Tuning models on people."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.variants import all_dropped
from prstool.evaluate.guards import check_candidates, signal_notes
from prstool.evaluate.people.accuracy import metric_rows
from prstool.evaluate.people.choice import tune_scores
from prstool.evaluate.people.guards import describe_set, outcome_of
from prstool.evaluate.people.nested import FOLDS, cross_validate
from prstool.evaluate.people.regression import Outcome
from prstool.evaluate.people.resampling import families
from prstool.evaluate.people.stack import baseline_error
from prstool.evaluate.people.testing import assess, describe_intervals
from prstool.evaluate.placed import PlacedPool, place_pool
from prstool.evaluate.pool import Pool, merit_of
from prstool.evaluate.results import FINAL, Choice, MetricRow, Tuned, Validation, metrics_table
from prstool.evaluate.scoring.sums import score_candidates
from prstool.evaluate.settings import ValidateSettings
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.models import Model
from prstool.io.people.phenotypes import Phenotypes
from prstool.io.settings import MatchSettings

T_95_OF_TEN = 2.262


def tune_on_people(
    models: Sequence[Model],
    tune: Phenotypes,
    genotypes: Genotypes,
    settings: ValidateSettings,
    matching: MatchSettings,
    tested: bool,
) -> Tuned:
    """Unless the result is to be `tested` elsewhere, its accuracy comes from nested cross-validation."""
    pool, outcome, genotypes = Pool.of(models), outcome_of(tune), genotypes.keep(tune.rows)
    placed = place_pool(pool, genotypes, matching, settings.chr)
    scores = candidate_scores(placed, genotypes)
    z = outcome.z_scores(scores)
    check_candidates(pool, np.where(z == 0, np.nan, z), tune.source)
    choice = tune_scores(pool, scores, outcome, settings)
    validation = Validation(
        models=pool.models,
        tuning=pool.tuning_table(choice.criterion, choice.values, choice.scores[FINAL], scores.std(axis=0)),
        metrics=_apparent_fit(choice.apply(scores)[FINAL], outcome, settings),
        dropped=all_dropped([placed.dropped, tune.dropped]),
        family=tune.family,
        stacks=pl.DataFrame(choice.stacks) if choice.stacks else None,
        sets={"tune": describe_set(tune)},
        procedure=_procedure(pool, choice, tune, settings),
        notes=[*placed.notes, *_tuning_notes(pool, choice, outcome, settings)],
    )
    if settings.report and (not tested or settings.select == "best"):
        held_out = cross_validate(pool, scores, outcome, families(tune.people), settings)
        fold_mean = metrics_table(_fold_mean(choice.criterion, held_out.criterion, len(tune)))
        validation = replace(validation, metrics=pl.concat([fold_mean, validation.metrics]))
        if not tested:
            validation = _with_cross_validation(validation, held_out.scores, tune, settings)
    return Tuned(validation, placed.combine(choice.scores))


def candidate_scores(placed: PlacedPool, genotypes: Genotypes) -> Array:
    """People down and candidates across. A missing call counts as these people's mean."""
    pool = placed.pool
    scores = np.empty((genotypes.people.height, len(pool)), np.float32, order="F")
    for place, (model, match) in enumerate(zip(pool.models, placed.matches, strict=True)):
        sums = score_candidates(model.candidates, genotypes, match, placed.frequency[placed.places(match)])
        sums[:, ~model.candidates.usable] = 0
        if not np.isfinite(sums).all():
            raise DataError(model.name, "some of its weights are not finite numbers", "Fit it again")
        scores[:, pool.owner == place] = sums
    return scores


def _with_cross_validation(
    validation: Validation, scores: dict[str, Array], tune: Phenotypes, settings: ValidateSettings
) -> Validation:
    metrics, curves, z = assess(scores, tune, "cv", settings)
    how = f"Accuracy was measured by nested {FOLDS}-fold cross-validation{describe_intervals(settings)}"
    return replace(
        validation,
        metrics=pl.concat([metrics, validation.metrics]),
        curves=curves,
        procedure=f"{validation.procedure} {how}",
        notes=[*validation.notes, *signal_notes(z)],
    )


def _apparent_fit(score: Array, outcome: Outcome, settings: ValidateSettings) -> pl.DataFrame:
    """The fit in the tuning people themselves. It gets no interval, as it is no estimate of accuracy."""
    rows = metric_rows({FINAL: score}, outcome, np.arange(len(outcome)), "tune", replace(settings, report=False))
    return metrics_table(rows).filter(pl.col("METRIC").is_in(["r2", "auc", "correlation"]))


def _fold_mean(criterion: str, values: Array, people: int) -> Iterator[MetricRow]:
    if len(values) == FOLDS:  # a fold with no case has no AUC
        mean, half = values.mean(), T_95_OF_TEN * values.std(ddof=1) / np.sqrt(FOLDS)
        yield FINAL, "cv", f"fold_mean_{criterion}", mean, mean - half, mean + half, people


def _tuning_notes(pool: Pool, choice: Choice, outcome: Outcome, settings: ValidateSettings) -> Iterator[str]:
    merit = merit_of(choice.criterion, choice.values)
    for place, model in enumerate(pool.models):
        best = pool.best(merit, pool.owner == place)
        if best is None:
            yield f"{model.name} takes no part, as none of its candidates gives these people different scores."
        # A stack does not rest on one candidate, so there only the edges that a method names are worth a warning.
        elif (choice.scores[FINAL][best] if settings.select == "best" else "edges" in model.candidates.facts) and (
            edges := ", ".join(pool.on_edge(best))
        ):
            yield f"The best candidate of {model.name} is on the edge of its grid ({edges}); a wider one may do better."
    for row in choice.stacks:
        log.debug("{SCORE}: {MODEL} has weight {SHARE:.3f}, error {ERROR:.6g}, penalty {PENALTY:.4g}".format(**row))
    if choice.stacks and min(row["ERROR"] for row in choice.stacks) >= baseline_error(outcome):
        yield "No model beats the covariates alone in cross-validation, so the weights may well be noise."


def _procedure(pool: Pool, choice: Choice, tune: Phenotypes, settings: ValidateSettings) -> str:
    people = describe_set(tune)
    used = np.flatnonzero(choice.scores[FINAL])
    if settings.select == "best":
        criterion = choice.criterion.replace("auc", "AUC")
        text = f"The single candidate with the best {criterion} in {people} was chosen."
    elif len(pool.methods) == 1 and len(used) == 1 and pool.favoured[used[0]]:
        text = f"The method's own untuned choice was kept, as no stack was clearly better in {people}."
    else:
        ridge = "ridge" if settings.free_weights else "non-negative ridge"
        text = (
            f"In {people}, each model's candidates were stacked by {ridge} regression, with the penalty chosen by"
            " leave-one-out cross-validation, and a method's stacks were averaged by their cross-validated likelihoods."
        )
        if len(pool.methods) > 1:
            text += " The methods were blended by the posterior mean of their shares."
    if tune.covariate_names:
        text += f" The covariates were {', '.join(tune.covariate_names)}."
    return text

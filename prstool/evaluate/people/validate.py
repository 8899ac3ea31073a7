"""Tuning models on people, and measuring the result on others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import UsageError
from prstool.core.progress import log
from prstool.core.variants import all_dropped
from prstool.evaluate.people import guards
from prstool.evaluate.people.accuracy import measure, metric_rows
from prstool.evaluate.people.curves import score_curves
from prstool.evaluate.people.nested import FOLDS, cross_validate
from prstool.evaluate.people.regression import Outcome
from prstool.evaluate.people.resampling import families
from prstool.evaluate.people.stack import baseline_error
from prstool.evaluate.people.tuning import BASE_ONLY, TARGET_ONLY, Tuned, tune_scores
from prstool.evaluate.pool import Pool, merit_of
from prstool.evaluate.results import FINAL, Curves, MetricRow, Validation, metrics_table
from prstool.evaluate.scored import match_pool
from prstool.evaluate.settings import ValidateSettings
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.models import Model
from prstool.io.people.phenotypes import Phenotypes
from prstool.io.settings import MatchSettings
from prstool.io.weights.respell import warn_if_ids_break_plink

T_95_OF_TEN = 2.262


def validate(
    models: Sequence[Model],
    genotypes: Genotypes,
    tune: Phenotypes,
    test: Phenotypes | None = None,
    settings: ValidateSettings | None = None,
    matching: MatchSettings | None = None,
    trait: str = "",
) -> Validation:
    """Combine the models' candidates in the tuning people, and measure the result on the test people.

    Without test people, accuracy comes from nested cross-validation. `trait` names the trait in the report.
    """
    settings, pool = settings or ValidateSettings(), Pool.of(models)
    if settings.prevalence and tune.family != "bernoulli":
        raise UsageError("--prevalence applies to a binary trait only.")
    sets = {"tune": tune} if test is None else {"tune": tune, "test": test}
    notes = [] if test is None else list(guards.check_sets(tune, test))
    outcome, *_ = [guards.outcome_of(people) for people in sets.values()]
    guards.check_not_trained_on(pool, list(sets.values()))
    matched = match_pool(pool, genotypes, tune.rows, matching or MatchSettings(), settings.chr)
    scores, *test_scores = matched.scores([people.rows for people in sets.values()])
    guards.check_candidates(pool, scores, outcome, tune.source)

    tuned = tune_scores(pool, scores, outcome, settings)
    notes += _tuning_notes(pool, tuned, outcome, settings)
    tables, curves, z = [_apparent_fit(tuned.apply(scores)[FINAL], outcome, settings)], None, None
    if settings.report and (test is None or settings.select == "best"):
        held_out = cross_validate(pool, scores, outcome, families(tune.people), settings)
        tables.append(metrics_table(_fold_mean(tuned.criterion, held_out.criterion, len(tune))))
        if test is None:
            z = float(outcome.z_scores(held_out.scores[FINAL][:, None])[0])
            table, curves = assess(held_out.scores, tune, "cv", settings)
            tables.append(table)
    if test is not None:
        final_scores = tuned.apply(test_scores[0])
        z = guards.check_direction(final_scores[FINAL], guards.outcome_of(test), test.source)
        table, curves = assess(final_scores, test, "test", settings)
        tables.append(table)
    metrics = pl.concat(reversed(tables))
    notes += guards.accuracy_notes(metrics, z)
    for note in notes:
        log.warning(note)

    released = (tuned.methods if settings.each_method else {}) | {FINAL: tuned.scores[FINAL]}
    weights = {name: matched.weights(coefficients) for name, coefficients in released.items()}
    warn_if_ids_break_plink(weights[FINAL]["ID"], genotypes.variants, genotypes.name)
    return Validation(
        models=pool.models,
        weights=weights,
        tuning=pool.tuning_table(tuned.criterion, tuned.values, tuned.scores[FINAL], scores.std(axis=0)),
        metrics=metrics,
        dropped=all_dropped([matched.dropped, *(people.dropped for people in sets.values())]),
        trait=trait,
        family=tune.family,
        stacks=pl.DataFrame(tuned.stacks) if tuned.stacks else None,
        curves=curves,
        sets={name: guards.describe_set(people) for name, people in sets.items()},
        procedure=_procedure(pool, tuned, tune, test, settings),
        notes=notes,
    )


def assess(
    scores: dict[str, Array], people: Phenotypes, name: str, settings: ValidateSettings
) -> tuple[pl.DataFrame, Curves | None]:
    """The metrics of named scores, "final" among them, in people who did not tune them, and the report's curves."""
    outcome = guards.outcome_of(people)
    drawn = {model: scores[model] for model in (FINAL, TARGET_ONLY, BASE_ONLY) if model in scores}
    curves = score_curves(drawn, outcome) if settings.report else None
    return measure(scores, outcome, people.people, name, settings), curves


def _apparent_fit(score: Array, outcome: Outcome, settings: ValidateSettings) -> pl.DataFrame:
    """The fit in the tuning people themselves. It gets no interval, as it is no estimate of accuracy."""
    rows = metric_rows({FINAL: score}, outcome, np.arange(len(outcome)), "tune", replace(settings, report=False))
    return metrics_table(rows).filter(pl.col("METRIC").is_in(["r2", "auc", "correlation"]))


def _fold_mean(criterion: str, values: Array, people: int) -> Iterator[MetricRow]:
    if len(values) == FOLDS:  # a fold with no case has no AUC
        mean, half = values.mean(), T_95_OF_TEN * values.std(ddof=1) / np.sqrt(FOLDS)
        yield FINAL, "cv", f"fold_mean_{criterion}", mean, mean - half, mean + half, people


def _tuning_notes(pool: Pool, tuned: Tuned, outcome: Outcome, settings: ValidateSettings) -> Iterator[str]:
    merit = merit_of(tuned.criterion, tuned.values)
    for place, model in enumerate(pool.models):
        best = pool.best(merit, pool.owner == place)
        if best is None:
            yield f"{model.name} takes no part, as none of its candidates gives these people different scores."
        # A stack does not rest on one candidate, so there only the edges that a method names are worth a warning.
        elif (tuned.scores[FINAL][best] if settings.select == "best" else "edges" in model.candidates.facts) and (
            edges := ", ".join(pool.on_edge(best))
        ):
            yield f"The best candidate of {model.name} is on the edge of its grid ({edges}); a wider one may do better."
    for row in tuned.stacks:
        log.debug("{SCORE}: {MODEL} has weight {SHARE:.3f}, error {ERROR:.6g}, penalty {PENALTY:.4g}".format(**row))
    if tuned.stacks and min(row["ERROR"] for row in tuned.stacks) >= baseline_error(outcome):
        yield "No model beats the covariates alone in cross-validation, so the weights may well be noise."


def _procedure(pool: Pool, tuned: Tuned, tune: Phenotypes, test: Phenotypes | None, settings: ValidateSettings) -> str:
    people = guards.describe_set(tune)
    used = np.flatnonzero(tuned.scores[FINAL])
    if settings.select == "best":
        criterion = tuned.criterion.replace("auc", "AUC")
        text = f"The single candidate with the best {criterion} in {people} was chosen."
    elif len(pool.methods) == 1 and len(used) == 1 and pool.favoured[used[0]]:
        text = f"The method's own untuned choice was kept, as no stack was clearly better in {people}."
    else:
        text = (
            f"In {people}, each model's candidates were stacked by {'non-negative ' * (not settings.free_weights)}ridge"
            " regression, with the penalty chosen by leave-one-out cross-validation, and a method's stacks were"
            " averaged by their cross-validated likelihoods."
        )
        text += " The methods were blended by the posterior mean of their shares." * (len(pool.methods) > 1)
    if tune.covariate_names:
        text += f" The covariates were {', '.join(tune.covariate_names)}."
    where = f"by nested {FOLDS}-fold cross-validation" if test is None else f"in a separate {guards.describe_set(test)}"
    text += f" Accuracy was measured {where}, with 95% intervals from {settings.bootstrap:,} bootstrap samples"
    text += f" that keep families together (seed {settings.seed})."
    return text + (f" The prevalence was taken as {settings.prevalence:g}." if settings.prevalence else "")

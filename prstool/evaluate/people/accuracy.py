"""The rows of NAME.metrics.tsv for scores of people who took no part in tuning them."""

from collections.abc import Iterator, Mapping
from math import exp

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.progress import log
from prstool.core.statistics import Z_95
from prstool.evaluate.people.metrics import Metrics
from prstool.evaluate.people.regression import Outcome
from prstool.evaluate.people.resampling import Bootstrap, families, interval
from prstool.evaluate.results import FINAL, MetricRow, metrics_table, versus
from prstool.evaluate.settings import ValidateSettings

FEWEST_PEOPLE = 20  # beyond one for each covariate; no figure rests on fewer
FEWEST_CASES = 5
MOST_GROUPS = 50
COMPARED = ("r2", "auc")


def measurable(outcome: Outcome) -> bool:
    if len(outcome) < FEWEST_PEOPLE + outcome.covariates.shape[1]:
        return False
    if outcome.family == "bernoulli":
        return bool(min(outcome.trait.sum(), len(outcome) - outcome.trait.sum()) >= FEWEST_CASES)
    return bool(np.ptp(outcome.trait) > 0)


def measure(
    scores: Mapping[str, Array], outcome: Outcome, people: pl.DataFrame, name: str, settings: ValidateSettings
) -> pl.DataFrame:
    """Every metric of every score, overall and in each GROUP of `people`, and the released score's quantiles."""
    family = families(people)
    rows = [*metric_rows(scores, outcome, family, name, settings), *quantile_rows(scores[FINAL], outcome, name)]
    groups, too_small = people["GROUP"].drop_nulls().unique().sort(), 0
    for group in groups:
        members = np.flatnonzero((people["GROUP"] == group).fill_null(False))
        if measurable(part := outcome.among(members)):
            theirs = {model: score[members] for model, score in scores.items()}
            rows += metric_rows(theirs, part, family[members], f"{name}:{settings.group}={group}", settings)
        else:
            too_small += 1
    if too_small:
        log.warning(f"{too_small} of the {len(groups)} groups have too few people, or too few cases, to be measured.")
    return metrics_table(rows)


def metric_rows(
    scores: Mapping[str, Array], outcome: Outcome, family: Array, name: str, settings: ValidateSettings
) -> Iterator[MetricRow]:
    bootstrap = Bootstrap(family, settings.bootstrap if settings.report else 0, settings.seed)
    metrics = Metrics(outcome, bootstrap.means, settings.prevalence)
    with np.errstate(divide="ignore", invalid="ignore"):  # a constant score, or a resample with no case
        measured = {model: metrics.of(score) for model, score in scores.items()}
    for model, of_model in measured.items():
        for metric, values in of_model.items():
            value, low, high = interval(values)
            if metric in ("auc", "correlation") and high is not None:
                high = min(high, 1.0)
            yield model, name, metric, value, low, high, len(outcome)
            if metric.startswith("log_"):
                low, high = (None if limit is None else _ratio(limit) for limit in (low, high))
                yield model, name, metric.removeprefix("log_"), _ratio(value), low, high, len(outcome)
    for model, of_model in measured.items():
        for metric in COMPARED:
            if model != FINAL and metric in of_model:
                lead = measured[FINAL][metric] - of_model[metric]
                yield versus(model), name, f"{metric}_difference", *interval(lead), len(outcome)


def _ratio(logarithm: float) -> float:
    return exp(min(logarithm, 700))


def quantile_rows(score: Array, outcome: Outcome, name: str) -> Iterator[MetricRow]:
    """The risk, with Wilson's interval, or the trait's mean in each tenth of the score; in fifths for few people."""
    parts = 10 if len(outcome) >= 50 * FEWEST_PEOPLE else min(5, len(outcome) // FEWEST_PEOPLE)
    quantile = np.minimum((np.searchsorted(np.sort(score), score) * parts) // len(score), parts - 1)
    for part in range(parts):
        trait = outcome.trait[quantile == part]
        people = len(trait)
        if people < FEWEST_PEOPLE // 2:  # tied scores stay together, and may empty a quantile
            continue
        mean = float(trait.mean())
        if outcome.family == "bernoulli":
            kind, padded = "risk", people + Z_95**2
            centre = (people * mean + Z_95**2 / 2) / padded
            half = Z_95 * np.sqrt(people * mean * (1 - mean) + Z_95**2 / 4) / padded
        else:
            kind, centre, half = "mean", mean, Z_95 * trait.std(ddof=1) / np.sqrt(people)
        yield FINAL, name, f"{kind}_in_quantile_{part + 1}_of_{parts}", mean, centre - half, centre + half, people

"""Nested cross-validation: the accuracy of the whole tuning procedure when there are no test people."""

from dataclasses import dataclass

import numpy as np

from prstool.core.arrays import Array
from prstool.core.parallel import in_parallel
from prstool.evaluate.people.choice import tune_scores
from prstool.evaluate.people.criteria import criterion_name, criterion_values
from prstool.evaluate.people.regression import Outcome, standardise
from prstool.evaluate.people.resampling import assign_folds
from prstool.evaluate.pool import Pool
from prstool.evaluate.results import FINAL
from prstool.evaluate.settings import TuningSettings

FOLDS = 10


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each person's scores as tuned on the other folds, and the released score's criterion in each fold."""

    scores: dict[str, Array]
    criterion: Array


def cross_validate(pool: Pool, scores: Array, outcome: Outcome, family: Array, settings: TuningSettings) -> HeldOut:
    fold = assign_folds(family, outcome, FOLDS, settings.seed)

    def held_out(number: int) -> dict[str, Array]:
        tuned = tune_scores(pool, scores[fold != number], outcome.among(fold != number), settings)
        return tuned.apply(scores)

    folds = list(in_parallel(held_out, range(FOLDS), "Cross-validating", 6 * scores.nbytes))
    pooled = {}
    for name in (name for name in folds[0] if all(name in other for other in folds)):
        # Folds may differ in their scores' level and units, which pooling would mistake for differences between people.
        standard, spread = standardise(np.column_stack([tuned[name] for tuned in folds]))
        pooled[name] = standard[np.arange(len(fold)), fold] * np.median(np.where(np.isfinite(spread), spread, 0))
    criterion = criterion_name(settings.criterion, outcome.family)
    parts = ((folds[number][FINAL][fold == number, None], outcome.among(fold == number)) for number in range(FOLDS))
    values = [criterion_values(criterion, score, part)[0] for score, part in parts if np.ptp(part.trait) > 0]
    return HeldOut(pooled, np.array(values))

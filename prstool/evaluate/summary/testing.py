"""Measuring scores on an independent GWAS."""

from dataclasses import replace

import numpy as np

from prstool.core.errors import DataError
from prstool.core.variants import all_dropped
from prstool.evaluate.guards import check_direction, signal_notes
from prstool.evaluate.placed import place_pool, share_of
from prstool.evaluate.pool import Pool
from prstool.evaluate.results import FINAL, SCORE_NAME, Tuned, Validation, metrics_table
from prstool.evaluate.scoring.apply import LOW_SHARE
from prstool.evaluate.settings import ValidateSettings
from prstool.evaluate.summary.accuracy import metric_rows
from prstool.evaluate.summary.effect import associate
from prstool.evaluate.summary.within import describe, unmeasured, within
from prstool.io.models import Model
from prstool.io.settings import MatchSettings
from prstool.ld.study import Study


def measure_on_gwas(tuned: Tuned, study: Study, settings: ValidateSettings, matching: MatchSettings) -> Validation:
    validation, scores = tuned
    placed = place_pool(Pool([Model(SCORE_NAME, scores)]), study.ld, matching, study.settings.chr)
    ((_, match),) = within(placed, study)
    weights = np.zeros((study.variants.height, len(scores)))
    weights[match.reference] = scores.dense(match.query) * match.sign[:, None]
    names, tested = scores.table["score"].to_list(), associate(weights, study)
    z = float(tested.z[names.index(FINAL)])
    if np.isnan(z):
        cause = f"the variance of {SCORE_NAME} is not positive with this LD"
        raise DataError(study.ld.name, cause, "Give a larger panel, or an LD cache, of the test GWAS's ancestry")
    check_direction(z, study.name)
    metrics = metrics_table(metric_rows(names, tested, study.binary, settings.prevalence))
    dropped = all_dropped([study.dropped, placed.dropped, unmeasured(placed, study)])
    notes = [*validation.notes, *signal_notes(z)]
    if (share := share_of(len(match.query), placed.matches[0])) < LOW_SHARE:
        where = f"both {study.name} and {study.ld.name}"
        notes.append(f"Only {share:.0%} of the score's variants are in {where}, so the accuracy is that of a part.")
    validation = replace(validation, family=study.family, notes=notes)
    return validation.with_test(metrics, describe(study), f", with LD from {study.ld.size:,} people.", dropped)

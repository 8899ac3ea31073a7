"""Which of a pool's variants a GWAS has measured. The pool is placed in the study's LD source."""

from dataclasses import replace

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.variants import all_dropped, dropped_record
from prstool.evaluate.placed import PlacedPool
from prstool.evaluate.summary.moments import Matched
from prstool.ld.study import Study


def within(placed: PlacedPool, study: Study) -> list[Matched]:
    """Each model's variants among the study's."""
    place, found = _places(study), []
    for model, match in zip(placed.pool.models, placed.matches, strict=True):
        places = place[match.reference]
        order = np.argsort(places, kind="stable")[(places < 0).sum() :]
        if len(places) and not len(order):
            cause = f"none of its variants is in {study.name}"
            raise DataError(model.name, cause, "Give a GWAS that covers the model's variants")
        found.append((model.candidates, replace(match, reference=places)[order]))
    return found


def unmeasured(placed: PlacedPool, study: Study) -> pl.DataFrame:
    """The record of the variants that keep their weights, though the study says nothing of them."""
    place, reason, records = _places(study), pl.lit(f"not measured by {study.name}, but kept in the score"), []
    for model, match in zip(placed.pool.models, placed.matches, strict=True):
        absent = study.ld.variants[match.reference[place[match.reference] < 0]]
        records.append(dropped_record(absent.with_columns(REASON=reason), model.name))
    return all_dropped(records)


def describe(study: Study) -> str:
    return f"a GWAS of {'effective size' if study.binary else 'size'} {study.n:,.0f}"


def _places(study: Study) -> Array:
    """For each variant of the LD source, its row in the study, or -1."""
    place = np.full(study.ld.variants.height, -1)
    place[study.column("ROW")] = np.arange(study.variants.height)
    return place

"""Folds and bootstrap samples, both of which keep families together."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array, chunks, seeded
from prstool.core.statistics import Z_95
from prstool.evaluate.people.regression import Outcome

FEWEST_FAMILIES = 20  # an FID with fewer values names a cohort or a site
UNKNOWN_FAMILY = ["0", "NA", "-9", "."]
_FOLDS, _BOOTSTRAP = 1, 2  # keys of the two random streams
_CELLS_AT_ONCE = 2**18


def family_names(people: pl.DataFrame) -> pl.Series:
    """Each person's family: the phenotype file's FID, else the cohort's. Null for someone unrelated to the rest."""
    for column in ("FAMILY", "FID"):
        names = people[column].replace(UNKNOWN_FAMILY, None)
        known = names.drop_nulls()
        if known.is_duplicated().any() and known.n_unique() + names.null_count() >= FEWEST_FAMILIES:
            return names
    return pl.Series([None] * people.height, dtype=pl.String)


def families(people: pl.DataFrame) -> Array:
    """A number for each person's family."""
    names = family_names(people)
    return np.asarray(np.where(names.is_null(), -1 - np.arange(len(names)), names.rank("dense").fill_null(0)))


def assign_folds(family: Array, outcome: Outcome, folds: int, seed: int) -> Array:
    """Each person's fold. Families are dealt out in order of their number of cases, then of their size."""
    _, family = np.unique(family, return_inverse=True)
    sizes = np.bincount(family)
    cases = np.bincount(family, outcome.trait * (outcome.family == "bernoulli"))
    order = np.lexsort((seeded(seed, _FOLDS).random(len(sizes)), sizes, cases))
    return np.asarray(np.argsort(order)[family] % folds)


class Bootstrap:
    """One set of resamples of families, shared by every score so that comparisons are paired."""

    def __init__(self, family: Array, samples: int, seed: int) -> None:
        names, family = np.unique(family, return_inverse=True)
        random = seeded(seed, _BOOTSTRAP)
        self.counts = np.ones((1 + samples, len(family)), np.uint8)
        for some in chunks(samples, max(1, _CELLS_AT_ONCE // len(family))):
            drawn = random.integers(len(names), size=(some.stop - some.start, len(names)))
            drawn += len(names) * np.arange(len(drawn))[:, None]  # so that one count serves several samples
            counts = np.bincount(drawn.ravel(), minlength=drawn.size).astype(np.uint8)
            self.counts[1:][some] = counts.reshape(drawn.shape).take(family, axis=1)
        self.sizes = self.counts.sum(axis=1, dtype=np.int64)[:, None]

    def means(self, terms: Array) -> Array:
        """The means of the columns in the whole set (first row) and in each resample."""
        whole = terms.mean(axis=0)
        centred = (terms - whole).astype(np.float32)  # single precision then touches only the deviations
        rows = chunks(len(self.counts), max(1, _CELLS_AT_ONCE // len(terms)))
        deviations = np.concatenate([self.counts[some].astype(np.float32) @ centred for some in rows]) / self.sizes
        deviations[0] = 0
        return np.asarray(whole + deviations)


def interval(values: Array) -> tuple[float, float | None, float | None]:
    """The estimate, and 2·estimate − mean ± 1.96·SD over the resamples that follow it."""
    resampled = values[1:][np.isfinite(values[1:])]
    if len(resampled) < 2:
        return float(values[0]), None, None
    centre, half = 2 * values[0] - resampled.mean(), Z_95 * resampled.std(ddof=1)
    return float(values[0]), float(centre - half), float(centre + half)

"""A pool's candidates in a cohort: found among its variants, scored in its people and spelled as it spells them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.variants import VARIANT_COLUMNS, all_dropped
from prstool.evaluate.pool import Pool
from prstool.evaluate.scoring.sums import score_candidates
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.matching.match import Match, match_variants
from prstool.io.settings import MatchSettings


@dataclass(frozen=True, eq=False)
class MatchedPool:
    """`frequency` is that of A1 at each of the cohort's variants that a model has."""

    pool: Pool
    genotypes: Genotypes
    matches: list[Match]
    frequency: Array

    @property
    def dropped(self) -> pl.DataFrame:
        unread = (model.candidates.dropped for model in self.pool.models)
        return all_dropped([*unread, *(match.dropped for match in self.matches)])

    def scores(self, sets: Sequence[Array]) -> list[Array]:
        """The scores (people down, candidates across) of several sets of the cohort's rows, from one pass."""
        everyone = np.unique(np.concatenate(sets))
        genotypes = self.genotypes.keep(everyone)
        scores = [np.empty((len(rows), len(self.pool)), np.float32, order="F") for rows in sets]
        for place, (model, match) in enumerate(zip(self.pool.models, self.matches, strict=True)):
            sums = score_candidates(model.candidates, genotypes, match, self.frequency[match.reference])
            sums[:, ~model.candidates.usable] = 0
            if not np.isfinite(sums).all():
                raise DataError(model.name, "some of its weights are not finite numbers", "Fit it again")
            for rows, part in zip(sets, scores, strict=True):
                part[:, self.pool.owner == place] = sums[np.searchsorted(everyone, rows)]
        return scores

    def weights(self, coefficients: Array) -> pl.DataFrame:
        """The weights table of a combination of candidates."""
        total = np.zeros(len(self.frequency))
        for place, (model, match) in enumerate(zip(self.pool.models, self.matches, strict=True)):
            if (own := coefficients[self.pool.owner == place]).any():
                total[match.reference] += match.sign * model.candidates.combine(own)[match.query]
        rows = np.flatnonzero(total.astype(np.float32))
        variants = self.genotypes.variants.select(VARIANT_COLUMNS)[rows]
        return variants.with_columns(A1_FREQ=self.frequency[rows], WEIGHT=total[rows])


def match_pool(
    pool: Pool, genotypes: Genotypes, people: Array, matching: MatchSettings, chromosomes: Sequence[int] = ()
) -> MatchedPool:
    """Find each model's variants in a cohort. Frequencies, which fill missing calls, are those of its rows `people`."""
    matches = []
    for model in pool.models:
        names = (model.name, genotypes.name)
        match = match_variants(model.candidates.variants, genotypes.variants, names, matching)
        if chromosomes:
            on = genotypes.variants["CHR"].is_in(chromosomes).fill_null(False).to_numpy()[match.reference]
            match = replace(match, query=match.query[on], reference=match.reference[on], swapped=match.swapped[on])
        matches.append(match)
    used = np.zeros(genotypes.variants.height, bool)
    used[np.concatenate([match.reference for match in matches])] = True
    frequency = np.zeros(len(used))
    frequency[used] = genotypes.keep(people).moments(np.flatnonzero(used))[0]
    return MatchedPool(pool, genotypes, matches, frequency)

"""A pool's candidates among the variants of a cohort or an LD source, which spell the weights that are released."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import Candidates, named_scores
from prstool.core.errors import DataError
from prstool.core.variants import VARIANT_COLUMNS, all_dropped
from prstool.evaluate.pool import Pool
from prstool.evaluate.scoring.apply import LOW_SHARE
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.matching.coverage import find_gap
from prstool.io.matching.match import Match, match_variants
from prstool.io.settings import MatchSettings
from prstool.ld.panel import Panel
from prstool.ld.source import LdSource


@dataclass(frozen=True, eq=False)
class PlacedPool:
    """`matches` find each model's variants in `source`, which for people is their genotypes as a panel.

    Finished scores keep their `own_frequencies`, where they have them, and others take the source's.
    """

    pool: Pool
    source: LdSource
    matches: list[Match]
    own_frequencies: bool = False

    @cached_property
    def rows(self) -> Array:
        """Those of the source's variants that some model has."""
        return np.flatnonzero(np.bincount(np.concatenate([match.reference for match in self.matches])))

    @cached_property
    def frequency(self) -> Array:
        """Of the source's A1, at each of `rows`."""
        frequency = np.full(len(self.rows), np.nan)
        for model, match in zip(self.pool.models, self.matches, strict=True) if self.own_frequencies else ():
            frequency[self.places(match)] = match.oriented(model.candidates.variants["A1_FREQ"].to_numpy()[match.query])
        unknown = np.isnan(frequency)
        frequency[unknown] = self.source.describe(self.rows[unknown])["A1_FREQ"].to_numpy()
        return frequency

    @property
    def dropped(self) -> pl.DataFrame:
        """The record of the models' variants that could not be read, or that the source lacks."""
        unread = (model.candidates.dropped for model in self.pool.models)
        return all_dropped([*unread, *(match.dropped for match in self.matches)])

    @property
    def notes(self) -> Iterator[str]:
        for model, match in zip(self.pool.models, self.matches, strict=True):
            if (share := share_of(len(match.query), match)) < LOW_SHARE:
                yield (
                    f"Only {share:.0%} of the variants of {model.name} are in {self.source.name}, and the others' "
                    "weights are lost. A fit with --extract keeps to the variants that can be scored."
                )

    def places(self, match: Match) -> Array:
        """Where a model's variants are among `rows`."""
        return np.searchsorted(self.rows, match.reference)

    def combine(self, scores: Mapping[str, Array]) -> Candidates:
        """Named combinations of the pool's candidates. Their variants have their ROW in the source."""
        coefficients, total = np.column_stack(list(scores.values())), np.zeros((len(self.rows), len(scores)))
        for place, (model, match) in enumerate(zip(self.pool.models, self.matches, strict=True)):
            own = coefficients[self.pool.owner == place]
            if len(used := np.flatnonzero(own.any(axis=0))):
                weights = model.candidates.combine(own[:, used])[match.query] * match.sign[:, None]
                total[np.ix_(self.places(match), used)] += weights
        kept = np.flatnonzero(total.any(axis=1))
        variants = self.source.variants.select(VARIANT_COLUMNS)[self.rows[kept]]
        variants = variants.with_columns(A1_FREQ=self.frequency[kept], ROW=self.rows[kept])
        return named_scores(variants, total.astype(np.float32)[kept], list(scores))


def share_of(count: int, match: Match) -> float:
    """A count of variants over the number that a match looked for."""
    return count / max(1, len(match.query) + match.dropped.height)


def place_pool(
    pool: Pool, source: Genotypes | LdSource, matching: MatchSettings, chromosomes: Sequence[int] = ()
) -> PlacedPool:
    """Find each model's variants in a cohort or an LD source, on these chromosomes or on all."""
    matches = []
    for model in pool.models:
        variants = model.candidates.variants
        find_gap(source.variants, variants, source.name).refuse(chromosomes)
        match = match_variants(variants, source.variants, (model.name, source.name), matching)
        matches.append(match.shard(source.variants, chromosomes))
    if not any(len(match.query) for match in matches):
        raise DataError(source.name, "it has no variant of the models on these chromosomes", "Check --chr")
    return PlacedPool(pool, Panel(source) if isinstance(source, Genotypes) else source, matches)

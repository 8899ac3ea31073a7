"""A pool's candidates among the variants of an LD source, which spell the weights that tuning on a GWAS releases."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import Candidates
from prstool.core.errors import DataError
from prstool.core.variants import VARIANT_COLUMNS, all_dropped, dropped_record
from prstool.evaluate.pool import Pool
from prstool.evaluate.summary.moments import Matched
from prstool.io.matching.match import Match, match_variants
from prstool.io.settings import MatchSettings
from prstool.ld.source import LdSource
from prstool.ld.study import Study


@dataclass(frozen=True, eq=False)
class PlacedPool:
    pool: Pool
    ld: LdSource
    matches: list[Match]

    def within(self, study: Study) -> list[Matched]:
        """Each model's variants among those of a study on this LD source."""
        place = self._places(study)
        found = []
        for model, match in zip(self.pool.models, self.matches, strict=True):
            places = place[match.reference]
            order = np.argsort(places, kind="stable")[(places < 0).sum() :]
            if len(places) and not len(order):
                cause = f"none of its variants is in {study.name}"
                raise DataError(model.name, cause, "Give a GWAS that covers the model's variants")
            found.append(
                (model.candidates, Match(match.query[order], places[order], match.swapped[order], match.dropped))
            )
        return found

    @property
    def unplaced(self) -> pl.DataFrame:
        """The record of the models' variants that could not be read, or that the LD source lacks."""
        unread = (model.candidates.dropped for model in self.pool.models)
        return all_dropped([*unread, *(match.dropped for match in self.matches)])

    def unmeasured(self, study: Study) -> pl.DataFrame:
        """The record of those that keep their weights, though the study says nothing of them."""
        place, records = self._places(study), []
        for model, match in zip(self.pool.models, self.matches, strict=True):
            absent = self.ld.variants[match.reference[place[match.reference] < 0]]
            records.append(
                dropped_record(absent.with_columns(REASON=pl.lit(f"not measured by {study.name}")), model.name)
            )
        return all_dropped(records)

    def _places(self, study: Study) -> Array:
        place = np.full(self.ld.variants.height, -1)
        place[study.column("ROW")] = np.arange(study.variants.height)
        return place

    def combine(self, scores: Mapping[str, Array]) -> Candidates:
        """Named combinations of the pool's candidates, as candidates with their names in the column `score`."""
        total = np.zeros((len(scores), self.ld.variants.height))
        for place, (model, match) in enumerate(zip(self.pool.models, self.matches, strict=True)):
            for weights, coefficients in zip(total, scores.values(), strict=True):
                if (own := coefficients[self.pool.owner == place]).any():
                    weights[match.reference] += match.sign * model.candidates.combine(own)[match.query]
        rows = np.flatnonzero(total.any(axis=0))
        variants = self.ld.variants.select(VARIANT_COLUMNS)[rows].hstack(self.ld.describe(rows).select("A1_FREQ"))
        return named_scores(variants, total[:, rows].T, list(scores))


def named_scores(variants: pl.DataFrame, weights: Array, names: list[str]) -> Candidates:
    return Candidates("weights", variants, np.ascontiguousarray(weights, np.float32), pl.DataFrame({"score": names}))


def place_pool(pool: Pool, study: Study, matching: MatchSettings) -> PlacedPool:
    """Find each model's variants in the study's LD source, on the chromosomes that the study keeps to."""
    ld = study.ld
    wanted = ld.variants["CHR"].is_in(study.settings.chr or range(1, 27)).fill_null(False).to_numpy()
    matches = []
    for model in pool.models:
        match = match_variants(model.candidates.variants, ld.variants, (model.name, ld.name), matching)
        on = wanted[match.reference]
        matches.append(Match(match.query[on], match.reference[on], match.swapped[on], match.dropped))
    return PlacedPool(pool, ld, matches)

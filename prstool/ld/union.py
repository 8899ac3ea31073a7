"""Several studies side by side, along the union of their variants."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.variants import VARIANT_COLUMNS
from prstool.io.matching.match import match_variants
from prstool.ld.concordance import check_distinct, check_same_direction
from prstool.ld.study import Study

Studies = Study | Mapping[str, Study]  # one, or several by their populations


@dataclass(frozen=True, eq=False)
class Union:
    """Every variant of any study (CHR POS ID A1 A2), in order of position, spelled as the first study that has it.

    `rows` and `signs` have studies down and variants across: the variant's row in that study's `genome`, or -1, and
    1 where the study has the same A1, -1 where it has the other, 0 where it lacks the variant.
    """

    studies: Sequence[Study]
    variants: pl.DataFrame
    rows: Array
    signs: Array

    def among(self, kept: Array) -> "Union":
        return Union(self.studies, self.variants[kept], self.rows[:, kept], self.signs[:, kept])

    def spread(self, column: str) -> Array:
        """Each study's column along the union. Where it lacks a variant the value is another's, and must not count."""
        columns = (study.genome[column].to_numpy() for study in self.studies)
        return np.stack([values[own] for values, own in zip(columns, self.rows, strict=True)])

    def frequencies(self) -> Array:
        """A1's frequency in each GWAS; 0.5 where it lacks the variant."""
        return np.asarray(0.5 + self.signs * (self.spread("FREQ") - 0.5))

    def panel_frequencies(self, index: int) -> Array:
        """A1's frequency in one study's panel; NaN where the panel lacks the variant."""
        study, rows = self.studies[index], self.rows[index]
        own = study.genome["A1_FREQ"].to_numpy()[rows]
        frequency = np.select([rows < 0, self.signs[index] < 0], [np.nan, 1 - own], own)
        if len(lacking := np.flatnonzero(rows < 0)):  # the panel may have what its GWAS did not
            names = ("the other GWAS", study.ld.name)
            match = match_variants(self.variants[lacking], study.ld.variants, names, partial=True)
            frequency[lacking[match.query]] = match.oriented(study.ld.describe(match.reference)["A1_FREQ"].to_numpy())
        return frequency


def by_population(studies: Studies) -> Mapping[str, Study]:
    return {"": studies} if isinstance(studies, Study) else studies


def fingerprints_of(studies: Iterable[Study]) -> tuple[str, ...]:
    return tuple(study.fingerprint for study in studies)


def union_variants(studies: Sequence[Study]) -> Union:
    """Line up the whole genomes of some studies. Put the target first, to have its spelling.

    Studies that cannot be of one trait in different people are refused.
    """
    union = studies[0].genome.select(VARIANT_COLUMNS)
    placed = [(np.arange(union.height), np.arange(union.height), np.ones(union.height))]
    for study in studies[1:]:
        own = study.genome.select(VARIANT_COLUMNS)
        match = match_variants(own, union, (study.name, studies[0].name), study.settings)
        unmatched = own.with_row_index("ROW").filter(~pl.int_range(pl.len()).is_in(pl.Series(match.query).implode()))
        new = _not_yet_in(union, unmatched)
        places = np.concatenate([match.reference, union.height + np.arange(new.height)])
        own_rows = np.concatenate([match.query, new["ROW"].to_numpy()])
        placed.append((places, own_rows, np.concatenate([match.sign, np.ones(new.height)])))
        union = pl.concat([union, new.drop("ROW")], rechunk=True)
    rows = np.full((len(studies), union.height), -1)
    signs = np.zeros(rows.shape)
    for index, (places, own_rows, own_signs) in enumerate(placed):
        rows[index, places], signs[index, places] = own_rows, own_signs
    lined_up = Union(studies, union, rows, signs)
    z = signs * lined_up.spread("Z")
    for (first, one), (second, other) in combinations(enumerate(studies), 2):
        check_distinct(one.fingerprint, other.fingerprint, other.name)
        check_same_direction(union, z[first] * z[second], (other.name, one.name))
    return lined_up.among(np.lexsort((union["POS"].to_numpy(), union["CHR"].to_numpy())))


def _not_yet_in(union: pl.DataFrame, unmatched: pl.DataFrame) -> pl.DataFrame:
    """The matcher refuses a pair whose strand it cannot tell. Such a variant must not enter twice."""
    alleles = {"ONE": pl.min_horizontal("A1", "A2"), "OTHER": pl.max_horizontal("A1", "A2")}
    held = union.select("CHR", "POS", **alleles)
    return unmatched.with_columns(**alleles).join(held, held.columns, "anti", maintain_order="left").drop(*alleles)

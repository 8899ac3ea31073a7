"""Several studies side by side: the union of their variants, and their fixed-effect meta-analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.progress import log
from prstool.core.variants import VARIANT_COLUMNS
from prstool.io.matching.match import match_variants
from prstool.ld.study import Study

OTHER_UNITS = 1.5  # a ratio of trait SDs that populations do not reach, and that pounds to kilograms exceeds


class Union(NamedTuple):
    """Every variant of any study (CHR POS ID A1 A2), in order of position, spelled as the first study that has it.

    `rows` and `signs` have studies down and variants across: the variant's row in that study's `genome`, or -1, and
    1 where the study has the same A1, -1 where it has the other, 0 where it lacks the variant.
    """

    variants: pl.DataFrame
    rows: Array
    signs: Array


@dataclass(frozen=True, eq=False)
class Meta:
    """A meta-analysis. `variants`, `rows` and `signs` are a Union's, and `variants` adds BETA SE Z LOG_P N FREQ INFO.

    `shares` is each study's part (down) of each variant's inverse variance; they add up to 1.
    """

    studies: Sequence[Study]
    variants: pl.DataFrame
    rows: Array
    signs: Array
    shares: Array

    def average(self, column: str) -> Array:
        """The mean over studies, by their shares, of a column that does not depend on the allele."""
        return np.asarray((self.shares * _spread(self.studies, self.rows, column)).sum(axis=0))

    def with_ld_of(self, index: int) -> Study:
        """One of the studies, with the meta-analysis's BETA, SE, Z, LOG_P and N in place of its own."""
        study, held = self.studies[index], np.flatnonzero(self.rows[index] >= 0)
        held = held[np.argsort(self.rows[index, held])]
        statistics = self.variants.select("BETA", "SE", "Z", "LOG_P", "N")[held]
        signed = statistics.with_columns(pl.col("BETA", "Z") * pl.Series(self.signs[index, held]))
        return study.with_genome(study.genome[self.rows[index, held]].with_columns(signed))


def union_variants(studies: Sequence[Study]) -> Union:
    """Line up the whole genomes of some studies. Put the target first, to have its spelling."""
    union = studies[0].genome.select(VARIANT_COLUMNS)
    placed = [(np.arange(union.height), np.arange(union.height), np.ones(union.height))]
    for study in studies[1:]:
        own = study.genome.select(VARIANT_COLUMNS)
        settings = replace(study.settings, liftover=None)  # a study already has its panel's positions
        match = match_variants(own, union, (study.name, studies[0].name), settings)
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
    order = np.lexsort((union["POS"].to_numpy(), union["CHR"].to_numpy()))
    return Union(union[order], rows[:, order], signs[:, order])


def meta_analyse(studies: Sequence[Study]) -> Meta:
    """Average effects, frequencies and INFO by inverse variance, in the trait units of the first study."""
    variants, rows, signs = union_variants(studies)
    if len(studies) == 1:
        statistics = studies[0].genome.select("BETA", "SE", "Z", "LOG_P", "N", "FREQ", "INFO")[rows[0]]
        return Meta(studies, variants.hstack(statistics), rows, signs, np.ones(rows.shape))
    from scipy.special import log_ndtr

    units = np.array([[_unit_factor(study, studies[0])] for study in studies])
    precisions = (rows >= 0) / (units * _spread(studies, rows, "SE")) ** 2
    shares, se = precisions / precisions.sum(axis=0), precisions.sum(axis=0) ** -0.5
    beta = (shares * signs * units * _spread(studies, rows, "BETA")).sum(axis=0)
    variants = variants.with_columns(
        BETA=beta,
        SE=se,
        Z=beta / se,
        LOG_P=np.log(2) + log_ndtr(-np.abs(beta / se)),
        N=((rows >= 0) * _spread(studies, rows, "N")).sum(axis=0),
        FREQ=0.5 + (shares * signs * (_spread(studies, rows, "FREQ") - 0.5)).sum(axis=0),
        INFO=(shares * _spread(studies, rows, "INFO")).sum(axis=0),
    )
    return Meta(studies, variants, rows, signs, shares)


def panel_frequencies(variants: pl.DataFrame, rows: Array, signs: Array, study: Study) -> Array:
    """A1's frequency in one study's panel, given its row of a Union's `rows` and `signs`; NaN if the panel lacks it."""
    frequency = np.where(rows >= 0, study.genome["A1_FREQ"].to_numpy()[rows], np.nan)
    swapped = signs < 0
    if len(lacking := np.flatnonzero(rows < 0)):  # the panel may have what its GWAS did not
        names = ("the other GWAS", study.ld.name)
        match = match_variants(variants.select(VARIANT_COLUMNS)[lacking], study.ld.variants, names, partial=True)
        if len(found := lacking[match.query]):
            frequency[found], swapped[found] = study.ld.describe(match.reference)["A1_FREQ"].to_numpy(), match.swapped
    return np.where(swapped, 1 - frequency, frequency)


def _spread(studies: Sequence[Study], rows: Array, column: str) -> Array:
    """Each study's column along the union. Where it lacks a variant the value is another's, and must get no weight."""
    return np.stack([study.genome[column].to_numpy()[own] for study, own in zip(studies, rows, strict=True)])


def _not_yet_in(union: pl.DataFrame, unmatched: pl.DataFrame) -> pl.DataFrame:
    """The matcher refuses a pair whose strand it cannot tell. Such a variant must not enter twice."""
    alleles = {"ONE": pl.min_horizontal("A1", "A2"), "OTHER": pl.max_horizontal("A1", "A2")}
    held = union.select("CHR", "POS", **alleles)
    return unmatched.with_columns(**alleles).join(held, held.columns, "anti", maintain_order="left").drop(*alleles)


def _unit_factor(study: Study, first: Study) -> float:
    """What brings a study's effects to the first one's units. Log odds ratios share theirs."""
    ratio = float(np.sqrt(first.trait_variance / study.trait_variance))
    if (study.binary and first.binary) or 1 / OTHER_UNITS < ratio < OTHER_UNITS:
        return 1.0
    log.info(f"{study.name} is in other trait units than {first.name}; its effects are multiplied by {ratio:.3g}")
    return ratio

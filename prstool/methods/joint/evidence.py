"""The populations' GWAS along one list of variants, and the blocks that they are fitted in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from prstool.core.arrays import Array, labels_of, runs
from prstool.core.progress import log
from prstool.core.statistics import correlation_of_t, heterozygosity
from prstool.core.variants import is_on
from prstool.ld.blocks import crossing_ld, cut_blocks, given_blocks
from prstool.ld.distances import genetic_positions
from prstool.ld.study import Study
from prstool.ld.union import Union, union_variants

RAREST = 1e-4


@dataclass(frozen=True, eq=False)
class Evidence(Union):
    """A union whose `variants` have MODEL_COLUMNS. The arrays have studies down and variants across.

    Where a study lacks a variant its z and n are 0.
    `z` is √n times the variant's correlation with the trait, and `heterozygosity` is 2f(1 − f).
    Signs and z are for the allele that sorts first, so that no random draw depends on how a file orders its alleles;
    `orientation` is −1 where that is A2.
    """

    z: Array
    n: Array
    heterozygosity: Array
    pooled_heterozygosity: Array
    cm: Array
    orientation: Array

    @cached_property
    def typical_heterozygosity(self) -> float:
        return float(self.pooled_heterozygosity.mean())

    def held(self, population: int, part: slice) -> Array:
        """The places, within `part`, of the variants that a population has."""
        return np.flatnonzero(self.rows[population, part] >= 0)

    def column(self, population: int, part: slice, name: str) -> Array:
        """A column of a population's study, at the variants of `part` that it has."""
        rows = self.rows[population, part]
        return np.asarray(self.studies[population].genome[name].to_numpy()[rows[rows >= 0]])


def line_up(studies: Sequence[Study]) -> Evidence:
    union = union_variants(studies)
    union = union.among(np.flatnonzero(is_on(union.variants, studies[0].settings.chr)))
    variants, held, n, frequency = union.variants, union.rows >= 0, union.spread("N"), union.frequencies()
    orientation = np.where(variants["A1"] < variants["A2"], 1, -1)
    signs = union.signs * orientation
    return Evidence(
        studies=studies,
        variants=variants.with_columns(A1_FREQ=pl.Series(union.panel_frequencies(0)).fill_nan(None)),
        rows=union.rows,
        signs=signs,
        z=signs * np.sqrt(n) * correlation_of_t(union.spread("Z"), n),
        n=held * n,
        heterozygosity=_heterozygosity(frequency),
        pooled_heterozygosity=_heterozygosity((held * frequency).sum(axis=0) / held.sum(axis=0)),
        cm=np.stack([genetic_positions(variants, {study.ld.name: study.ld.variants})[0] for study in studies]),
        orientation=orientation,
    )


def shared_blocks(evidence: Evidence) -> list[slice]:
    """The blocks of the caches and block files if they agree, or else blocks cut where LD is weak in all."""
    everything = slice(0, evidence.variants.height)

    def crossing(part: slice, reach: int) -> Array:
        total = np.zeros(part.stop - part.start)
        for population, study in enumerate(evidence.studies):
            if len(held := evidence.held(population, part)):
                own = crossing_ld(study.ld, evidence.column(population, part, "ROW"), reach)
                total += np.append(own, 0)[np.searchsorted(held, np.arange(len(total)))]
        return total

    partitions = []
    for population, study in enumerate(evidence.studies):
        if (stored := study.ld.stored_blocks(evidence.column(population, everything, "ROW"))) is not None:
            partitions.append((evidence.held(population, everything), stored))
        elif study.settings.blocks:
            given = given_blocks(evidence.variants, study.settings.blocks)
            labels = labels_of(given)
            partitions.append((np.arange(len(labels)), labels))
    agreed = _agreed_blocks(partitions, evidence.variants["CHR"].to_numpy()) if partitions else None
    if partitions and agreed is None:
        log.info("The populations' LD blocks differ, so blocks are cut where LD is weakest in all of them")
    return cut_blocks(evidence.variants, crossing, evidence.studies[0].settings.max_block, agreed)


def _agreed_blocks(partitions: list[tuple[Array, Array]], chromosome: Array) -> list[slice] | None:
    """Blocks that respect every partition (places and their labels), if no two partitions' blocks overlap in part."""
    spanned = np.zeros(len(chromosome), bool)
    for places, labels in partitions:
        for block in runs(labels):
            spanned[places[block.start] + 1 : places[block.stop - 1] + 1] = True
    merged = np.cumsum(~spanned)
    if any(len(runs(merged[places])) < len(runs(labels)) for places, labels in partitions):
        return None
    return runs(merged)


def _heterozygosity(frequency: Array) -> Array:
    return np.asarray(np.maximum(heterozygosity(frequency), 2 * RAREST))

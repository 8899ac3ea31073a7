"""Loci laid end to end, and their covariance matrices in batches of equal size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from prstool.core.arrays import Array, chunks
from prstool.core.errors import DataError
from prstool.ld.settings import LARGEST_BLOCK
from prstool.ld.source import LdSource

BATCH_CELLS = 250_000


@dataclass(frozen=True, eq=False)
class Loci:
    """`first` marks the variant that opens each locus in a table whose loci follow one another."""

    first: Array

    @cached_property
    def starts(self) -> Array:
        return np.flatnonzero(self.first)

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.starts, append=len(self.first))

    @cached_property
    def number(self) -> Array:
        """Each variant's locus."""
        return np.asarray(np.cumsum(self.first) - 1)

    def batches(self) -> Iterator[Array]:
        """The rows of loci of one size, a locus in each row."""
        for size in np.unique(self.sizes):
            starts = self.starts[self.sizes == size]
            for chunk in chunks(len(starts), max(1, BATCH_CELLS // size**2)):
                yield starts[chunk, None] + np.arange(size)

    @cached_property
    def cell_starts(self) -> Array:
        """Where each locus's matrix starts when all are flattened into one array, and where the last ends."""
        return np.cumsum([0, *self.sizes**2])

    def cells(self, rows: Array) -> Array:
        """For a batch of rows (or some rows of each locus), the places of their pairs in that array."""
        locus = self.number[rows[:, :1]]
        within = rows - self.starts[locus]
        return np.asarray((self.cell_starts[locus] + within * self.sizes[locus])[:, :, None] + within[:, None, :])


def covariances(variants: pl.DataFrame, loci: Loci, ld: LdSource) -> Iterator[tuple[Array, Array]]:
    """Batches of one chromosome's loci, each with Φ: the dosages' covariance, with divisor n − 1."""
    if loci.sizes.max(initial=0) > LARGEST_BLOCK:
        cause = f"a locus has {loci.sizes.max():,} variants, and the limit is {LARGEST_BLOCK:,}"
        raise DataError(ld.name, cause, "Lower --kb or --p2, or use --extract or --thin-above")
    pairs = ld.pairs(variants["ROW"].to_numpy())
    sd = variants["SD"].to_numpy() * np.sqrt(ld.size / (ld.size - 1))
    for rows in loci.batches():
        correlation = np.stack([pairs.matrix(locus) for locus in rows]) if rows.shape[1] > 1 else 1.0
        yield rows, correlation * sd[rows][:, :, None] * sd[rows][:, None, :]

"""The one interface through which every method reads LD."""

from abc import ABC, abstractmethod
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import DTypeLike

from prstool.core.arrays import Array


class Pairs(ABC):
    """Correlations of A1 dosages among some variants, which are numbered from 0 in the order they were asked for."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def between(self, left: Array, right: Array, dtype: DTypeLike = np.float64) -> Array:
        """The correlation of each of `left` (down) with each of `right` (across)."""

    def matrix(self, variants: Array | None = None, dtype: DTypeLike = np.float64) -> Array:
        """The correlation matrix of these variants, or of all."""
        variants = np.arange(len(self)) if variants is None else variants
        matrix = self.between(variants, variants, dtype)
        np.fill_diagonal(matrix, 1)
        return matrix


class LdSource(Protocol):
    """A genotype panel, which gives every pair, or a cache, in which pairs across blocks are 0.

    `variants` has CHR POS ID A1 A2 CM, and `rows` always index it. `size` is the number of people.
    """

    @property
    def name(self) -> str: ...

    @property
    def size(self) -> int: ...

    @property
    def variants(self) -> pl.DataFrame: ...

    def describe(self, rows: Array) -> pl.DataFrame:
        """A1_FREQ, the dosage's SD (divisor n), and QUALITY: its variance over a true genotype's, 1 for hard calls."""

    def pairs(self, rows: Array) -> Pairs:
        """Load what is needed for any pair of these rows of one chromosome. Threads may call this at once."""

    def stored_blocks(self, rows: Array) -> Array | None:
        """Each row's block, if the source has blocks of its own."""

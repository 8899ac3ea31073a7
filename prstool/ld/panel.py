"""LD computed from a panel's genotypes."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import DTypeLike

from prstool.core.arrays import Array
from prstool.core.statistics import heterozygosity
from prstool.io.genotypes.cohort import Genotypes, as_words, member_bits
from prstool.kernels import calls
from prstool.ld.source import Pairs


@dataclass(frozen=True, eq=False)
class CallPairs(Pairs):
    """Exact correlations of hard calls, from their bit planes."""

    planes: Array
    totals: Array
    people: int

    def __len__(self) -> int:
        return len(self.planes)

    def between(self, left: Array, right: Array, dtype: DTypeLike = np.float64) -> Array:
        out, symmetric = np.empty((len(left), len(right)), dtype), left is right
        calls.correlate(
            self.planes, self.totals, self.people, left.astype(np.intp), right.astype(np.intp), symmetric, out
        )
        return out


@dataclass(frozen=True, eq=False)
class DosagePairs(Pairs):
    """Correlations of dosages that were centred and scaled to length 1."""

    unit: Array

    def __len__(self) -> int:
        return len(self.unit)

    def between(self, left: Array, right: Array, dtype: DTypeLike = np.float64) -> Array:
        down = self.unit[left].astype(dtype, copy=False)
        across = down if left is right else self.unit[right].astype(dtype, copy=False)  # numpy then does half the work
        return np.asarray(down @ across.T)


@dataclass(frozen=True, eq=False)
class Panel:
    genotypes: Genotypes

    @property
    def name(self) -> str:
        return self.genotypes.name

    @property
    def size(self) -> int:
        return self.genotypes.people.height

    @property
    def variants(self) -> pl.DataFrame:
        return self.genotypes.variants

    def describe(self, rows: Array) -> pl.DataFrame:
        frequency, sd = self.genotypes.moments(rows)
        quality = np.ones(len(rows))
        if not self.genotypes.hard_calls:
            quality = np.minimum(1, sd**2 / np.maximum(heterozygosity(frequency), 1e-12))
        return pl.DataFrame({"A1_FREQ": frequency, "SD": sd, "QUALITY": quality})

    def pairs(self, rows: Array) -> Pairs:
        pieces = [rows[chunk] for chunk in self.genotypes.chunks(len(rows))] or [rows]
        if not self.genotypes.hard_calls:
            return DosagePairs(np.concatenate([_unit_length(self.genotypes.dosages(piece)) for piece in pieces]))
        everyone = member_bits(self.size)
        parts = [calls.bit_planes(as_words(self.genotypes.packed(piece)), everyone) for piece in pieces]
        planes, totals = (np.concatenate(part) for part in zip(*parts, strict=True))
        return CallPairs(planes, totals, self.size)

    def stored_blocks(self, rows: Array) -> None:
        return None


def _unit_length(dosages: Array) -> Array:
    called = ~np.isnan(dosages)
    mean = np.nansum(dosages, axis=1, keepdims=True, dtype=np.float64) / np.maximum(called.sum(1, keepdims=True), 1)
    centred = np.where(called, dosages - mean, 0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9), np.float32)

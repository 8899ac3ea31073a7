"""The standardised genotypes of BRIGHTi, decoded a few variants at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from prstool.core.arrays import Array, chunks, runs
from prstool.evaluate.scoring.sums import additive_values, sum_scores
from prstool.io.genotypes.coding import unpack
from prstool.io.genotypes.cohort import Genotypes
from prstool.kernels.dosages import to_values
from prstool.methods.bright.penalty import Sparse, Terms, terms_of
from prstool.methods.bright.priors import Columns, side_by_side

DECODED_BYTES = 2**20  # a piece stays in the processor's cache while every fit sweeps it
FEWEST_DECODED = 8
BUFFERED_BYTES = 2**26  # packed calls up to this size are read once, not in each sweep


class Design:
    """`variants` have their ROW in `genotypes`, A1_FREQ and SD, and perhaps GROUP and MULTIPLIER."""

    def __init__(self, genotypes: Genotypes, variants: pl.DataFrame) -> None:
        self.genotypes, self.variants, self.people = genotypes, variants, genotypes.people.height
        self.rows, self.sd, frequency = (variants[name].to_numpy() for name in ("ROW", "SD", "A1_FREQ"))
        self._values = ((additive_values(frequency) - 2 * frequency[:, None]) / self.sd[:, None]).astype(np.float32)
        self._packed = None
        genotypes.prepare(self.rows)
        if genotypes.hard_calls and len(self.rows) * self.people / 4 <= BUFFERED_BYTES:
            self._packed = np.concatenate(
                [genotypes.packed(self.rows[part]) for part in genotypes.chunks(len(self.rows))]
            )
        self.terms: Terms = terms_of(variants, self._correlation)

    def pieces(self, groups: Array) -> Iterator[tuple[Array, Array]]:
        """Some of these groups at a time, with their terms (down) for everyone (across)."""
        starts, at_once = self.terms.starts, max(FEWEST_DECODED, DECODED_BYTES // (4 * self.people))
        if self.terms.basis is None:
            yield from ((groups[part], self._standardised(groups[part])) for part in chunks(len(groups), at_once))
            return
        for part in runs(np.cumsum(starts[groups + 1] - starts[groups]) // at_once):
            rotation = self._rotation[np.concatenate([np.arange(*starts[g : g + 2]) for g in groups[part]])]
            members, places = np.unique(rotation.indices, return_inverse=True)
            rotation = csr_array((rotation.data, places, rotation.indptr))
            yield groups[part], np.asarray(rotation @ self._standardised(members), np.float32)

    def gradient(self, residual: Array) -> Array:
        """Z'·residual/n for every term."""
        everything = np.arange(len(self.terms.multipliers))
        return np.concatenate([columns @ residual / self.people for _, columns in self.pieces(everything)])

    def scales(self, people: Array) -> Array:
        """What restandardises each term among some people; 0 where it is constant. Groups keep everyone's rotation."""
        _, sd = self.genotypes.keep(people).moments(self.rows)
        ratio = np.divide(self.sd, sd, out=np.zeros(len(sd)), where=sd > 1e-6)
        if self.terms.basis is None:
            return np.asarray(ratio)
        ends = self._rotation.indptr
        return np.where(np.diff(ends) == 1, ratio[self._rotation.indices[ends[:-1]]], 1)

    def prior_scores(self, priors: list[Columns], unit: float) -> Array:
        """Z·B: everyone's score (down) in each of the priors' columns."""
        width = sum(prior.matrix.shape[1] for prior in priors)
        return sum_scores(
            self.genotypes, self.rows, self._values, lambda part: side_by_side(priors, self.variants[part], unit), width
        )[0]

    @cached_property
    def _rotation(self) -> Sparse:
        assert self.terms.basis is not None
        return csr_array(self.terms.basis.T)

    def _standardised(self, variants: Array) -> Array:
        if self._packed is None:
            columns = np.ascontiguousarray(self.genotypes.dosages(self.rows[variants]))
        else:
            columns = np.ascontiguousarray(unpack(self._packed[variants], self.people))
        to_values(columns, self._values[variants])
        return columns

    def _correlation(self, members: Array) -> Array:
        columns = self._standardised(members).astype(np.float64)
        return np.asarray(columns @ columns.T / self.people)

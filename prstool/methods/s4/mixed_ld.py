"""The LD of a meta-analysis's statistics: each population's, by its share of both variants' information."""

import numpy as np
from numpy.typing import DTypeLike

from prstool.core.arrays import Array
from prstool.ld.meta import Meta
from prstool.ld.source import Pairs


class MixedPairs(Pairs):
    """r_ij = Σ_k r_ij^(k)·√(share_ik·share_jk), among some variants of one chromosome. One study gives its own r."""

    def __init__(self, meta: Meta, variants: Array) -> None:
        self._size, self._populations = len(variants), []
        for study, rows, signs, shares in zip(meta.studies, meta.rows, meta.signs, meta.shares, strict=True):
            held = rows[variants] >= 0
            if held.any():
                loaded, found = np.unique(study.genome["ROW"].to_numpy()[rows[variants[held]]], return_inverse=True)
                places = np.zeros(len(variants), np.intp)  # a variant that it lacks has no share, so any place will do
                places[held] = found
                scale = (signs[variants] * np.sqrt(shares[variants])).astype(np.float32)
                self._populations.append((study.ld.pairs(loaded), places, scale))

    def __len__(self) -> int:
        return self._size

    def between(self, left: Array, right: Array, dtype: DTypeLike = np.float64) -> Array:
        mixed = np.zeros((len(left), len(right)), dtype)
        for pairs, places, scale in self._populations:
            mixed += pairs.between(places[left], places[right], dtype) * np.outer(scale[left], scale[right])
        return mixed

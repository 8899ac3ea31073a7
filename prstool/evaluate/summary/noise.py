"""Noise with the LD of a GWAS, drawn from a panel that the methods will also use.

A fit learns its panel's chance correlations. Noise that shared them would make the least shrunk candidates seem the
best by far. So correlations are made to fade with distance, at the rate that cancels this for a ridge regression.
"""

from collections.abc import Iterable

import numpy as np

from prstool.core.arrays import Array, longest, seeded
from prstool.core.parallel import in_parallel
from prstool.core.statistics import shared_sample
from prstool.ld.blocks import by_chromosome
from prstool.ld.study import Study

JITTER = 1e-4  # identical variants, and rounding in a cache, would leave no Cholesky factor
CAUTION = 1.5  # overshoot, as a panel is never quite of the GWAS's ancestry, and flattery costs more than its opposite
SAMPLED_BLOCKS = 3
RATES = np.geomspace(1e-7, 1, 141)


def draw_noise(study: Study, seed: int) -> Array:
    """z scores of the study's variants for a trait with no genetic effects."""
    chromosome, position, rows, n = (study.column(name) for name in ("CHR", "POS", "ROW", "N"))
    blocks = study.blocks()

    def draw(block: slice, rate: float) -> Array:
        correlation = study.ld.pairs(rows[block]).matrix()
        correlation *= (1 - JITTER) * by_lag(np.exp(-rate * np.arange(len(correlation))))
        if np.ptp(n[block]) > 0:
            correlation *= shared_sample(n[block, None], n[block])
        np.fill_diagonal(correlation, 1)
        generator = seeded(seed, int(chromosome[block.start]), int(position[block.start]))
        return np.asarray(np.linalg.cholesky(correlation) @ generator.standard_normal(len(correlation)))

    def draw_chromosome(own: list[slice]) -> Array:
        sampled = own[:: -(-len(own) // SAMPLED_BLOCKS)]
        rate = fading_rate((study.ld.pairs(rows[block]).matrix() for block in sampled), study.ld.size)
        return np.concatenate([draw(block, rate) for block in own])

    pieces, largest = by_chromosome(blocks, study.variants), longest(blocks)
    return np.concatenate(list(in_parallel(draw_chromosome, pieces, "Splitting the GWAS", 40 * largest**2)))


def fading_rate(correlations: Iterable[Array], people: int) -> float:
    """The rate, per variant, at which a panel's correlations R must fade to stand in for the population's.

    With A = (R + I)⁻¹, a ridge has df = tr(A·R) degrees of freedom in its panel. By generalised cross-validation
    it has df/(1 − df/people) in the population, which is what tr(A·faded R) should come to.
    """
    wanted, gained = 0.0, np.zeros(len(RATES))
    for correlation in correlations:
        size = len(correlation)
        terms = np.linalg.inv(correlation + np.eye(size)) * correlation
        at_lag = np.bincount(by_lag(np.arange(size)).ravel(), terms.ravel())
        freedom = at_lag.sum()
        wanted += freedom**2 / max(people - freedom, 1)
        gained += np.expm1(-np.outer(RATES, np.arange(size))) @ at_lag
    return float(np.interp(CAUTION * wanted, np.maximum.accumulate(gained), RATES))


def by_lag(values: Array) -> Array:
    """A view of the matrix whose cell (i, j) is values[|i − j|]."""
    return np.lib.stride_tricks.sliding_window_view(np.concatenate([values[:0:-1], values]), len(values))[::-1]

"""Reconciling z scores with LD, in overlapping windows, before any effect is fitted to them.

Each z is predicted from its neighbours'. With Ω the inverse of their correlations, the prediction misses by
(Ωz)_j/Ω_jj, with variance 1/Ω_jj if the variant has no effect of its own.
"""

from typing import NamedTuple

import numpy as np

from prstool.core.arrays import Array
from prstool.core.statistics import MEDIAN_CHI_SQUARE, shared_sample

WINDOW, STRIDE = 56, 40
FLIP_LOG_RATIO = 4.0  # of the likelihoods of −z and z
OUTLIER_CHI_SQUARE = 40.0
WELL_TAGGED = 0.15  # the largest variance of a prediction that can reveal noise
EVEN_SHARE = 0.9  # sample sizes that all reach this share of the full one are left as they are
INDEPENDENCE = (0.0, 0.4, 1.0)


class Screened(NamedTuple):
    """The z scores to fit and their sample sizes, 0 where a z contradicts its neighbours'.

    `noise` is the variance in z that LD does not account for.
    """

    z: Array
    n: Array
    noise: float


def screen(z: Array, n: Array, ld: Array, step: float) -> Screened:
    """Screen one population's block, whose correlations off the diagonal are `step` times `ld`. n = 0 is absent."""
    held = np.flatnonzero(n)
    size = min(WINDOW, len(held))
    if size < 2:
        return Screened(z, n, 0.0)
    starts = np.unique(np.minimum(np.arange(0, len(held), STRIDE), len(held) - size))
    windows = held[starts[:, None] + np.arange(size)]
    within = step * ld[windows[:, :, None], windows[:, None, :]] + np.eye(size)
    full = np.quantile(n[held], 0.95, method="higher")
    shares = np.minimum(n[windows] / full, 1)
    even = shares.min() >= EVEN_SHARE
    between_z = within if even else _likeliest([within * _overlap(shares, part) for part in INDEPENDENCE], z[windows])
    precision = np.linalg.inv(between_z)
    live, noise = _remove_contradicted(z[windows], precision)
    z, n = z.copy(), n.copy()
    if not even:
        central = np.searchsorted((starts[1:] + starts[:-1] + size) / 2, np.arange(len(held)), "right")
        own = central, np.arange(len(held)) - starts[central]
        filled, quality = _at_full_size(z[windows], within * np.sqrt(shares)[:, None, :], precision)
        z[held], n[held] = filled[own], full * quality[own]
    n[windows[~live]] = 0
    return Screened(z, n, noise)


def _overlap(shares: Array, independence: float) -> Array:
    """The part of their LD that is left between z scores that rest on these shares of the people.

    In a meta-analysis the smaller sample tends to lie within the larger; missing calls strike independently.
    """
    one, other = shares[:, :, None], shares[:, None, :]
    overlap = independence * np.sqrt(one * other) + (1 - independence) * shared_sample(one, other)
    return np.where(np.eye(shares.shape[1], dtype=bool), 1, overlap)


def _likeliest(correlations: list[Array], z: Array) -> Array:
    def deviance(correlation: Array) -> float:
        fit = np.einsum("wj,wj->", z, np.linalg.solve(correlation, z[:, :, None])[:, :, 0])
        return float(fit + np.linalg.slogdet(correlation)[1].sum())

    return min(correlations, key=deviance)


def _at_full_size(z: Array, with_observed: Array, precision: Array) -> tuple[Array, Array]:
    """The best linear prediction of the z that all the people would have given, scaled to variance 1, and its R²."""
    coefficients = with_observed @ precision
    quality = np.clip(np.einsum("wij,wij->wi", coefficients, with_observed), 1e-6, 1)
    return np.einsum("wij,wj->wi", coefficients, z) / np.sqrt(quality), quality


def _remove_contradicted(z: Array, precision: Array) -> tuple[Array, float]:
    """Which z of each window stand, and the noise in those. The rest are taken out of `precision`."""
    every, live = np.arange(len(z)), np.ones(z.shape, bool)
    while True:
        variance = 1 / np.where(live, np.einsum("wjj->wj", precision), 1)
        miss = np.einsum("wij,wj->wi", precision, z) * variance
        doubt = np.where(live, _doubt(z, miss, variance), 0)
        worst = doubt.argmax(axis=1)
        if not len(again := every[doubt[every, worst] > 0]):
            break
        # One wrong z spoils its neighbours' predictions, so only the worst of a window goes at a time.
        column = precision[again, :, worst[again]]
        precision[again] -= column[:, :, None] * column[:, None, :] * variance[again, worst[again]][:, None, None]
        live[again, worst[again]] = False
    tagged = live & (variance < WELL_TAGGED)
    return live, max(0.0, float((miss**2 - variance)[tagged].sum() / (tagged.sum() + WINDOW)))


def _doubt(z: Array, miss: Array, variance: Array) -> Array:
    """The χ² of each z that has the wrong sign or lacks its neighbours' signal, and 0 for the rest.

    A z that exceeds its prediction is never doubted: that is what a causal variant looks like.
    """
    predicted = z - miss
    chi_square = miss**2 / variance
    # Real effects, and a panel's error in predicting strong signals, widen every miss.
    spread = (
        np.maximum(np.median(chi_square, axis=1, keepdims=True) / MEDIAN_CHI_SQUARE, 1) * variance + 0.01 * predicted**2
    )
    flipped = (-2 * z * predicted / spread > FLIP_LOG_RATIO) & ((z + predicted) ** 2 < 9 * spread)
    lacking = (miss**2 > OUTLIER_CHI_SQUARE * spread) & (np.abs(z) < np.abs(predicted))
    return np.asarray(chi_square * (flipped | lacking))

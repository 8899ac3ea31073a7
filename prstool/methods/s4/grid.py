"""The grid of priors. Each (a, b, φ) is placed by its tail: the prior chance that an effect exceeds a given size."""

from itertools import product
from math import erfc

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import check_grid_size
from prstool.core.errors import UsageError
from prstool.core.ladder import beta_prime_density
from prstool.core.statistics import significant
from prstool.methods.s4.settings import S4Settings

AUTO_B = (0.7, 1.4, 3.0, 10.0)  # at a given tail, accuracy changes little with b
AUTO_LOG_TAILS = np.arange(-12, 0) * 2 / 3
PAPER_B = (
    *(tenths / 10 for tenths in (*range(7, 20), *range(20, 41, 2), 45, 50, 55, 60)),
    8.0,
    10.0,
    20.0,
    50.0,
    100.0,
)
PAPER_PHI = np.outer(10.0 ** np.arange(-12, 3), [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel()
PAPER_EFFECT, PAPER_LOG_TAILS = 0.01, (-8, -3)

_STEP = 0.25
_LOG_VARIANCES = np.arange(-8, 120, _STEP)  # of an effect, in units of the given size
_CHANCE_BEYOND = np.array([erfc(np.exp(-value / 2) / np.sqrt(2)) for value in _LOG_VARIANCES])


def tail(a: float, b: float, phi: Array, size: float) -> Array:
    """Pr(|β| > size) = E[2Φ(−size/√(φx))] over beta-prime x, for each φ."""
    density = beta_prime_density(_LOG_VARIANCES - np.log(phi / size**2)[:, None], a, b)
    return np.asarray(_STEP * (density * _CHANCE_BEYOND).sum(axis=1))


def phi_for_tails(a: float, b: float, log_tails: Array, size: float) -> Array:
    phi = size**2 * np.exp(np.arange(-60, 60, 0.25))
    known = np.maximum.accumulate(_log_tail(a, b, phi, size))
    return np.asarray(np.exp(np.interp(log_tails, known, np.log(phi))))


def prior_grid(settings: S4Settings, information: float, trait_variance: float) -> pl.DataFrame:
    """a, b and phi of each grid point, and log_tail: the log chance that an effect exceeds a common variant's SE.

    That SE has the trait's units and the GWAS's power, so the automatic grid, a range of log_tail, suits any GWAS.
    """
    se, points = np.sqrt(4 / information), []
    for a, b in product(settings.a, settings.b or (PAPER_B if settings.grid == "paper" else AUTO_B)):
        if settings.phi:
            phi = np.array(settings.phi)
        else:
            paper = settings.grid == "paper"
            found = _paper_phi(a, b) * trait_variance if paper else phi_for_tails(a, b, AUTO_LOG_TAILS, se)
            phi = np.array([significant(value, 3) for value in found])
        points += [(a, b, *point) for point in zip(phi, _log_tail(a, b, phi, se).round(1), strict=True)]
        check_grid_size(max(len(points), 1) * len(settings.thresholds), "--thresholds, --a, --b or --phi")
    if not points:
        raise UsageError("The paper's grid has no point for this --a and --b. Give --phi.")
    return pl.DataFrame(points, dict.fromkeys(("a", "b", "phi", "log_tail"), pl.Float64), orient="row")


def _log_tail(a: float, b: float, phi: Array, size: float) -> Array:
    return np.asarray(np.log(np.maximum(tail(a, b, phi, size), 1e-300)))


def _paper_phi(a: float, b: float) -> Array:
    chance = tail(a, b, PAPER_PHI, PAPER_EFFECT)
    low, high = np.exp(PAPER_LOG_TAILS)
    return np.asarray(PAPER_PHI[(low <= chance) & (chance <= high)])

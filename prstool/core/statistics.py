"""Formulas that several layers share."""

import math

import numpy as np

from prstool.core.arrays import Array

Z_95 = 1.959963984540054
MEDIAN_CHI_SQUARE = 0.455  # of one degree of freedom
LN_10 = math.log(10)
FEWEST_TO_JUDGE = 20  # variants; a check of a file's plausibility says nothing about fewer


def heterozygosity(frequency: Array) -> Array:
    """2f(1−f), the variance of a genotype under Hardy-Weinberg."""
    return np.asarray(2 * frequency * (1 - frequency))


def minor_frequency(frequency: Array) -> Array:
    return np.asarray(np.minimum(frequency, 1 - frequency))


def correlation_of_t(t: Array, n: Array | float) -> Array:
    """A variant's correlation with the trait, from its t statistic in n people."""
    return np.asarray(t / np.sqrt(t**2 + np.maximum(n - 2, 1)))


def t_of_correlation(correlation: Array, n: Array) -> Array:
    return np.asarray(correlation * np.sqrt((n - 2) / (1 - correlation**2)))


def log_p_of_z(z: Array) -> Array:
    """The natural log of the two-sided P, which stays finite where P itself would be 0."""
    from scipy.special import log_ndtr

    return np.asarray(log_ndtr(-np.abs(z)) + math.log(2))


def z_of_log_p(log_p: Array) -> Array:
    from scipy.special import ndtri_exp

    return np.asarray(np.abs(ndtri_exp(log_p - math.log(2))))


def shared_sample(n: Array, other: Array) -> Array:
    """√(the smaller n over the larger): the LD left between z scores when one rests on part of the other's people."""
    root, other_root = np.sqrt(n), np.sqrt(other)
    return np.asarray(np.minimum(root, other_root) / np.maximum(root, other_root))


def positive_definite(matrix: Array) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def significant(value: float, figures: int) -> float:
    """Rounded to some significant figures."""
    return float(f"{value:.{figures}g}")

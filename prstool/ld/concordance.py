"""Whether two GWAS can be of one trait in different people."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.variants import site_key

WINDOW_BP = 2_000_000  # far enough for LD to leave windows nearly independent
OPPOSED_Z = 3.5


def check_distinct(fingerprint: str, other: str, name: str) -> None:
    if fingerprint == other:
        raise DataError(name, "the same GWAS is given for two populations", "Give each population its own")


def check_same_direction(variants: pl.DataFrame, products: Array, names: tuple[str, str]) -> None:
    """Refuse GWAS whose effects oppose each other. `products` are of their z scores at `variants`, for one allele."""
    if (z := concordance(variants, products)) < -OPPOSED_Z:
        cause = f"its effects run against those of {names[1]} (z = {z:.1f})"
        raise DataError(names[0], cause, "Check each one's effect allele, and that both code the trait alike")


def concordance(variants: pl.DataFrame, products: Array) -> float:
    """A z score for the signs of the windows' sums. Square roots keep one strong locus from deciding it alone."""
    _, window = np.unique(variants.select(site_key() // WINDOW_BP).to_series().to_numpy(), return_inverse=True)
    sums = np.bincount(window, products)
    return float(np.sum(np.sign(sums) * np.sqrt(np.abs(sums))) / np.sqrt(max(np.abs(sums).sum(), 1e-300)))

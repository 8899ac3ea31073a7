"""How much each variant's statistics can be trusted, and which variants are fit to use."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.statistics import shared_sample, significant
from prstool.core.variants import drop_where

SMALLEST_MAF = 0.005
SMALLEST_INFO = 0.3
SMALLEST_IMPLIED_QUALITY = 0.3
SMALLEST_PANEL_QUALITY = 0.4


def information(variants: pl.DataFrame) -> Array:
    """1/(f(1−f)s²), which is about 2n/Var(y) at a well-measured variant."""
    frequency, se = variants["FREQ"].to_numpy(), variants["SE"].to_numpy()
    return np.asarray(1 / (np.maximum(frequency * (1 - frequency), 1e-12) * se**2))


def information_constant(variants: pl.DataFrame) -> float:
    """N*: the information of the best-measured common variants."""
    common = variants.filter(pl.col("FREQ").is_between(0.1, 0.9, "none"), pl.col("INFO") > 0.8)
    return significant(float(np.quantile(information(common if common.height else variants), 0.98)), 2)


def with_quality(variants: pl.DataFrame, constant: float) -> pl.DataFrame:
    """Add the implied quality Q, and U = min(1, Q/ρ), where ρ is the panel's QUALITY."""
    implied = information(variants) / constant
    return variants.with_columns(Q=implied, U=np.minimum(1, implied / variants["QUALITY"].to_numpy()))


def quality_control(variants: pl.DataFrame, drop_indels: bool, name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The variants that pass, and the record of the rest."""
    rules = {
        f"MAF of at most {SMALLEST_MAF} in the GWAS": pl.min_horizontal("FREQ", 1 - pl.col("FREQ")) <= SMALLEST_MAF,
        f"INFO below {SMALLEST_INFO}": pl.col("INFO") < SMALLEST_INFO,
        f"its SE implies a quality below {SMALLEST_IMPLIED_QUALITY}": pl.col("Q") < SMALLEST_IMPLIED_QUALITY,
        f"quality below {SMALLEST_PANEL_QUALITY} in the LD panel": pl.col("QUALITY") < SMALLEST_PANEL_QUALITY,
        "functional score of at most 0": pl.col("F") <= 0,
    }
    if drop_indels:
        rules["indel"] = ~pl.all_horizontal(pl.col("A1", "A2").is_in(list("ACGT")))
    return drop_where(variants, rules, name)


def adjusted_ld(r: Array, u: Array, damping: float) -> Array:
    """C: variants that were measured in fewer of the same people have less correlated statistics."""
    adjusted = damping * r * shared_sample(u[:, None], u)
    np.fill_diagonal(adjusted, 1)
    return np.asarray(adjusted)

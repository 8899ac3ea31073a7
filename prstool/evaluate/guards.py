"""Signs of a wrong score, whether people or a GWAS show them: refused where certain, noted where likely."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.statistics import Z_95
from prstool.evaluate.pool import Pool
from prstool.evaluate.results import FINAL, SCORE_NAME

SIGNIFICANT_Z = 3.09  # one-sided P = 0.001
IMPLAUSIBLE_R2 = 0.5
_WRONG_WAY = "Check which allele the effects count, and how the trait and its cases are coded"


def check_candidates(pool: Pool, z: Array, source: str) -> None:
    """Refuse a model whose candidates run against the trait: a stack would hide that by leaving them out.

    `z` is each candidate's in the tuning data, and NaN for one that is the same in everyone.
    """
    measured = pool.usable & ~np.isnan(z)
    if not measured.any():
        cause = "every candidate gives all its people the same score"
        raise DataError(source, cause, "Check that the models have weights on variants that vary in them, and --chr")
    for place, model in enumerate(pool.models):
        own = z[measured & (pool.owner == place)]
        if len(own) and np.median(own) < -SIGNIFICANT_Z and own.max() < SIGNIFICANT_Z:
            cause = f"its scores point the wrong way in {source} (z = {np.median(own):.1f})"
            raise DataError(model.name, cause, _WRONG_WAY)


def check_direction(z: float, source: str) -> None:
    """`z` is the released score's in a test set."""
    if z < -SIGNIFICANT_Z:
        raise DataError(source, f"{SCORE_NAME} points the wrong way in it (z = {z:.1f})", _WRONG_WAY)


def signal_notes(z: float) -> Iterator[str]:
    """`z` is the released score's in data that did not tune it."""
    if z < Z_95:
        yield f"The score shows no signal: it is not significantly related to the held-out trait (z = {z:.1f})."


def overlap_notes(metrics: pl.DataFrame) -> Iterator[str]:
    r2 = metrics.filter(pl.col("SET").is_in(["tune", "test", "cv"]), MODEL=FINAL, METRIC="r2")["VALUE"].to_numpy()
    if (r2 > IMPLAUSIBLE_R2).any():
        yield (
            f"An R² of {np.nanmax(r2):.2f} is higher than polygenic scores usually reach. Check that these people, and "
            "their relatives, are not in a GWAS behind the models: such overlap inflates accuracy."
        )

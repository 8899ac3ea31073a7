"""Sample sizes and standard errors, each completed from the other: SE² = σ² / (N · 2f(1−f) · INFO)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.statistics import heterozygosity
from prstool.io.gwas.read import Gwas

LOG_ODDS_VARIANCE = 4.0  # the σ² that goes with log odds ratios and the effective N
COMMON_VARIANCE = heterozygosity(np.array(0.05))
BALANCED = 0.95  # a stated N stands if the implied one is at least this share of it
UNDERSTATED = 1.6  # some consortia's Neff is half the effective N
CLEARLY_FEWER = 0.8
LINEAR_PRECISION = 3  # log odds ratios imply at most the total N; a linear model implies 4 times it or more


@dataclass(frozen=True, eq=False)
class Sizes:
    """Each variant's N, and the typical N that the standard errors imply (for a trait of variance 1, if linear)."""

    n: Array
    binary: bool
    implied: float | None


def sample_sizes(variants: pl.DataFrame, gwas: Gwas) -> Sizes:
    """`variants` has the GWAS's statistics, null where it lacks them, and the panel's A1_FREQ."""
    n, binary, name = variants["N"].to_numpy(), gwas.binary, gwas.name
    precision = 1 / (_dosage_variance(variants) * variants["SE"].to_numpy() ** 2)
    common = _common(variants) & np.isfinite(precision)
    if not common.any():
        if np.isnan(n).all():
            raise DataError(name, "it has no sample size, nor standard errors that imply one", "Give it with --n")
        return Sizes(_filled(n), binary, None)
    if gwas.counted and LOG_ODDS_VARIANCE * np.median(precision[common]) > LINEAR_PRECISION * gwas.counted:
        log.info(f"{name}: the standard errors are those of a linear model, so N is the total of cases and controls")
        binary, n = False, n * gwas.counted / np.nanmax(n)
    each = precision * (LOG_ODDS_VARIANCE if binary else 1)
    implied = float(np.median(each[common]))
    if np.isnan(n).all():
        return Sizes(_implied_sizes(variants, each, implied, binary, name), binary, implied)
    n = _filled(n)
    share = float(np.median(each[common] / n[common]))
    highest = UNDERSTATED if gwas.n_kind == "given" else LINEAR_PRECISION
    if binary and gwas.n_kind != "total" and not 1 / UNDERSTATED < share < highest:
        log.warning(f"{name}: N is {np.median(n):,.0f}, but its SEs imply an effective N of {implied:,.0f}.")
    elif binary and ((gwas.n_kind == "total" and share < BALANCED) or UNDERSTATED < share < LINEAR_PRECISION):
        log.info(f"{name}: effective N = {share * np.median(n):,.0f}, not {np.median(n):,.0f}, by the standard errors")
        n = n * share
    elif not binary and gwas.n_kind == "total" and share < 1.1 / LOG_ODDS_VARIANCE:
        log.info(f"{name}: the trait's variance is {1 / share:.3g}. For log odds ratios, give --effect log-odds")
    return Sizes(n, binary, implied)


def complete_effects(variants: pl.DataFrame, binary: bool) -> pl.DataFrame:
    """Fill in SE and BETA where the GWAS gave only Z: on the scale of its other variants, else in SDs of the trait."""
    if not variants["SE"].null_count() + variants["BETA"].null_count():
        return variants
    se, z, n = (variants[name].to_numpy() for name in ("SE", "Z", "N"))
    information = _dosage_variance(variants) * n
    if (known := _common(variants) & np.isfinite(se)).any():
        expected = np.sqrt(np.median((se**2 * information)[known]) / information)
    elif binary:
        expected = np.sqrt(LOG_ODDS_VARIANCE / information)
    else:
        expected = np.sqrt(n / (information * (n - 2 + z**2)))
    se = np.where(np.isfinite(se), se, expected)
    return variants.with_columns(SE=se, BETA=pl.when(pl.col("SE").is_not_null()).then(pl.col("BETA")).otherwise(z * se))


def _implied_sizes(variants: pl.DataFrame, each: Array, typical: float, binary: bool, name: str) -> Array:
    """The typical N, or a variant's own where the GWAS's frequency shows it to be clearly smaller."""
    if not 10 < typical < 1e8:
        cause = f"it has no sample size, and its standard errors imply {typical:.3g} people if the trait's SD is 1"
        raise DataError(name, cause, "Give the sample size with --n")
    if binary:
        log.info(f"{name}: effective N = {typical:,.0f}, by the standard errors")
    else:
        log.warning(
            f"{name} has no sample size. Using {typical:,.0f}, which holds if the trait's SD is 1; else give --n."
        )
    fewer = variants["FREQ"].is_not_null().to_numpy() & (each < CLEARLY_FEWER * typical)
    return np.where(fewer, np.maximum(each, 3), typical)


def _filled(n: Array) -> Array:
    return np.where(np.isnan(n), np.nanmedian(n), n) if np.isnan(n).any() else n


def _heterozygosity(variants: pl.DataFrame) -> Array:
    return heterozygosity(variants["FREQ"].fill_null(variants["A1_FREQ"]).to_numpy())


def _dosage_variance(variants: pl.DataFrame) -> Array:
    return np.asarray(_heterozygosity(variants) * variants["INFO"].fill_null(1.0).clip(0.1, 1).to_numpy())


def _common(variants: pl.DataFrame) -> Array:
    common = _heterozygosity(variants) > COMMON_VARIANCE
    return common if common.any() else ~common

"""Effects, standard errors, z scores and log P, each from whichever of the others a GWAS gives."""

import math
from collections.abc import Mapping

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.statistics import FEWEST_TO_JUDGE, LN_10, Z_95, log_p_of_z, t_of_correlation, z_of_log_p
from prstool.io.gwas.columns import P_VALUES
from prstool.io.gwas.rows import SMALLEST_P

LOG_P_OF_ZERO = -323 * LN_10  # the smallest float
WEAKEST_Z_FOR_SE = 0.05  # below this, the rounding of P swamps effect / z
SAMPLED_ROWS = 4000


def derive(table: pl.DataFrame, n: Array, source: str, names: Mapping[str, str]) -> dict[str, Array]:
    """BETA, SE, Z and LOG_P from a column for each role, with NaN for what cannot be known."""
    with np.errstate(all="ignore"):
        beta = _effects(table, source, names)
        se = _standard_errors(table)
        z = first_finite(np.where((beta != 0) & (se > 0), beta / se, np.nan), values(table, "z"))
        if "corr" in table:
            z = first_finite(z, _t_of_column(values(table, "corr"), n, source))
        log_p = _log_p(table, z, source, names)
        if len(rows := np.flatnonzero(np.isnan(z))):
            z[rows] = _z_from_p(table[rows], beta[rows], log_p[rows], n[rows], source)
            z[(beta == 0) & (se > 0) & np.isnan(z)] = 0
        if len(rows := np.flatnonzero(~np.isfinite(log_p) & np.isfinite(z))):
            log_p[rows] = log_p_of_z(z[rows])
        if not (se > 0).any() and _is_sign_or_z(beta, z):
            beta = np.full(len(z), np.nan)
        if len(rows := np.flatnonzero(~(se > 0))):
            implied = beta[rows] / z[rows]
            se[rows] = np.where((np.abs(z[rows]) > WEAKEST_Z_FOR_SE) & (implied > 0), implied, np.nan)
        beta = first_finite(np.where(beta == 0, z * se, beta), beta, z * se)
    return {"BETA": beta, "SE": se, "Z": z, "LOG_P": log_p}


def values(table: pl.DataFrame, role: str) -> Array:
    """A role's numbers, read-only, and all NaN if no column has it."""
    return table[role].to_numpy() if role in table else np.broadcast_to(np.nan, table.height)


def first_finite(*choices: Array) -> Array:
    chosen = np.array(choices[0])
    for choice in (*choices[1:], np.array(np.nan)):
        np.copyto(chosen, choice, where=~np.isfinite(chosen))
    return chosen


def t_of_log_p(log_p: Array, n: Array) -> Array:
    """Student's |t| with n − 2 degrees of freedom, by way of the squared correlation."""
    from scipy.special import betainccinv

    squared = betainccinv(0.5, (n - 2) / 2, np.exp(log_p))
    tiny = log_p < math.log(SMALLEST_P)
    squared[tiny] = -np.expm1(-(z_of_log_p(log_p[tiny]) ** 2) / (n[tiny] - 2.5))
    return t_of_correlation(np.sqrt(squared), n)


def _t_of_column(correlation: Array, n: Array, source: str) -> Array:
    if (np.abs(correlation) > 1).any():
        raise DataError(source, "it has correlations beyond 1", "Check the column, or name another with --column")
    if np.isnan(n).all():
        raise DataError(source, "it gives correlations but no sample size", "Give it with --n")
    return t_of_correlation(correlation, n)


def _effects(table: pl.DataFrame, source: str, names: Mapping[str, str]) -> Array:
    beta, odds = values(table, "beta"), values(table, "or")
    given = beta[np.isfinite(beta)]
    if len(given) >= FEWEST_TO_JUDGE and given.min() > 0 and abs(np.median(given) - 1) < 0.2:
        if np.ptp(given) == 0:
            raise DataError(source, f"every {names['beta']} is {given[0]:g}", "Name the effects: --column beta=NAME")
        cause = f"column {names['beta']} is all positive and centred on 1, like an odds ratio"
        raise DataError(source, cause, f"If it is one, give --column or={names['beta']}")
    if "or" not in table:
        return first_finite(beta)
    if (odds < 0).any():
        cause = f"column {names['or']} has negative values, so it is no odds ratio"
        raise DataError(source, cause, f"If it is its logarithm, give --column beta={names['or']} --effect log-odds")
    return first_finite(beta, np.log(odds))


def _standard_errors(table: pl.DataFrame) -> Array:
    """As given, else from 95% limits, which are those of the odds ratio if it lies between them."""
    se = values(table, "se")
    if "ci_low" not in table or "ci_high" not in table:
        return first_finite(se)
    low, high, odds = (values(table, role) for role in ("ci_low", "ci_high", "or"))
    width = np.where((low > 0) & (low <= odds) & (odds <= high), np.log(high / low), high - low)
    return first_finite(np.where(se > 0, se, np.nan), width / (2 * Z_95))


def _log_p(table: pl.DataFrame, z: Array, source: str, names: Mapping[str, str]) -> Array:
    """The natural log of P; −inf for a literal 0. The z scores confirm the base of a logarithm."""
    role = next((role for role in P_VALUES if role in table and table[role].count()), None)
    if role is None:
        return np.full(table.height, np.nan)
    given, name = values(table, role), names[role]
    if role == "p" and np.count_nonzero(given < 0) > table[role].count() / 2:
        role = "log_p"
    log_p = _log_of_p(table, source, name) if role == "p" else -np.abs(given) * (LN_10 if role == "log10_p" else 1)
    ratios = _log_p_ratios(log_p, z)
    if len(ratios) >= FEWEST_TO_JUDGE:
        other_base = 1 / LN_10 if role == "log10_p" else LN_10
        if role != "p" and abs(np.log(np.median(ratios) * other_base)) < 0.15:
            log.info(f"{source}: {name} is a logarithm to base {'e' if other_base < 1 else 10}, by the effects")
            log_p, ratios = log_p * other_base, ratios * other_base
        _report_disagreement(ratios, source, name)
    elif role == "log_p":
        cause = f"{name} is a logarithm of P, and too few standard errors show its base"
        raise DataError(source, cause, f"Give --column log10_p={name} or --column ln_p={name}")
    return np.asarray(log_p)


def _log_of_p(table: pl.DataFrame, source: str, name: str) -> Array:
    p, tiny = values(table, "p"), values(table, "tiny_log_p")
    if (wrong := (p < 0) | (p > 1 + 1e-6)).any():
        cause = f"column {name} has the value {p[wrong][0]:g}, which is no P value"
        raise DataError(source, cause, f"If it is a logarithm, give --column log10_p={name}")
    return np.where(np.isfinite(tiny), tiny, np.minimum(np.log(p), 0))


def _log_p_ratios(log_p: Array, z: Array) -> Array:
    """The file's log P over that of its z score, for a sample of the rows that are far enough from P = 1."""
    step = len(z) // SAMPLED_ROWS + 1
    log_p, z = log_p[::step], np.abs(z[::step])
    usable = np.isfinite(log_p) & (z < 30) & ((z > 1) | (log_p < -1.15))
    return np.asarray(log_p[usable] / np.minimum(log_p_of_z(z[usable]), -1e-9))


def _report_disagreement(ratios: Array, source: str, name: str) -> None:
    share = np.mean((ratios < 0.5) | (ratios > 2))
    cause = f"for {share:.0%} of variants, {name} disagrees with the P value of the effect and its standard error"
    if share > 0.5:
        raise DataError(source, cause, "Leave out the wrong column, with --column se= or --column p=")
    if share > 0.1:
        log.warning(f"{source}: {cause}. If the standard errors are at fault, give --column se= to use P.")


def _z_from_p(table: pl.DataFrame, beta: Array, log_p: Array, n: Array, source: str) -> Array:
    sign = np.sign(first_finite(beta, values(table, "sign")))
    if (np.signbit(beta) & (beta == 0)).any():  # a file that writes -0.000 has kept the sign of what it rounded
        sign[beta == 0] = np.copysign(1, beta[beta == 0])
    if not (np.isfinite(sign) & ~np.isnan(log_p)).any():
        return np.full(len(sign), np.nan)
    if zeros := np.count_nonzero((log_p == -np.inf) & np.isfinite(sign)):
        log.warning(f"{source}: {zeros:,} P values of 0 have no standard error beside them, and are taken as 1e-323.")
    log_p = np.where(log_p == -np.inf, LOG_P_OF_ZERO, log_p)
    size = z_of_log_p(log_p)
    return sign * (first_finite(t_of_log_p(log_p, n), size) if "sign" in table else size)


def _is_sign_or_z(beta: Array, z: Array) -> bool:
    """PRS-CS uses only the sign of an effect that comes with a P value, so its users put these in that column."""
    known = np.isfinite(beta) & (np.abs(z) > 0.5)
    size = np.abs(beta[known])
    return bool(known.any() and ((size == 1).all() or np.mean(np.abs(size / np.abs(z[known]) - 1) < 0.03) > 0.9))

"""GWAS summary statistics."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.statistics import FEWEST_TO_JUDGE
from prstool.core.variants import VARIANT_COLUMNS, drop_where
from prstool.io.gwas.columns import Columns
from prstool.io.gwas.rows import Rows, frame_rows, read_rows
from prstool.io.gwas.statistics import derive, first_finite, values
from prstool.io.paths import StrPath, digest_of, expand
from prstool.io.settings import GwasSettings

STATISTICS = ["BETA", "SE", "Z", "LOG_P", "N", "FREQ", "INFO"]
ABSURD = 1e15  # beyond any real statistic, and far enough from overflow to be squared
SizeKind = Literal["given", "effective", "total", "none"]


@dataclass(frozen=True, eq=False)
class Gwas:
    """A GWAS in one layout: CHR POS ID A1 A2 BETA SE Z LOG_P N FREQ INFO, all for the effect allele A1.

    BETA is per copy, and a log odds ratio when `binary`. LOG_P is the natural log of P. What the file lacks is null,
    but every row has Z and LOG_P. `n_kind` says where N came from: --n, or the file's effective or total size. When
    only counts of those suggest log odds ratios, `counted` is their total, the N to use if the effects prove linear.
    """

    name: str
    table: pl.DataFrame
    binary: bool
    fingerprint: str
    dropped: pl.DataFrame
    n_kind: SizeKind = "effective"
    counted: float | None = None
    columns: Columns | None = None


def read_gwas(path: StrPath | pl.DataFrame, settings: GwasSettings | None = None) -> Gwas:
    """Read summary statistics in any known layout, from a file, one file a chromosome ({chr}) or a data frame."""
    settings = settings or GwasSettings()
    name, rows = _all_rows(path, settings)
    table, columns = rows.table, rows.columns
    log.info(f"{name}: {columns.layout.name}; the effect allele is {columns.roles['a1']}")
    log.debug(f"{name}: {columns}")
    if table.is_empty():
        raise DataError(
            name, "it has no row of an additive test", "Give rows whose TEST is ADD, or take all with --column test="
        )
    if rows.other_tests:
        log.info(f"{name}: passed over {rows.other_tests:,} rows whose TEST is not ADD")
    cases, controls = _counts(rows, settings)
    logistic = columns.logistic or np.isfinite(values(table, "or")).any()
    counted = float(np.nanmax(cases + controls)) if (np.isfinite(controls) & (cases > 0)).any() else None
    binary = bool(logistic or counted) if settings.effect == "auto" else settings.effect == "log-odds"
    n, n_kind = _sample_sizes(rows, cases, controls, binary, settings)
    if settings.n:
        n, n_kind = _given_size(settings.n, n, name, binary), "given"
    statistics = derive(table, n, name, columns.roles) | {"N": n}
    frequency = _frequencies(table, name, columns)
    failed = table["failed"] if "failed" in table else pl.lit(False)
    info = table["info"] if "info" in table else pl.lit(None, pl.Float64)
    numbers = (pl.Series(role, column, nan_to_null=True) for role, column in statistics.items())
    table = table.select(*VARIANT_COLUMNS, *numbers, FREQ=frequency, INFO=info, FAILED=failed)
    del rows, statistics, n, cases, controls
    table, dropped = _usable_rows(table, name)
    doubted = counted if settings.effect == "auto" and not logistic and settings.n is None else None
    return Gwas(name, table, binary, _fingerprint(table), dropped, n_kind, doubted, columns)


def effective_size(cases: Array, controls: Array) -> Array:
    return np.asarray(4 * cases * controls / np.maximum(cases + controls, 1))


def _all_rows(path: StrPath | pl.DataFrame, settings: GwasSettings) -> tuple[str, Rows]:
    if isinstance(path, pl.DataFrame):
        return "the GWAS", frame_rows(path, "the GWAS", settings)
    files = expand(path)
    pieces = [read_rows(file, settings) for file in files]
    for file, piece in zip(files, pieces, strict=True):
        if piece.columns.layout != pieces[0].columns.layout or piece.table.columns != pieces[0].table.columns:
            raise DataError(file, f"its columns are not those of {files[0]}", "Give every chromosome in one layout")
    table = pl.concat(piece.table for piece in pieces)
    rows = replace(pieces[0], table=table, other_tests=sum(piece.other_tests for piece in pieces))
    return str(path), rows


def _fingerprint(table: pl.DataFrame) -> str:
    """The same for a copy that is compressed, reordered or split by chromosome. Stored models hold it: keep it so."""
    size = np.abs(table["Z"].to_numpy())
    return digest_of(f"{len(size)} {size.mean():.8e} {np.sqrt(size).mean():.8e}")


def _counts(rows: Rows, settings: GwasSettings) -> tuple[Array, Array]:
    """Each variant's cases and controls: from the options, else its row, else the file's totals."""
    table, given = rows.table, {"cases": settings.cases, "controls": settings.controls}
    if settings.cases or not {"cases", "controls"} & {*table.columns}:
        counts = given if settings.cases else rows.totals
        return np.array([counts.get("cases") or np.nan]), np.array([counts.get("controls") or np.nan])
    cases, controls, total = (values(table, role) for role in ("cases", "controls", "n"))
    return (
        first_finite(cases, total - controls, np.array(rows.totals.get("cases", np.nan))),
        first_finite(controls, total - cases, np.array(rows.totals.get("controls", np.nan))),
    )


def _sample_sizes(
    rows: Rows, cases: Array, controls: Array, binary: bool, settings: GwasSettings
) -> tuple[Array, SizeKind]:
    """The first kind of N that the file has: an effective one for log odds ratios, and otherwise a total."""
    table, total = rows.table, values(rows.table, "n")
    effective = [] if settings.cases else [values(table, "n_eff"), 2 * values(table, "half_n_eff")]
    if binary:
        from_counts = effective_size(cases, controls)
        if len(from_counts) == 1 and np.isfinite(total).any():  # a variant that fewer people have keeps its share
            from_counts = from_counts * total / max(np.nanmax(total), 1)
        effective.append(from_counts)
    totals = [total, cases + controls, np.array([rows.totals.get("n", np.nan)])]
    offered: dict[SizeKind, list[Array]] = {"effective": effective, "total": totals}
    for kind in offered if binary else reversed(offered):
        for size in offered[kind]:
            if (size > 0).any():
                return np.broadcast_to(size, table.height).copy(), kind
    return np.full(table.height, np.nan), "none"


def _given_size(given: float, stated: Array, name: str, binary: bool) -> Array:
    """--n, for every variant. For log odds ratios it may well be far below the file's, which is often the total."""
    if np.isfinite(stated).any() and not binary and not 0.5 < given / (typical := np.nanmedian(stated)) < 2:
        log.warning(f"{name} gives N = {typical:,.0f}, but --n {given:,.0f} is used in its place.")
    return np.full(len(stated), float(given))


def _frequencies(table: pl.DataFrame, name: str, columns: Columns) -> pl.Expr:
    if "freq" not in table:
        return pl.lit(None, pl.Float64)
    frequency = table["freq"]
    if ((frequency < 0) | (frequency > 1)).sum() > frequency.count() / 4:
        column = columns.roles.get("freq") or columns.roles["other_freq"]
        raise DataError(name, f"column {column} is not between 0 and 1", "Leave it out with --column freq=")
    return pl.when(pl.col("freq").is_between(0, 1, closed="none")).then("freq")


def _usable_rows(table: pl.DataFrame, name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    rules = {
        "flagged as failed": pl.col("FAILED"),
        "no usable effect": ~(pl.col("Z").abs() < ABSURD).fill_null(False)
        | ~pl.col("SE").is_between(ABSURD**-2, ABSURD),
        "impossible sample size": ~pl.col("N").is_between(2, ABSURD, closed="right"),
        "no effect allele": pl.col("A1").is_null(),
    }
    broken = table.select(pl.any_horizontal(rules.values()).fill_null(False)).to_series()
    _, dropped = drop_where(table.filter(broken), rules, name)
    if broken.all():
        raise DataError(name, f"none of its rows can be used ({dropped['REASON'][0]})", "Check its columns")
    # A column at a time, so that a large table is never held twice.
    table = pl.DataFrame([table.drop_in_place(column).filter(~broken) for column in [*VARIANT_COLUMNS, *STATISTICS]])
    if table.height >= FEWEST_TO_JUDGE and (table["Z"].abs() < 1).sum() < 0.02 * table.height:
        log.warning(f"{name} seems to hold only significant variants. The methods need the whole GWAS.")
    return table, dropped

"""Covariates: from columns of text to a matrix of full rank."""

import re

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.settings import comma_separated
from prstool.io.people.ids import PeopleTable
from prstool.io.tables.cells import MISSING, NUMBER

MISSING_CODE = -9
OTHER_MISSING_CODES = [-99.0, -999.0, -9999.0, 999.0, 9999.0]
FAR_OUT = 10  # SDs
MOST_LEVELS = 200
MOST_IN_A_RANGE = 1000
COLLINEAR = 1e-7  # the share of a column's length that the columns before it leave unexplained
_NO_VALUE = [*MISSING, str(MISSING_CODE)]


def covariate_names(listed: tuple[str, ...], tables: list[PeopleTable]) -> list[str]:
    """The names listed, among which PC1-PC10 stands for ten."""
    names = []
    for name in comma_separated(listed):
        span = re.fullmatch(r"(\D+)(\d+)-\1?(\d+)", name)
        if span and int(span[2]) <= int(span[3]) and not any(table.find(name) for table in tables):
            names += [f"{span[1]}{n}" for n in range(int(span[2]), int(span[3]) + 1)[:MOST_IN_A_RANGE]]
        else:
            names.append(name)
    return list(dict.fromkeys(names))


def without_missing_words(text: pl.Series) -> pl.Series:
    return text.set(text.str.to_uppercase().is_in(_NO_VALUE).fill_null(False), None)


def categories(text: pl.Series) -> pl.Series:
    """Labels, with those that differ only as typing makes them, such as North and "north.", in the usual spelling."""
    label = pl.col("label")
    plain = label.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    return without_missing_words(text).to_frame("label").select(label.mode().min().over(plain).alias(text.name))[:, 0]


def read_covariate(table: PeopleTable, name: str) -> pl.Series:
    """Floats, or text for a column of categories. A column that is mostly numbers must be all numbers."""
    text = table.column(name)
    given = without_missing_words(text).drop_nulls()
    numeric = given.str.contains(NUMBER).sum()
    if 2 * numeric < len(given):
        return categories(text)
    return without_missing_code(table.numbers(text), table.source)


def without_missing_code(values: pl.Series, source: str) -> pl.Series:
    """PLINK's -9 as null, with a warning where it could as well be a measurement."""
    for code in values.filter(values.is_in(OTHER_MISSING_CODES)).unique():
        others = values.filter(~values.is_in([code, MISSING_CODE])).drop_nulls().to_numpy()
        if len(others) > 2 and abs(code - others.mean()) > FAR_OUT * others.std() > 0:
            cause = f"{values.name} has the value {code:g}, which lies far from all others and may stand for missing"
            raise DataError(source, cause, f"Write NA for a missing value, or a measured one as {code}001")
    if (coded := (values == MISSING_CODE).sum()) and (values < MISSING_CODE).any():
        log.warning(
            f"{source}: {coded:,} values of {values.name} are -9 and count as missing, although others lie below -9."
            " Write a measured -9 as -9.000001."
        )
    return values.replace(MISSING_CODE, None)


def design_matrix(columns: list[pl.Series], people: int, source: str) -> tuple[Array, list[str]]:
    """Indicators for categories, and only those columns that add to an intercept and the columns before them."""
    basis, kept = np.full((1, people), people**-0.5), {}
    for name, values in (named for column in columns for named in _numeric(column, source)):
        centred = values - values.mean()
        residual = centred - (basis @ centred) @ basis
        residual -= (basis @ residual) @ basis  # once more, for what rounding left
        if np.ptp(values) == 0:
            log.warning(f"{source}: the covariate {name} is constant, and is left out.")
        elif np.linalg.norm(residual) <= COLLINEAR * np.linalg.norm(centred):
            log.warning(f"{source}: the covariate {name} follows from those before it, and is left out.")
        else:
            basis, kept[name] = np.vstack([basis, residual / np.linalg.norm(residual)]), values
    return np.column_stack([np.empty((people, 0)), *kept.values()]), list(kept)


def _numeric(column: pl.Series, source: str) -> list[tuple[str, Array]]:
    if column.dtype != pl.String:
        return [(column.name, column.to_numpy())]
    levels = column.unique().sort()
    if len(levels) > min(MOST_LEVELS, max(2, len(column) // 2)):
        cause = f"the covariate {column.name} is text with {len(levels):,} values among {len(column):,} people"
        raise DataError(source, cause, f"Give it as numbers, or in at most {MOST_LEVELS} categories that people share")
    return [(f"{column.name}={level}", (column == level).to_numpy().astype(float)) for level in levels[1:]] or [
        (column.name, np.zeros(len(column)))
    ]

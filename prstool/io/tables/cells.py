"""From the text of cells to numbers and chromosomes."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from prstool.core.chromosomes import CHROMOSOME_CODES
from prstool.core.errors import DataError
from prstool.io.paths import StrPath

MISSING = ["", "NA", "#NA", ".", "NAN", "N/A", "#N/A", "NULL"]  # in upper case
NUMBER = r"(?i)^[-+−]?([.,]?\d[\d.,'\s]*(e[-+−]?\d+)?|inf)$"  # in any of the ways that `parse_numbers` knows
_NO_NUMBER = [*MISSING, "#NUM!", "#DIV/0!", "#VALUE!", "NONE", "-", "?"]  # these might be an id or a category
_GROUPED = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"  # 1,234,567.8
_GROUPED_BY_POINTS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
_DECIMAL_COMMA = r"^[-+]?\d*,\d+([eE][-+]?\d+)?$"
_DECIMAL_POINT = _DECIMAL_COMMA.replace(",", r"\.")
LAST_POSITION = 2**31 - 1


def is_missing(text: pl.Expr) -> pl.Expr:
    return text.str.to_uppercase().is_in(MISSING).fill_null(True)


def number(text: pl.Expr) -> pl.Expr:
    """Text as a float; null where it is not a number. `parse_numbers` also takes decimal commas, and is strict."""
    return text.cast(pl.Float64, strict=False).fill_nan(None)


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """Whether more cells have a comma than a point that cannot be a thousands mark."""
    balance = 0
    for cell in cells:
        balance += bool("," in cell and re.match(_DECIMAL_COMMA, cell) and not re.match(_GROUPED, cell))
        balance -= bool("." in cell and re.match(_DECIMAL_POINT, cell) and not re.match(_GROUPED_BY_POINTS, cell))
    return balance > 0


def parse_numbers(text: pl.Series, source: StrPath, decimal_commas: bool, whole: bool) -> pl.Series:
    """A column as floats, with null for NA and its like. Stray text is an error, and so is an ambiguous 1,234.

    `decimal_commas` says that the table has them elsewhere. In a `whole` column, such as positions, a mark before
    three digits can only group thousands.
    """
    values = text.cast(pl.Float64, strict=False)
    if values.null_count() > text.null_count() or decimal_commas:
        text = text.str.replace_all(r"[\s']", "").str.replace_all("−", "-", literal=True)
        text = _with_decimal_points(text, source, decimal_commas, whole)
        values = text.cast(pl.Float64, strict=False)
        if len(stray := text.filter(values.is_null() & ~text.str.to_uppercase().is_in(_NO_NUMBER))):
            cause = f"column {text.name} has {stray[0][:40]!r}, which is not a number"
            raise DataError(source, cause, "Correct it, or write NA for a missing value")
    return values.fill_nan(None)


def _with_decimal_points(text: pl.Series, source: StrPath, decimal_commas: bool, whole: bool) -> pl.Series:
    """Numbers without thousands marks, and with a point before their decimals."""
    grouped = text.str.contains(_GROUPED)
    decimal_commas |= (text.str.contains(_DECIMAL_COMMA) & ~grouped).any()
    if decimal_commas or (whole and text.str.contains(r"\..*\.").any()):
        by_points = text.str.contains(_GROUPED_BY_POINTS)
        if (text.str.contains(_DECIMAL_POINT) & ~by_points).any() and not whole:  # this column has decimal points too
            by_points &= text.str.contains(r"\..*[.,]")
        return text.str.replace_all(".", "", literal=True).zip_with(by_points, text).str.replace(",", ".")
    if not whole and grouped.any() and not text.filter(grouped).str.contains(r",.*[,.]").any():
        cause = f"{text.filter(grouped)[0]} in column {text.name} may have a decimal comma or a thousands mark"
        raise DataError(source, cause, "Write it with a decimal point, or without the comma")
    return text.str.replace_all(",", "", literal=True).zip_with(grouped, text)


def positions(values: pl.Series, source: StrPath) -> pl.Series:
    """Numbers as base pairs. 10.583 may be a position with a thousands mark, or one in Mb, and is refused."""
    if len(wrong := values.filter((values != values.floor()) | (values.abs() > LAST_POSITION))):
        raise DataError(source, f"{wrong[0]:g} is not a position", "Give positions in base pairs, with no marks")
    return values.cast(pl.Int32)


def chromosome_codes(names: pl.Series) -> pl.Series:
    """PLINK's number for each chromosome's name; null for an unplaced contig."""

    def code(name: pl.Expr) -> pl.Expr:
        name = name.str.to_uppercase().str.strip_prefix("CHR").str.strip_chars_start("0")
        name = name.str.strip_suffix(".0")  # pandas writes 1 as 1.0 in a column that has gaps
        return name.replace_strict(CHROMOSOME_CODES, default=None, return_dtype=pl.Int8)

    return by_runs(names, code).alias("CHR")


def by_runs(text: pl.Series, meaning: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Evaluate an expression once for each run of equal values, of which a chromosome or a flag has few."""
    runs = text.cast(pl.String).rle().struct.unnest()
    meanings = runs.select(meaning(pl.col("value"))).to_series()
    return meanings.gather(np.arange(runs.height, dtype=np.uint32).repeat(runs["len"].to_numpy()))

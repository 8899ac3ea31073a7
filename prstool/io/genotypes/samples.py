"""The people of a genotype file: FID, IID and SEX."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from prstool.core.errors import DataError
from prstool.io.tables.table import no_header, open_table

MALE, FEMALE = 1, 2
SEX_CODES = dict.fromkeys(["1", "1.0", "M", "MALE"], MALE) | dict.fromkeys(["2", "2.0", "F", "FEMALE"], FEMALE)
NO_FAMILY = "0"


def people_table(table: pl.DataFrame) -> pl.DataFrame:
    """From a table with IID, and perhaps FID and SEX. As in PLINK 2, a missing FID is 0."""
    family = pl.col("FID").cast(pl.String).fill_null(NO_FAMILY) if "FID" in table else pl.lit(NO_FAMILY)
    sex = pl.col("SEX").cast(pl.String).str.to_uppercase() if "SEX" in table else pl.lit("0")
    return table.select(
        FID=family, IID=pl.col("IID").cast(pl.String), SEX=sex.replace_strict(SEX_CODES, default=0).cast(pl.Int8)
    )


def named_people(ids: Sequence[str]) -> pl.DataFrame:
    return people_table(pl.DataFrame({"IID": ids}, {"IID": pl.String}))


def read_fam(path: Path) -> pl.DataFrame:
    """A .fam, or a .psam, which may have a header."""
    with open_table(path, lambda cells: cells[0] in ("#FID", "#IID")) as opened:
        if opened.has_header:
            table = opened.read().rename(lambda name: name.lstrip("#"))
        elif len(opened.names) >= 5:
            table = opened.read(["0", "1", "4"]).rename({"0": "FID", "1": "IID", "4": "SEX"})
        else:
            raise DataError(
                path, "it has neither a header with #IID nor the six columns of a .fam", "Rewrite it with PLINK"
            )
    return _complete(table, path)


def read_sample(path: Path) -> pl.DataFrame:
    """An Oxford .sample file: a line of names, a line of types, then ID_1 ID_2, or one ID."""
    with open_table(path, no_header) as opened:
        table = opened.read()
    if table.height < 2 or table.item(1, 0) != "0":
        raise DataError(
            path, "it lacks the two header lines of a .sample file", "Give the file that came with the BGEN"
        )
    columns = {str(name).upper(): column for column, name in zip(table.columns, table.row(0), strict=True)}
    two_ids = table.width > 1 and table.item(1, 1) == "0" and columns.get("MISSING") != "1"  # an id's type is 0
    ids = {"FID": "0", "IID": "1"} if two_ids else {"IID": "0"}
    return _complete(table[2:].select(**ids, SEX=columns.get("SEX", pl.lit("0"))), path)


def _complete(table: pl.DataFrame, path: Path) -> pl.DataFrame:
    if "IID" not in table or table["IID"].has_nulls():
        raise DataError(path, "a person has no IID", "Check that the file is whole")
    return people_table(table)

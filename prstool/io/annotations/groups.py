"""Files that put variants in groups."""

import polars as pl

from prstool.core.errors import DataError
from prstool.io.paths import StrPath
from prstool.io.tables.cells import is_missing
from prstool.io.tables.names import find_column
from prstool.io.tables.table import open_table


def read_groups(path: StrPath) -> pl.DataFrame:
    """ID, GROUP and MULTIPLIER, which is null where the file gives none. Variants with no group are left out."""
    with open_table(path, lambda cells: bool(find_column(cells, "ID") and find_column(cells, "GROUP"))) as opened:
        if not opened.has_header:
            raise DataError(path, "it has no header with ID and GROUP", "Add one, with MULTIPLIER if you need it")
        names = {name: found for name in ("ID", "GROUP", "MULTIPLIER") if (found := opened.find(name))}
        table = opened.read(list(names.values()), list(names.values())[2:]).select(**names)
    if "MULTIPLIER" not in table:
        table = table.with_columns(MULTIPLIER=pl.lit(None, pl.Float64))
    table = table.drop_nulls("ID").filter(~is_missing(pl.col("GROUP"))).unique(maintain_order=True)
    if (wrong := table.filter((pl.col("MULTIPLIER") < 0) | pl.col("MULTIPLIER").is_infinite())).height:
        cause = f"{wrong['ID'][0]} has the MULTIPLIER {wrong['MULTIPLIER'][0]:g}"
        raise DataError(path, cause, "Give a finite number that is at least 0")
    if (wrong := table.filter(pl.col("MULTIPLIER").n_unique().over("GROUP") > 1)).height:
        raise DataError(path, f"the group {wrong['GROUP'][0]} has several multipliers", "Give each group one")
    if (wrong := table.filter(pl.col("ID").is_duplicated())).height:
        raise DataError(path, f"{wrong['ID'][0]} is in several groups", "Put each variant in at most one")
    return table

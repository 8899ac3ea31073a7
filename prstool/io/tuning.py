"""Reading back the choice that `validate` recorded in NAME.tuning.tsv."""

import polars as pl

from prstool.core.errors import DataError
from prstool.io.models import Model
from prstool.io.paths import StrPath
from prstool.io.tables.table import open_table

_COLUMNS = ["FIT", "CANDIDATE", "BEST"]


def best_candidate(path: StrPath, model: Model) -> int:
    """The row of the model's table that did best in tuning."""
    remedy = f"Give the NAME.tuning.tsv that prstool validate wrote for {model.name}.models"
    with open_table(path, lambda cells: set(_COLUMNS) <= set(cells)) as table:
        if not table.has_header:
            raise DataError(path, "not a table of tuning results", remedy)
        best = table.read(_COLUMNS).filter(pl.col("FIT") == model.fit, pl.col("BEST").str.to_lowercase() == "true")
    if best.is_empty():
        raise DataError(path, f"it has no result for this fit of {model.name}", remedy)
    return int(best["CANDIDATE"][0])

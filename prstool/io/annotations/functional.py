"""Functional scores: a number for each variant, which says how likely it is to matter."""

import polars as pl

from prstool.core.errors import DataError
from prstool.io.paths import StrPath, expand
from prstool.io.tables.cells import is_missing
from prstool.io.tables.names import VARIANT_ID, find_like
from prstool.io.tables.table import Table, open_table


def read_functional_scores(path: StrPath) -> pl.DataFrame:
    """ID and F, from a table of two columns or from the columns ID and SCORE. A missing score is left out."""
    pieces = []
    for file in expand(path):
        with open_table(file, lambda cells: bool(find_like(cells, VARIANT_ID))) as table:
            ids, score = _columns(table)
            rows = table.read([ids, score], numbers=[score]).select(ID=pl.nth(0), F=pl.nth(1)).drop_nulls()
        if (endless := rows.filter(pl.col("F").is_infinite())).height:
            raise DataError(file, f"the score of {endless['ID'][0]} is infinite", "Give finite numbers")
        pieces.append(rows.filter(~is_missing(pl.col("ID"))))
    scores = pl.concat(pieces).unique(maintain_order=True)
    if (twice := scores.filter(pl.col("ID").is_duplicated())).height:
        raise DataError(path, f"{twice['ID'][0]} has two different scores", "Give each variant one")
    return scores


def _columns(table: Table) -> tuple[str, str]:
    ids = table.find_like(VARIANT_ID) or table.names[0]
    others = [name for name in table.names if name != ids]
    if score := others[0] if len(others) == 1 else table.find("SCORE"):
        return ids, score
    raise DataError(table.path, "it has no one column of scores", "Give two columns, or head them ID and SCORE")

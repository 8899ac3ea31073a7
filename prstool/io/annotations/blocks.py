"""Files of LD blocks."""

import polars as pl

from prstool.core.errors import DataError
from prstool.io.paths import StrPath, expand
from prstool.io.tables.cells import chromosome_codes, positions
from prstool.io.tables.names import CHROMOSOME, find_like
from prstool.io.tables.table import open_table

NAMES = (CHROMOSOME, "start chromstart begin", "stop end chromend")
_REMEDY = "Give a file of LD blocks with the columns chr, start and stop"


def read_blocks(path: StrPath) -> pl.DataFrame:
    """CHR, START and STOP, half open and in order. Rows that lack a position are passed over."""
    blocks = pl.concat(map(_read, expand(path))).drop_nulls().sort("CHR", "START")
    if blocks.is_empty():
        raise DataError(path, "it has no row of chromosome, start and stop", _REMEDY)
    if (backwards := blocks.filter(pl.col("START") > pl.col("STOP"))).height:
        raise DataError(path, "the block {}:{}-{} stops before it starts".format(*backwards.row(0)), _REMEDY)
    # A block that stops one base before the next starts was meant to include that base.
    closed = (pl.col("START").shift(-1).over("CHR") == pl.col("STOP") + 1).fill_null(False)
    return blocks.with_columns(pl.col("STOP") + closed)


def _read(path: StrPath) -> pl.DataFrame:
    with open_table(path, lambda cells: bool(find_like(cells, NAMES[1]))) as table:
        if len(table.names) < len(NAMES):
            raise DataError(path, "it has fewer than three columns", _REMEDY)
        second = table.names.index(table.find_like(NAMES[1]) or table.names[1])  # the others stand around it
        around = (table.names[place % len(table.names)] for place in range(second - 1, second + 2))
        names = [table.find_like(known) or usual for known, usual in zip(NAMES, around, strict=True)]
        text = table.read(list(dict.fromkeys(names)))
        start, stop = (positions(table.numbers(text[name], whole=True), path) for name in names[1:])
    return text.select(chromosome_codes(text[names[0]]), START=start.cast(pl.Int64), STOP=stop.cast(pl.Int64))

"""Records that may have several alternative alleles, as variants that have one each."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.io.tables.cells import chromosome_codes

BATCH = 100_000
Site = tuple[str, int, str, str, str]
SITE_SCHEMA = pl.Schema([("CHROM", str), ("POS", pl.Int64), ("ID", str), ("REF", str), ("ALT", str)])


@dataclass(frozen=True, eq=False)
class Sites:
    """`variants` as a reader has them, with each one's record in the file and the number of its A1 there (REF is 0)."""

    variants: pl.DataFrame
    record: Array
    allele: Array


def split_sites(table: pl.DataFrame) -> Sites:
    """A variant for each ALT in the comma-separated lists of a table with SITE_SCHEMA, and perhaps CM."""
    table = table.select(
        CHR=chromosome_codes(table["CHROM"]),
        POS=pl.col("POS").cast(pl.Int32, strict=False),
        ID=pl.col("ID").fill_null("."),
        A1=pl.col("ALT").fill_null("."),
        A2=pl.col("REF").fill_null("."),
        CM=pl.col("CM") if "CM" in table else pl.lit(0.0),
    )
    alternatives = table["A1"].str.count_matches(",", literal=True).to_numpy().astype(np.int64) + 1
    record = np.repeat(np.arange(table.height), alternatives)
    if len(record) > table.height:
        table = table.with_columns(pl.col("A1").str.split(",")).explode("A1")
    allele = np.arange(1, len(record) + 1) - (np.cumsum(alternatives) - alternatives)[record]
    return Sites(table, record.astype(np.uint32), allele.astype(np.int32))


def collect_sites(records: Iterable[Site]) -> Sites:
    """As `split_sites`, holding only a batch of the records as Python objects at a time."""
    remaining, tables = iter(records), [SITE_SCHEMA.to_frame()]
    while batch := list(islice(remaining, BATCH)):
        tables.append(pl.DataFrame(batch, SITE_SCHEMA, orient="row"))
    return split_sites(pl.concat(tables))

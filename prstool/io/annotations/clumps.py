"""Tables of clumps: one row a locus, with its lead first and its other members last."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.statistics import LN_10
from prstool.io.paths import StrPath, expand
from prstool.io.tables.table import open_table

NO_MEMBERS = "."
_LAYOUTS = (("ID", "MEMBERS"), ("SNP", "SP2"), ("ID", "SP2"))  # ours, PLINK 1.9's, PLINK 2's


def clumps_table(variants: pl.DataFrame, lead_of: Array, population: str | None = None) -> pl.DataFrame:
    """CHR POS ID P A1 A2 BETA SIZE MEMBERS, from the smallest P; LD names the population when there are several."""
    rows = variants.select("CHR", "POS", "ID", "A1", "A2", "BETA", "LOG_P").with_columns(LEAD=lead_of)
    leads = lead_of == np.arange(len(lead_of))
    members = rows.select("LEAD", "ID").filter(~leads & (lead_of >= 0)).group_by("LEAD").agg(MEMBERS="ID")
    loci = rows.filter(leads).join(members, on="LEAD", how="left").sort("LOG_P", "LEAD")
    return loci.select(
        "CHR",
        "POS",
        "ID",
        _p_as_text(pl.col("LOG_P")).alias("P"),
        "A1",
        "A2",
        pl.col("BETA").cast(pl.Float32),
        *([pl.lit(population).alias("LD")] if population else []),
        SIZE=pl.col("MEMBERS").list.len().fill_null(0) + 1,
        MEMBERS=pl.col("MEMBERS").list.join(",").fill_null(NO_MEMBERS),
    )


def _p_as_text(log_p: pl.Expr) -> pl.Expr:
    """Mantissa and exponent apart, as P may be too small for a float."""
    log10 = log_p / LN_10
    exponent = (log10 + 1e-9).floor()
    return pl.format("{}e{}", (10 ** (log10 - exponent)).round(5), exponent.cast(pl.Int64))


def read_clumps(path: StrPath, variants: pl.DataFrame) -> Array:
    """Each variant's lead among `variants`, or -1. A locus whose lead is not among them is led by its best member."""
    pieces = []
    for file in expand(path):
        with open_table(file, lambda cells: any(set(layout) <= set(cells) for layout in _LAYOUTS)) as table:
            if not table.has_header:
                raise DataError(file, "not a table of clumps", "Give the output of prstool clump or plink --clump")
            lead, members = next(layout for layout in _LAYOUTS if set(layout) <= set(table.names))
            listed = pl.col(members).fill_null(NO_MEMBERS).str.replace_all(r"\(\d+\)", "").str.split(",")
            pieces.append(table.read([lead, members]).select(ID=pl.concat_list(lead, listed)))
    listed_ids = (
        pl.concat(pieces).with_row_index("LOCUS").explode("ID").filter(~pl.col("ID").is_in([NO_MEMBERS, "NONE"]))
    )
    found = listed_ids.join(variants.select("ID", "CHR", "LOG_P").with_row_index("ROW"), on="ID", maintain_order="left")
    if found.is_empty() and not listed_ids.is_empty():
        raise DataError(path, "none of its variants is in the GWAS and its LD", "Clump with the same panel")
    if (twice := found.filter(pl.col("ID").is_duplicated())).height:
        raise DataError(path, f"{twice['ID'][0]} names two variants or is in two loci", "Leave out --clumps")
    found = found.with_columns(LEAD=pl.col("ROW").get(pl.col("LOG_P").arg_min()).over("LOCUS", "CHR"))
    lead_of = np.full(variants.height, -1)
    lead_of[found["ROW"].to_numpy()] = found["LEAD"].to_numpy()
    return lead_of

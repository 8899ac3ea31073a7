"""The columns that describe a variant everywhere in the package, and the record of what was left out."""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from prstool.core.arrays import Array

VARIANT_SCHEMA = pl.Schema([("CHR", pl.Int8), ("POS", pl.Int32), ("ID", str), ("A1", str), ("A2", str)])
VARIANT_COLUMNS = VARIANT_SCHEMA.names()
DROPPED_SCHEMA = pl.Schema([("SOURCE", str), ("KIND", str), *VARIANT_SCHEMA.items(), ("REASON", str)])
REPEATED = "repeat of an identical row"


def site_key(position: str = "POS") -> pl.Expr:
    """One number for a chromosome and a position, in the genome's order."""
    return pl.col("CHR").cast(pl.Int64) * 2**32 + pl.col(position)


def on_chromosomes(chromosomes: Sequence[int]) -> pl.Expr:
    """Whether a variant is on these chromosomes. As with --chr, none stands for all."""
    return pl.col("CHR").is_in(chromosomes).fill_null(False) if chromosomes else pl.repeat(True, pl.len())


def is_on(variants: pl.DataFrame, chromosomes: Sequence[int]) -> Array:
    return variants.select(on_chromosomes(chromosomes)).to_series().to_numpy()


def dropped_record(rows: pl.DataFrame, source: str, kind: str = "variant") -> pl.DataFrame:
    """Rows that carry a REASON, in the layout of NAME.dropped.tsv. A person's IID goes in ID."""
    rows = rows.with_columns(SOURCE=pl.lit(source), KIND=pl.lit(kind))
    return rows.select(
        (pl.col(name) if name in rows.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in DROPPED_SCHEMA.items()
    )


def drop_where(
    table: pl.DataFrame, rules: Mapping[str, pl.Expr], source: str, kind: str = "variant"
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split a table into the rows that break no rule and a record of the rest, each under its first reason."""
    reason = pl.coalesce(pl.when(broken).then(pl.lit(name)) for name, broken in rules.items())
    marked = table.with_columns(REASON=reason)
    kept = pl.col("REASON").is_null()
    return marked.filter(kept).drop("REASON"), dropped_record(marked.filter(~kept), source, kind)


def all_dropped(records: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([DROPPED_SCHEMA.to_frame(), *records])


def dropped_on(dropped: pl.DataFrame, chromosomes: Sequence[int]) -> pl.DataFrame:
    """A shard's part of a record: its own variants, and whatever has no chromosome."""
    return dropped.filter(on_chromosomes(chromosomes) | pl.col("CHR").is_null()) if chromosomes else dropped


def count_reasons(dropped: pl.DataFrame) -> pl.DataFrame:
    """SOURCE, KIND, REASON and COUNT."""
    reasons = dropped.lazy().group_by("SOURCE", "KIND", "REASON", maintain_order=True)
    return reasons.len("COUNT").collect(engine="streaming")  # at once, millions of rows would take a gigabyte

"""Moving variants to another genome build with a UCSC chain file."""

import polars as pl

from prstool.core.chromosomes import chromosome_name
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.io.extras import import_extra
from prstool.io.paths import expand
from prstool.io.tables.cells import chromosome_codes


def lift(variants: pl.DataFrame, chain: str) -> pl.DataFrame:
    """The same rows in the new build, on its forward strand. CHR and POS are null where there is no single place."""
    liftover = import_extra("liftover", "liftover", chain)
    try:
        chains = liftover.ChainFile(str(expand(chain)[0]), one_based=True)
    except (ValueError, RuntimeError, IndexError) as error:
        raise DataError(chain, f"it is not a chain file ({error})", "Give a UCSC .over.chain.gz file") from error

    def place(chromosome: int | None, position: int | None) -> tuple[str | None, int | None, str | None]:
        hits = chains.query(_ucsc_name(chromosome), position) if chromosome and position else []
        return hits[0] if len(hits) == 1 else (None, None, None)

    schema = pl.Schema([("CHR", str), ("POS", pl.Int32), ("STRAND", str)])
    places = pl.concat(
        pl.DataFrame([place(*row) for row in piece.iter_rows()], schema, orient="row")
        for piece in variants.select("CHR", "POS").iter_slices(2**18)
    )
    reverse = pl.col("STRAND") == "-"
    # On the reverse strand an indel's anchor base is at its other end, which only the sequence could tell.
    lost = reverse & pl.any_horizontal(pl.col("A1", "A2").str.len_bytes() > 1).fill_null(False)
    lifted = variants.with_columns(places.with_columns(chromosome_codes(places["CHR"]))).with_columns(
        *(pl.when(reverse).then(_complement(name)).otherwise(name).alias(name) for name in ("A1", "A2")),
        CHR=pl.when(~lost).then("CHR"),
        POS=pl.when(~lost).then("POS"),
    )
    if lifted["POS"].null_count() == lifted.height:
        raise DataError(chain, "it moves none of the variants", "Give the chain from their build to the genotypes'")
    log.info(f"{chain}: moved {lifted['POS'].count():,} of {lifted.height:,} variants")
    return lifted.drop("STRAND")


def _ucsc_name(chromosome: int) -> str:
    return f"chr{chromosome_name(chromosome)}".replace("MT", "M")


def _complement(column: str) -> pl.Expr:
    return pl.col(column).str.to_uppercase().replace(list("ACGT"), list("TGCA"))

"""Moving variants to another genome build with a UCSC chain file."""

import polars as pl

from prstool.core.errors import DataError, UsageError
from prstool.core.progress import log
from prstool.core.variants import chromosome_code
from prstool.io.paths import expand

_UCSC_NAMES = {23: "X", 24: "Y", 25: "X", 26: "M"}


def lift(variants: pl.DataFrame, chain: str) -> pl.DataFrame:
    """The same rows in the new build, on its forward strand. CHR and POS are null where there is no single place."""
    try:
        from liftover import ChainFile
    except ImportError:
        raise UsageError("--liftover needs an extra. Run: pip install 'prstool[liftover]'") from None
    try:
        chains = ChainFile(str(expand(chain)[0]), one_based=True)
    except (ValueError, RuntimeError, IndexError) as error:
        raise DataError(chain, f"it is not a chain file ({error})", "Give a UCSC .over.chain.gz file") from error

    def place(chromosome: int | None, position: int | None) -> tuple[str | None, int | None, str | None]:
        hits = (
            chains.query(f"chr{_UCSC_NAMES.get(chromosome, chromosome)}", position) if chromosome and position else []
        )
        return hits[0] if len(hits) == 1 else (None, None, None)

    schema = pl.Schema([("CHR", str), ("POS", pl.Int32), ("STRAND", str)])
    places = pl.concat(
        pl.DataFrame([place(*row) for row in piece.iter_rows()], schema, orient="row")
        for piece in variants.select("CHR", "POS").iter_slices(2**18)
    )
    reverse = pl.col("STRAND") == "-"
    # On the reverse strand an indel's anchor base is at its other end, which only the sequence could tell.
    lost = reverse & pl.any_horizontal(pl.col("A1", "A2").str.len_bytes() > 1).fill_null(False)
    lifted = variants.with_columns(places).with_columns(
        *(pl.when(reverse).then(_complement(name)).otherwise(name).alias(name) for name in ("A1", "A2")),
        CHR=pl.when(~lost).then(chromosome_code(pl.col("CHR"))),
        POS=pl.when(~lost).then("POS"),
    )
    if lifted["POS"].null_count() == lifted.height:
        raise DataError(chain, "it moves none of the variants", "Give the chain from their build to the genotypes'")
    log.info(f"{chain}: moved {lifted['POS'].count():,} of {lifted.height:,} variants")
    return lifted.drop("STRAND")


def _complement(column: str) -> pl.Expr:
    return pl.col(column).str.to_uppercase().replace(list("ACGT"), list("TGCA"))

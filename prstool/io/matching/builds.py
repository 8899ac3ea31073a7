"""Telling a human genome build from positions alone."""

import polars as pl

# The lengths of chromosomes 1 to 22.
LENGTHS = {
    "GRCh37": """
        249250621 243199373 198022430 191154276 180915260 171115067 159138663 146364022 141213431 135534747 135006516
        133851895 115169878 107349540 102531392 90354753 81195210 78077248 59128983 63025520 48129895 51304566
    """,
    "GRCh38": """
        248956422 242193529 198295559 190214555 181538259 170805979 159345973 145138636 138394717 133797422 135086622
        133275309 114364328 107043718 101991189 90338345 83257441 80373285 58617616 64444167 46709983 50818468
    """,
}


def likely_build(variants: pl.DataFrame) -> str | None:
    """The build whose chromosomes are long enough for these variants, if only one's are."""
    last = dict(variants.drop_nulls("POS").group_by("CHR").agg(pl.col("POS").max()).iter_rows())
    fitting = [
        build
        for build, lengths in LENGTHS.items()
        if all(last.get(chromosome, 0) <= int(length) for chromosome, length in enumerate(lengths.split(), 1))
    ]
    return fitting[0] if len(fitting) == 1 else None

"""Which of an LD source's variants may enter a fit or a cache."""

import polars as pl

from prstool.core.errors import DataError
from prstool.core.statistics import minor_frequency
from prstool.core.variants import drop_where, on_chromosomes
from prstool.io.matching.extract import listed_in
from prstool.io.settings import MatchSettings
from prstool.ld.settings import VariantSettings
from prstool.ld.source import LdSource


def usable_variants(
    variants: pl.DataFrame, ld: LdSource, settings: VariantSettings, name: str
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Describe variants by their ROW in `ld`, and keep, in order of position, those that pass the filters."""
    variants = variants.hstack(ld.describe(variants["ROW"].to_numpy())).with_columns(pl.col("CM").fill_null(0.0))
    minor = pl.lit(pl.Series(minor_frequency(variants["A1_FREQ"].to_numpy())))
    rules = {
        "no position": pl.col("CHR").is_null() | (pl.col("POS").fill_null(0) <= 0),
        "constant in the LD panel": pl.col("SD") < 1e-6,
        f"MAF below {settings.maf:g} in the LD panel": minor < settings.maf - 1e-12,
    }
    matching = settings if isinstance(settings, MatchSettings) else None
    for path in settings.extract:
        rules[f"not in {path}"] = pl.lit(pl.Series(~listed_in(path, variants, name, matching)))
    kept, dropped = drop_where(variants, rules, name)
    return require_some(kept, name).sort("CHR", "POS", "ROW"), dropped


def panel_variants(ld: LdSource, settings: VariantSettings) -> tuple[pl.DataFrame, pl.DataFrame]:
    """As `usable_variants`, for all that `ld` has on the chosen chromosomes."""
    variants = ld.variants.with_columns(ROW=pl.int_range(pl.len())).filter(on_chromosomes(settings.chr))
    return usable_variants(variants, ld, settings, ld.name)


def require_some(variants: pl.DataFrame, name: str) -> pl.DataFrame:
    if variants.is_empty():
        raise DataError(name, "no variant is left to use", "Check --chr, --maf and --extract")
    return variants

"""Restricting variants to a list, or to those of a cohort."""

from pathlib import Path

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.io.genotypes.formats import genotype_files, open_genotypes
from prstool.io.matching.keys import usable_id
from prstool.io.matching.match import match_variants
from prstool.io.paths import expand
from prstool.io.settings import MatchSettings
from prstool.io.tables.names import VARIANT_ID, find_like
from prstool.io.tables.table import open_table


def listed_in(path: str, variants: pl.DataFrame, name: str, settings: MatchSettings | None = None) -> Array:
    """Which of `variants` are in a list of ids, or among the variants of the genotypes at `path`."""
    if genotype_files(path):
        match = match_variants(variants, open_genotypes(path).variants, (name, path), settings)
        return np.bincount(match.query, minlength=variants.height) > 0
    ids = pl.concat(map(_read_ids, expand(path))).to_frame("ID").select(usable_id(pl.col("ID")))["ID"].drop_nulls()
    listed = variants["ID"].is_in(ids.implode()).fill_null(False).to_numpy()
    if variants.height and not listed.any():
        cause = f"none of its ids is in {name}: it has {ids[0] if len(ids) else 'none'}, the panel {variants['ID'][0]}"
        raise DataError(path, cause, "List the ids as the LD panel spells them, or give genotypes")
    return listed


def _read_ids(path: Path) -> pl.Series:
    """The column with a name for ids, the second of a .bim, or else every word, as PLINK reads a list."""
    with open_table(path, lambda cells: bool(find_like(cells, VARIANT_ID)), ragged=True) as table:
        named = table.find_like(VARIANT_ID) or (".bim" in path.suffixes and table.find("1"))
        return pl.concat(table.read([named] if named else None).get_columns())

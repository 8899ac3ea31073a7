"""Genetic maps, from a file or from a panel's own cM, and the distances that they give."""

from pathlib import Path

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.io.paths import CHROMOSOME_NAMES, StrPath, expand
from prstool.io.tables.cells import chromosome_codes
from prstool.io.tables.names import CHROMOSOME, POSITION, find_like
from prstool.io.tables.table import Table, open_table

# HapMap, IMPUTE, Eagle, BOLT-LMM and SHAPEIT.
_NAMES = {
    "CHR": CHROMOSOME,
    "POS": rf"{POSITION} position_?\(?bp\)?_? pposition",
    "CM": r"cm (genetic_?)?map_?\(?cm\)?_? gposition",
}
_PLINK_COLUMNS = {"CHR": "0", "POS": "3", "CM": "2"}
# Human chromosomes have about 1 cM per Mb. Far below that over a long span, the unit is the morgan, which PLINK allows.
_MORGANS_BELOW, _MORGANS_SPAN_MB = 0.05, 10
_NO_MAP_ABOVE = 100  # cM per Mb; some programs fill the column with base pairs


def read_genetic_map(path: StrPath) -> pl.DataFrame:
    """CHR, POS and CM. Files without a chromosome column take it from the {chr} in their name."""
    named = {Path(str(path).replace("{chr}", name)): name for name in CHROMOSOME_NAMES if "{chr}" in str(path)}
    points = pl.concat(_read_points(file, named.get(file)) for file in expand(path)).unique().sort("CHR", "POS", "CM")
    if (falling := points.filter(pl.col("CM") != 0).filter(pl.col("CM").diff().over("CHR") < -1e-3)).height:
        cause = f"its cM fall at {falling['CHR'][0]}:{falling['POS'][0]:.0f}"
        raise DataError(path, cause, "Give cumulative distances, not rates, in the order of this build's positions")
    return points


def centimorgans(points: pl.DataFrame, chromosome: int, positions: Array) -> Array | None:
    """Interpolate in a map or a panel's variants (CHR POS CM), constant beyond the ends. None if it has no distances.

    A zero stands for "unknown", unless it comes before the first distance.
    """
    known = points.filter(pl.col("CHR") == chromosome, pl.col("POS") > 0).select("POS", "CM").drop_nulls().sort("POS")
    known = known.filter((pl.col("CM") != 0) | (pl.col("CM").cum_max() <= 0))
    position, distance = known["POS"].to_numpy(), known["CM"].cum_max().to_numpy()
    if known.height < 2 or position[-1] == position[0]:
        return None
    span = (position[-1] - position[0]) / 1e6
    rate = (distance[-1] - distance[0]) / span
    if not 0 < rate < _NO_MAP_ABOVE:
        return None
    unit = 100 if rate < _MORGANS_BELOW and span > _MORGANS_SPAN_MB else 1
    return np.asarray(unit * np.interp(positions, position, distance))


def _read_points(file: Path, chromosome: str | None) -> pl.DataFrame:
    with open_table(file, lambda cells: bool(find_like(cells, _NAMES["POS"]))) as table:
        columns = _columns(table)
        if not {"POS", "CM"} <= columns.keys():
            raise DataError(
                file, "it has no columns of position and cM", "Give a map headed pos, chr and cM, or a .map"
            )
        if "CHR" not in columns and chromosome is None:
            raise DataError(file, "it has no chromosome column", "Put {chr} in the path, in place of the chromosome")
        text = table.read(list(columns.values()), numbers=[columns["CM"]])
    points = text.select(
        chromosome_codes(
            text[columns["CHR"]] if "CHR" in columns else pl.Series([chromosome] * text.height, dtype=pl.String)
        ),
        POS=table.numbers(text[columns["POS"]], whole=True),
        CM=columns["CM"],
    ).filter(pl.col("CHR").is_not_null(), pl.col("POS") > 0, pl.all_horizontal(pl.col("POS", "CM").is_finite()))
    if points.is_empty():
        raise DataError(file, "it has no row of chromosome, position and cM", "Give a genetic map")
    return points


def _columns(table: Table) -> dict[str, str]:
    if not table.has_header:
        return _PLINK_COLUMNS if len(table.names) in (4, 6) else {}
    return {role: name for role, known in _NAMES.items() if (name := table.find_like(known))}

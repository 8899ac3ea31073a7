"""Where variants lie on the genetic map."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs
from prstool.io.annotations.genetic_map import centimorgans

NO_MAP = "1 cM per Mb"


def genetic_positions(variants: pl.DataFrame, maps: Mapping[str, pl.DataFrame]) -> tuple[Array, dict[str, list[int]]]:
    """Each variant's cM, from the first of the named maps (CHR POS CM) that has its chromosome, or else NO_MAP.

    Also returns the chromosomes that each of them served.
    """
    codes, positions = variants["CHR"].to_numpy(), variants["POS"].to_numpy()
    distances, sources = positions / 1e6, dict[str, list[int]]()
    for part in runs(codes):
        code, source = int(codes[part.start]), NO_MAP
        for name, points in maps.items():
            if (found := centimorgans(points, code, positions[part])) is not None:
                distances[part], source = found, name
                break
        sources.setdefault(source, []).append(code)
    return np.asarray(distances), sources

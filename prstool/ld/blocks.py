"""LD blocks: given by a file, or cut where LD is weakest."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs
from prstool.core.parallel import in_parallel
from prstool.core.variants import site_key
from prstool.io.annotations.blocks import read_blocks
from prstool.kernels import triangles
from prstool.ld.bands import Band
from prstool.ld.settings import BlockSettings
from prstool.ld.source import LdSource

FOUND_BLOCK_BP = 2_500_000  # a found block holds at most the variants of this span, at the typical density
SMALLEST_CAP = 200
LONGEST_REACH = 500
NOISE_CHI_SQUARE = 10  # r² below this over the panel's size is taken for sampling noise


def ld_blocks(ld: LdSource, variants: pl.DataFrame, settings: BlockSettings) -> list[slice]:
    """Cut `variants` (CHR, POS and their ROW in `ld`, in order of position) into blocks."""
    rows = variants["ROW"].to_numpy()
    if (stored := ld.stored_blocks(rows)) is not None:
        return runs(stored)
    given = given_blocks(variants, settings.blocks) if settings.blocks else None
    return cut_blocks(variants, lambda part, reach: crossing_ld(ld, rows[part], reach), settings.max_block, given)


def given_blocks(variants: pl.DataFrame, path: str) -> list[slice]:
    """Half-open blocks from a file. Variants before, between or after them form blocks of their own."""
    edges = np.unique(read_blocks(path).select(START=site_key("START"), STOP=site_key("STOP")).to_numpy())
    between = np.searchsorted(edges, variants.select(site_key()).to_series().to_numpy(), "right")
    return runs(between * 32 + variants["CHR"].to_numpy())


def by_chromosome(blocks: list[slice], variants: pl.DataFrame) -> list[list[slice]]:
    return [blocks[part] for part in runs(variants["CHR"].to_numpy()[[block.start for block in blocks]])]


def cut_blocks(
    variants: pl.DataFrame, crossing: Callable[[slice, int], Array], most: int, given: list[slice] | None = None
) -> list[slice]:
    """Cut each chromosome, or each `given` block with over `most` variants, so that the least LD is lost.

    `crossing(part, reach)` is the cost of a cut before each variant of a part.
    """
    position = variants["POS"].to_numpy()

    def cut(part: slice) -> list[slice]:
        largest = most if given else min(most, _typical_cap(position[part]))
        if part.stop - part.start <= largest:
            return [part]
        cost = np.maximum(crossing(part, min(LONGEST_REACH, largest // 4)), 0)
        starts = triangles.cheapest_cuts(cost, largest // 8, largest)
        edges = [len(cost)]
        while edges[-1]:
            edges.append(int(starts[edges[-1]]))
        return [slice(part.start + start, part.start + stop) for start, stop in pairwise(reversed(edges))]

    parts = given or runs(variants["CHR"].to_numpy())
    return [block for blocks in in_parallel(cut, parts, "Finding LD blocks") for block in blocks]


def crossing_ld(ld: LdSource, rows: Array, reach: int) -> Array:
    """Before each row, the summed r² of the pairs at most `reach` apart that a cut there would separate."""
    band, steps = Band.of_width(ld, rows, reach), np.zeros(len(rows) + 2)
    for tile in (tile for span in band.spans for tile in band.tiles(span)):
        triangles.add_crossings(tile.correlation, tile.down[0], reach, NOISE_CHI_SQUARE / ld.size, steps)
    return np.cumsum(steps)[: len(rows)]


def _typical_cap(position: Array) -> int:
    within = np.searchsorted(position, position.astype(np.int64) + FOUND_BLOCK_BP) - np.arange(len(position))
    return max(SMALLEST_CAP, int(np.quantile(within, 0.75)))

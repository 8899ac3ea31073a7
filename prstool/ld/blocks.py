"""LD blocks: given by a file, or cut where LD is weakest."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import polars as pl

from prstool.core.arrays import Array, chunks, runs
from prstool.core.parallel import in_parallel
from prstool.io.annotations.blocks import read_blocks
from prstool.kernels import triangles
from prstool.ld.settings import BlockSettings
from prstool.ld.source import LdSource

FOUND_BLOCK_BP = 2_500_000  # a found block holds at most the variants of this span, at the typical density
SMALLEST_CAP = 200
LONGEST_REACH = 500
NOISE_CHI_SQUARE = 10  # r² below this over the panel's size is taken for sampling noise
_TILE, _SPAN = 32, 8192


def ld_blocks(ld: LdSource, variants: pl.DataFrame, settings: BlockSettings) -> list[slice]:
    """Cut `variants` (CHR, POS and their ROW in `ld`, in order of position) into blocks."""
    rows = variants["ROW"].to_numpy()
    if (stored := ld.stored_blocks(rows)) is not None:
        return runs(stored)
    given = given_blocks(variants, settings.blocks) if settings.blocks else None
    return cut_blocks(variants, lambda part, reach: crossing_ld(ld, rows[part], reach), settings.max_block, given)


def given_blocks(variants: pl.DataFrame, path: str) -> list[slice]:
    """Half-open blocks from a file. Variants before, between or after them form blocks of their own."""
    blocks = read_blocks(path)
    edges = np.unique([_place(blocks, "START"), _place(blocks, "STOP")])
    between = np.searchsorted(edges, _place(variants, "POS"), "right")
    return runs(between * 32 + variants["CHR"].to_numpy())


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
    steps = np.zeros(len(rows) + 2)
    for span in chunks(len(rows), _SPAN):
        loaded = np.arange(min(span.stop + reach, len(rows)) - span.start)
        pairs = ld.pairs(rows[span.start + loaded])
        for tile in chunks(span.stop - span.start, _TILE):
            correlation = pairs.between(loaded[tile], loaded[tile.start + 1 : tile.stop + reach], np.float32)
            triangles.add_crossings(correlation, span.start + tile.start, reach, NOISE_CHI_SQUARE / ld.size, steps)
    return np.cumsum(steps)[: len(rows)]


def _typical_cap(position: Array) -> int:
    within = np.searchsorted(position, position.astype(np.int64) + FOUND_BLOCK_BP) - np.arange(len(position))
    return max(SMALLEST_CAP, int(np.quantile(within, 0.75)))


def _place(table: pl.DataFrame, column: str) -> Array:
    return np.asarray((table["CHR"].to_numpy().astype(np.int64) << 32) + table[column].to_numpy())

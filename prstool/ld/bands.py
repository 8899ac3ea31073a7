"""The correlations of each variant with the next few, computed a small tile at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from prstool.core.arrays import Array, chunks
from prstool.ld.source import LdSource

SPAN = 8192  # variants whose genotypes are loaded together
SHORTEST_TILE, LONGEST_TILE = 32, 128


class Tile(NamedTuple):
    """Some variants (down), and all after the first of them that any of them reaches (across)."""

    down: Array
    across: Array
    correlation: Array
    stops: Array

    @property
    def in_band(self) -> Array:
        """Which cells pair a variant with a later one within its reach."""
        return np.asarray((self.down[:, None] < self.across) & (self.across < self.stops[:, None]))


class Band(NamedTuple):
    """The pairs of each of some `rows` of an LD source with those after it and before its entry of `stops`.

    The rows are of one chromosome, and the stops never fall.
    """

    ld: LdSource
    rows: Array
    stops: Array

    @classmethod
    def of_width(cls, ld: LdSource, rows: Array, reach: int) -> "Band":
        return cls(ld, rows, np.minimum(np.arange(len(rows)) + reach + 1, len(rows)))

    @property
    def spans(self) -> list[slice]:
        """Stretches that can be worked on in parallel."""
        return chunks(len(self.rows), SPAN)

    def tiles(self, span: slice, dtype: DTypeLike = np.float32) -> Iterator[Tile]:
        variants, stops = np.arange(span.start, span.stop), self.stops[span]
        pairs = self.ld.pairs(self.rows[span.start : stops[-1]])
        # A tile computes some pairs outside the band, which a narrow band can less afford.
        height = int(np.clip(np.mean(stops - variants) // 8, SHORTEST_TILE, LONGEST_TILE))
        for part in chunks(len(variants), height):
            down = variants[part]
            across = np.arange(down[0] + 1, stops[part][-1])
            yield Tile(down, across, pairs.between(down - span.start, across - span.start, dtype), stops[part])

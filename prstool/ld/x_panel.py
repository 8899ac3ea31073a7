"""A panel whose people differ on chromosome X, as when the GWAS of X is of one sex."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.chromosomes import X
from prstool.ld.source import LdSource, Pairs


@dataclass(frozen=True, eq=False)
class PanelWithX:
    """Two sets of people from the same genotypes, so that rows mean the same in both."""

    autosomes: LdSource
    x: LdSource

    @property
    def name(self) -> str:
        return self.autosomes.name

    @property
    def size(self) -> int:
        return self.autosomes.size

    @property
    def variants(self) -> pl.DataFrame:
        return self.autosomes.variants

    def describe(self, rows: Array) -> pl.DataFrame:
        on_x = self._on_x(rows)
        stacked = pl.concat([self.autosomes.describe(rows[~on_x]), self.x.describe(rows[on_x])])
        return stacked[np.argsort(np.argsort(on_x, kind="stable"))]

    def pairs(self, rows: Array) -> Pairs:
        return (self.x if self._on_x(rows[:1]).any() else self.autosomes).pairs(rows)

    def stored_blocks(self, rows: Array) -> None:
        return None

    def _on_x(self, rows: Array) -> Array:
        return self.variants["CHR"].gather(rows).eq_missing(X).to_numpy()

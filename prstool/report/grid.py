"""A model's grid of candidates as the figures see it: lines through its best point, and axes for its parameters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axis import Axis
from numpy.typing import ArrayLike

from prstool.core.arrays import Array
from prstool.core.statistics import significant
from prstool.evaluate.pool import alike, merit_of, parameters
from prstool.io.models import Model

SYMBOLS = {"lambda": "λ", "eta": "η", "alpha": "α", "tau": "τ", "phi": "φ", "gamma": "γ", "p": "P threshold"}
TICK_CHARACTERS = 24  # that fit under the narrowest panel


@dataclass(frozen=True, eq=False)
class Grid:
    """One model's rows of the tuning table, where they have a VALUE."""

    model: Model
    rows: pl.DataFrame

    @cached_property
    def best(self) -> dict[str, Any]:
        return self._ranked.row(0, named=True)

    @cached_property
    def varied(self) -> list[str]:
        return parameters(self.rows)

    @cached_property
    def _ranked(self) -> pl.DataFrame:
        """Best first. A candidate off the grid, as BRIGHT's prior alone is, has no place on its axes."""
        rows = self.rows.drop_nulls(self.varied)
        return rows[np.argsort(-merit_of(rows["METRIC"][0], rows["VALUE"].to_numpy()), kind="stable")]

    def best_of(self, scope: str) -> float | None:
        """The best value in one SCOPE, where the grid has several."""
        if "SCOPE" not in self.rows or self.rows["SCOPE"].n_unique() < 2 or scope not in self.rows["SCOPE"]:
            return None
        values = self.rows.filter(SCOPE=scope)["VALUE"].to_numpy()
        return float(values[merit_of(self.best["METRIC"], values).argmax()])

    def through_best(self, *free: str) -> pl.DataFrame:
        return alike(self._ranked, self.best, *free).sort(free)

    def along(self, name: str) -> pl.DataFrame:
        """One parameter's line through the best candidate; where the grid has none, the best at each value.

        Another parameter may have to move with it, as S4's φ does with its tail.
        """
        planes = [self.through_best(name), *(self.through_best(name, other) for other in self.varied if other != name)]
        lines = (plane for plane in planes if plane[name].n_unique() == plane.height > 1)
        return max(lines, key=len, default=self._ranked.unique(name, keep="first").sort(name))

    def by_aic(self) -> "Grid":
        """BRIGHT's plane of η and λ through the best candidate, judged by the AIC, which compares only within it."""
        return Grid(self.model, self.through_best("eta", "lambda").with_columns(METRIC=pl.lit("AIC"), VALUE="AIC"))

    def place(self, name: str, values: ArrayLike) -> Array:
        """Values on a parameter's axis: their logarithms on a positive grid that is wide, else their ranks in it."""
        grid = np.unique(self._ranked[name].to_numpy())
        if grid[0] > 0 and grid[-1] > 30 * grid[0]:
            return np.asarray(np.log10(np.asarray(values, float)))
        return np.asarray(np.searchsorted(grid, np.asarray(values, float)), float)

    def label_axis(self, axis: Axis, name: str, shown: pl.DataFrame) -> None:
        """Ticks at as many of the values drawn as there is room for."""
        grid = np.unique(shown[name].to_numpy())
        places, labels = self.place(name, grid), np.array([f"{significant(value, 2):g}" for value in grid])
        room = max(3, TICK_CHARACTERS // (1 + max(map(len, labels))))
        wanted = np.linspace(places[0], places[-1], len(grid) if len(grid) <= room else 3)
        ticks = np.unique(np.abs(places - wanted[:, None]).argmin(axis=1))
        axis.set_ticks(places[ticks], labels[ticks])
        axis.set_label_text(SYMBOLS.get(name, name))

"""The candidates of several models, side by side. A score is a vector of coefficients on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import GIVEN_WEIGHTS
from prstool.evaluate.results import FINAL, SCOPES
from prstool.io.models import Model, read_models
from prstool.io.paths import StrPath, existing
from prstool.io.weights.files import read_weights


def load_models(paths: Sequence[StrPath], chromosomes: Sequence[int] = ()) -> list[Model]:
    """Models folders, with their shards gathered, then weights files."""
    folders = [path for path in paths if any(piece.is_dir() for piece in existing(path))]
    files = [path for path in dict.fromkeys(paths) if path not in folders]
    return [
        *read_models(folders, chromosomes),
        *(Model(_file_name(path), read_weights(path).as_candidates()) for path in files),
    ]


def _file_name(path: StrPath) -> str:
    name = Path(path).name
    for suffix in (".gz", ".zst", ".tsv", ".txt", ".weights"):
        name = name if name.removesuffix(suffix) in ("", FINAL) else name.removesuffix(suffix)
    return name


@dataclass(frozen=True, eq=False)
class Pool:
    models: list[Model]

    @classmethod
    def of(cls, models: Sequence[Model]) -> "Pool":
        """A pool in which no model shares its name with another, with the released score or with another's method."""
        named: list[Model] = []
        for model in models:
            taken = {FINAL, *(other.name for other in named)}
            taken |= {other.candidates.method for other in models if other is not model}
            names = (model.name if number == 1 else f"{model.name}#{number}" for number in count(1))
            named.append(replace(model, name=next(name for name in names if name not in taken)))
        return cls(named)

    def __len__(self) -> int:
        return len(self.owner)

    @cached_property
    def owner(self) -> Array:
        """Each candidate's model, by its place in `models`."""
        return np.repeat(np.arange(len(self.models)), [len(model.candidates) for model in self.models])

    @cached_property
    def methods(self) -> dict[str, list[int]]:
        """The places of each method's models."""
        places: dict[str, list[int]] = {}
        for place, model in enumerate(self.models):
            places.setdefault(model.candidates.method, []).append(place)
        return places

    @cached_property
    def score_names(self) -> dict[str, str]:
        """The name of each method's score. A lone method's is the released one, and a lone weights file has its own."""
        if len(self.methods) == 1:
            return dict.fromkeys(self.methods, FINAL)
        files = self.methods.get(GIVEN_WEIGHTS, [])
        lone = {GIVEN_WEIGHTS: self.models[files[0]].name} if len(files) == 1 else {}
        return {method: lone.get(method, method) for method in self.methods}

    @cached_property
    def usable(self) -> Array:
        return np.concatenate([model.candidates.usable for model in self.models])

    @cached_property
    def scope(self) -> Array:
        return self._column("SCOPE", "")

    @cached_property
    def favoured(self) -> Array:
        return self._column("FAVOURED", False) & self.usable

    def _column(self, name: str, default: str | bool) -> Array:
        tables = (model.candidates.table for model in self.models)
        columns = (table[name].fill_null(default) if name in table else [default] * table.height for table in tables)
        return np.concatenate([np.asarray(column) for column in columns])

    def single_ancestry(self, eligible: Array) -> dict[str, Array]:
        """The candidates of the base-only and of the target-only score, where there are others to compare with."""
        scopes = {name: eligible & (self.scope == scope) for name, scope in SCOPES.items()}
        return {name: among for name, among in scopes.items() if 0 < among.sum() < eligible.sum()}

    def best(self, merit: Array, among: Array) -> int | None:
        """The usable candidate of the highest merit among those marked; NaN is no merit."""
        eligible = np.flatnonzero(among & self.usable & ~np.isnan(merit))
        return int(eligible[merit[eligible].argmax()]) if len(eligible) else None

    def alone(self, candidate: int | None) -> Array:
        """The coefficients of the score that is one candidate as it stands."""
        return np.asarray(np.arange(len(self)) == candidate, float)

    def tuning_table(
        self, metric: str, values: Array, coefficients: Array, spread: Array | None = None
    ) -> pl.DataFrame:
        """NAME.tuning.tsv. WEIGHT is a candidate's coefficient in the released score.

        Given the SD of each candidate's score, SHARE is its coefficient per SD as a share of them all.
        """
        merit = merit_of(metric, values)
        best = [self.best(merit, self.owner == place) for place in range(len(self.models))]
        tables = [
            model.candidates.table.drop("COLUMN", strict=False).select(
                pl.lit(model.name).alias("MODEL"),
                pl.lit(model.fit or None, pl.String).alias("FIT"),
                pl.int_range(len(model.candidates)).alias("CANDIDATE"),
                pl.all(),
            )
            for model in self.models
        ]
        table = pl.concat(tables, how="diagonal_relaxed").with_columns(
            METRIC=pl.lit(metric),
            VALUE=pl.Series(np.where(self.usable, values, np.nan), dtype=pl.Float64).fill_nan(None),
            BEST=np.isin(np.arange(len(self)), [index for index in best if index is not None]),
            WEIGHT=coefficients,
        )
        if spread is None:
            return table
        standard = coefficients * np.where(coefficients == 0, 0, spread)
        return table.with_columns(SHARE=standard / np.abs(standard).sum())

    def on_edge(self, candidate: int) -> list[str]:
        """The parameters that a candidate takes from an end of their grid. 0 and 1 are natural ends.

        A method may list, as its fact "edges", the only parameters for which that matters.
        """
        place = self.owner[candidate]
        table, facts = self.models[place].candidates.table, self.models[place].candidates.facts
        row = table.row(candidate - int(np.searchsorted(self.owner, place)), named=True)
        edges = []
        for name in facts.get("edges", parameters(table)):
            line = alike(table, row, name)[name]  # the values of one parameter may depend on the others
            grid = line if len(line) > 1 else table[name]
            if grid.n_unique() > 2 and row[name] in {grid.min(), grid.max()} - {0, 1}:
                edges.append(f"{name} = {row[name]:g}")
        return edges


def alike(table: pl.DataFrame, row: Mapping[str, Any], *free: str) -> pl.DataFrame:
    """The candidates that differ from one in these parameters only."""
    fixed = (name for name in table.columns if name.islower() and name not in free)
    return table.filter(pl.lit(True), *(pl.col(name).eq_missing(row[name]) for name in fixed))


def merit_of(metric: str, values: Array) -> Array:
    """A criterion's values turned so that higher is better."""
    return -values if metric in ("deviance", "AIC") else values


def parameters(table: pl.DataFrame) -> list[str]:
    """The numeric parameters that vary among a table's candidates."""
    return [
        name
        for name, dtype in table.schema.items()
        if name.islower() and dtype.is_numeric() and table[name].drop_nulls().n_unique() > 1
    ]

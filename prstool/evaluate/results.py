"""What tuning and measuring give, whether they rest on people or on a GWAS. None of it is about one person."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import Candidates
from prstool.core.variants import all_dropped
from prstool.io.models import Model

FINAL, BASE_ONLY, TARGET_ONLY = "final", "base-only", "target-only"
SCOPES = {BASE_ONLY: "base", TARGET_ONLY: "target"}  # the candidates behind each single-ancestry score
SCORE_NAME = "the score"  # the released one, in messages
METRICS_SCHEMA = pl.Schema(
    [("MODEL", str), ("SET", str), ("METRIC", str), ("VALUE", float), ("LOW", float), ("HIGH", float), ("N", int)]
)
MetricRow = tuple[str, str, str, float, float | None, float | None, int | None]


def metrics_table(rows: Iterable[MetricRow]) -> pl.DataFrame:
    """Rows in the layout of NAME.metrics.tsv."""
    return pl.DataFrame(list(rows), METRICS_SCHEMA, orient="row").fill_nan(None)


def versus(other: str) -> str:
    """The MODEL of the rows that hold the released score's lead over another."""
    return f"{FINAL} - {other}"


@dataclass(eq=False)
class Choice:
    """`scores` hold coefficients on a pool's candidates, by name; `values` are the candidates' criterion."""

    criterion: str
    values: Array
    scores: dict[str, Array] = field(default_factory=dict)
    stacks: list[dict[str, Any]] = field(default_factory=list)

    def apply(self, candidates: Array) -> dict[str, Array]:
        """Each tuned score of some people, from their scores in the candidates."""
        coefficients = np.array(list(self.scores.values()))
        used = coefficients.any(axis=0)
        return dict(zip(self.scores, coefficients[:, used] @ candidates[:, used].T, strict=True))


@dataclass(frozen=True, eq=False)
class Curve:
    """A line to draw, on a fixed grid, with the one number that sums it up."""

    x: Array
    y: Array
    summary: float


@dataclass(frozen=True, eq=False)
class Curves:
    """By score: its ROC curve with the AUC, and densities with their medians in a lower and an upper set of people."""

    roc: dict[str, Curve]
    densities: dict[str, tuple[Curve, Curve]]


@dataclass(frozen=True, eq=False)
class Validation:
    """The outcome of `validate`.

    - `weights`: MODEL_COLUMNS and WEIGHT, for "final" and, on request, for each method.
    - `tuning`: a row a candidate, as `Pool.tuning_table` makes it.
    - `metrics`: as `metrics_table` makes it. SET is "test", "cv" (nested cross-validation) or "tune", which is never
      shown as accuracy; a group's is "test:COLUMN=VALUE".
    - `stacks`: a row for each model that was averaged, with SCORE, MODEL, SHARE, ERROR and PENALTY.
    - `sets`: a few words on each of "tune" and "test", such as "500 people".
    - `procedure`: how the released score was chosen, in sentences for the methods paragraph.
    - `notes`: the warnings, to repeat in the report.
    """

    models: list[Model]
    tuning: pl.DataFrame
    metrics: pl.DataFrame
    dropped: pl.DataFrame
    weights: dict[str, pl.DataFrame] = field(default_factory=dict)
    trait: str = ""
    family: str = "gaussian"
    stacks: pl.DataFrame | None = None
    curves: Curves | None = None
    sets: dict[str, str] = field(default_factory=dict)
    procedure: str = ""
    notes: list[str] = field(default_factory=list)

    def with_test(self, metrics: pl.DataFrame, tested: str, how: str, dropped: pl.DataFrame) -> "Validation":
        """With the results in a test set, which `tested` describes. `how` ends the sentence on it."""
        return replace(
            self,
            metrics=pl.concat([metrics, self.metrics]),
            dropped=all_dropped([self.dropped, dropped]),
            sets=self.sets | {"test": tested},
            procedure=f"{self.procedure} Accuracy was measured in a separate {tested.removeprefix('a ')}{how}",
        )


class Tuned(NamedTuple):
    """A validation that awaits its test and its weights, and its scores as `PlacedPool.combine` gives them."""

    validation: Validation
    scores: Candidates

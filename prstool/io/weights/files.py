"""Weights files: ours, other tables of weights, and the scoring files of the PGS Catalog."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import MODEL_COLUMNS, Candidates, named_scores
from prstool.core.errors import DataError, UsageError
from prstool.core.variants import all_dropped, dropped_record
from prstool.io.paths import STANDARD_STREAM, StrPath, expand
from prstool.io.tables.cells import chromosome_codes, positions
from prstool.io.tables.table import open_table, write_table
from prstool.io.weights.catalog import GENOTYPE_WEIGHTS, is_catalog, read_catalog, write_catalog
from prstool.io.weights.layouts import is_weights_header, read_plain

LARGEST_WEIGHT = 1e15


@dataclass(frozen=True, eq=False)
class Weights:
    """`variants` has MODEL_COLUMNS, null where the file lacks them; `scores` has a column of weights a score.

    For a score that is not additive, `coding` has what none, one and two copies of each A1 count as before they are
    weighted. `dropped` records the rows that had no weight.
    """

    name: str
    variants: pl.DataFrame
    scores: pl.DataFrame
    coding: Array | None = None
    dropped: pl.DataFrame = field(default_factory=lambda: all_dropped([]))

    def __getitem__(self, rows: Array) -> "Weights":
        coding = None if self.coding is None else self.coding[rows]
        return replace(self, variants=self.variants[rows], scores=self.scores[rows], coding=coding)

    def require_additive(self) -> None:
        if self.coding is not None:
            cause = "it has dominant, recessive or per-genotype weights, which are not weights per copy of an allele"
            raise DataError(self.name, cause, "Apply it with `prstool score`, without --write-weights")

    def as_candidates(self) -> Candidates:
        """Each score as a candidate. A score that is not additive is refused."""
        self.require_additive()
        return replace(named_scores(self.variants, self.scores.to_numpy(), self.scores.columns), dropped=self.dropped)


def as_weights(weights: pl.DataFrame | Weights | StrPath) -> Weights:
    """A file, or a table with MODEL_COLUMNS and WEIGHT, such as a fit gives."""
    if isinstance(weights, str | Path):
        return read_weights(weights)
    if isinstance(weights, Weights):
        return weights
    if not (isinstance(weights, pl.DataFrame) and {*MODEL_COLUMNS, "WEIGHT"} <= {*weights.columns}):
        raise UsageError(f"Weights are a table of {', '.join(MODEL_COLUMNS)} and WEIGHT, as chosen_weights gives it.")
    return Weights("the weights", weights.select(MODEL_COLUMNS), weights.select("WEIGHT"))


def read_weights(path: StrPath) -> Weights:
    """Read a file, the files that {chr} stands for, or with "-" the standard input. Weights of 0 are kept."""
    name = "standard input" if path == STANDARD_STREAM else str(path)
    pieces = [_read_file(file) for file in expand("/dev/stdin" if path == STANDARD_STREAM else path)]
    if any(scores.columns != pieces[0][1].columns for _, scores in pieces):
        raise DataError(name, "its files do not have the same scores", "Give them the same columns")
    table, scores = pl.concat((each for each, _ in pieces), how="diagonal"), pl.concat(each for _, each in pieces)
    variants, coding = _variants(table, name), None
    if GENOTYPE_WEIGHTS[0] in table:
        coding = table.select(pl.col(column).fill_null(n) for n, column in enumerate(GENOTYPE_WEIGHTS)).to_numpy()
    dropped = all_dropped([])
    given = scores.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if not given.any():
        raise DataError(name, "it has no weights", "Check the step that wrote it")
    if scores.select(pl.any_horizontal(pl.all().abs().max() > LARGEST_WEIGHT)).item():
        raise DataError(name, f"it has a weight that is infinite or above {LARGEST_WEIGHT:g}", "Correct or remove it")
    if not given.all():
        dropped = dropped_record(variants.filter(~given).with_columns(REASON=pl.lit("no weight")), name)
    weights = Weights(name, variants, scores.fill_null(0), coding, dropped)
    weights = weights if given.all() else weights[np.flatnonzero(given)]
    if weights.variants["A1"].has_nulls():
        raise DataError(name, "a weight has no effect allele", "Fill it in, or remove the row")
    return weights


def _read_file(path: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    if path.suffix == ".models":
        raise DataError(path, "it holds candidates, not one score", "Choose among them with prstool validate")
    with open_table(path, is_weights_header) as table:
        return read_catalog(table) if is_catalog(table) else read_plain(table)


def _variants(table: pl.DataFrame, name: str) -> pl.DataFrame:
    """MODEL_COLUMNS from those that a layout has, with CHR still as text and POS as floats."""
    kinds = {column: pl.Float64 if column in ("POS", "A1_FREQ") else pl.String for column in MODEL_COLUMNS}
    table = table.select(pl.col(key) if key in table else pl.lit(None, kind).alias(key) for key, kind in kinds.items())
    frequency = table["A1_FREQ"]
    if len(wrong := frequency.filter(~frequency.is_between(0, 1))):
        raise DataError(name, f"it has the allele frequency {wrong[0]:g}", "Give frequencies from 0 to 1, or NA")
    return table.with_columns(chromosome_codes(table["CHR"]), positions(table["POS"], name)).rechunk()


def write_weights(weights: pl.DataFrame | Weights, path: StrPath) -> None:
    """Write scores, or a table with MODEL_COLUMNS and WEIGHT, in the layout that `plink --score` takes as it is."""
    weights = as_weights(weights)
    weights.require_additive()
    scores = weights.scores.cast(pl.Float32)
    scores = scores.select(WEIGHT=pl.first()) if scores.width == 1 else scores
    front, back = weights.variants.select("ID", "A1"), weights.variants.select("CHR", "POS", "A2", "A1_FREQ")
    write_table(front.hstack(scores).hstack(back), path)


def write_scoring_file(weights: Weights, path: StrPath, name: str, build: str | None = None) -> None:
    """Write one score in the format of the PGS Catalog."""
    if weights.scores.width > 1:
        cause = f"it has {weights.scores.width} scores, and a PGS Catalog file holds one"
        raise DataError(weights.name, cause, "Give a file with one column of weights")
    write_catalog(weights.variants, weights.scores.to_series(), weights.coding, Path(path), name, build)

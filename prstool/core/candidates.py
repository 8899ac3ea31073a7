"""Candidate models: what every method returns, and all that tuning and scoring know of a method."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from prstool.core.arrays import Array, chunks
from prstool.core.errors import UsageError
from prstool.core.variants import all_dropped

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MODEL_COLUMNS = ["CHR", "POS", "ID", "A1", "A2", "A1_FREQ"]
MAX_CANDIDATES = 5_000
GIVEN_WEIGHTS = "weights"  # the method of finished scores
_CHUNK_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Candidates:
    """Per-allele weights for a grid of parameters.

    `variants` has MODEL_COLUMNS and any columns of the method's own, chromosome after chromosome. `table` has a row
    a candidate, with its parameters in lower-case columns and these optional upper-case ones:

    - SCOPE: whose GWAS it rests on, "base", "target" or "both".
    - UNFITTED: above 0 when it failed anywhere; such a candidate is never chosen.
    - FAVOURED: true for the method's own choice without tuning data.
    - AIC: the smaller the better. Only the report reads it.
    - COLUMN and LOCI, with `ranks`: the candidate is that column of `weights`, cut down to its LOCI best loci.

    Without `ranks`, candidate i is column i of `weights`. With them, nested thresholds share one column: `ranks` has
    one column for all, or one for each column of `weights`; smaller is better, the members of a locus are ranked
    alike, and `variants` marks one member of each locus as LEAD.

    Shards are gathered by stacking `variants`, `weights`, `ranks` and `arrays`, and by adding up the columns of
    `table` that `summed` names. `facts` are JSON values that hold for the whole genome. `fitted_on` has the
    fingerprints of the GWAS behind the weights, which may therefore not tune or test them.
    """

    method: str
    variants: pl.DataFrame
    weights: "Array | csr_array[Any, tuple[int, int]]"
    table: pl.DataFrame
    ranks: Array | None = None
    summed: tuple[str, ...] = ()
    arrays: dict[str, Array] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    dropped: pl.DataFrame = field(default_factory=lambda: all_dropped([]))
    fitted_on: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.table.height

    @property
    def usable(self) -> Array:
        """Which candidates may be chosen."""
        return self.table["UNFITTED"].to_numpy() == 0 if "UNFITTED" in self.table else np.ones(len(self), bool)

    @cached_property
    def columns(self) -> Array:
        """Each candidate's column of `weights`."""
        return np.arange(len(self)) if self.ranks is None else self.table["COLUMN"].to_numpy()

    @cached_property
    def cutoffs(self) -> Array:
        """The worst rank that each candidate keeps."""
        if self.ranks is None:
            return np.full(len(self), np.inf)
        leads = np.sort(self.ranks[self.variants["LEAD"].to_numpy()], axis=0)
        leads = np.vstack([np.full((1, leads.shape[1]), -np.inf), leads])
        return np.asarray(leads[self.table["LOCI"].to_numpy(), self.columns % leads.shape[1]])

    def dense(self, rows: Array | slice, candidates: Array | slice = slice(None)) -> Array:
        """The weights of some variants (down) in some candidates (across)."""
        columns = self.columns[candidates]
        stored = self.weights[rows]
        weights = stored[:, columns] if isinstance(stored, np.ndarray) else stored[:, columns].toarray()
        if self.ranks is None:
            return np.asarray(weights)
        return np.asarray(weights * (self.ranks[rows][:, columns % self.ranks.shape[1]] <= self.cutoffs[candidates]))

    def combine(self, coefficients: Array) -> Array:
        """Each variant's weight (down) in sums (across) of the candidates, whose coefficients go down."""
        used = np.flatnonzero(coefficients.any(axis=1))
        total = np.zeros((self.variants.height, coefficients.shape[1]))
        for rows in chunks(len(total), _CHUNK_CELLS // max(1, self.weights.shape[1], len(used))):
            total[rows] = self.dense(rows, used).astype(np.float64) @ coefficients[used]
        return total

    def column(self, candidate: int) -> Array:
        """Each variant's weight in one candidate."""
        return self.combine(np.arange(len(self))[:, None] == candidate)[:, 0]

    def weights_of(self, candidate: int) -> pl.DataFrame:
        """One candidate as a weights table."""
        weights = self.variants.select(MODEL_COLUMNS).with_columns(WEIGHT=self.column(candidate))
        return weights.filter(pl.col("WEIGHT") != 0)


def check_grid_size(size: int, flags: str) -> None:
    if not 0 < size <= MAX_CANDIDATES:
        raise UsageError(f"The grid must have from 1 to {MAX_CANDIDATES:,} points. Change {flags}.")


def named_scores(variants: pl.DataFrame, weights: Array, names: list[str]) -> Candidates:
    """Finished scores as candidates, with their names in the column `score`."""
    return Candidates(
        GIVEN_WEIGHTS, variants, np.ascontiguousarray(weights, np.float32), pl.DataFrame({"score": names})
    )

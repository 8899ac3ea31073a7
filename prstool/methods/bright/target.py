"""A population's summary data, a block at a time: the correlations r and the regularised LD Σ."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl

from prstool.core.arrays import Array, longest
from prstool.core.parallel import in_parallel
from prstool.core.statistics import correlation_of_t, positive_definite
from prstool.core.variants import on_chromosomes
from prstool.ld.blocks import ld_blocks
from prstool.ld.filters import usable_variants
from prstool.ld.study import Study

Result = TypeVar("Result")
REPAIR_STEP = 0.9
_PANEL_COLUMNS = ["CHR", "POS", "ID", "A1", "A2", "ROW", "A1_FREQ", "SD"]


@dataclass(frozen=True, eq=False)
class Block:
    """Variants, their correlations in the panel, and which of them have a statistic and so enter the fit."""

    variants: pl.DataFrame
    correlation: Array

    @cached_property
    def has_statistic(self) -> Array:
        return self.variants["R"].is_not_null().to_numpy()

    @cached_property
    def fitted(self) -> Array:
        return np.flatnonzero(self.has_statistic)

    def column(self, name: str) -> Array:
        return self.variants[name].fill_null(0).to_numpy()

    def among_fitted(self, sigma: Array) -> Array:
        return sigma if len(self.fitted) == len(sigma) else sigma.take(self.fitted, 0).take(self.fitted, 1)

    def statistics(self, sigma: Array) -> tuple[Array, float]:
        """r, and the constant of the loss β'Σβ − 2β'r. For the logit link r* = Σb̂ + (r − r̂)/v."""
        r = self.column("R")
        if "LASSO" not in self.variants:
            return r, 0.0
        lasso = self.column("LASSO")
        explained = times(sigma, lasso)
        return r + explained, float(lasso @ (explained + 2 * r))


@dataclass(frozen=True, eq=False)
class Target:
    """The variants of a study, and those that only a prior has, in order of position.

    R is the correlation with the trait, or null. With the logit link R is (r − r̂)/v, LASSO is b̂, and the loss is
    weighted by `variance` = v. `unit` is the trait's SD, or 1 on the log-odds scale.
    """

    study: Study
    variants: pl.DataFrame
    n: float
    unit: float
    variance: float = 1.0

    @property
    def noise(self) -> float:
        """The standard error of one R."""
        return float((self.n * self.variance) ** -0.5)

    @cached_property
    def blocks(self) -> list[slice]:
        return ld_blocks(self.study.ld, self.variants, self.study.settings)

    def with_rows(self, rows: Array) -> "Target":
        """With these rows of the LD source too, where they are on the study's chromosomes and pass its filters."""
        ld, absent = self.study.ld, np.unique(rows[~np.isin(rows, self.variants["ROW"].to_numpy(), kind="table")])
        absent = absent[np.isin(ld.variants["CHR"][absent].to_numpy(), self.variants["CHR"].unique().to_numpy())]
        if len(absent) == 0:
            return self
        # Filtered together with the others, as --extract would refuse a set that it hardly overlaps.
        every = np.sort(np.concatenate([absent, self.variants["ROW"].to_numpy()]))
        usable, _ = usable_variants(ld.variants[every].with_columns(ROW=every), ld, self.study.settings, ld.name)
        added = usable.join(self.variants, on="ROW", how="anti")
        variants = pl.concat([self.variants, added.select(_PANEL_COLUMNS)], how="diagonal_relaxed")
        return replace(self, variants=variants.sort("CHR", "POS", "ROW"))

    def with_columns(self, columns: Iterable[pl.Series]) -> "Target":
        """More about the same variants, whose blocks need not be found again."""
        changed = replace(self, variants=self.variants.with_columns(columns))
        if "blocks" in vars(self):
            vars(changed)["blocks"] = self.blocks
        return changed

    def shard(self) -> "Target":
        wanted = self.study.settings.chr
        return replace(self, variants=self.variants.filter(on_chromosomes(wanted))) if wanted else self

    def over_blocks(self, work: Callable[[Block], Result], label: str, columns: int = 0) -> Iterator[Result]:
        """Do some work, which holds `columns` numbers for each variant, on every block."""

        def load(part: slice) -> Result:
            variants = self.variants[part]
            return work(Block(variants, self.study.ld.pairs(variants["ROW"].to_numpy()).matrix(dtype=np.float32)))

        size = longest(self.blocks)
        return in_parallel(load, self.blocks, label, size * (16 * size + 32 * columns))


def summary_target(study: Study) -> Target:
    z, n = study.genome["Z"].to_numpy(), study.genome["N"].to_numpy()
    variants = study.genome.select(_PANEL_COLUMNS).with_columns(R=correlation_of_t(z, n))
    return Target(study, variants, study.n, study.trait_variance**0.5)


def regularise(correlation: Array, shrink: float, threshold: float) -> tuple[Array, bool]:
    """Σ = (1−s)·soft(R, τ) with a unit diagonal, and whether it had to be shrunk further to be positive definite."""
    if threshold:
        correlation = np.sign(correlation) * np.maximum(np.abs(correlation) - np.float32(threshold), 0)
    sigma, repaired = _shrunk(correlation, 1 - shrink), False
    while threshold and not positive_definite(sigma):
        sigma, repaired = _shrunk(sigma, REPAIR_STEP), True
    return sigma, repaired


def _shrunk(correlation: Array, kept: float) -> Array:
    sigma = correlation * np.float32(kept)
    np.fill_diagonal(sigma, 1)
    return sigma


def times(sigma: Array, values: Array) -> Array:
    """Σ · values, without a double-precision copy of Σ."""
    return np.asarray(sigma @ values.astype(np.float32), np.float64)

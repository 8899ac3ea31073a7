"""The penalty, and the terms that it acts on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from prstool.core.arrays import Array, runs
from prstool.core.errors import DataError
from prstool.kernels import descent
from prstool.methods.bright.settings import DEFAULT_GAMMA, PenaltySettings

Sparse: TypeAlias = "csr_array[Any, tuple[int, int]]"

KINDS = {"lasso": descent.LASSO, "mcp": descent.MCP, "scad": descent.SCAD}
RANK_TOLERANCE = 1e-6  # single-precision correlations cannot tell a smaller eigenvalue from 0
EXCLUDING_LAMBDA = 1e30  # leaves only the unpenalised terms


@dataclass(frozen=True, eq=False)
class Terms:
    """Coordinates in which each group's variants are uncorrelated: β = basis · θ. No basis means that θ is β.

    Group g has the terms starts[g]:starts[g + 1], and its penalty is multiplied by multipliers[g].
    """

    starts: Array
    multipliers: Array
    basis: "Sparse | None" = None

    def from_variants(self, values: Array) -> Array:
        """Correlations with the variants (down) as correlations with the terms."""
        return values if self.basis is None else np.asarray(self.basis.T @ values)

    def to_variants(self, coefficients: Array) -> Array:
        return coefficients if self.basis is None else np.asarray(self.basis @ coefficients)

    def matrix(self, sigma: Array) -> Array:
        return np.ascontiguousarray(self.from_variants(self.from_variants(sigma).T).T, np.float32)

    def lengths(self, values: Array) -> Array:
        """The length of each group's part of `values` (terms down)."""
        return np.asarray(
            np.abs(values) if self.basis is None else np.sqrt(np.add.reduceat(values**2, self.starts[:-1]))
        )

    def largest_lambda(self, gradient: Array, alpha: float) -> float:
        """λ_max, given the gradient with only the unpenalised terms fitted."""
        penalised = self.multipliers > 0
        return float(np.max(self.lengths(gradient)[penalised] / self.multipliers[penalised], initial=0)) / alpha


def terms_of(variants: pl.DataFrame, correlation: Callable[[Array], Array]) -> Terms:
    """The terms of variants that may have a GROUP (a number) and a MULTIPLIER. `correlation(members)` is Σ_gg."""
    if "GROUP" not in variants:
        return Terms(np.arange(variants.height + 1), np.ones(variants.height))
    group, given = variants["GROUP"].fill_null(-1).to_numpy(), variants["MULTIPLIER"].to_numpy()
    alone, grouped = np.flatnonzero(group < 0), np.flatnonzero(group >= 0)
    grouped = grouped[np.argsort(group[grouped], kind="stable")]
    rows, columns, values = [alone], [np.arange(len(alone))], [np.ones(len(alone))]
    starts, multipliers = list(range(len(alone) + 1)), [1.0] * len(alone)
    for run in runs(group[grouped]):
        members = grouped[run]
        rotation = _whitening(correlation(members))
        if rank := rotation.shape[1]:
            rows.append(np.repeat(members, rank))
            columns.append(np.tile(starts[-1] + np.arange(rank), len(members)))
            values.append(rotation.ravel())
            starts.append(starts[-1] + rank)
            multipliers.append(np.sqrt(rank) if np.isnan(given[members[0]]) else given[members[0]])
    entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
    return Terms(np.array(starts), np.array(multipliers), csr_array(entries, shape=(len(group), starts[-1])))


def _whitening(correlation: Array) -> Array:
    """W = V·D^(−1/2), so that W'ΣW = I."""
    eigenvalues, vectors = np.linalg.eigh(correlation.astype(np.float64))
    kept = eigenvalues > RANK_TOLERANCE * max(eigenvalues[-1], 1)
    return np.asarray(vectors[:, kept] / np.sqrt(eigenvalues[kept]))


def group_columns(variants: pl.DataFrame, groups: pl.DataFrame, name: str) -> list[pl.Series]:
    """Each variant's GROUP as a number, and its MULTIPLIER, from a table of ID, GROUP and perhaps MULTIPLIER."""
    multiplier = pl.col("MULTIPLIER") if "MULTIPLIER" in groups else pl.lit(None)
    numbered = groups.select("ID", pl.col("GROUP").rank("dense").cast(pl.Int64), MULTIPLIER=multiplier.cast(pl.Float64))
    joined = variants.select("ID").join(numbered, on="ID", how="left", validate="m:1", maintain_order="left")
    if joined["GROUP"].is_null().all():
        raise DataError(
            name, "none of its variants is in a group", f"Use ids such as {variants['ID'][0]} in --variant-groups"
        )
    return [joined["GROUP"], joined["MULTIPLIER"]]


def penalty_shape(strength: float, settings: PenaltySettings) -> tuple[int, float, float, float]:
    """The kind of ρ, a, c and γ, for a `strength` of λ/(1+η)."""
    gamma = settings.gamma or DEFAULT_GAMMA.get(settings.penalty, 0)
    return (
        KINDS[settings.penalty],
        float(settings.alpha * strength),
        float((1 - settings.alpha) * strength),
        float(gamma),
    )


def penalty_value(terms: Terms, beta: Array, strength: float, settings: PenaltySettings) -> float:
    """Σ_g ρ(t; a·m, γ) + ½c·m·t², for the length t and multiplier m of each group."""
    kind, a, c, gamma = penalty_shape(strength, settings)
    lengths = terms.lengths(beta)
    t, m = lengths[lengths > 0], terms.multipliers[lengths > 0]
    rising = t if kind == descent.LASSO else np.minimum(t, gamma * a * m)
    value = a * m * rising + c * m * t**2 / 2
    if kind == descent.MCP:
        value -= rising**2 / (2 * gamma)
    if kind == descent.SCAD:
        value -= np.maximum(rising - a * m, 0) ** 2 / (2 * (gamma - 1))
    return float(value.sum())

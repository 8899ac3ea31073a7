"""A score's association with the trait in an independent GWAS, as S4 estimates it.

A score with weights w and true coefficient γ gives E[β̂] = γ·S·R·S⁻¹·w, where S holds the standard errors.
"""

from dataclasses import dataclass

import numpy as np

from prstool.core.arrays import Array, runs
from prstool.core.parallel import in_parallel
from prstool.core.statistics import heterozygosity, minor_frequency
from prstool.ld.bands import Band
from prstool.ld.distances import genetic_positions
from prstool.ld.source import LdSource
from prstool.ld.study import Study

WINDOW_CM = 3.0
NOISE_QUANTILE = 0.002
COMMON = 0.01


@dataclass(frozen=True, eq=False)
class Association:
    """Scores' U = Σ w·β̂/s² and matrix V = Σ w_i·w_j·r_ij/(s_i·s_j), with their noise constants d and sample sizes."""

    u: Array
    v: Array
    noise: Array
    n: Array

    @property
    def se(self) -> Array:
        """NaN where V ≤ 0, as for an empty score; LD cut off at a distance need not be positive definite."""
        own = np.diag(self.v)
        return np.asarray(np.where(own > 0, own, np.nan) ** -0.5)

    @property
    def z(self) -> Array:
        return np.asarray(self.u * self.se)

    @property
    def se_per_sd(self) -> Array:
        return np.asarray(np.sqrt(self.noise))


def associate(weights: Array, study: Study) -> Association:
    """Test scores (across) that weigh the study's variants (down)."""
    scaled = weights / study.column("SE")[:, None]
    used = [column != 0 if column.any() else np.ones(len(column), bool) for column in weights.T]
    return Association(
        u=study.column("Z") @ scaled,
        v=windowed_gram(scaled, study),
        noise=np.array([noise_constant(study, among) for among in used]),
        n=np.array([np.median(study.column("N")[among]) for among in used]),
    )


def noise_constant(study: Study, among: Array) -> float:
    """The d in Var(dosage) = d/s². Imputation only lowers the variance, so d is a low quantile of 2f(1−f)·s²."""
    frequency, panel, se = (study.column(name)[among] for name in ("FREQ", "A1_FREQ", "SE"))
    bounds = heterozygosity(frequency) * se**2
    common = minor_frequency(frequency) >= COMMON
    # With the panel's frequencies in place of the GWAS's own, a low quantile would measure only their error.
    quantile = 0.5 if np.array_equal(frequency, panel) else NOISE_QUANTILE
    return float(np.quantile(bounds[common] if common.any() else bounds, quantile))


def windowed_gram(weights: Array, study: Study) -> Array:
    """WᵀRW, with r = 0 beyond WINDOW_CM."""
    used = np.flatnonzero(weights.any(axis=1))
    variants, weights = study.variants[used], weights[used]
    rows, (place, _) = variants["ROW"].to_numpy(), genetic_positions(variants, {study.ld.name: study.ld.variants})
    bands = [(weights[part], _window(study.ld, rows[part], place[part])) for part in runs(variants["CHR"].to_numpy())]
    own = weights.T @ weights

    def later_pairs(piece: tuple[Array, Band, slice]) -> Array:
        w, band, span = piece
        tiles = band.tiles(span, np.float64)
        return np.asarray(sum(w[tile.down].T @ ((tile.correlation * tile.in_band) @ w[tile.across]) for tile in tiles))

    pieces = [(w, band, span) for w, band in bands for span in band.spans]
    later = sum(in_parallel(later_pairs, pieces, "Testing on the GWAS"), np.zeros_like(own))
    return np.asarray(own + later + later.T)


def _window(ld: LdSource, rows: Array, place: Array) -> Band:
    """The pairs within WINDOW_CM. A cache has none across its blocks, so those are not looked up."""
    stops = np.searchsorted(place, place + WINDOW_CM + 1e-9, "right")
    if (blocks := ld.stored_blocks(rows)) is not None:
        for block in runs(blocks):
            stops[block] = np.minimum(stops[block], block.stop)
    return Band(ld, rows, stops)

"""A small simulated cohort for BRIGHT's tests, and the optimality conditions written out plainly."""

from types import SimpleNamespace

import numpy as np
import polars as pl

from prstool.io.weights.files import Weights
from tests.support import mean_imputed, read_bed, write_bed

VARIANTS = 40
PENALTIES = {
    "lasso": {},
    "elastic net": {"alpha": 0.4},
    "mcp": {"penalty": "mcp"},
    "scad": {"penalty": "scad", "alpha": 0.8},
}


def simulate(folder, seed, people=402):
    """Genotypes in LD with a few missing calls, a trait of each family, and a prior that is partly right."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(VARIANTS, 2, people))
    for row in range(1, VARIANTS):
        latent[row] = 0.85 * latent[row - 1] + 0.527 * latent[row]
    dosages = (latent > rng.uniform(-0.5, 1, (VARIANTS, 1, 1))).sum(axis=1).astype(float)
    dosages[rng.random(dosages.shape) < 0.01] = np.nan
    prefix, filled = write_bed(folder / "cohort", dosages), mean_imputed(dosages)
    z = (filled - filled.mean(axis=1, keepdims=True)) / filled.std(axis=1, keepdims=True)
    effects = np.zeros(VARIANTS)
    effects[rng.choice(VARIANTS, 6, replace=False)] = rng.choice([-0.25, 0.25], 6)
    covariate = rng.normal(size=people) + 0.3 * z[5]
    predictor = z.T @ effects + 0.4 * covariate
    traits = {
        "gaussian": predictor + rng.normal(size=people),
        "bernoulli": rng.binomial(1, 1 / (1 + np.exp(1 - 2 * predictor))).astype(float),
        "poisson": rng.poisson(np.exp(0.5 * predictor)).astype(float),
    }
    prior = 0.6 * effects + rng.normal(0, 0.03, VARIANTS) * (rng.random(VARIANTS) < 0.3)
    bim, sd = read_bed(prefix)[0], filled.std(axis=1)
    return SimpleNamespace(
        prefix=prefix, bim=bim, z=z, sd=sd, effects=effects, covariate=covariate, traits=traits, prior=prior
    )


def weights_table(bim, values):
    variants = bim.select(pl.col("CHR").cast(pl.Int8), pl.col("POS").cast(pl.Int32), "ID", "A1", "A2")
    return Weights("weights", variants.with_columns(A1_FREQ=None), pl.DataFrame({"WEIGHT": values}))


def grouped(bim, seed):
    """Scattered groups, one unpenalised and one with a multiplier of its own, and some variants in none."""
    group = pl.Series(np.random.default_rng(seed).permutation(bim.height) // 3)
    table = bim.select("ID").with_columns(GROUP=pl.when(group < 10).then(group))
    return table.with_columns(MULTIPLIER=pl.col("GROUP").replace_strict({0: 0.0, 1: 0.5}, default=None))


def assert_optimal(beta, gradient, sigma, strength, settings, groups=None, curvature=1.0, within=2e-6):
    """The loss's negative `gradient` is a subgradient of the penalty, whose γ is relative to `curvature`."""
    members = [([j], 1.0) for j in range(len(beta))]
    if groups is not None:
        listed = groups.with_row_index().group_by(pl.col("GROUP").fill_null(-1 - pl.col("index").cast(int)))
        listed = listed.agg("index", pl.col("MULTIPLIER").first()).select("index", "MULTIPLIER")
        members = [(rows, np.sqrt(len(rows)) if given is None else given) for rows, given in listed.rows()]
    for rows, m in members:
        root = np.linalg.cholesky(sigma[np.ix_(rows, rows)])
        theta, slope = root.T @ beta[rows], np.linalg.solve(root, gradient[rows])
        t, a, c = np.linalg.norm(theta), settings.alpha * strength * m, (1 - settings.alpha) * strength * m
        if t == 0:
            assert np.linalg.norm(slope) <= a + within
            continue
        bent = curvature * t
        rising = {"lasso": a, "mcp": max(a - bent / 3, 0), "scad": min(a, max(4 * a - bent, 0) / 3)}[settings.penalty]
        np.testing.assert_allclose(slope, (rising + c * t) * theta / t, atol=within)

import numpy as np
import polars as pl
import pytest
from scipy import stats

from prstool.core.arrays import seeded
from prstool.core.errors import UsageError
from prstool.methods.s4.grid import prior_grid, tail
from prstool.methods.s4.settings import S4Settings
from prstool.methods.s4.shrink import Sampler, prior_scale


def posterior_means(z, se, points, ridge, ld=None, sweeps=1000):
    sampler = Sampler(pl.DataFrame(points, ["a", "b", "phi"], orient="row"), ridge, sweeps)
    ld = np.eye(len(z)) if ld is None else np.array(ld)
    return sampler.posterior_means(ld, np.array(z, float), 1.2 / np.array(se) ** 2, seeded(1))


@pytest.mark.parametrize(
    ("z", "se", "a", "b", "phi", "ridge", "exact"),
    [
        (1, 0.01, 0.1, 1, 1e-5, 0, 0.024711),
        (3, 0.01, 0.1, 1, 1e-5, 0, 0.357584),
        (3, 0.05, 0.1, 1, 1e-5, 0, 0.023541),
        (-4.5, 0.01, 0.1, 2, 1e-5, 0, -0.879577),
        (8, 0.01, 0.1, 1, 1e-5, 0, 7.599552),
        (8, 0.01, 0.1, 1, 1e-5, 0.05, 7.217202),
        (2.5, 0.02, 0.1, 10, 1e-3, 0.05, 0.101273),
        (3, 0.01, 1, 0.5, 1e-6, 0, 1.416239),
    ],
)
def test_one_variant_equals_quadrature(z, se, a, b, phi, ridge, exact):
    assert posterior_means([z], [se], [(a, b, phi)], ridge).item() == pytest.approx(exact, abs=0.001)


@pytest.mark.parametrize(
    ("z", "se", "b", "phi", "ridge", "exact"),
    [
        ([5, 4], [0.01, 0.02], 1, 1e-5, 0, [4.146221, 0.043820]),
        ([4, -1], [0.01, 0.01], 2, 1e-4, 0.05, [2.492214, -0.565432]),
    ],
)
def test_two_variants_in_ld_equal_quadrature(z, se, b, phi, ridge, exact):
    found = posterior_means(z, se, [(0.1, b, phi)], ridge, [[1, 0.6], [0.6, 1]], sweeps=150_000)
    np.testing.assert_allclose(found[:, 0], exact, atol=0.01)


def test_a_very_wide_prior_gives_ridge_regression_across_tiles():
    ld = 0.5 ** np.abs(np.subtract.outer(np.arange(11), np.arange(11)))
    z = seeded(2).normal(0, 3, 11)
    found = posterior_means(z, np.ones(11), [(10, 10, 1e4)], 0.05, ld, sweeps=50_000)
    np.testing.assert_allclose(found[:, 0], np.linalg.solve(ld + 0.05 * np.eye(11), z), rtol=0.002, atol=0.02)


@pytest.mark.parametrize("z", [40, -300])
def test_an_enormous_z_is_shrunk_only_by_the_ridge(z):
    found = posterior_means([z], [0.01], [(0.1, 0.7, 1e-9), (0.1, 10, 1e-2)], 0.05)
    np.testing.assert_allclose(found, z / 1.05, rtol=0.01)


def test_a_grid_point_does_not_depend_on_the_others():
    points = [(0.1, b, phi) for b in (1.0, 4.0) for phi in np.geomspace(1e-6, 1e-2, 10)]
    group = {"z": [5, 4, -3], "se": [0.01] * 3, "ridge": 0.05, "ld": 0.4 + 0.6 * np.eye(3)}
    together = posterior_means(points=points, **group)
    assert np.array_equal(posterior_means(points=points[18:19], **group)[:, 0], together[:, 18])


def test_the_prior_scale_follows_its_options():
    variant = pl.DataFrame({"FREQ": 0.5, "SE": 0.1, "F": 3.0, "Q": 0.5, "QUALITY": 0.9})
    assert prior_scale(variant, S4Settings()).item() == pytest.approx(1.2 * 0.9 * 3 * 100)
    changed = prior_scale(variant, S4Settings(implied_quality=True, frequency_power=1))
    assert changed.item() == pytest.approx(1.2 * 0.5 * 3 * 100 * 0.19)


@pytest.mark.parametrize(("b", "phi", "exact"), [(1, 1e-5, 0.0087393), (2, 1e-4, 0.0192458), (10, 1e-3, 0.0255820)])
def test_the_tail_equals_quadrature(b, phi, exact):
    assert tail(0.1, b, np.array([phi]), 0.01).item() == pytest.approx(exact, abs=1e-7)


def test_the_papers_grid_has_607_points_in_the_traits_units():
    grid = prior_grid(S4Settings(grid="paper"), 1e5, 1)
    assert grid.height == 607
    np.testing.assert_allclose(prior_grid(S4Settings(grid="paper"), 1e3, 100)["phi"], 100 * grid["phi"])


def test_the_automatic_grid_has_the_tails_that_it_states():
    grid = prior_grid(S4Settings(), 40_000, 1)
    assert (grid.height, grid["log_tail"].n_unique(), grid["log_tail"].min()) == (48, 12, -8)
    random = seeded(3)
    for a, b, phi, log_tail in grid.filter(pl.col("log_tail") > -3).iter_rows():
        effects = random.normal(size=100_000) * np.sqrt(phi * stats.betaprime(a, b).rvs(100_000, random))
        assert np.log(np.mean(np.abs(effects) > 0.01)) == pytest.approx(log_tail, abs=0.08)


def test_too_large_a_grid_is_refused():
    with pytest.raises(UsageError, match="to 5,000 points"):
        prior_grid(S4Settings(b=tuple(range(1, 101)), phi=tuple(range(1, 101))), 1e5, 1)

"""The scoring kernels against a plain product."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from prstool.core.candidates import Candidates
from prstool.core.resources import resources
from prstool.evaluate.scoring.sums import additive_values, score_candidates, sum_scores
from prstool.io.genotypes import cohort
from prstool.io.genotypes.arrays import genotypes_from_array
from prstool.io.matching.match import Match
from prstool.kernels.scoring import TILE
from tests.cohorts import simulate
from tests.support import mean_imputed


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(cohort, "MOST_CHUNK_ROWS", 64)


@pytest.mark.parametrize("fractional", [False, True])
@pytest.mark.parametrize("scores", [1, 2, 8, 19])
@pytest.mark.parametrize(("variants", "people"), [(1, 1), (3, 5), (33, 64), (131, 7), (37, 4 * TILE + 13)])
def test_sums_equal_a_plain_product(variants, people, scores, fractional):
    table, dosages = simulate(variants, people, fractional=fractional)
    rng = np.random.default_rng(2)
    values, weights = rng.normal(size=(variants, 4)).astype(np.float32), rng.normal(size=(variants, scores))
    worth = [
        np.where(np.isnan(row), missing, np.interp(row, [0, 1, 2], [none, one, two]))
        for row, (two, missing, one, none) in zip(dosages, values, strict=True)
    ]
    arguments = (genotypes_from_array(dosages, table), np.arange(variants), values, weights.__getitem__, scores)
    with resources(threads=1):
        sums = sum_scores(*arguments)[0]
    assert_allclose(sums, np.transpose(worth) @ weights, atol=5e-5)
    with resources(threads=2):
        assert_array_equal(sum_scores(*arguments)[0], sums)


@pytest.mark.parametrize("fractional", [False, True])
def test_unknown_frequencies_come_from_the_people_scored(fractional):
    table, dosages = simulate(150, fractional=fractional)
    people, rows = np.arange(50, 3, -1), np.arange(1, 150, 2)
    given, weights = np.where(rows % 3, np.nan, 0.25), np.random.default_rng(2).normal(size=(75, 1))
    genotypes, dosages = genotypes_from_array(dosages, table).keep(people), dosages[rows][:, people]
    sums, frequency = sum_scores(genotypes, rows, additive_values(given), weights.__getitem__, 1)
    assert_allclose(frequency, np.where(rows % 3, np.nanmean(dosages, axis=1) / 2, np.nan), rtol=1e-6)
    filled = np.where((rows % 3 > 0)[:, None], mean_imputed(dosages), np.nan_to_num(dosages, nan=0.5))
    assert_allclose(sums, filled.T @ weights, atol=5e-5)


@pytest.mark.parametrize("ranked", [0, 1, 2])
def test_candidates_with_and_without_nested_thresholds(ranked):
    table, dosages = simulate(150)
    rng = np.random.default_rng(3)
    weights, ranks = rng.normal(size=(150, 2)).astype(np.float32), rng.random((150, ranked))
    grid = pl.DataFrame({"COLUMN": [0, 1, 0, 1], "LOCI": [150, 40, 0, 100]})[: 4 if ranked else 2]
    candidates = Candidates("any", table.with_columns(LEAD=True), weights, grid, ranks if ranked else None)
    match = Match(rng.permutation(150)[:120], np.arange(20, 140), rng.random(120) < 0.5, pl.DataFrame())
    full = weights[:, grid["COLUMN"]]
    if ranked:
        full = full * (ranks.argsort(axis=0).argsort(axis=0)[:, grid["COLUMN"] % ranked] < grid["LOCI"].to_numpy())
    sums = score_candidates(candidates, genotypes_from_array(dosages, table), match, np.full(120, 0.3))
    expected = np.nan_to_num(dosages[20:140], nan=0.6).T @ (full[match.query] * match.sign[:, None])
    assert_allclose(sums, expected, atol=5e-5)


def test_only_men_have_their_missing_calls_on_y_filled():
    variants = pl.DataFrame({"CHR": ["Y"], "POS": 1, "ID": "y", "A1": "A", "A2": "G"})
    people = pl.DataFrame({"IID": list("abcde"), "SEX": [1, 1, 2, 0, 0]})
    genotypes = genotypes_from_array(np.array([[2, np.nan, np.nan, 2, np.nan]]), variants, people)
    sums, _ = sum_scores(genotypes, np.arange(1), additive_values(np.array([0.25])), np.ones((1, 1)).__getitem__, 1)
    assert sums.ravel().tolist() == [1, 0.25, 0, 1, 0]

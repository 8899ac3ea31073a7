from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from prstool.core.candidates import MODEL_COLUMNS, Candidates
from prstool.core.resources import resources
from prstool.evaluate.placed import place_pool
from prstool.evaluate.pool import Pool
from prstool.evaluate.settings import TuningSettings
from prstool.evaluate.summary.choice import tune_moments
from prstool.evaluate.summary.moments import Moments, score_moments
from prstool.evaluate.summary.noise import draw_noise
from prstool.evaluate.summary.settings import SplitSettings
from prstool.evaluate.summary.split import split_study
from prstool.evaluate.summary.stack import degrees_of_freedom, fit_stack
from prstool.evaluate.summary.tuning import splitting_noise
from prstool.evaluate.summary.within import within
from prstool.io.genotypes.formats import open_genotypes
from prstool.io.models import Model
from prstool.io.settings import MatchSettings
from prstool.ld.build import build_cache
from prstool.ld.settings import BlockSettings, StudySettings, VariantSettings
from prstool.ld.study import load_study
from tests.evaluate.summary_support import Population, write_tsv
from tests.support import REFERENCE, needs_reference, read_tsv, write_bed

POPULATION = Population.draw()
DOSAGES, TRAIT = POPULATION.people(2000, 2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A GWAS, with its own people as the panel and as a cache."""
    folder = tmp_path_factory.mktemp("own")
    write_tsv(POPULATION.gwas(DOSAGES, TRAIT), folder / "gwas.tsv")
    genotypes = open_genotypes(write_bed(folder / "panel", DOSAGES, POPULATION.bim))
    build_cache(folder / "panel.ld", genotypes, VariantSettings(), BlockSettings())
    return folder


@pytest.fixture(scope="module")
def study(folder):
    return load_study(folder / "gwas.tsv", folder / "panel")


def plain(study, weights, **columns):
    table = pl.DataFrame({"number": range(weights.shape[1]), **columns})
    return Candidates("plain", study.variants.select(MODEL_COLUMNS), weights.astype(np.float32), table)


def placed(study, *candidates):
    return place_pool(Pool.of([Model("model", each) for each in candidates]), study.ld, MatchSettings())


@pytest.mark.parametrize("ld", ["panel", "panel.ld"])
def test_moments_are_those_of_the_people_for_every_kind_of_candidates(folder, ld):
    study, rng = load_study(folder / "gwas.tsv", folder / ld), np.random.default_rng(0)
    weights = rng.normal(size=(len(DOSAGES), 2)).astype(np.float32) * (rng.random((len(DOSAGES), 1)) < 0.5)
    dense = plain(study, weights)
    swapped = dense.variants.with_columns(A1="A2", A2="A1").reverse()
    sparse = replace(dense, variants=swapped, weights=csr_array(-weights[::-1]))
    table = pl.DataFrame({"COLUMN": [0, 1], "LOCI": [30, 100]})
    ranks = rng.permutation(len(weights))[:, None]
    ranked = Candidates("ranked", dense.variants.with_columns(LEAD=True), weights, table, ranks.astype(float))
    expected = np.hstack([weights, weights, weights * (ranks < [30, 100])])
    models = within(placed(study, dense, sparse, ranked), study)
    moments = score_moments(models, study)

    chromosome = POPULATION.bim["CHR"].to_numpy()
    covariance = np.cov(DOSAGES, bias=True) * np.equal.outer(chromosome, chromosome)
    np.testing.assert_allclose(moments.gram, expected.T @ covariance @ expected, atol=1e-3)
    standard = (TRAIT - TRAIT.mean()) / TRAIT.std()
    np.testing.assert_allclose(moments.with_trait, expected.T @ DOSAGES @ standard / len(TRAIT), atol=1e-5)
    with resources(threads=3):
        assert np.array_equal(score_moments(models, study).gram, moments.gram)


@needs_reference
def test_the_approximate_mspe_is_that_of_the_bright_package():
    dense = REFERENCE / "golden/bright/dense"
    study = load_study(dense / "valid.gwas.tsv", dense / "ld_target")
    path, grid = read_tsv(dense / "ref/coef.path.tsv"), read_tsv(dense / "ref/coef.grid.tsv")
    cells = grid.join(path, on=["i_eta", "i_lambda"], how="semi").with_row_index("CELL")
    path = path.join(cells, on=["i_eta", "i_lambda"])
    beta = np.zeros((study.variants.height, cells.height))
    beta[path["i_snp"] - 1, path["CELL"]] = path["beta"]
    candidates = plain(study, beta[study.column("ROW")] / study.column("SD")[:, None])
    moments = score_moments(within(placed(study, candidates), study), study)
    np.testing.assert_allclose(moments.squared_error(1) - 1, cells["amspe"], atol=1e-5)


def test_degrees_of_freedom_are_the_trace_of_the_hat_matrix():
    design, ridge = np.random.default_rng(0).normal(size=(30, 5)), np.arange(1.0, 6)
    hat = design @ np.linalg.solve(design.T @ design + np.diag(ridge), design.T)
    assert degrees_of_freedom(design.T @ design, ridge) == pytest.approx(np.trace(hat))


def test_a_large_gwas_gives_the_least_squares_stack_with_no_negative_weight():
    moments = Moments(np.array([0.4, 0.1, -0.2]), np.diag([4.0, 1, 1]), 1e8)
    arguments = (moments, np.arange(3), np.zeros(3, int))
    assert fit_stack(*arguments).coefficients == pytest.approx([0.1, 0.1, 0], abs=1e-3)
    assert fit_stack(*arguments, free=True).coefficients == pytest.approx([0.1, 0.1, -0.2], abs=1e-3)


def test_a_finer_grid_gains_no_weight():
    def totals(copies):
        score = np.repeat([0, 1], [1, copies])
        moments = Moments(np.full(len(score), 0.2), np.array([[1, 0.5], [0.5, 1]])[np.ix_(score, score)], 200)
        return np.bincount(score, fit_stack(moments, np.arange(len(score)), score).coefficients)

    assert totals(50) == pytest.approx(totals(1))


@pytest.mark.parametrize(("n", "stays"), [(100, True), (10_000, False)])
def test_a_favoured_candidate_stays_until_the_evidence_is_clear(study, n, stays):
    pool = Pool.of([Model("model", plain(study, np.ones((len(DOSAGES), 2)), FAVOURED=[True, False]))])
    moments = Moments(np.array([0.3, 0.35]), np.array([[1, 0.8], [0.8, 1]]), n)
    first, second = tune_moments(pool, moments, 1, TuningSettings()).scores["final"]
    assert (first, second) == (0.3, 0) if stays else second > first  # 0.3 is its slope on the trait
    assert list(tune_moments(pool, moments, 1, TuningSettings(select="best")).scores["final"]) == [0, 1]


def test_the_parts_add_up_to_the_whole(study):
    train, tune = split_study(study, SplitSettings(tune_share=0.3))
    assert (train.n, tune.n) == pytest.approx((1400, 600))
    np.testing.assert_allclose(0.7 * train.column("BETA") + 0.3 * tune.column("BETA"), study.column("BETA"), atol=1e-12)
    np.testing.assert_allclose(train.column("SE") ** -2 + tune.column("SE") ** -2, study.column("SE") ** -2)


def test_the_noise_has_the_ld_of_overlapping_samples(study):
    part = study.with_genome(study.genome.head(4).with_columns(N=pl.Series([2000.0, 500, 2000, 2000])))
    draws = np.array([draw_noise(part, seed) for seed in range(1500)])
    expected = np.corrcoef(DOSAGES[:4])
    expected[1, [0, 2, 3]] /= 2
    expected[[0, 2, 3], 1] /= 2
    np.testing.assert_allclose(draws.T @ draws / len(draws), expected, atol=0.08)


def test_a_split_depends_on_neither_threads_nor_shards_nor_the_kind_of_ld(folder, study):
    noise = draw_noise(study, 1)
    with resources(threads=3):
        assert np.array_equal(draw_noise(study, 1), noise)
    shard = replace(study, settings=StudySettings(chr=(2,)))
    assert np.array_equal(draw_noise(shard, 1), noise[study.column("CHR") == 2])
    np.testing.assert_allclose(draw_noise(load_study(folder / "gwas.tsv", folder / "panel.ld"), 1), noise, atol=1e-4)
    assert abs(np.corrcoef(draw_noise(study, 2), noise)[0, 1]) < 0.4


def test_an_overfitted_score_gains_nothing_in_the_tuning_part_and_the_refit_removes_noise(study):
    """The trait is pure noise, so the marginal effects predict nothing, though they fit their own GWAS well."""
    root, rng = np.linalg.cholesky(np.corrcoef(DOSAGES)), np.random.default_rng(0)
    seen = []
    for seed in range(100):
        whole = study.with_genome(study.genome.with_columns(Z=root @ rng.normal(size=len(root))))
        train, tune = split_study(whole, SplitSettings(seed=seed))
        fitted, refitted = (
            placed(study, plain(study, (part.column("Z") * part.column("SE"))[:, None])) for part in (train, whole)
        )
        own, held_out = (score_moments(within(fitted, part), part) for part in (train, tune))
        steadied = held_out.with_trait - splitting_noise(fitted, refitted, train, tune)
        seen.append(np.ravel([own.with_trait, held_out.with_trait, steadied]) / own.sd)
    own, held_out, steadied = np.transpose(seen)
    assert own.mean() > 0.2
    assert abs(held_out.mean()) < 0.015
    assert abs(steadied.mean()) < 0.015
    assert steadied.std() < 0.9 * held_out.std()


def test_a_small_panel_does_not_flatter_a_fit_that_shares_it(tmp_path, folder):
    """With no genetic effects, a barely shrunk ridge on 60 people's LD must not seem to predict the tuning part."""
    panel = POPULATION.dosages(60, 99)
    study = load_study(
        folder / "gwas.tsv", POPULATION.panel(tmp_path / "panel", 60), StudySettings(max_freq_diff=1, check_ld=False)
    )
    ld = np.corrcoef(panel) * np.equal.outer(study.column("CHR"), study.column("CHR"))
    ridge, rng = np.linalg.inv(ld + np.eye(len(ld))), np.random.default_rng(0)
    true_root, panel_root = np.linalg.cholesky(np.corrcoef(DOSAGES)), np.linalg.cholesky(ld + 1e-6 * np.eye(len(ld)))

    def apparent_z(noise):
        z = true_root @ rng.normal(size=len(ld))
        weights = ridge @ (z + noise)
        return weights @ (z - noise) / np.sqrt(2 * weights @ ld @ weights)

    assert np.mean([apparent_z(panel_root @ rng.normal(size=len(ld))) for _ in range(60)]) > 1.5
    assert -2 < np.mean([apparent_z(draw_noise(study, seed)) for seed in range(60)]) < 0.2

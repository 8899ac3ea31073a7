"""S4 against the results of its authors' program. `dense` holds a simulation and what that program made of it."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from prstool.ld.settings import StudySettings
from prstool.ld.study import load_study
from prstool.methods.s4.fit import fit_s4
from prstool.methods.s4.settings import S4Settings
from tests.support import REFERENCE, needs_reference, read_bed, read_tsv

DENSE = Path(__file__).parent / "dense"
BRIDGEPRS = REFERENCE / "data" / "bridgeprs"
NO_EXTRA_FILTERS = {"maf": 0, "min_n_share": 0, "max_freq_diff": 1, "check_ld": False}


@pytest.fixture(scope="module")
def dense():
    return load_study(DENSE / "train.txt", f"{DENSE}/ref", StudySettings(n=40_000, **NO_EXTRA_FILTERS))


def thousand_genomes_study(population, chromosomes=None):
    panel = BRIDGEPRS / "1000G_sample"
    settings = StudySettings(ld_keep=f"{panel}/{population}_IDs.txt", **NO_EXTRA_FILTERS)
    gwas = f"{BRIDGEPRS}/pop_{population}/sumstats/{population}.chr{{chr}}.glm.linear.gz"
    study = load_study(gwas, f"{panel}/chr{{chr}}", settings)
    return study.with_genome(study.genome.filter(pl.col("CHR").is_in(chromosomes))) if chromosomes else study


def assert_same_groups(fit, theirs, in_order=True):
    ours = fit.variants.group_by("CHR", "GROUP").agg(pl.col("ID").sort_by("RANK" if in_order else "ID"))
    theirs = theirs.group_by("group").agg(pl.col("id").sort_by("rank" if in_order else "id"))
    assert sorted(ours["ID"].to_list()) == sorted(theirs["id"].to_list())


def weight_correlation(fit, candidate, theirs, column):
    both = fit.weights_of(candidate).join(theirs, left_on="ID", right_on="id")
    ours = both["WEIGHT"].to_numpy() * np.where(both["A1"] == both["effect_allele"], 1, -1)
    assert ours.std() == pytest.approx(both[column].std(), rel=0.03)
    return np.corrcoef(ours, both[column])[0, 1]


@pytest.mark.parametrize(("b", "phi", "column"), [(1.3, 1e-5, "w_0.1_1.3_1e-5"), (4, 3e-4, "w_0.1_4_3e-4")])
def test_dense_groups_and_weights(dense, b, phi, column):
    fit, theirs = fit_s4(dense, S4Settings(b=(b,), phi=(phi,))), read_tsv(DENSE / "default.tsv")
    assert fit.facts["information"] == 80_000
    assert_same_groups(fit, theirs)
    assert weight_correlation(fit, 0, theirs, column) > 0.99


@pytest.mark.parametrize(
    ("name", "options"),
    [("effect", {"link_r": 0.05, "effect_grouping": True}), ("guard", {"link_r": 0.1, "guard": 1.5})],
)
def test_dense_effect_grouping_and_guard(dense, name, options):
    fit = fit_s4(dense, S4Settings(distance=1, b=(1,), phi=(1e-5,), sweeps=1, **options))
    assert_same_groups(fit, read_tsv(DENSE / f"select_{name}.tsv"))
    assert fit.dropped["REASON"].str.contains("contradicts").sum() == (7 if name == "guard" else 0)


def test_two_seeds_give_nearly_the_same_scores_over_the_whole_grid(dense):
    one, other = (fit_s4(dense, S4Settings(seed=seed)) for seed in (1, 2))
    dosages = read_bed(DENSE / "ref")[1][one.variants.join(dense.genome, on="ID", maintain_order="left")["ROW"]]
    correlations = np.corrcoef(one.weights.T @ dosages, other.weights.T @ dosages).diagonal(len(one))
    assert 0.995 < correlations.min() < 1 - 1e-6


@needs_reference
@pytest.mark.parametrize(
    ("case", "populations", "chromosomes", "information"),
    [("eur", ["EUR"], None, 160_000), ("multi", ["EUR", "EAS", "AFR"], [20, 21, 22], 240_000)],
)
def test_thousand_genomes_groups_and_weights(case, populations, chromosomes, information):
    studies = {population: thousand_genomes_study(population, chromosomes) for population in populations}
    fit = fit_s4(studies, S4Settings(b=(2,), phi=(1e-4,)))
    theirs = read_tsv(REFERENCE / "golden" / "s4" / case / f"{case}.tsv")
    assert fit.facts["information"] == information
    # Their meta-analysis also counts a GWAS at variants that are constant in its panel, which swaps two ranks.
    assert_same_groups(fit, theirs, in_order=case == "eur")
    assert weight_correlation(fit, 0, theirs, "w_0.1_2_1e-4") > 0.99


@needs_reference
def test_real_height_has_finite_weights():
    folder = REFERENCE / "data" / "magenpy"
    fit = fit_s4(load_study(folder / "ukb_height_chr22.fastGWA.gz", f"{folder}/1000G_eur_chr22"))
    assert fit.variants.height > 1000
    assert np.isfinite(fit.weights).all()
    assert fit.dropped["REASON"].str.contains("contradicts").any()

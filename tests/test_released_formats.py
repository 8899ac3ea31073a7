"""What each release wrote from the example data still opens, whole. The folders under released/ never change."""

import numpy as np
import pytest

from prstool.io.models import read_models
from prstool.ld.study import open_ld
from tests.support import EXAMPLE, ROOT, example_gwas, read_bed, read_tsv, study_flags

each_release = pytest.mark.parametrize(
    "release", sorted((ROOT / "tests" / "released").iterdir()), ids=lambda path: path.name
)


def panel_dosages(ids):
    bim, dosages = read_bed(EXAMPLE / "panel" / "AFR")
    return dosages[[bim["ID"].index_of(name) for name in ids]]


@each_release
def test_the_ld_cache_has_its_panels_correlations(release):
    cache = open_ld(release / "tiny.ld")
    for chromosome in (1, 2):
        rows = np.flatnonzero(cache.variants["CHR"] == chromosome)
        dosages = panel_dosages(cache.variants["ID"][rows])
        np.testing.assert_allclose(cache.pairs(rows).matrix(), np.corrcoef(dosages), atol=1e-6)
        np.testing.assert_allclose(cache.describe(rows)["SD"], dosages.std(axis=1))


@each_release
def test_sparse_models_have_the_weights_that_were_written_beside_them(release):
    (model,) = read_models([release / "sparse.models"])
    chosen, written = (
        model.candidates.weights_of(model.candidates.table["AIC"].arg_min()),
        read_tsv(release / "sparse.weights.tsv"),
    )
    assert chosen["ID"].to_list() == written["ID"].to_list() != []
    np.testing.assert_allclose(chosen["WEIGHT"], written["WEIGHT"], rtol=1e-6)


@each_release
def test_ranked_models_keep_their_thresholds_and_serve_as_a_base(release, prstool):
    (model,) = read_models([release / "ranked.models"])
    leads = np.flatnonzero(model.candidates.variants["LEAD"])
    assert (model.candidates.dense(leads) != 0).sum(axis=0).tolist() == model.candidates.table["LOCI"].to_list()
    people = ["--bfile", EXAMPLE / "cohort/AFR", "--tune", EXAMPLE / "pheno/AFR_tune.tsv", "--trait", "height"]
    prstool("validate", release / "ranked.models", *people, "--select", "best", "--no-report", "--out", "prior")
    base = ["--base", release / "ranked.models", "--base-tuning", "prior.tuning.tsv"]
    prstool("bridge-stage2", *base, *study_flags("EUR"), "--out", "bridged")
    assert read_tsv("bridged.models/variants.tsv").height > 0


@each_release
def test_weights_and_their_calibration_give_the_same_scores(release, prstool):
    stored = ["--weights", release / "sparse.weights.tsv", "--calibration", release / "tiny.calibration"]
    prstool("score", *stored, "--bfile", EXAMPLE / "cohort/AFR", "--out", "now")
    then = read_tsv(release / "first_scores.tsv")
    np.testing.assert_allclose(read_tsv("now.scores.tsv")[: then.height, 2:], then[:, 2:], rtol=1e-4, atol=1e-6)


@each_release
def test_models_still_know_the_gwas_that_they_were_fitted_on(release, prstool):
    tuning = ["--tune-sumstats", example_gwas("AFR"), "--ld", EXAMPLE / "panel/AFR", "--out", "n"]
    assert "was fitted on this GWAS" in prstool("validate", release / "sparse.models", *tuning, exits=1).err

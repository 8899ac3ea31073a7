"""BRIGHT against the authors' program, glmnet and grpreg."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from prstool.core.statistics import correlation_of_t
from prstool.io.models import read_models
from prstool.ld.settings import StudySettings
from prstool.ld.study import load_study
from prstool.methods.bright.grid import best_candidate
from tests.support import REFERENCE, needs_reference, read_bed, read_tsv

DENSE = Path(__file__).with_name("bright_reference")
AUTHORS = ["--shrink", 0, "--no-rescale", "--prior-scale", "standardised", "--no-check-ld", "--palindromes", "keep"]
THIRD = ["--ld-threshold", 1 / 3]
SMALL = ["--eta", "0.5,3", "--lambda-count", 15, "--lambda-ratio", 0.05, "--tolerance", 1e-10]
RUNS = {
    "coef": [*THIRD, "--grid", "paper", "--tolerance", 1e-9],
    "enet": [*THIRD, *SMALL, "--alpha", 0.5],
    "mcp": [*THIRD, *SMALL, "--penalty", "mcp", "--gamma", 5],
    "scad": [*THIRD, *SMALL, "--penalty", "scad", "--alpha", 0.8],
    "tau0": [*SMALL[:-1], 1e-7, "--max-sweeps", 200_000],
}


def standardised(prefix):
    dosages = read_bed(prefix)[1]
    return (dosages - dosages.mean(axis=1, keepdims=True)) / dosages.std(axis=1, keepdims=True)


def fit_dense(prstool, run):
    inputs = ["--sumstats", DENSE / "target.gwas.tsv", "--ld", DENSE / "ld_target", "--blocks", DENSE / "blocks.tsv"]
    prstool("brights", *inputs, "--prior", DENSE / "prior.coef.tsv", *AUTHORS, *RUNS[run], "--out", "fit")
    return read_fit(read_tsv(DENSE / f"{run}.weights.tsv.gz"))


def read_fit(theirs):
    candidates = read_models(["fit.models"])[0].candidates
    assert candidates.variants["ID"].equals(theirs["SNP"])
    return candidates, candidates.dense(slice(None)) * theirs["SD"].to_numpy()[:, None], theirs


def their_path(path, grid, variants):
    """The stored cells' numbers and coefficients."""
    cell = ((path["i_eta"] - 1) * grid["i_lambda"].max() + path["i_lambda"] - 1).to_numpy()
    beta = np.zeros((variants, grid.height))
    beta[path["i_snp"].to_numpy() - 1, cell] = path["beta"]
    return np.unique(cell), beta[:, np.unique(cell)]


def assert_same_fit(candidates, beta, theirs, grid, path, within=1e-6):
    table = candidates.table.head(grid.height)
    np.testing.assert_allclose(table.select("eta", "lambda"), grid.select("eta", "lambda"), rtol=1e-7)
    cells, expected = their_path(path, grid, len(beta))
    np.testing.assert_allclose(beta[:, cells], expected, atol=within)
    on_threshold = 2 * (table["NONZERO"] - grid["nonzero"]) / (1 + grid["eta"])
    np.testing.assert_allclose(table["AIC"] - on_threshold, grid["aic"], atol=2e4 * within)
    np.testing.assert_allclose(beta[:, best_candidate(candidates, "target")], theirs["beta_local_aic"], atol=within)
    written = theirs.join(read_tsv("fit.weights.tsv"), left_on="SNP", right_on="ID", how="left", maintain_order="left")
    np.testing.assert_allclose(written["WEIGHT"].fill_null(0) * written["SD"], written["beta_aic"], atol=within)


@pytest.mark.parametrize("run", ["coef", "enet", "mcp", "scad"])
def test_paths_and_aic_choices_are_the_authors(prstool, run):
    grid, path = (read_tsv(DENSE / f"{run}.{part}.tsv.gz") for part in ("grid", "path"))
    assert_same_fit(*fit_dense(prstool, run), grid, path)


def test_singular_ld_gives_the_authors_fitted_values(prstool):
    candidates, beta, _ = fit_dense(prstool, "tau0")
    assert candidates.usable.all()
    cells, expected = their_path(*(read_tsv(DENSE / f"tau0.{part}.tsv.gz") for part in ("path", "grid")), len(beta))
    block = read_bed(DENSE / "ld_target")[0]["POS"].to_numpy() // 1_000_000
    sigma = np.corrcoef(standardised(DENSE / "ld_target")) * (block == block[:, None])
    np.testing.assert_allclose(sigma @ beta[:, cells], sigma @ expected, atol=3.5e-4)


def test_validation_measures_of_the_grid_are_the_authors(prstool):
    _, beta, _ = fit_dense(prstool, "coef")
    grid, y = read_tsv(DENSE / "coef.grid.tsv.gz"), read_tsv(DENSE / "valid.pheno.tsv")["y"].to_numpy()
    scores, y = standardised(DENSE / "valid").T @ beta[:, :-1], (y - y.mean()) / y.std(ddof=1)
    np.testing.assert_allclose(((y[:, None] - scores) ** 2).mean(axis=0), grid["mspe"], atol=1e-6)
    filled = (grid["nonzero"] > 0).to_numpy()
    correlation = y @ scores[:, filled] / np.linalg.norm(scores[:, filled], axis=0) / np.linalg.norm(y)
    np.testing.assert_allclose(correlation, grid["cor"].filter(filled), atol=1e-6)
    tuning = load_study(DENSE / "valid.gwas.tsv", DENSE / "ld_target", StudySettings(check_ld=False))
    in_panel = standardised(DENSE / "ld_target").T @ beta[:, :-1]
    approximate = (in_panel**2).mean(axis=0) - 2 * correlation_of_t(tuning.column("Z"), tuning.n) @ beta[:, :-1]
    np.testing.assert_allclose(approximate, grid["amspe"], atol=1e-6)


@needs_reference
def test_a_gwas_prior_on_1000_genomes_is_the_authors(prstool):
    kg = REFERENCE / "golden/bright/kg"
    theirs, grid, path = (read_tsv(kg / f"ref/default.{part}.tsv") for part in ("weights", "grid", "path"))
    target = ["--sumstats", kg / "target.gwas.tsv", "--ld", kg / "ld_target", "--blocks", kg / "blocks_target.tsv"]
    target += [*AUTHORS, *RUNS["coef"], "--maf", 0, "--min-n-share", 0, "--out", "fit"]
    prior = ["--prior", kg / "prior.gwas.tsv", "--prior-ld", kg / "ld_prior", "--prior-blocks", kg / "blocks_prior.tsv"]
    prstool("brights", *target, *prior, "--prior-shrink", 0, "--prior-lambda-count", 50, "--prior-lambda-ratio", 1e-4)
    _, beta, _ = read_fit(theirs)
    np.testing.assert_allclose(beta[:, -1], theirs["prior"], atol=1.3e-4)  # the authors stop at a tolerance of 1e-3
    assert np.count_nonzero(beta[:, -1]) == np.count_nonzero(theirs["prior"])

    theirs.select("CHR", "BP", "A1", "A2", Coef="prior").write_csv("prior.tsv", separator="\t")
    prstool("brights", *target, "--prior", "prior.tsv")
    assert_same_fit(*read_fit(theirs), grid, path)


@pytest.mark.parametrize(
    ("model", "trait", "family"),
    [
        ("gaussian", "y", "gaussian"),
        ("binomial", "y_bin", "bernoulli"),
        ("poisson", "y_count", "poisson"),
        ("grLasso", "y", "gaussian"),
    ],
)
def test_individual_fits_are_those_of_glmnet_and_grpreg(prstool, model, trait, family):
    oracle = read_tsv(DENSE / "individual_oracle.tsv.gz").filter(model=model)
    (bim, dosages), z = read_bed(DENSE / "train"), standardised(DENSE / "train")
    flags = ["--bfile", DENSE / "train", "--pheno", DENSE / "train.pheno.tsv", "--trait", trait, "--family", family]
    flags += ["--prior", DENSE / "prior.coef.tsv", *AUTHORS[2:], "--folds", 0, "--tolerance", 1e-9, "--eta", 1]
    if model == "grLasso":
        bim.select("ID", GROUP=pl.int_range(pl.len()) // 5).write_csv("groups.tsv", separator="\t")
        flags += ["--variant-groups", "groups.tsv"]
    prstool("brighti", *flags, "--lambda", ",".join(map(str, oracle["lambda"].unique())), "--out", "fit")
    candidates = read_models(["fit.models"])[0].candidates
    predictors = dosages.T @ candidates.dense(slice(None)) + candidates.table["INTERCEPT"].to_numpy()
    if family == "gaussian":
        y = read_tsv(DENSE / "train.pheno.tsv")["y"].to_numpy()
        predictors = (predictors - y.mean()) / y.std(ddof=1)
    for cell, (eta, lam) in enumerate(candidates.table.select("eta", "lambda").drop_nulls().rows()):
        theirs = oracle.filter(pl.col("eta") == eta, pl.col("lambda") == lam)
        expected = theirs["beta"].to_numpy() @ np.vstack([np.ones(z.shape[1]), z])[theirs["i_snp"].to_numpy()]
        np.testing.assert_allclose(predictors[:, cell], expected, atol=1e-6)

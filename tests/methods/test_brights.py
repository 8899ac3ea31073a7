"""BRIGHTs: optimality conditions, priors, the logit link, and what must not change the result."""

from dataclasses import fields, replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import nnls

from prstool.cli.bright import PriorInputs
from prstool.core.errors import DataError, UsageError
from prstool.io.annotations.groups import read_groups
from prstool.io.models import read_models
from prstool.io.priors import holds_gwas
from prstool.ld.settings import StudySettings
from prstool.ld.study import load_study
from prstool.methods.bright.grid import best_candidate
from prstool.methods.bright.logit import Logit
from prstool.methods.bright.priors import Prior
from prstool.methods.bright.settings import BrightsSettings
from prstool.methods.bright.summary import fit_brights
from prstool.methods.bright.target import regularise
from tests.methods.bright_support import PENALTIES, assert_optimal, grouped, simulate, weights_table
from tests.support import EXAMPLE, example_gwas, read_tsv, study_flags, write_bed

EXACT = BrightsSettings(shrink=(0.1,), eta=(0.5, 4), lambda_=(0.1, 0.04, 0.01), tolerance=1e-11, rescale=False)
EUR_PRIOR = ["--prior", example_gwas("EUR"), "--prior-ld", EXAMPLE / "panel/EUR"]


class Data:
    """One block of LD, and the correlations of a GWAS of its own people."""

    def __init__(self, folder, seed):
        self.folder, self.cohort = folder, simulate(folder, seed)
        self.z, self.bim, self.sd, self.prior = self.cohort.z, self.cohort.bim, self.cohort.sd, self.cohort.prior
        self.n, y = self.z.shape[1], self.cohort.traits["gaussian"]
        self.r, self.correlation = self.z @ y / (self.n * y.std()), np.corrcoef(self.z)

    def sigma(self, s=0.1):
        return (1 - s) * self.correlation + s * np.eye(len(self.r))

    def study(self, rows=slice(None), r=None):
        table = self.bim.select("CHR", "POS", "A1", "A2").with_columns(Corr=self.r if r is None else r)
        table[rows].write_csv(self.folder / "corr.tsv", separator="\t")
        return load_study(self.folder / "corr.tsv", self.cohort.prefix, StudySettings(n=self.n, check_ld=False))

    def priors(self, *coefficients, shares=None, scale="standardised"):
        return {
            f"P{place}": Prior(weights_table(self.bim, values), scale, shares and shares[place])
            for place, values in enumerate(coefficients or [self.prior])
        }

    def beta(self, candidates):
        return candidates.dense(slice(None)) * self.sd[:, None]


@pytest.fixture
def data(tmp_path):
    return Data(tmp_path, 0)


def cells(candidates):
    return enumerate(candidates.table.select("eta", "lambda").drop_nulls().rows())


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("in_groups", [False, True])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_solutions_are_optimal(tmp_path, penalty, in_groups, seed):
    data, settings = Data(tmp_path, seed), replace(EXACT, **PENALTIES[penalty])
    groups = grouped(data.bim, seed) if in_groups else None
    fit, sigma = fit_brights(data.study(), data.priors(), settings, groups), data.sigma()
    assert fit.usable.all()
    for cell, (eta, lam) in cells(fit):
        beta = data.beta(fit)[:, cell]
        gradient = (data.r + eta * sigma @ data.prior) / (1 + eta) - sigma @ beta
        assert_optimal(beta, gradient, sigma, lam / (1 + eta), settings, groups)


def test_a_large_eta_returns_the_prior(data):
    fit = fit_brights(data.study(), data.priors(), replace(EXACT, eta=(1e7,)))
    np.testing.assert_allclose(data.beta(fit)[:, 3:], np.tile(data.prior[:, None], 4), atol=1e-6)


def test_without_a_prior_it_is_lassosum(data):
    from sklearn.linear_model import Lasso

    fit, root = fit_brights(data.study(), settings=EXACT), np.linalg.cholesky(data.sigma())
    assert fit.table["SCOPE"].to_list() == ["target"] * 3
    for cell, (_, lam) in cells(fit):
        lasso = Lasso(lam / len(root), fit_intercept=False, tol=1e-12, max_iter=10**5)
        expected = lasso.fit(root.T, np.linalg.solve(root, data.r)).coef_
        np.testing.assert_allclose(data.beta(fit)[:, cell], expected, atol=1e-6)


def test_aic_measures_every_s_with_the_same_ld(data):
    fit = fit_brights(data.study(), data.priors(), replace(EXACT, shrink=(0.1, 0.9), rescale=True))
    beta, eta = data.beta(fit), fit.table["eta"].fill_null(1e15).to_numpy()
    loss = data.n * (beta * (data.sigma() @ beta - 2 * data.r[:, None])).sum(axis=0)
    np.testing.assert_allclose(fit.table["AIC"], loss + 2 * ((beta != 0).sum(axis=0) + eta) / (1 + eta), atol=1e-3)


def test_a_variant_without_a_statistic_is_not_fitted_but_its_prior_pulls(data):
    kept = np.delete(np.arange(len(data.r)), np.flatnonzero(data.prior)[:2])
    fit, sigma = fit_brights(data.study(kept), data.priors(), EXACT), data.sigma()
    np.testing.assert_allclose(data.beta(fit)[:, -1], data.prior, atol=1e-7)
    for cell, (eta, lam) in cells(fit):
        beta = data.beta(fit)[:, cell]
        assert not np.delete(beta, kept).any()
        gradient = (data.r + eta * sigma @ data.prior) / (1 + eta) - sigma @ beta
        assert_optimal(beta[kept], gradient[kept], sigma[np.ix_(kept, kept)], lam / (1 + eta), EXACT)


def test_a_block_may_hold_only_variants_of_the_prior(data):
    (data.folder / "blocks.bed").write_text("chr\tstart\tstop\n1\t0\t10500\n")
    study = data.study(slice(10, None))
    study = replace(study, settings=replace(study.settings, blocks=str(data.folder / "blocks.bed")))
    for groups in (None, grouped(data.bim, 0)):
        fit = fit_brights(study, data.priors(data.prior + 0.01), replace(EXACT, lambda_=(), lambda_ratio=0.1), groups)
        assert fit.usable.all() and data.beta(fit)[:10, -1].all() and not data.beta(fit)[:10, :-1].any()


def test_priors_of_unknown_units_are_scaled_and_mixed(data):
    rng = np.random.default_rng(0)
    columns = np.column_stack([1e4 * data.prior, 1e-3 * (data.cohort.effects + rng.normal(0, 0.02, len(data.r)))])
    fit = fit_brights(data.study(), data.priors(*columns.T), replace(EXACT, rescale=True))
    kappa = nnls(data.z.T @ columns, data.cohort.traits["gaussian"] / data.cohort.traits["gaussian"].std())[0]
    np.testing.assert_allclose(list(fit.facts["kappa"].values()), kappa, rtol=1e-4)
    np.testing.assert_allclose(data.beta(fit)[:, -1], columns @ kappa, atol=1e-6)


def test_given_shares_make_one_prior_of_several(data):
    other = data.prior[::-1]
    several = fit_brights(data.study(), data.priors(data.prior, other, shares=[3, 1]), EXACT)
    one = fit_brights(data.study(), data.priors(0.75 * data.prior + 0.25 * other), EXACT)
    np.testing.assert_allclose(data.beta(several), data.beta(one), atol=1e-6)
    with pytest.raises(UsageError, match="every prior"):
        fit_brights(data.study(), data.priors(data.prior, other, shares=[3, None]), EXACT)


def test_weights_per_allele_are_put_on_the_standardised_scale(data):
    per_allele = fit_brights(data.study(), data.priors(data.prior / data.sd, scale="allele"), EXACT)
    standardised = fit_brights(data.study(), data.priors(), EXACT)
    np.testing.assert_allclose(data.beta(per_allele), data.beta(standardised), atol=1e-6)


def test_a_prior_that_points_the_wrong_way_is_dropped_unless_it_may_turn(data, caplog):
    rescaled = replace(EXACT, rescale=True)
    assert set(fit_brights(data.study(), data.priors(-data.prior), rescaled).table["eta"]) == {0}
    assert "--allow-sign-change" in caplog.text
    turned = fit_brights(data.study(), data.priors(-data.prior), replace(rescaled, allow_sign_change=True))
    np.testing.assert_allclose(data.beta(turned), data.beta(fit_brights(data.study(), data.priors(), rescaled)))


@pytest.mark.parametrize("in_groups", [False, True])
def test_the_path_starts_where_the_first_penalised_term_enters(data, in_groups):
    groups = grouped(data.bim, 3) if in_groups else None
    settings = replace(EXACT, lambda_=(), lambda_count=2, lambda_ratio=0.999, alpha=0.5)
    penalised = groups["MULTIPLIER"].ne_missing(0).to_numpy() if in_groups else slice(None)
    beta = data.beta(fit_brights(data.study(), None, settings, groups))[penalised]
    assert np.abs(beta[:, 0]).max() < 1e-7 < np.abs(beta[:, 1]).max()


def test_thresholded_ld_is_repaired():
    correlation = np.array([[1, 0.9, 0.9], [0.9, 1, 0.1], [0.9, 0.1, 1]], np.float32)
    sigma, repaired = regularise(correlation, 0, 0.1)
    assert repaired and np.linalg.eigvalsh(sigma)[0] > 0 and sigma[1, 2] == 0 and 0.6 < sigma[0, 1] < 0.8


def test_an_unfitted_cell_is_empty_reported_and_never_chosen(data, caplog):
    fit = fit_brights(data.study(), settings=replace(EXACT, lambda_=(1, 0.01, 0.005), max_sweeps=2))
    assert fit.usable.tolist() == [True, False, False] and not data.beta(fit).any()
    assert best_candidate(fit) == 0 and "2 of 3 cells are unfitted" in caplog.text


def logit_inputs(data, lasso, y):
    """r̂ and v of a logistic model with these standardised coefficients, and the study of y."""
    intercept = 0.0
    for _ in range(20):
        mean = 1 / (1 + np.exp(-intercept - data.z.T @ lasso))
        intercept += (y - mean).mean() / (mean * (1 - mean)).mean()
    predicted, v = data.z @ mean / data.n, (mean * (1 - mean)).mean()
    logit = Logit(weights_table(data.bim, lasso / data.sd), weights_table(data.bim, predicted), y.mean(), v)
    return data.study(r=data.z @ y / data.n / y.std()), logit, data.z @ y / data.n - predicted


def test_the_logit_link_moves_a_shrunk_estimate_to_the_likelihoods(data):
    from statsmodels.api import Logit as Likelihood
    from statsmodels.api import add_constant

    rng = np.random.default_rng(1)
    dosages = rng.binomial(2, 0.3, (1, 20_000)).astype(float)
    data.cohort.prefix, data.bim = write_bed(data.folder / "lone", dosages), data.bim[:1]
    data.sd, data.n = dosages.std(axis=1), 20_000
    data.z = (dosages - dosages.mean()) / data.sd
    y = rng.binomial(1, 1 / (1 + np.exp(1.4 - 0.3 * data.z[0]))).astype(float)
    likeliest = Likelihood(y, add_constant(data.z.T)).fit(disp=0).params[1]
    study, logit, _ = logit_inputs(data, np.array([likeliest / 2]), y)
    fit = fit_brights(study, settings=replace(EXACT, lambda_=(0,)), logit=logit)
    assert data.beta(fit)[0, 0] == pytest.approx(likeliest, abs=0.015) and likeliest == pytest.approx(0.3, abs=0.05)


def test_logit_solutions_are_optimal_and_aic_is_of_the_quadratic_loss(data):
    lasso = 0.7 * data.cohort.effects
    study, logit, score = logit_inputs(data, lasso, data.cohort.traits["bernoulli"])
    settings = replace(EXACT, lambda_=(0.03, 0.005))
    fit, sigma, v = fit_brights(study, data.priors(), settings, logit=logit), data.sigma(), logit.fitted_variance
    for cell, (eta, lam) in cells(fit):
        beta = data.beta(fit)[:, cell]
        gradient = score - v * sigma @ (beta - lasso) - eta * v * sigma @ (beta - data.prior)
        assert_optimal(beta, gradient / (1 + eta), sigma, lam / (1 + eta), settings)
        loss = v / 2 * (beta - lasso) @ sigma @ (beta - lasso) - score @ (beta - lasso)
        aic = 2 * data.n * loss + 2 * np.count_nonzero(beta) / (1 + eta)
        assert fit.table["AIC"][cell] == pytest.approx(aic, abs=1e-3)


def test_the_logit_links_files_are_read(data, prstool):
    study, logit, _ = logit_inputs(data, 0.7 * data.cohort.effects, data.cohort.traits["bernoulli"])
    for name, table in {"LASSO": logit.lasso, "CorrPred": logit.corr_pred}.items():
        swapped = table.variants.select("CHR", BP="POS", A1="A2", A2="A1")
        swapped.with_columns((-table.scores.to_series()).alias(name)).write_csv(name, separator="\t")
    flags = ["--sumstats", "corr.tsv", "--n", data.n, "--ld", data.cohort.prefix, "--no-check-ld", "--lasso", "LASSO"]
    assert "--corr-pred" in prstool("brights", *flags, "--out", "fit", exits=2).err
    prstool("brights", *flags, "--corr-pred", "CorrPred", "--case-fraction", logit.case_fraction, "--out", "fit")
    expected = fit_brights(study, logit=replace(logit, fitted_variance=None))
    np.testing.assert_allclose(data.beta(read_models(["fit.models"])[0].candidates), data.beta(expected), atol=1e-7)


def test_threads_and_shards_change_nothing(prstool, tmp_path):
    flags = ["brights", *study_flags("AFR"), "--prior", f"EUR={example_gwas('EUR')}", "--eta", 3]
    flags += ["--prior", f"EAS={example_gwas('EAS')}", "--lambda-ratio", 0.2, "--prior-shrink", 0.9]
    flags += ["--prior-ld", f"EUR={EXAMPLE}/panel/EUR", "--prior-ld", f"EAS={EXAMPLE}/panel/EAS"]
    prstool(*flags, "--threads", 1, "--out", "whole")
    whole = read_models(["whole.models"])[0]
    for chromosome in whole.recipe.genome:
        prstool(*flags, "--threads", 2, "--chr", chromosome, "--out", f"part{chromosome}")
    (gathered,) = read_models(["part{chr}.models"])
    assert len(whole.recipe.genome) > 1 and not list(tmp_path.glob("part*.weights.tsv")) and gathered.fit == whole.fit
    np.testing.assert_array_equal(gathered.candidates.dense(slice(None)), whole.candidates.dense(slice(None)))
    np.testing.assert_allclose(gathered.candidates.table["AIC"], whole.candidates.table["AIC"], atol=1e-8)


def test_swapped_alleles_and_shuffled_rows_change_nothing(prstool):
    flags = ["brights", "--ld", EXAMPLE / "panel/AFR", "--prior-ld", EXAMPLE / "panel/EUR", "--eta", 3]
    for population in ("AFR", "EUR"):
        gwas = read_tsv(example_gwas(population)).drop("OMITTED", strict=False).sample(fraction=1, shuffle=True, seed=1)
        other = pl.when(pl.col("A1") == pl.col("ALT")).then("REF").otherwise("ALT")
        gwas.with_columns(
            A1=other, BETA=-pl.col("BETA"), T_STAT=-pl.col("T_STAT"), A1_FREQ=1 - pl.col("A1_FREQ")
        ).write_csv(population, separator="\t", null_value="NA")
    prstool(*flags, "--sumstats", example_gwas("AFR"), "--prior", example_gwas("EUR"), "--out", "given")
    prstool(*flags, "--sumstats", "AFR", "--prior", "EUR", "--out", "turned")
    given, turned = (read_models([f"{name}.models"])[0].candidates.dense(slice(None)) for name in ("given", "turned"))
    np.testing.assert_allclose(turned, given, atol=1e-7)


def test_extract_holds_for_the_priors_variants_too(prstool, tmp_path):
    bim = read_tsv(EXAMPLE / "panel/AFR.bim", has_header=False)
    (tmp_path / "ids").write_text("\n".join(bim[::3, 1]))
    prstool("brights", *study_flags("EUR"), "--out", "EUR")
    prstool("brights", *study_flags("AFR"), "--prior", "EUR.weights.tsv", "--extract", "ids", "--out", "fit")
    candidates = read_models(["fit.models"])[0].candidates
    assert set(candidates.variants["ID"]) <= set(bim[::3, 1]) and candidates.table["SCOPE"][-1] == "base"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--prior-ld", "x"], "without --prior"),
        ([*EUR_PRIOR, "--prior-scale", "sd"], "allele, standardised"),
        (["--gamma", 3], "mcp or scad"),
        (["--penalty", "scad", "--gamma", 2], "above 2"),
        (["--grid", "paper", "--shrink", "0.1,0.2,0.3", *EUR_PRIOR], "to 5,000 points"),
    ],
)
def test_bad_usage_is_refused(prstool, flags, said):
    assert said in prstool("brights", *study_flags("AFR"), *flags, "--out", "fit", exits=2).err


def test_a_coef_file_must_state_its_scale(data, prstool):
    data.study()
    data.bim.select("CHR", "A1", "A2", BP="POS").with_columns(Coef=data.prior).write_csv("coef", separator="\t")
    flags = ["--sumstats", "corr.tsv", "--n", 400, "--ld", data.cohort.prefix, "--prior", "coef", "--out", "fit"]
    assert "--prior-scale" in prstool("brights", *flags, exits=1).err


@pytest.mark.parametrize(
    ("text", "gwas"),
    [
        ("CHR BP A1 A2 Sign N P\n1 1 A G 1 100 0.1", True),
        ("CHR BP A1 A2 Corr\n1 1 A G 0.1", True),
        ("SNP REF ALT BETA SE\nrs1 A G 0.1 0.1", True),
        ("SNP ALLELE1 ALLELE0 BETA P_BOLT_LMM\nrs1 A G 0.1 0.1", True),
        ("ID A1 myscore\nrs1 A 0.1", False),
        ("ID A1 WEIGHT P\nrs1 A 0.1 0.1", False),
        ("1\trs1\t100\tA\tG\t0.1", False),
    ],
)
def test_a_prior_is_a_gwas_when_it_has_a_test_statistic(tmp_path, text, gwas):
    (tmp_path / "prior").write_text(text + "\n")
    assert holds_gwas(tmp_path / "prior") is gwas


def test_a_prior_has_every_option_that_is_a_populations_own():
    own = {f"prior_{setting.name}" for setting in fields(StudySettings) if setting.metadata["per_population"]}
    assert own <= {setting.name for setting in fields(PriorInputs)}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("rs1 a\nrs2 a", "no header"),
        ("ID GROUP\nrs1 a\nrs1 b", "several groups"),
        ("ID GROUP MULTIPLIER\nrs1 a 1\nrs2 a 2", "several multipliers"),
        ("ID GROUP MULTIPLIER\nrs1 a -1", "at least 0"),
        ("ID GROUP MULTIPLIER\nrs1 a much", "much"),
    ],
)
def test_bad_groups_are_refused(tmp_path, text, said):
    (tmp_path / "groups").write_text(text + "\n")
    with pytest.raises(DataError, match=said):
        read_groups(tmp_path / "groups")


def test_groups_are_read_as_a_spreadsheet_saves_them(tmp_path):
    (tmp_path / "groups").write_text("id;Group;multiplier\r\n007;a;0,5\r\nrs2;NA;\r\nrs3;b;\r\n")
    assert read_groups(tmp_path / "groups").rows() == [("007", "a", 0.5), ("rs3", "b", None)]


def test_groups_that_name_no_variant_are_refused(data):
    with pytest.raises(DataError, match="none of its variants"):
        fit_brights(data.study(), groups=pl.DataFrame({"ID": ["other"], "GROUP": ["a"]}))

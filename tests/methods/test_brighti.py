"""BRIGHTi: optimality conditions, cross-validation, and what must not change the result."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

from prstool.core.errors import DataError
from prstool.core.resources import resources
from prstool.io.genotypes.formats import open_genotypes
from prstool.io.models import read_models
from prstool.io.people.phenotypes import read_phenotypes
from prstool.io.settings import TraitSettings
from prstool.methods.bright import design
from prstool.methods.bright.grid import best_candidate
from prstool.methods.bright.individual import fit_brighti, training_sets
from prstool.methods.bright.priors import Prior
from prstool.methods.bright.settings import BrightiSettings
from tests.methods.bright_support import PENALTIES, assert_optimal, grouped, simulate, weights_table
from tests.support import EXAMPLE, example_gwas, read_tsv

EXACT = BrightiSettings(eta=(2,), lambda_=(0.08, 0.02), tolerance=1e-7, folds=0, rescale=False)
FAMILIES = {"gaussian": sm.families.Gaussian(), "bernoulli": sm.families.Binomial(), "poisson": sm.families.Poisson()}


class Data:
    def __init__(self, folder, family, seed=0):
        self.cohort, self.family = simulate(folder, seed), FAMILIES[family]
        self.y, self.z = self.cohort.traits[family], self.cohort.z
        self.covariates, self.genotypes = sm.add_constant(self.cohort.covariate), open_genotypes(self.cohort.prefix)
        table = self.genotypes.people.select("FID", "IID").with_columns(y=self.y, x=self.cohort.covariate)
        table.write_csv(folder / "pheno", separator="\t")
        trait = TraitSettings(trait="y", covariates="x", family=family)
        self.phenotypes = read_phenotypes(folder / "pheno", self.genotypes.people, trait)
        self.unit = np.sqrt(sm.OLS(self.y, self.covariates).fit().scale) if family == "gaussian" else 1

    def fit(self, settings=EXACT, groups=None, factor=1, phenotypes=None):
        weights = weights_table(self.cohort.bim, factor * self.cohort.prior / self.cohort.sd)
        return fit_brighti(self.genotypes, phenotypes or self.phenotypes, {"P": Prior(weights)}, settings, groups)

    def beta(self, candidates):
        """Per SD of the genotype, in the trait's own units."""
        return candidates.dense(slice(None)) * self.cohort.sd[:, None]

    def mean(self, response, beta, people=slice(None)):
        """Everyone's fitted mean, with the covariates fitted to a response among some people."""
        offset = self.z.T @ beta
        model = sm.GLM(response[people], self.covariates[people], self.family, offset=offset[people]).fit(tol=1e-13)
        return model.predict(self.covariates, offset=offset)


@pytest.mark.parametrize("in_groups", [False, True])
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("family", FAMILIES)
def test_solutions_are_optimal(tmp_path, family, penalty, in_groups):
    data, settings = Data(tmp_path, family), replace(EXACT, **PENALTIES[penalty])
    groups = grouped(data.cohort.bim, 0) if in_groups else None
    fit, prior_mean = data.fit(settings, groups), data.mean(data.y, data.cohort.prior)
    assert fit.usable.all() and fit.table["NONZERO"].min() > 0
    for cell, (eta, lam) in enumerate(fit.table.select("eta", "lambda").drop_nulls().rows()):
        beta, response = data.beta(fit)[:, cell], (data.y + eta * prior_mean) / (1 + eta)
        mean = data.mean(response, beta)
        gradient = data.z @ (response - mean) / len(mean) / data.unit
        bound = {"gaussian": 1, "bernoulli": 0.25, "poisson": mean.max()}[family]
        assert_optimal(beta / data.unit, gradient, np.corrcoef(data.z), lam / (1 + eta), settings, groups, bound, 1e-5)
        aic = data.family.deviance(data.y, mean) / data.unit**2 + 2 * np.count_nonzero(beta) / (1 + eta)
        assert fit.table["AIC"][cell] == pytest.approx(aic, abs=0.01)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_large_eta_returns_the_prior(tmp_path, family):
    data = Data(tmp_path, family)
    beta = data.beta(data.fit(replace(EXACT, eta=(1e7,), tolerance=1e-9)))
    np.testing.assert_allclose(beta[:, 2:], np.tile(data.cohort.prior[:, None], 3), atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_prior_of_unknown_units_gets_a_free_slope(tmp_path, family):
    data = Data(tmp_path, family)
    fit = data.fit(replace(EXACT, rescale=True), factor=1000)
    slope = (
        sm.GLM(data.y, np.column_stack([data.z.T @ data.cohort.prior, data.covariates]), data.family).fit().params[0]
    )
    np.testing.assert_allclose(data.beta(fit)[:, -1], slope * data.cohort.prior, atol=1e-5)


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_cross_validation_equals_separate_fits_scored_on_the_real_trait(tmp_path, family):
    data, settings = Data(tmp_path, family), replace(EXACT, rescale=True, folds=3)
    whole, deviance = data.phenotypes, np.zeros(5)
    for training in training_sets(whole, settings)[1:]:
        rows = np.flatnonzero(training)
        part = replace(
            whole, rows=rows, people=whole.people[rows], trait=whole.trait[rows], covariates=whole.covariates[rows]
        )
        beta = data.beta(data.fit(replace(settings, folds=0), phenotypes=part))
        prior_mean = data.mean(data.y, beta[:, -1], training)
        for cell, eta in enumerate([0, 0, 2, 2, 0]):
            mean = data.mean((data.y + eta * prior_mean) / (1 + eta), beta[:, cell], training)
            deviance[cell] += data.family.deviance(data.y[~training], mean[~training]) / len(mean)
    fit = data.fit(settings)
    np.testing.assert_allclose(fit.table["CV_DEVIANCE"], deviance, rtol=2e-4)  # missing calls take everyone's mean
    assert best_candidate(fit) == deviance.argmin()


def test_folds_keep_families_together(tmp_path):
    phenotypes = Data(tmp_path, "bernoulli").phenotypes
    family = np.arange(len(phenotypes)) // 2
    twins = replace(phenotypes, people=phenotypes.people.with_columns(FAMILY=(family + 1).astype(str)))
    for training in training_sets(twins, BrightiSettings())[1:]:
        assert not set(family[training]) & set(family[~training])


def test_folds_share_out_the_cases_and_follow_the_seed(tmp_path):
    phenotypes = Data(tmp_path, "bernoulli").phenotypes
    held_out = ~np.array(training_sets(phenotypes, BrightiSettings())[1:])
    assert (held_out.sum(axis=0) == 1).all() and np.ptp(held_out @ phenotypes.trait) <= 1
    assert (held_out != ~np.array(training_sets(phenotypes, BrightiSettings(seed=2))[1:])).any()
    with pytest.raises(DataError, match="7 cases or controls"):
        training_sets(replace(phenotypes, trait=1.0 * (np.arange(len(phenotypes)) < 7)), BrightiSettings())


def test_threads_and_streaming_change_nothing(tmp_path, monkeypatch):
    data = Data(tmp_path, "bernoulli")
    with resources(threads=1):
        one = data.fit(BrightiSettings(folds=2, lambda_count=3))
    monkeypatch.setattr(design, "BUFFERED_BYTES", 0)
    monkeypatch.setattr(design, "DECODED_BYTES", 0)
    with resources(threads=2):
        two = data.fit(BrightiSettings(folds=2, lambda_count=3))
    np.testing.assert_array_equal(data.beta(one), data.beta(two))
    assert one.table.equals(two.table)


def test_the_default_tolerance_is_far_below_the_noise(tmp_path):
    data = Data(tmp_path, "poisson")
    quick, exact = (data.z.T @ data.beta(data.fit(replace(EXACT, tolerance=within))) for within in (None, 1e-8))
    assert 0 < (quick - exact).std(axis=0).max() < 0.01


def test_the_path_starts_where_the_first_penalised_group_enters(tmp_path):
    data = Data(tmp_path, "bernoulli")
    groups = grouped(data.cohort.bim, 0)
    beta = data.beta(data.fit(replace(EXACT, lambda_=(), lambda_count=2, lambda_ratio=0.999), groups))
    penalised = np.abs(beta[groups["MULTIPLIER"].ne_missing(0).to_numpy()])
    assert penalised[:, 0].max() < 1e-6 < penalised[:, 1].max()


def test_unfitted_cells_are_never_chosen(tmp_path):
    fit = Data(tmp_path, "gaussian").fit(replace(EXACT, lambda_=(9, 0.01), max_sweeps=3))
    assert fit.usable.tolist() == [True, False, True, False, True] and fit.usable[best_candidate(fit)]


def test_a_plain_fit_of_one_population_is_a_prior_for_another(prstool, tmp_path):
    flags = ["brighti", "--trait", "height", "--covariates", "age,sex", "--lambda-count", 4, "--folds", 3]
    prstool(*flags, "--bfile", EXAMPLE / "cohort/EUR", "--pheno", EXAMPLE / "pheno/EUR_tune.tsv", "--out", "EUR")
    assert read_models(["EUR.models"])[0].candidates.table["eta"].to_list() == [0] * 4
    flags += ["--bfile", EXAMPLE / "cohort/AFR", "--pheno", EXAMPLE / "pheno/AFR_tune.tsv", "--eta", 1]
    priors = ["--prior", "OWN=EUR.weights.tsv", "--prior", f"EAS={example_gwas('EAS')}"]
    prstool(*flags, *priors, "--prior-ld", f"EAS={EXAMPLE}/panel/EAS", "--out", "AFR")
    candidates = read_models(["AFR.models"])[0].candidates
    chosen = candidates.weights_of(candidates.table["CV_DEVIANCE"].arg_min())
    np.testing.assert_allclose(read_tsv("AFR.weights.tsv")["WEIGHT"], chosen["WEIGHT"], rtol=1e-6)

    person = read_tsv(EXAMPLE / "pheno/AFR_tune.tsv").select(pl.col("IID").cast(str)).item(0, 0)
    assert not any(person.encode() in file.read_bytes() for file in (tmp_path / "AFR.models").iterdir())
    people = ["--bfile", EXAMPLE / "cohort/AFR", "--tune", EXAMPLE / "pheno/AFR_tune.tsv", "--trait", "height"]
    assert "trained on" in prstool("validate", "AFR.models", *people, "--out", "tuned", exits=1).err

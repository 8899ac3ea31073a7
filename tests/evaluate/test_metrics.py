from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy import stats

from prstool.evaluate.people.accuracy import measure
from prstool.evaluate.people.criteria import criterion_values
from prstool.evaluate.people.curves import score_curves
from prstool.evaluate.people.metrics import Metrics
from prstool.evaluate.people.regression import Outcome
from prstool.evaluate.people.resampling import Bootstrap, assign_folds, families, interval
from prstool.evaluate.settings import ValidateSettings
from tests.evaluate.simulated import FAMILIES, noisy_copies, simulate, unrelated

sm = pytest.importorskip("statsmodels.api")
sklearn = pytest.importorskip("sklearn.metrics")


def independent_metrics(score, outcome):
    y, people = outcome.trait, len(outcome)
    without = sm.add_constant(outcome.covariates)
    full, sd = np.column_stack([without, score]), score.std(ddof=1)
    if outcome.family == "gaussian":
        null, fit = sm.OLS(y, without).fit(), sm.OLS(y, full).fit()
        return {
            "r2": 1 - fit.mse_resid / null.mse_resid,
            "incremental_r2": fit.rsquared - null.rsquared,
            "correlation": stats.pearsonr(score, y)[0],
            "slope_per_sd": fit.params[-1] * sd,
            "mse": sklearn.mean_squared_error(y, fit.fittedvalues),
            "mspe": sklearn.mean_squared_error(y, score + sm.OLS(y - score, without).fit().fittedvalues),
        }
    family = sm.families.Binomial() if outcome.family == "bernoulli" else sm.families.Poisson()
    null, fit = sm.GLM(y, without, family).fit(), sm.GLM(y, full, family).fit()
    if outcome.family == "poisson":
        return {
            "r2": 1 - fit.deviance / null.deviance,
            "deviance": sklearn.mean_poisson_deviance(y, fit.fittedvalues),
            "log_rate_ratio_per_sd": fit.params[-1] * sd,
            "rate_ratio_per_sd": np.exp(fit.params[-1] * sd),
        }
    return {
        "r2": (1 - np.exp(2 * (null.llf - fit.llf) / people)) / (1 - np.exp(2 * null.llf / people)),
        "auc": sklearn.roc_auc_score(y, score),
        "log_or_per_sd": fit.params[-1] * sd,
        "or_per_sd": np.exp(fit.params[-1] * sd),
    }


def measured(scores, outcome, people=None, **settings):
    people = unrelated(len(outcome)) if people is None else people
    table = measure(scores, outcome, people, "test", ValidateSettings(**settings))
    return {row[:3]: row[3:] for row in table.iter_rows()}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_metric_equals_statsmodels_or_scikit_learn(family):
    score, outcome = simulate(np.random.default_rng(1), family, 700)
    score = 3 + 0.4 * score.round(1)  # with ties
    ours = measured({"final": score}, outcome)
    expected = independent_metrics(score, outcome)
    assert {metric for _, _, metric in ours if "quantile" not in metric} == set(expected)
    for metric, value in expected.items():
        assert ours["final", "test", metric][0] == pytest.approx(value, rel=1e-6), metric


@pytest.mark.parametrize("family", FAMILIES)
def test_the_fast_bootstrap_agrees_with_refitting_each_resample(family):
    score, outcome = simulate(np.random.default_rng(2), family, 1500)
    bootstrap = Bootstrap(np.arange(1500), 25, seed=1)
    resamples = [np.repeat(np.arange(1500), counts) for counts in bootstrap.counts]
    refitted = [independent_metrics(score[rows], outcome.among(rows)) for rows in resamples]
    for metric, fast in Metrics(outcome, bootstrap.means).of(score).items():
        slow = np.array([each[metric] for each in refitted])
        assert np.std(fast - slow) < 0.1 * np.std(slow), metric


@pytest.mark.parametrize("family", FAMILIES)
def test_intervals_cover_the_truth_92_to_98_times_in_100(family):
    random = np.random.default_rng(3)

    def draw(people, **settings):
        score, outcome = simulate(random, family, people, effect=0.6)
        scores = {"final": score, "other": score + random.normal(size=people)}
        prevalence = 0.1 if family == "bernoulli" else None
        rows = measured(scores, outcome, prevalence=prevalence, **settings)
        return {key: row for key, row in rows.items() if key[0] != "other" and "quantile" not in key[2]}

    truth, covered, simulations = draw(400_000, report=False), Counter(), 200
    for _ in range(simulations):
        covered.update(
            {key: int(low <= truth[key][0] <= high) for key, (_, low, high, _) in draw(800, bootstrap=200).items()}
        )
    assert all(0.92 <= covered[key] / simulations <= 0.98 for key in truth), covered


def test_liability_r2_recovers_the_simulated_one_from_oversampled_cases():
    random = np.random.default_rng(4)
    score = random.normal(size=1_000_000)
    case = np.sqrt(0.1) * score + np.sqrt(0.9) * random.normal(size=len(score)) > stats.norm.isf(0.03)
    kept = case | (random.random(len(score)) < 0.03)
    outcome = Outcome("bernoulli", case[kept].astype(float), np.empty((kept.sum(), 0)))
    ours = measured({"final": score[kept]}, outcome, prevalence=0.03, report=False)
    assert ours["final", "test", "liability_r2"][0] == pytest.approx(0.1, abs=0.004)


def test_risk_by_quantile_has_wilsons_interval():
    score, outcome = simulate(np.random.default_rng(5), "bernoulli", 2000)
    top = outcome.trait[score > np.quantile(score, 0.9)]
    expected = (top.mean(), *sm.stats.proportion_confint(top.sum(), 200, method="wilson"), 200)
    assert measured({"final": score}, outcome)["final", "test", "risk_in_quantile_10_of_10"] == pytest.approx(
        expected, 1e-4
    )


def test_a_group_is_measured_alone_unless_it_is_too_small(caplog):
    score, outcome = simulate(np.random.default_rng(6), "gaussian", 500)
    people = unrelated(500).with_columns(GROUP=pl.Series(["a"] * 300 + ["b"] * 190 + ["tiny"] * 5 + [None] * 5))
    ours = measured({"final": score}, outcome, people, group="site")
    rows = np.arange(300, 490)
    assert ours["final", "test:site=b", "r2"][0] == pytest.approx(
        independent_metrics(score[rows], outcome.among(rows))["r2"]
    )
    assert {name for _, name, _ in ours} == {"test", "test:site=a", "test:site=b"}
    assert "1 of the 3 groups" in caplog.text


def test_a_constant_score_explains_nothing():
    score, outcome = simulate(np.random.default_rng(7), "bernoulli", 300)
    ours = measured({"final": score, "empty": np.zeros(300)}, outcome)
    assert ours["empty", "test", "auc"][0] == 0.5
    assert ours["empty", "test", "r2"][0] == pytest.approx(0, abs=1e-9)


def test_twins_widen_an_interval_as_if_there_were_half_the_people():
    values = np.random.default_rng(8).normal(size=400).repeat(2)[:, None]
    _, low, high = interval(Bootstrap(np.arange(400).repeat(2), 2000, seed=1).means(values)[:, 0])
    assert (high - low) / 2 == pytest.approx(1.96 * values.std() / np.sqrt(400), rel=0.06)


@pytest.mark.parametrize("ids", [["0"] * 60, ["cohort"] * 60, ["A", "B"] * 30, [None] * 60, list(map(str, range(60)))])
def test_a_constant_or_absent_family_id_means_unrelated(ids):
    people = unrelated(60).with_columns(FAMILY=pl.Series(ids, dtype=pl.String))
    assert len(set(families(people))) == 60


@pytest.mark.parametrize("column", ["FAMILY", "FID"])
def test_folds_keep_families_together_and_share_out_the_cases(column):
    random = np.random.default_rng(9)
    outcome = simulate(random, "bernoulli", 600)[1]
    names = [f"family{number}" for number in random.integers(150, size=400)] + ["0"] * 200
    people = unrelated(600).with_columns(pl.Series(column, names))
    fold = assign_folds(families(people), outcome, 10, seed=1)
    assert people.with_columns(fold=fold).head(400).group_by(column).n_unique()["fold"].max() == 1
    assert len(set(fold[400:])) == 10
    assert np.ptp(np.bincount(fold, outcome.trait)) <= 5


def test_the_criteria_of_single_candidates():
    random = np.random.default_rng(10)
    score, outcome = simulate(random, "bernoulli", 400)
    scores = np.column_stack([noisy_copies(random, score, 3).round(1), np.full(400, 0.3, np.float32)])
    design, y = sm.add_constant(outcome.covariates), outcome.trait
    expected = {
        "auc": lambda x: sklearn.roc_auc_score(y, x),
        "correlation": lambda x: stats.pearsonr(sm.OLS(x, design).fit().resid, sm.OLS(y, design).fit().resid)[0],
        "deviance": lambda x: sm.GLM(y, design, sm.families.Binomial(), offset=x).fit().deviance / 400,
    }
    for name, plain in expected.items():
        values = criterion_values(name, scores, outcome)
        np.testing.assert_allclose(values, [*map(plain, scores.T[:3].astype(float)), np.nan], rtol=1e-5)
    test = sm.GLM(y, design, sm.families.Binomial()).fit().score_test(exog_extra=scores[:, :1])
    assert outcome.z_scores(scores)[[0, 3]] ** 2 == pytest.approx([np.ravel(test[0])[0], 0], rel=1e-4)


def test_curves_match_scikit_learn_and_scipy():
    score, outcome = simulate(np.random.default_rng(11), "bernoulli", 3000)
    curves = score_curves({"final": score}, outcome)
    roc, (_, cases) = curves.roc["final"], curves.densities["final"]
    np.testing.assert_allclose(roc.y, np.interp(roc.x, *sklearn.roc_curve(outcome.trait, score)[:2]), atol=0.01)
    standard = ((score - score.mean()) / score.std())[outcome.trait == 1]
    np.testing.assert_allclose(cases.y, stats.gaussian_kde(standard)(cases.x), atol=0.01)

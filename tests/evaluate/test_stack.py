import numpy as np
import pytest
from scipy import optimize

from prstool.evaluate.people.regression import Outcome
from prstool.evaluate.people.stack import Stack, average_stacks, fit_stack
from prstool.evaluate.ridge import nonnegative_ridge
from tests.evaluate.simulated import FAMILIES, noisy_copies, simulate


def collinear_problem(seed):
    random = np.random.default_rng(seed)
    design = random.normal(size=(60, 5)) @ random.normal(size=(5, 80)) + 0.05 * random.normal(size=(60, 80))
    return design, design[:, :3].sum(axis=1) + random.normal(size=60)


@pytest.mark.parametrize("seed", range(10))
def test_nonnegative_ridge_equals_scipys_least_squares(seed):
    design, response = collinear_problem(seed)
    weights = None
    for penalty in (1e3, 10, 1e-2, np.linspace(0.01, 5, 80)):
        weights = nonnegative_ridge(design.T @ design, design.T @ response, penalty, weights)
        padded = np.vstack([design, np.sqrt(penalty) * np.eye(80)])
        np.testing.assert_allclose(weights, optimize.nnls(padded, np.append(response, np.zeros(80)))[0], atol=1e-6)


def test_nothing_is_weighted_when_every_score_runs_against_the_trait():
    assert not nonnegative_ridge(np.eye(3), -np.ones(3), 1.0).any()


def plain_fit(standard, outcome, penalty, free=False):
    """The penalised likelihood, handed to a general optimiser. Gives the covariates' coefficients, then the weights."""
    design = np.column_stack([np.ones(len(outcome)), outcome.covariates, standard])
    y = outcome.trait

    def loss(beta):
        eta, weights = design @ beta, np.append(np.zeros(3), beta[3:])
        cumulant, mean = {
            "gaussian": (eta**2 / 2, eta),
            "bernoulli": (np.logaddexp(0, eta), 1 / (1 + np.exp(-eta))),
            "poisson": (np.exp(eta), np.exp(eta)),
        }[outcome.family]
        value = np.mean(cumulant - y * eta) + penalty / 2 * weights @ weights
        return value, design.T @ (mean - y) / len(y) + penalty * weights

    bounds = [(None, None)] * 3 + [(None if free else 0, None)] * standard.shape[1]
    options = {"ftol": 1e-15, "gtol": 1e-10}
    return optimize.minimize(loss, np.zeros(design.shape[1]), jac=True, bounds=bounds, options=options).x


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_stack_minimises_the_penalised_loss(family, free):
    random = np.random.default_rng(1)
    score, outcome = simulate(random, family, 400, effect=1.0)
    scores = np.column_stack([noisy_copies(random, score, 6), -noisy_copies(random, score, 2)]) * np.arange(1, 9) + 7
    stack = fit_stack(scores, outcome, free)
    expected = plain_fit((scores - scores.mean(axis=0)) / scores.std(axis=0), outcome, stack.penalty, free)[3:]
    np.testing.assert_allclose(stack.coefficients * scores.std(axis=0), expected, atol=1e-4)
    assert (stack.coefficients[-2:] < 0).all() if free else not stack.coefficients[-2:].any()


@pytest.mark.parametrize(("family", "tolerance"), [("gaussian", 1e-5), ("bernoulli", 3e-3), ("poisson", 5e-3)])
def test_the_error_is_that_of_leaving_each_person_out(family, tolerance):
    random = np.random.default_rng(2)
    score, outcome = simulate(random, family, 120)
    scores = noisy_copies(random, score, 8)
    standard = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    design, predictor = np.column_stack([np.ones(120), outcome.covariates, standard]), np.empty(120)
    for person in range(120):
        others = np.arange(120) != person
        predictor[person] = design[person] @ plain_fit(standard[others], outcome.among(others), 0.1 * 120 / 119, True)
    stack = fit_stack(scores, outcome, free=True, penalties=np.array([0.1]))
    assert stack.error == pytest.approx(outcome.deviances(predictor).mean(), rel=tolerance)


def test_held_out_scores_do_not_flatter_pure_noise():
    random = np.random.default_rng(3)
    fitted, held_out = [], []
    for _ in range(30):
        outcome, scores = simulate(random, "gaussian", 200)[1], random.normal(size=(200, 60))
        stack = fit_stack(scores, outcome, free=True, penalties=np.array([1.0]))
        fitted.append(outcome.z_scores(scores @ stack.coefficients[:, None])[0])
        held_out.append(outcome.z_scores(stack.held_out[:, None])[0])
    assert np.mean(fitted) > 6
    assert abs(np.mean(held_out)) < 0.7


def test_units_and_constant_scores_change_nothing():
    random = np.random.default_rng(4)
    score, outcome = simulate(random, "gaussian", 300)
    scores = noisy_copies(random, score, 10)
    plain = fit_stack(scores, outcome)
    in_grams = Outcome("gaussian", 1000 * outcome.trait + 1e6, outcome.covariates * 1e4)
    other = fit_stack(np.column_stack([scores * 1e-4, np.full(300, 0.1)]), in_grams)
    np.testing.assert_allclose(other.coefficients / 1e7, np.append(plain.coefficients, 0), atol=1e-5)


@pytest.mark.parametrize(("family", "odds"), [("gaussian", 1.02**50), ("bernoulli", np.e)])
def test_the_model_with_the_smaller_error_gets_the_larger_share(family, odds):
    outcome = simulate(np.random.default_rng(5), family, 100)[1]
    average, shares = average_stacks(
        [Stack(np.array([error == 1]), np.ones(100), error, 1) for error in (1, 1.02)], outcome
    )
    np.testing.assert_allclose(shares, [odds / (1 + odds), 1 / (1 + odds)])
    assert average.coefficients == shares[0]

import numpy as np
import pytest

from prstool.evaluate.people.choice import tune_scores
from prstool.evaluate.people.nested import cross_validate
from prstool.evaluate.people.resampling import assign_folds
from prstool.evaluate.pool import Pool
from prstool.evaluate.settings import TuningSettings
from tests.evaluate.simulated import model_of, noisy_copies, simulate

STACK, BEST = TuningSettings(), TuningSettings(select="best")


def accuracy_of_methods(random, people, anchor_noise):
    """Squared correlations with the true score, in new people, of an untuned method, two grids and their blend."""
    score, outcome = simulate(random, "gaussian", people + 5000)
    pool = Pool.of([model_of("own", 1, FAVOURED=[True]), model_of("one", 60), model_of("two", 60)])
    own = noisy_copies(random, score, 1, anchor_noise)
    # As with real methods, which read the same GWAS, the grids know little that a good untuned method does not.
    source = own[:, 0] if anchor_noise <= 1 else score
    scores = np.column_stack([own, noisy_copies(random, source, 60), noisy_copies(random, source, 60)])
    tuning = np.arange(len(score)) < people
    tuned = tune_scores(pool, scores[tuning], outcome.among(tuning), STACK).apply(scores[~tuning])
    return {name: np.corrcoef(values, score[~tuning])[0, 1] ** 2 for name, values in tuned.items()}


def test_with_300_people_the_blend_does_not_lose_to_a_good_untuned_method():
    runs = [accuracy_of_methods(np.random.default_rng(seed), 300, 1.0) for seed in range(10)]
    assert np.mean([run["final"] / run["own"] for run in runs]) > 0.985
    assert np.mean([run["one"] / run["own"] for run in runs]) < 0.8


def test_with_300_people_the_blend_leaves_a_poor_untuned_method():
    runs = [accuracy_of_methods(np.random.default_rng(seed), 300, 4.0) for seed in range(5)]
    assert np.mean([run["final"] - max(run["one"], run["two"]) for run in runs]) > 0


@pytest.mark.parametrize(("noise", "kept"), [(0.5, True), (3.0, False)])
def test_a_method_keeps_its_own_choice_unless_tuning_clearly_helps(noise, kept):
    random = np.random.default_rng(1)
    score, outcome = simulate(random, "gaussian", 500)
    scores = np.column_stack([noisy_copies(random, score, 1, noise), noisy_copies(random, score, 1)])
    tuned = tune_scores(Pool.of([model_of("joint", 2, FAVOURED=[True, False])]), scores, outcome, STACK)
    own, other = tuned.scores["final"]
    assert (other == 0) == kept
    if kept:  # in the trait's units, like any other result
        design = np.column_stack([scores[:, 0], np.ones(500), outcome.covariates])
        assert own == pytest.approx(np.linalg.lstsq(design, outcome.trait, rcond=None)[0][0], rel=0.05)


def test_several_models_of_one_method_are_averaged_with_their_union():
    random = np.random.default_rng(2)
    score, outcome = simulate(random, "bernoulli", 400)
    scores = np.column_stack([noisy_copies(random, score, 10), noisy_copies(random, score, 5)])
    tuned = tune_scores(Pool.of([model_of("m1", 10, "bridge"), model_of("m2", 5, "bridge")]), scores, outcome, STACK)
    assert [row["MODEL"] for row in tuned.stacks] == ["m1", "m2", "bridge:all"]
    average = sum(row["SHARE"] * tuned.scores[row["MODEL"]] for row in tuned.stacks)
    np.testing.assert_allclose(tuned.scores["final"], average)
    assert not tuned.scores["m1"][10:].any()


@pytest.mark.parametrize("settings", [STACK, BEST])
def test_an_unfitted_or_constant_candidate_is_never_used(settings):
    random = np.random.default_rng(3)
    score, outcome = simulate(random, "gaussian", 300)
    scores = np.column_stack([score, np.ones(300), noisy_copies(random, score, 2), np.zeros(300)]).astype(np.float32)
    pool = Pool.of([model_of("grid", 4, UNFITTED=[1, 0, 0, 0]), model_of("empty", 1)])
    final = tune_scores(pool, scores, outcome, settings).scores["final"]
    assert final[2:4].any()
    assert not final[[0, 1, 4]].any()


def test_single_ancestry_scores_and_their_least_squares_mix():
    random = np.random.default_rng(4)
    score, outcome = simulate(random, "gaussian", 2000)
    scores = np.column_stack([noisy_copies(random, score, 1, noise) for noise in (3, 1, 1, 3, 0.5)])
    pool = Pool.of([model_of("bright", 5, SCOPE=["base", "base", "target", "target", "both"])])
    tuned = tune_scores(pool, scores, outcome, BEST).scores
    assert [tuned[name].argmax() for name in ("base-only", "target-only", "final")] == [1, 2, 4]
    design = np.column_stack([scores[:, 1:3], np.ones(2000), outcome.covariates])
    np.testing.assert_allclose(
        tuned["linear-mix"][1:3], np.linalg.lstsq(design, outcome.trait, rcond=None)[0][:2], 1e-4
    )


def test_models_get_names_of_their_own():
    pool = Pool.of(
        [model_of("final", 1, "s4"), model_of("a", 1, "bridge"), model_of("a", 1, "bridge"), model_of("s4", 1, "x")]
    )
    assert [model.name for model in pool.models] == ["final#2", "a", "a#2", "s4#2"]


def test_an_edge_is_judged_along_the_candidates_own_line():
    model = model_of("s4", 6, step=[1, 1, 1, 5, 5, 5], phi=[2, 3, 4, 20, 30, 40], alpha=[0.0] * 6)
    assert [Pool.of([model]).on_edge(candidate) for candidate in (1, 2, 3)] == [[], ["phi = 4"], ["phi = 20"]]
    model.candidates.facts["edges"] = []
    assert Pool.of([model]).on_edge(2) == []


def test_each_fold_measures_the_candidate_that_the_others_chose():
    random = np.random.default_rng(5)
    score, outcome = simulate(random, "bernoulli", 400)
    scores, family = noisy_copies(random, score, 30), np.arange(400)
    fold = assign_folds(family, outcome, 10, seed=1)

    def auc(people):
        cases, controls = scores[people & (outcome.trait == 1)], scores[people & (outcome.trait == 0)]
        return (cases[:, None] > controls).mean(axis=(0, 1))

    expected = [auc(fold == number)[auc(fold != number).argmax()] for number in range(10)]
    np.testing.assert_allclose(
        cross_validate(Pool.of([model_of("s4", 30)]), scores, outcome, family, BEST).criterion, expected
    )


@pytest.mark.parametrize("settings", [STACK, BEST])
def test_with_no_heritability_nested_cross_validation_finds_nothing(settings):
    random, pool = np.random.default_rng(6), Pool.of([model_of("noise", 60)])
    apparent, nested = [], []
    for _ in range(10):
        outcome = simulate(random, "gaussian", 300, effect=0)[1]
        scores = (random.normal(size=(300, 60)) * np.geomspace(0.01, 100, 60) + np.arange(60)).astype(np.float32)
        apparent.append(outcome.z_scores(tune_scores(pool, scores, outcome, settings).apply(scores)["final"][:, None]))
        nested.append(
            outcome.z_scores(cross_validate(pool, scores, outcome, np.arange(300), settings).scores["final"][:, None])
        )
    assert np.mean(apparent) > 2
    assert abs(np.mean(nested)) < 0.8
    assert np.mean(np.square(nested)) / 300 < 0.01

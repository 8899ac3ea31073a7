import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from prstool.ld.study import load_study
from tests.evaluate.summary_support import Population, metric, write_tsv
from tests.support import read_tsv, write_bed

POPULATION = Population.draw(h2=0.2)
DOSAGES, TRAIT = POPULATION.people(3000, 5)
TRUE = POPULATION.effects
FIRST_HALF = np.arange(len(TRUE)) < len(TRUE) // 2
LD = ("--ld", "panel")
PEOPLE = ("--bfile", "cohort", "--trait", "y")
QUICK = ("--no-report", "--out", "out")


@pytest.fixture(autouse=True)
def files(prstool):
    """Two halves of the true effects in different units and a score of noise; people; and a GWAS of them."""
    POPULATION.panel("panel")
    noise = np.random.default_rng(0).normal(0, 0.05, len(TRUE))
    POPULATION.write_weights("parts.tsv", first=TRUE * FIRST_HALF, second=10 * TRUE * ~FIRST_HALF, noise=noise)
    POPULATION.write_gwas("tune.tsv", 4000, 3)
    write_tsv(POPULATION.gwas(DOSAGES, TRAIT), "test.tsv")
    write_bed("cohort", 2 - DOSAGES, POPULATION.bim.with_columns(A1="A2", A2="A1", ID="own_" + pl.col("ID")))
    ids = [f"person{number}" for number in range(len(TRAIT))]
    write_tsv(pl.DataFrame({"FID": ids, "IID": ids, "y": TRAIT}), "people.tsv")


def released(path="out.weights.tsv"):
    """The weights of allele A, for every variant."""
    table = POPULATION.bim.select("CHR", "POS").join(
        read_tsv(path), on=["CHR", "POS"], how="left", maintain_order="left"
    )
    return table.select(pl.col("WEIGHT") * (2 * (pl.col("A1") == "A") - 1)).fill_null(0).to_numpy()[:, 0]


def accuracy(path="out.weights.tsv"):
    return np.corrcoef(released(path) @ DOSAGES, TRUE @ DOSAGES)[0, 1]


def test_tunes_and_tests_with_no_people(prstool):
    prstool("validate", "parts.tsv", "--tune-sumstats", "tune.tsv", "--test-sumstats", "test.tsv", *LD, "--out", "out")
    assert accuracy() > 0.98
    metrics, score = read_tsv("out.metrics.tsv"), released() @ DOSAGES
    r2 = metric(metrics, "r2")
    assert r2["VALUE"] == pytest.approx(np.corrcoef(score, TRAIT)[0, 1] ** 2, rel=0.08)
    assert r2["LOW"] < 0.2 < r2["HIGH"]
    assert metric(metrics, "effect")["VALUE"] == pytest.approx(1, abs=0.15)  # the weights are in the trait's units
    assert list(read_tsv("out.tuning.tsv")["WEIGHT"] > 0.1) == [True, True, False]


def test_a_finished_score_of_a_binary_trait_is_measured_as_it_is(prstool):
    test = ("--test-sumstats", POPULATION.write_gwas("cases.tsv", 8000, 7, binary=True), "--prevalence", 0.25)
    prstool("validate", POPULATION.write_weights("true.tsv", WEIGHT=TRUE), *test, *LD, "--out", "out")
    np.testing.assert_allclose(released(), TRUE, rtol=1e-6)
    metrics = read_tsv("out.metrics.tsv")
    assert metric(metrics, "effect")["LOW"] < 1 < metric(metrics, "effect")["HIGH"]
    assert metric(metrics, "or_per_sd")["VALUE"] == pytest.approx(np.exp(np.sqrt(0.2)), rel=0.07)
    liability = 0.2 / (0.2 + np.pi**2 / 3)  # the simulation's noise is logistic
    assert metric(metrics, "liability_r2")["LOW"] < liability < metric(metrics, "liability_r2")["HIGH"]


def test_a_tuning_gwas_goes_with_test_people_whose_genotypes_spell_the_weights(prstool):
    prstool("validate", "parts.tsv", "--tune-sumstats", "tune.tsv", *LD, *QUICK)
    expected, frequency = released(), read_tsv("out.weights.tsv")["A1_FREQ"]
    prstool("validate", "parts.tsv", "--tune-sumstats", "tune.tsv", *LD, *PEOPLE, "--test", "people.tsv", *QUICK)
    weights = read_tsv("out.weights.tsv")
    assert weights["ID"].str.starts_with("own_").all()
    np.testing.assert_allclose(weights["A1_FREQ"], 1 - frequency, atol=1e-6)
    np.testing.assert_allclose(released(), expected)
    correlation = metric(read_tsv("out.metrics.tsv"), "correlation")["VALUE"]
    assert correlation == pytest.approx(np.corrcoef(expected @ DOSAGES, TRAIT)[0, 1], abs=1e-5)


def test_tuning_people_go_with_a_test_gwas(prstool):
    prstool("clump", "--sumstats", POPULATION.write_gwas("train.tsv", 3000, 4), *LD, "--out", "ct")
    tuning = ("validate", "parts.tsv", "ct.models", *PEOPLE, "--tune", "people.tsv", "--each-method")
    prstool(*tuning, *QUICK)
    expected = released(), released("clump.weights.tsv")
    prstool(*tuning, "--test-sumstats", "tune.tsv", *LD, *QUICK)
    np.testing.assert_allclose((released(), released("clump.weights.tsv")), expected)
    metrics = read_tsv("out.metrics.tsv")
    assert metric(metrics, "r2")["VALUE"] == pytest.approx(0.2, abs=0.04)
    assert metric(metrics, "r2_difference", "final - clump")["LOW"] > 0


def test_the_tuning_gwas_may_be_spelled_and_ordered_in_any_way(prstool):
    prstool("validate", "parts.tsv", "--tune-sumstats", "tune.tsv", *LD, *QUICK)
    expected = released()
    swapped = read_tsv("tune.tsv").with_columns(
        -pl.col("beta"),
        effect_allele="other_allele",
        other_allele="effect_allele",
        effect_allele_frequency=1 - pl.col("effect_allele_frequency"),
    )
    prstool("validate", "parts.tsv", "--tune-sumstats", write_tsv(swapped.reverse(), "other.tsv"), *LD, *QUICK)
    np.testing.assert_allclose(released(), expected, rtol=1e-6)


def test_a_variant_that_the_gwas_lacks_keeps_its_weight_and_is_reported(prstool):
    prstool("validate", "parts.tsv", "--tune-sumstats", write_tsv(read_tsv("tune.tsv")[20:], "few.tsv"), *LD, *QUICK)
    assert released()[:20][TRUE[:20] != 0].all()
    assert read_tsv("out.dropped.tsv")["REASON"].to_list() == ["not measured by few.tsv, but kept in the score"] * 20


@pytest.mark.parametrize("criterion", ["correlation", "deviance"])
def test_the_best_candidate_is_released_as_it_is(prstool, criterion):
    noisy = 3 * TRUE + np.random.default_rng(1).normal(0, 0.05, len(TRUE))
    POPULATION.write_weights("two.tsv", too_large=30 * TRUE, noisy=noisy)
    prstool(
        "validate", "two.tsv", "--tune-sumstats", "tune.tsv", *LD, "--select", "best", "--criterion", criterion, *QUICK
    )
    np.testing.assert_allclose(released(), 30 * TRUE if criterion == "correlation" else noisy, rtol=1e-6)


@pytest.mark.parametrize("binary", [False, True])
def test_the_parts_of_a_split_are_read_back_as_the_same_kind_of_gwas(prstool, binary):
    whole = load_study(POPULATION.write_gwas("whole.tsv", 4000, 4, binary), "panel")
    prstool("split", "--sumstats", "whole.tsv", *LD, "--out", "s")
    train, tune = load_study("s.train.tsv", "panel"), load_study("s.tune.tsv", "panel")
    assert train.binary == tune.binary == binary
    assert (train.n, tune.n) == pytest.approx((0.75 * whole.n, 0.25 * whole.n), rel=0.02)
    np.testing.assert_allclose(
        0.75 * train.column("BETA") + 0.25 * tune.column("BETA"), whole.column("BETA"), atol=1e-6
    )


@pytest.fixture
def split(prstool):
    prstool("split", "--sumstats", POPULATION.write_gwas("whole.tsv", 5000, 4), *LD, "--out", "s")
    prstool("clump", "--sumstats", "s.train.tsv", *LD, "--out", "part")
    prstool("clump", "--sumstats", "whole.tsv", *LD, "--out", "whole")
    return ("validate", "part.models", "--tune-sumstats", "s.tune.tsv", *LD, *QUICK)


def test_a_split_tunes_the_models_of_the_whole_gwas_with_the_right_sign(prstool, split):
    prstool(*split)
    from_part = accuracy()
    prstool(*split, "--refit", "whole.models", "--train-sumstats", "s.train.tsv")
    assert accuracy() > from_part > 0.7
    assert set(read_tsv("out.tuning.tsv")["FIT"]) == {json.loads(Path("whole.models/manifest.json").read_text())["fit"]}


def test_a_gwas_that_a_model_has_seen_is_refused(prstool, split):
    refit = ("--refit", "whole.models", "--train-sumstats", "s.train.tsv")
    for command in (
        ("validate", "whole.models", "--tune-sumstats", "whole.tsv", *LD, *QUICK),
        ("validate", "whole.models", "--tune-sumstats", "s.tune.tsv", *LD, *QUICK),
        ("validate", "whole.models", "--tune-sumstats", "tune.tsv", "--test-sumstats", "whole.tsv", *LD, *QUICK),
        (*split, *refit, "--test-sumstats", "whole.tsv"),
    ):
        assert "whole was fitted on this GWAS's people" in prstool(*command, exits=1).err
    for test in ("whole.tsv", "s.tune.tsv"):
        assert "people of the tuning GWAS" in prstool(*split, "--test-sumstats", test, exits=1).err
    assert not Path("out.weights.tsv").exists()


def test_a_refit_must_mirror_the_models(prstool, split):
    prstool("clump", "--sumstats", "whole.tsv", *LD, "--thresholds", "0.01", "--out", "other")
    train = ("--train-sumstats", "s.train.tsv")
    assert "grid is not that of part" in prstool(*split, "--refit", "other.models", *train, exits=1).err
    assert "one for each" in prstool(*split, "--refit", "whole.models", "--refit", "other.models", *train, exits=2).err
    wrong = ("--refit", "whole.models", "--train-sumstats", "whole.tsv")
    assert "two parts of one split" in prstool(*split, *wrong, exits=1).err


def test_a_score_that_points_the_wrong_way_is_an_error(prstool):
    write_tsv(read_tsv("test.tsv").with_columns(-pl.col("beta")), "wrong.tsv")
    for roles in (("--tune-sumstats", "wrong.tsv"), ("--tune-sumstats", "tune.tsv", "--test-sumstats", "wrong.tsv")):
        assert "the wrong way" in prstool("validate", "parts.tsv", *roles, *LD, *QUICK, exits=1).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "to test on, or both"),
        ("--tune people.tsv --tune-sumstats tune.tsv --ld panel", "not both"),
        ("--tune-sumstats tune.tsv", "--ld goes with"),
        ("--test-sumstats test.tsv --ld panel", "3 candidates to choose from"),
        ("--tune-sumstats tune.tsv --ld panel --test people.tsv --test-sumstats test.tsv", "not both"),
        ("--tune-sumstats tune.tsv --ld panel --test people.tsv", "Give the genotypes"),
        ("--tune-sumstats tune.tsv --ld panel --refit parts.tsv", "go together"),
        ("--tune-sumstats tune.tsv --ld panel --criterion auc", "needs tuning people"),
        ("--tune-sumstats tune.tsv --ld panel --group sex", "needs people to measure"),
        ("--tune-sumstats tune.tsv --ld panel --test-sumstats test.tsv --prevalence 0.1", "binary trait only"),
    ],
)
def test_contradictory_options_are_refused(prstool, flags, message):
    assert message in prstool("validate", "parts.tsv", *flags.split(), *QUICK, exits=2).err


@pytest.mark.parametrize("target_has_gwas", [True, False])
def test_run_needs_no_individuals(prstool, target_has_gwas):
    POPULATION.write_gwas("base.tsv", 8000, 6)
    Path("config.toml").write_text(
        'out = "results"\ntarget = "T"\nmethods = ["bridge", "clump"]\n[validate]\nreport = false\n'
        '[population.B]\nsumstats = "base.tsv"\nld = "panel"\n'
        + "[population.T]\n"
        + ('sumstats = "tune.tsv"\nld = "panel"\n' if target_has_gwas else 'bfile = "cohort"\n')
    )
    prstool("run", "config.toml")
    assert min(accuracy(f"results/{name}.weights.tsv") for name in ("final", "bridge", "clump")) > 0.7

"""A fit or a cache records what it rests on, so that unlike shards are not gathered and no GWAS judges its own fit."""

from pathlib import Path

import pytest

from tests.support import EXAMPLE, example_gwas, study_flags

TUNING = ["--bfile", EXAMPLE / "cohort/AFR", "--tune", EXAMPLE / "pheno/AFR_tune.tsv", "--trait", "height"]
QUICK = ["--no-report", "--out", "tuned"]
PRIOR = ["--prior", example_gwas("EUR"), "--prior-ld", EXAMPLE / "panel/EUR"]
TRAINING = ["--bfile", EXAMPLE / "cohort/AFR", "--pheno", EXAMPLE / "pheno/AFR_test.tsv", "--trait", "height"]
BRIGHTI = ["brighti", *TRAINING, "--folds", 0, "--lambda-count", 2]


@pytest.mark.parametrize(
    ("fit", "other", "named"),
    [
        (["clump", *study_flags("AFR")], ["--palindromes", "keep"], "--palindromes"),
        (["bridge-stage1", *study_flags("AFR")], ["--n", 1400], "--n"),
        (["brights", *study_flags("AFR"), *PRIOR], ["--prior-n", 5000], "prior --n"),
        (["joint", *study_flags("AFR")], [], "--chr"),
        (BRIGHTI, [], "variants"),
    ],
)
def test_pieces_of_different_fits_are_not_gathered(prstool, fit, other, named):
    prstool(*fit, "--chr", "1-2", "--out", "one")
    prstool(*fit, *other, "--chr", "3-4", "--out", "two")
    assert f"{named} (inputs)" in prstool("validate", "one.models", "two.models", *TUNING, *QUICK, exits=1).err


def test_fits_on_a_panel_and_on_its_cache_are_two_models(prstool):
    prstool("ld", "--bfile", EXAMPLE / "panel/AFR", "--out", "AFR")
    prstool("clump", *study_flags("AFR"), "--out", "one")
    prstool("clump", "--sumstats", example_gwas("AFR"), "--ld", "AFR.ld", "--out", "two")
    prstool("validate", "one.models", "two.models", *TUNING, *QUICK)


def test_cache_shards_of_different_people_are_refused(prstool):
    for chromosome, population in enumerate(("AFR", "EUR"), 1):
        prstool("ld", "--bfile", EXAMPLE / "panel" / population, "--chr", chromosome, "--out", f"c{chromosome}")
    printed = prstool("clump", "--sumstats", example_gwas("AFR"), "--ld", "c{chr}.ld", "--out", "n", exits=1)
    assert "not made from the same people" in printed.err


@pytest.mark.parametrize("fit", [["brights", *study_flags("AFR")], BRIGHTI])
def test_a_priors_gwas_cannot_test_the_fit(prstool, fit):
    prstool(*fit, *PRIOR, "--out", "fit")
    testing = ["--test-sumstats", example_gwas("EUR"), "--ld", EXAMPLE / "panel/EUR"]
    assert "was fitted on this GWAS" in prstool("validate", "fit.models", *TUNING, *testing, *QUICK, exits=1).err


def test_a_shard_leaves_no_earlier_weights_beside_its_models(prstool):
    prstool("brights", *study_flags("AFR"), "--out", "fit")
    prstool("brights", *study_flags("AFR"), "--chr", 1, "--out", "fit")
    assert not Path("fit.weights.tsv").exists()


def test_blocks_given_with_a_cache_are_said_to_be_unused(prstool):
    prstool("ld", "--bfile", EXAMPLE / "panel/AFR", "--out", "AFR")
    Path("blocks").write_text("1 1 100000\n")
    printed = prstool("check", "--sumstats", example_gwas("AFR"), "--ld", "AFR.ld", "--blocks", "blocks")
    assert "blocks is not used" in printed.err

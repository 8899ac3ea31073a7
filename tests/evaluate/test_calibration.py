import json
from pathlib import Path
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from prstool.evaluate.scoring.calibration import _fit_mean_and_variance
from tests.cohorts import names, simulate
from tests.support import mean_imputed, read_tsv, write_bed

PEOPLE = 1200
VARIANTS = simulate(variants=200)[0]
RNG = np.random.default_rng(4)
GROUP = np.arange(PEOPLE) % 3 == 0
DOSAGES = RNG.binomial(2, np.where(GROUP, RNG.beta(3, 3, (200, 1)), RNG.beta(0.6, 1, (200, 1)))).astype(float)
DOSAGES[RNG.random(DOSAGES.shape) < 0.03] = np.nan
CENTRED = mean_imputed(DOSAGES) - np.nanmean(DOSAGES, axis=1, keepdims=True)
PCS = pl.DataFrame(np.linalg.svd(CENTRED, full_matrices=False)[2][:2].T, ["PC1", "PC2"], orient="row")
PCS = PCS.select(pl.Series("#IID", names(PEOPLE)), "PC1", "PC2")
WEIGHTS = VARIANTS.select("ID", "A1", WEIGHT=RNG.normal(0.3, 1, 200))
APPLY = ("--calibration", "fit.calibration", "--pcs", "pcs")


@pytest.fixture
def score(prstool, tmp_path):
    write_bed(tmp_path / "cohort", DOSAGES[1:], VARIANTS[1:])
    PCS.reverse().write_csv("pcs", separator="\t")
    WEIGHTS.write_csv("w.tsv")

    def run(*flags, cohort="cohort", out="n", exits=0):
        said = prstool("score", "--weights", "w.tsv", "--bfile", cohort, "--out", out, *flags, exits=exits).err
        return said if exits else read_tsv(f"{out}.scores.tsv")

    run.fitted = run("--calibrate", "--pcs", "pcs", out="fit")
    return run


def test_each_ancestry_has_mean_0_and_sd_1(score):
    plain, adjusted = score("--calibrate")["SCORE_Z"].to_numpy(), score.fitted["SCORE_Z"].to_numpy()
    assert_allclose([plain.mean(), plain.std()], [0, 1], atol=1e-6)
    assert abs(plain[GROUP].mean()) > 0.3
    assert plain[GROUP].std() / plain[~GROUP].std() > 1.1
    for members in (GROUP, ~GROUP):
        assert_allclose([adjusted[members].mean(), adjusted[members].std()], [0, 1], atol=0.05)
    assert_allclose(score.fitted["SCORE_PERCENTILE"], [100 * NormalDist().cdf(z) for z in adjusted], atol=1e-4)


def test_the_fit_is_the_maximum_of_the_likelihood():
    from scipy.optimize import minimize

    rng = np.random.default_rng(1)
    design = np.column_stack([np.ones(300), rng.standard_t(3, (300, 2))])
    values = design @ [1, 2, 0] + rng.normal(size=300) * np.exp(design @ [0, 0.4, -0.2])

    def deviance(both):
        return np.mean(design @ both[3:] + (values - design @ both[:3]) ** 2 * np.exp(-design @ both[3:]))

    ours = np.concatenate(_fit_mean_and_variance(design, values, "score", "file"))
    assert_allclose(ours, minimize(deviance, np.zeros(6)).x, atol=1e-3)


def test_one_person_alone_gets_the_value_of_the_batch(score):
    assert score(*APPLY).equals(score.fitted)
    # This file has a variant that the calibration lacked, and the missing calls have no cohort to be filled from.
    write_bed("alone", DOSAGES[:, 7:8], VARIANTS, ["person7"])
    assert np.isnan(DOSAGES[:, 7]).any()
    assert score(*APPLY, cohort="alone").equals(score.fitted[7])


def test_a_variant_that_the_genotypes_lack_counts_as_missing(score):
    small = int(WEIGHTS["WEIGHT"].abs().arg_sort()[40])
    write_bed("blank", np.where(np.arange(200)[:, None] == small, np.nan, DOSAGES), VARIANTS)
    write_bed("fewer", np.delete(DOSAGES, small, axis=0), VARIANTS.filter(pl.int_range(200) != small))
    assert_allclose(score(*APPLY, cohort="fewer")["SCORE_Z"], score(*APPLY, cohort="blank")["SCORE_Z"], atol=1e-5)
    write_bed("fewer", DOSAGES[50:], VARIANTS[50:])
    assert "of the variance calibrated" in score(*APPLY, cohort="fewer", exits=1)


def test_a_person_without_components_has_a_sum_but_no_z_score(score):
    PCS[1:].select("#IID", pl.col("#IID").alias("again"), "PC1", "PC2").write_csv("pcs", include_header=False)
    scores = score(*APPLY)
    assert scores.row(0)[2:] == (score.fitted["SCORE"][0], None, None)
    assert scores[1:].equals(score.fitted[1:])
    assert "person0" in read_tsv("n.dropped.tsv")["ID"]


def test_the_stored_fit_names_nobody_and_refuses_what_it_does_not_fit(score):
    assert not any(b"person" in path.read_bytes() for path in Path("fit.calibration").iterdir())
    assert "--pcs" in score("--calibration", "fit.calibration", exits=1)
    PCS.drop("PC2").write_csv("pcs")
    assert "no column PC2" in score(*APPLY, exits=1)
    PCS[:20].write_csv("pcs")
    assert "too few" in score("--calibrate", "--pcs", "pcs", exits=1)
    PCS.with_columns(PC2=0.1).write_csv("pcs")
    assert "constant" in score("--calibrate", "--pcs", "pcs", exits=1)
    WEIGHTS.with_columns(-pl.col("WEIGHT")).write_csv("w.tsv")
    assert "other weights" in score(*APPLY, exits=1)
    manifest = Path("fit.calibration/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    assert "format 99" in score(*APPLY, exits=1)

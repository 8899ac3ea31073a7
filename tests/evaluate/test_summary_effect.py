import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

from prstool.evaluate.results import metrics_table
from prstool.evaluate.summary import effect
from prstool.evaluate.summary.accuracy import metric_rows, r2_difference
from prstool.evaluate.summary.effect import Association, associate, noise_constant
from prstool.ld import bands
from prstool.ld.settings import StudySettings
from prstool.ld.study import load_study
from tests.evaluate.summary_support import Population, metric, write_tsv
from tests.support import REFERENCE, needs_reference, read_bed, read_tsv, write_bed

POPULATION = Population.draw()


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    return POPULATION.panel(tmp_path_factory.mktemp("panel") / "panel", 3000)


def test_the_worked_example(tmp_path):
    # Two dosages that agree in 8 of 10 people and are opposite in the rest have r = 0.6.
    dosages = np.array([[2, 0] * 5, [2, 0] * 4 + [0, 2]], float)
    gwas = {"SNP": ["rs1", "rs2"], "A1": "A", "A2": "G", "FREQ": [0.5, 0.1], "BETA": [0.08, 0.03], "SE": [0.01, 0.02]}
    table = write_tsv(pl.DataFrame(gwas | {"N": 20_000}), tmp_path / "gwas.tsv")
    tested = associate(np.array([[0.1], [0.05]]), load_study(table, write_bed(tmp_path / "two", dosages)))
    found = [tested.u, tested.v[0], tested.z * tested.se, tested.se, tested.z**2, tested.noise]
    found.append(tested.z * tested.se_per_sd)
    assert np.ravel(found) == pytest.approx([83.75, 136.25, 0.614679, 0.085671, 51.4794, 5.0044e-5, 0.050757], rel=1e-5)


def reference_test(study, weights, column):
    joined = study.variants.join(read_tsv(weights), left_on="ID", right_on="id", how="left", maintain_order="left")
    signed = joined.select(pl.col(column) * (2 * (pl.col("A1") == pl.col("effect_allele")) - 1)).fill_null(0)
    tested = associate(signed.to_numpy(), study)
    return np.ravel([tested.z * tested.se, tested.se, tested.z**2])


@needs_reference
@pytest.mark.parametrize(
    ("file", "column", "expected"),
    [
        ("default", "w_0.1_1.3_1e-5", [1.09397, 0.0813924, 180.652]),
        ("default", "w_0.1_4_3e-4", [1.08279, 0.0794402, 185.785]),
        ("seed2", "w_0.1_1.3_1e-5", [1.09504, 0.0815185, 180.446]),
        ("approx", "w_0.1_1.3_1e-5", [1.0943, 0.0813697, 180.861]),
        ("cap20", "w_0.1_1.3_1e-5", [1.06235, 0.0792371, 179.754]),
    ],
)
def test_agrees_with_the_s4_program_in_strong_ld(file, column, expected):
    dense = REFERENCE / "golden/s4/dense"
    study = load_study(dense / "input/test.txt", dense / "input/ref", StudySettings(n=20_000))
    assert reference_test(study, dense / f"{file}.tsv", column) == pytest.approx(expected, rel=2e-5)


@pytest.mark.parametrize("binary", [False, True])
def test_the_effect_per_sd_is_that_of_the_people(tmp_path, panel, binary):
    dosages, trait = POPULATION.people(20_000, 2, binary)
    weights = POPULATION.effects + np.random.default_rng(0).normal(0, 0.02, len(dosages))
    study = load_study(write_tsv(POPULATION.gwas(dosages, trait), tmp_path / "gwas.tsv"), panel)
    tested = associate(weights[:, None], study)
    score = weights @ dosages
    fit = sm.Logit(trait, sm.add_constant(score)).fit(disp=0) if binary else sm.OLS(trait, sm.add_constant(score)).fit()
    assert (tested.z * tested.se_per_sd)[0] == pytest.approx(fit.params[1] * score.std(), rel=0.05)
    assert (tested.z * tested.se)[0] == pytest.approx(fit.params[1], rel=0.05)
    assert tested.se[0] == pytest.approx(fit.bse[1], rel=0.05)


def test_a_panels_frequencies_do_not_lower_the_noise_constant(tmp_path):
    gwas = POPULATION.gwas(*POPULATION.people(5000, 2)).drop("effect_allele_frequency")
    study = load_study(write_tsv(gwas, tmp_path / "gwas.tsv"), POPULATION.panel(tmp_path / "panel", 100))
    assert noise_constant(study, np.ones(gwas.height, bool)) == pytest.approx(3**2 / 5000, rel=0.06)


@pytest.mark.parametrize("mapped", [False, True])
def test_the_window_is_exact_across_tiles_and_spans(tmp_path, monkeypatch, mapped):
    monkeypatch.setattr(bands, "LONGEST_TILE", 7)
    monkeypatch.setattr(bands, "SPAN", 20)
    bim = POPULATION.bim.with_columns(CM=pl.col("POS") / 50_000 if mapped else 0.0, POS=pl.col("POS") * 30)
    population = Population(POPULATION.frequency, POPULATION.effects, bim)
    study = load_study(population.write_gwas(tmp_path / "gwas.tsv", 500, 2), population.panel(tmp_path / "panel", 200))
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(bim.height, 3)) * (rng.random((bim.height, 3)) < 0.5)
    steps = np.abs(np.subtract.outer(np.arange(bim.height), np.arange(bim.height)))
    near = (steps <= (15 if mapped else 10)) & np.equal.outer(bim["CHR"].to_numpy(), bim["CHR"].to_numpy())
    banded = np.corrcoef(read_bed(tmp_path / "panel")[1]) * near
    np.testing.assert_allclose(effect.windowed_gram(weights, study), weights.T @ banded @ weights, atol=1e-9)


def test_the_standard_error_of_a_difference_matches_simulation():
    v, n = np.array([[4.0, 1.6], [1.6, 1.0]]), np.full(2, 1000.0)
    draws = np.random.default_rng(0).multivariate_normal([24, 9], v, 2000)
    leads, errors = np.transpose([r2_difference(Association(u, v, n, n), 0, 1) for u in draws])
    assert errors.mean() == pytest.approx(leads.std(), rel=0.05)


@needs_reference
def test_the_command_agrees_with_the_s4_program_across_ancestries(prstool):
    data = REFERENCE / "data/bridgeprs"
    weights = read_tsv(REFERENCE / "golden/s4/eur/eur.tsv").select(ID="id", A1="effect_allele", WEIGHT="w_0.1_2_1e-4")
    ld = ("--ld", data / "1000G_sample/chr{chr}", "--ld-keep", data / "1000G_sample/EAS_IDs.txt")
    unfiltered = ("--min-n-share", 0, "--max-freq-diff", 1, "--no-check-ld", "--palindromes", "keep")
    roles = ("--test-sumstats", data / "pop_EAS/sumstats/EAS.chr{chr}.glm.linear.gz")
    prstool("validate", write_tsv(weights, "eur.tsv"), *roles, *ld, *unfiltered, "--no-report", "--out", "out")
    found = [metric(read_tsv("out.metrics.tsv"), name)["VALUE"] for name in ("effect", "effect_se", "chi_square")]
    assert found == pytest.approx([0.724156, 0.0226109, 1025.72], rel=2e-5)


def test_r2_of_a_binary_trait_is_nagelkerkes_with_half_cases(tmp_path, panel):
    dosages, trait = POPULATION.people(20_000, 2, binary=True)
    kept = np.concatenate([np.flatnonzero(trait == status)[:5000] for status in (0, 1)])
    dosages, trait = dosages[:, kept], trait[kept]
    study = load_study(write_tsv(POPULATION.gwas(dosages, trait), tmp_path / "gwas.tsv"), panel)
    metrics = metrics_table(metric_rows(["final"], associate(POPULATION.effects[:, None], study), True, None))
    fit = sm.Logit(trait, sm.add_constant(POPULATION.effects @ dosages)).fit(disp=0)
    nagelkerke = np.expm1(-fit.llr / len(trait)) / np.expm1(2 * fit.llnull / len(trait))
    assert metric(metrics, "r2")["VALUE"] == pytest.approx(nagelkerke, rel=0.06)

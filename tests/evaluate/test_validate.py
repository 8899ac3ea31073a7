import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from prstool.cli.app import execute
from prstool.io.models import read_models, write_models
from prstool.io.people.ids import people_fingerprint
from tests.support import (
    EXAMPLE,
    REFERENCE,
    needs_plink,
    needs_reference,
    plink,
    read_bed,
    read_tsv,
    study_flags,
    write_bed,
)

COHORT, TUNE, TEST = EXAMPLE / "cohort/AFR", EXAMPLE / "pheno/AFR_tune.tsv", EXAMPLE / "pheno/AFR_test.tsv"


def people(cohort=COHORT, tune=TUNE, test=TEST, trait="height"):
    return ["--bfile", cohort, "--tune", tune, *(["--test", test] if test else []), "--trait", trait]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    fits = {
        "afr": ["bridge-stage1", *study_flags("AFR"), "--role", "target"],
        "eur": ["bridge-stage1", *study_flags("EUR")],
        "ct": ["clump", *study_flags("EUR")],
    }
    for name, words in fits.items():
        assert execute([*map(str, words), "--quiet", "--out", str(folder / name)]) == 0
    return [folder / f"{name}.models" for name in fits]


def value(metrics, model="final", name="test", metric="r2"):
    return read_tsv(metrics).filter(MODEL=model, SET=name, METRIC=metric)["VALUE"].item()


def plain_scores(weights, cohort=COHORT):
    bim, dosages = read_bed(cohort)
    table = read_tsv(weights).join(bim.with_row_index(), on=["ID", "A1", "A2"])
    assert table.height == read_tsv(weights).height
    rows = dosages[table["index"].to_numpy()]
    return table["WEIGHT"].to_numpy() @ np.where(np.isnan(rows), 2 * table["A1_FREQ"].to_numpy()[:, None], rows)


def assert_gives_the_reported_figures(scores, metrics, model="final"):
    trait = read_tsv(TEST)["height"].to_numpy()
    assert np.corrcoef(scores[500:], trait)[0, 1] == pytest.approx(
        value(metrics, model, metric="correlation"), abs=1e-5
    )
    assert np.var(trait - scores[500:]) == pytest.approx(value(metrics, model, metric="mspe"), abs=1e-5)


def test_each_written_weights_file_gives_the_scores_that_were_measured(prstool, models):
    printed = prstool("validate", *models, *people(), "--each-method", "--no-report", "--out", "results/final")
    for name in ("final", "bridge", "clump"):
        assert_gives_the_reported_figures(
            plain_scores(f"results/{name}.weights.tsv"), "results/final.metrics.tsv", name
        )
    assert f"{value('results/final.metrics.tsv'):.3f}" in printed.err
    assert value("results/final.metrics.tsv") > value("results/final.metrics.tsv", "clump") > 0.05
    assert not list(Path("results").glob("*.html"))


@needs_plink
def test_plink_gives_the_same_scores_with_missing_calls_other_ids_and_a_pipe(prstool, models):
    bim, dosages = read_bed(COHORT)
    random = np.random.default_rng(1)
    dosages[random.random(dosages.shape) < 0.05] = np.nan
    swap = random.random(bim.height) < 0.5
    bim = bim.with_columns(
        ID=pl.format("{}:{}", "CHR", "POS"),
        A1=bim["A2"].zip_with(pl.Series(swap), bim["A1"]),
        A2=bim["A1"].zip_with(pl.Series(swap), bim["A2"]),
    )
    write_bed("cohort", np.where(swap[:, None], 2 - dosages, dosages), bim, [f"AFR{number}" for number in range(1000)])
    command = ["validate", *models, *people("cohort"), "--no-report"]
    prstool(*command, "--out", "tuned")
    piped = prstool(*command, "--out", "-").out
    assert piped == Path("tuned.weights.tsv").read_text()
    read_tsv(TUNE).select("FID", "IID").write_csv("tune.ids", separator="\t", include_header=False)
    for program, frequencies, how, output, column in (
        ("plink1.9", "f.frq", "sum", "s.profile", "SCORESUM"),
        ("plink2", "f.afreq", "cols=+scoresums", "s.sscore", "SCORE1_SUM"),
    ):
        plink(program, "--bfile", "cohort", "--keep", "tune.ids", "--freq", "--out", "f")
        scoring = ["--read-freq", frequencies, "--score", "/dev/stdin", "header", how]
        plink(program, "--bfile", "cohort", *scoring, "--out", "s", input=piped.encode())
        header, *rows = map(str.split, Path(output).read_text().splitlines())
        theirs = np.array([row[header.index(column)] for row in rows], float)
        np.testing.assert_allclose(theirs, plain_scores("tuned.weights.tsv", "cohort"), atol=2e-4)
        assert_gives_the_reported_figures(theirs, "tuned.metrics.tsv")


def test_the_best_candidate_is_written_as_it_was_fitted(prstool, models):
    prstool("validate", *models, *people(test=None), "--select", "best", "--no-report", "--out", "best")
    tuning = read_tsv("best.tuning.tsv")
    assert tuning.filter("BEST")["MODEL"].to_list() == ["afr", "eur", "ct"]
    winner = tuning.filter(pl.col("WEIGHT") != 0).row(0, named=True)
    assert (winner["WEIGHT"], winner["VALUE"], winner["BEST"]) == (1, tuning["VALUE"].max(), True)
    (model,) = (model for model in read_models(models) if model.fit == winner["FIT"])
    both = read_tsv("best.weights.tsv").join(model.candidates.weights_of(winner["CANDIDATE"]), on="ID", how="full")
    np.testing.assert_allclose(
        both["WEIGHT"] * np.where(both["A1"] == both["A1_right"], 1, -1), both["WEIGHT_right"], 1e-6
    )
    assert np.corrcoef(plain_scores("best.weights.tsv")[:500], read_tsv(TUNE)["height"])[0, 1] == pytest.approx(
        winner["VALUE"], 1e-4
    )
    assert set(read_tsv("best.metrics.tsv")["SET"]) == {"tune"}


def test_threads_shards_row_order_and_the_test_people_change_no_weight(prstool, models):
    chromosomes = read_bed(COHORT)[0]["CHR"].unique()
    for chromosome in chromosomes:
        prstool("clump", *study_flags("EUR"), "--chr", chromosome, "--out", f"ct.chr{chromosome}")
    read_tsv(TUNE).reverse().write_csv("reversed.tsv", separator="\t")
    prstool("validate", *models, *people(), "--no-report", "--threads", "1", "--out", "one")
    other = [*models[:2], "ct.chr{chr}.models", *people(tune="reversed.tsv", test=None)]
    prstool("validate", *other, "--no-report", "--threads", "2", "--out", "two")
    assert Path("one.weights.tsv").read_bytes() == Path("two.weights.tsv").read_bytes()
    shard = [f"ct.chr{chromosomes[0]}.models", models[0], *people(), "--no-report", "--out", "part"]
    assert "lacks chromosome" in prstool("validate", *shard, exits=1).err
    prstool("validate", *shard, "--chr", chromosomes[0])
    assert set(read_tsv("part.weights.tsv")["CHR"]) == {chromosomes[0]}


@pytest.fixture
def tuned(prstool, models):
    prstool("validate", *models, *people(), "--no-report", "--out", "final")
    return read_tsv("final.weights.tsv")


def test_a_weights_file_is_a_model_too(prstool, models, tuned):
    prstool("validate", "final.weights.tsv", models[2], *people(), "--each-method", "--no-report", "--out", "again")
    assert value("again.metrics.tsv", "final.weights") == pytest.approx(value("final.metrics.tsv"), abs=1e-6)
    assert not Path("weights.weights.tsv").exists()


def refused(prstool, *arguments, exits=1):
    message = prstool("validate", *arguments, "--out", "refused", exits=exits).err
    assert [path.name for path in Path().glob("*refused*")] == ["refused.log"]
    return message


def changed(source, name, **columns):
    read_tsv(source).with_columns(**columns).write_csv(name, separator="\t")
    return name


def test_a_score_that_points_the_wrong_way_is_an_error(prstool, models, tuned):
    flipped = changed("final.weights.tsv", "flipped.tsv", WEIGHT=-pl.col("WEIGHT"))
    assert "flipped: its scores point the wrong way" in refused(prstool, flipped, models[0], *people())
    upside_down = changed(TEST, "test.tsv", height=-pl.col("height"))
    assert "test.tsv: the score points the wrong way" in refused(prstool, models[0], *people(test=upside_down))


def test_a_score_with_no_signal_is_written_and_called_so(prstool, models):
    tune, test = (changed(path, path.name, height=pl.col("height").shuffle(seed=2)) for path in (TUNE, TEST))
    printed = prstool("validate", *models, *people(tune=tune, test=test), "--no-report", "--out", "null")
    assert "no signal" in printed.err
    assert "No model beats the covariates" in printed.err
    assert read_tsv("null.weights.tsv").height > 0


def test_an_implausible_r2_prompts_a_note_on_overlap(prstool, tuned):
    scores = plain_scores("final.weights.tsv")
    test = changed(TEST, "test.tsv", height=pl.col("height") + 4 * pl.Series(scores[500:]))
    assert (
        "not in a GWAS" in prstool("validate", "final.weights.tsv", *people(test=test), "--no-report", "--out", "x").err
    )


def test_sets_that_cannot_give_an_honest_figure_are_refused(prstool, models):
    pl.concat([read_tsv(TEST), read_tsv(TUNE).tail(2)]).write_csv("overlap.tsv", separator="\t")
    assert "2 of its people, such as AFR498" in refused(prstool, models[0], *people(test="overlap.tsv"))
    read_tsv(TEST).head(12).write_csv("few.tsv", separator="\t")
    assert "12 people are too few" in refused(prstool, models[0], *people(test="few.tsv"))
    binary = changed(TEST, "binary.tsv", height="disease")
    assert "Code the trait alike" in refused(prstool, models[0], *people(test=binary))
    assert "different values" in refused(prstool, models[0], *people(), "--group", "height")
    assert "binary" in refused(prstool, models[0], *people(), "--prevalence", "0.1", exits=2)
    assert "binary" in refused(prstool, models[0], *people(), "--criterion", "auc", exits=2)
    assert "no such file" in refused(prstool, "absent.models", *people())


@pytest.mark.parametrize("trained_on", [[TUNE], [TEST], [TUNE, TEST]])
def test_a_model_is_refused_on_the_people_that_it_was_trained_on(prstool, models, trained_on):
    (model,) = read_models(models[2:])
    facts = {"trained_on": people_fingerprint(pl.concat(map(read_tsv, trained_on)))}
    write_models(Path("own.models"), replace(model.candidates, facts=facts), model.recipe)
    assert "own was trained on these very people" in refused(prstool, "own.models", *people())


@pytest.mark.parametrize(("trait", "family"), [("height", "auto"), ("disease", "auto"), ("visits", "poisson")])
def test_a_tiny_cohort_gets_nested_cross_validation_for_every_kind_of_trait(prstool, models, trait, family):
    read_tsv(TUNE).head(40).with_columns(visits=pl.col("height").exp().round()).write_csv("tiny.tsv", separator="\t")
    options = ["--family", family, "--covariates", "age,sex", "--out", "tiny"]
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        printed = prstool("validate", *models[1:], *people(tune="tiny.tsv", test=None, trait=trait), *options)
    assert "Accuracy in nested cross-validation" in printed.err
    nested = read_tsv("tiny.metrics.tsv").filter(SET="cv", MODEL="final", METRIC="r2").row(0, named=True)
    assert nested["LOW"] < nested["VALUE"] < nested["HIGH"]


def test_relatives_across_the_sets_are_noted(prstool, models):
    tune, test = (changed(path, path.name, FID=pl.int_range(1, 501)) for path in (TUNE, TEST))
    printed = prstool("validate", models[2], *people(tune=tune, test=test), "--no-report", "--out", "kin")
    assert "500 test people share a family id" in printed.err


@needs_reference
def test_bridgeprs_on_the_authors_example(prstool):
    data, golden = REFERENCE / "data/bridgeprs", REFERENCE / "golden/bridge"

    def study(name):
        gwas, panel = data / f"pop_{name}/sumstats/{name}.chr{{chr}}.glm.linear.gz", data / "1000G_sample"
        return ["--sumstats", gwas, "--ld", panel / "chr{chr}", "--ld-keep", panel / f"{name}_IDs.txt"]

    def cohort(name, test=None):
        folder = data / f"pop_{name}"
        return people(folder / "genotypes/chr{chr}", folder / f"phenotypes/{name}_test.dat", test, "y")

    prstool("bridge-stage1", *study("EUR"), "--out", "base")
    prstool("validate", "base.models", *cohort("EUR"), "--select", "best", "--no-report", "--out", "prior")
    prstool("bridge-stage1", *study("AFR"), "--role", "target", "--out", "m1")
    prstool(
        "bridge-stage2",
        "--base",
        "base.models",
        "--base-tuning",
        "prior.tuning.tsv",
        *study("AFR"),
        "--fst",
        "0.15",
        "--out",
        "m2",
    )
    test = data / "pop_AFR/phenotypes/AFR_valid.dat"
    prstool("validate", "m1.models", "m2.models", *cohort("AFR", test), "--no-report", "--out", "final")
    prstool("score", "--weights", "final.weights.tsv", "--bfile", data / "pop_AFR/genotypes/chr{chr}", "--out", "final")
    both = read_tsv(golden / "valid_scores.tsv.gz").join(read_tsv("final.scores.tsv"), left_on="iid", right_on="IID")
    assert both.height == 1000
    assert np.corrcoef(both["weighted"], both[:, -1])[0, 1] >= 0.99
    assert value("final.metrics.tsv") >= 0.049


def test_a_finished_score_is_measured_as_it_is(prstool, models):
    prstool("joint", *study_flags("AFR"), "--out", "fit")
    testing = ["--bfile", COHORT, "--test", TEST, "--trait", "height", "--no-report", "--out", "n"]
    prstool("validate", "fit.weights.tsv", *testing)
    assert_gives_the_reported_figures(plain_scores("n.weights.tsv"), "n.metrics.tsv")
    both = read_tsv("n.weights.tsv").join(read_tsv("fit.weights.tsv"), on="ID")
    np.testing.assert_allclose(both["WEIGHT"].abs(), both["WEIGHT_right"].abs(), rtol=1e-5)
    np.testing.assert_allclose(both["A1_FREQ"], both["A1_FREQ_right"])  # and not those of the test people
    assert "Check --chr" in prstool("validate", "fit.weights.tsv", *testing, "--chr", 9, exits=1).err
    assert "Give --tune" in prstool("validate", models[0], *testing, exits=2).err


def test_weights_that_the_cohort_cannot_carry_are_noted(prstool, models):
    bim, dosages = read_bed(COHORT)
    write_bed("array", dosages[::2], bim[::2], [f"AFR{number}" for number in range(1000)])
    assert "A fit with --extract" in prstool("validate", models[0], *people("array"), "--no-report", "--out", "n").err


def test_a_cohort_or_ld_that_lacks_much_of_a_score_is_noted_with_a_gwas_too(prstool, models):
    bim, dosages = read_bed(COHORT)
    write_bed("array", dosages[::3], bim[::3], [f"AFR{number}" for number in range(1000)])
    gwas, ending = study_flags("AFR")[1], ["--no-report", "--out", "n"]
    tuning = ["--tune-sumstats", gwas, "--ld", EXAMPLE / "panel/AFR", "--bfile", "array"]
    assert "A fit with --extract" in prstool("validate", models[1], *tuning, *ending).err
    testing = [*people(test=None), "--test-sumstats", gwas, "--ld", "array"]
    assert "accuracy is that of a part" in prstool("validate", models[1], *testing, *ending).err


def test_groups_need_a_measure_of_accuracy(prstool, models):
    assert "--group needs" in refused(prstool, models[0], *people(test=None), "--group", "sex", "--no-report", exits=2)

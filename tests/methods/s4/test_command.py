import numpy as np
import polars as pl
import pytest

from prstool.io.models import read_models
from prstool.ld.study import load_study
from prstool.methods.s4.fit import fit_s4
from prstool.methods.s4.settings import S4Settings
from tests.support import EXAMPLE, example_gwas, read_bed, read_tsv, study_flags, write_bed

QUICK = ["--b", "1,4", "--sweeps", "50"]
EUR = [*study_flags("EUR"), *QUICK]
MULTI = [*study_flags("EUR", named=True), *study_flags("AFR", named=True), *QUICK]


@pytest.fixture(scope="module")
def study():
    return load_study(example_gwas("EUR"), f"{EXAMPLE}/panel/EUR")


@pytest.fixture
def fit(prstool):
    def run(*flags):
        prstool("s4", *flags, "--out", "fit")
        return read_models(["fit.models"])[0].candidates

    return run


def assert_same(one, other):
    assert one.variants.equals(other.variants)
    assert one.table.equals(other.table)
    assert np.array_equal(one.weights, other.weights)


def with_flag(flags, name, value):
    place = flags.index(name) + 1
    return [*flags[:place], value, *flags[place + 1 :]]


def test_threads_and_shards_change_nothing(prstool, fit, study):
    flags = [*MULTI, "--thresholds", "1e-6,0.15"]
    whole = fit(*flags, "--threads", 1)
    assert_same(whole, fit(*flags, "--threads", 2))
    for chromosome in study.genome["CHR"].unique():
        prstool("s4", *flags, "--chr", chromosome, "--out", f"shard{chromosome}")
    assert_same(whole, read_models(["shard{chr}.models"])[0].candidates)


def test_a_shard_may_select_nothing(prstool, study):
    best = study.genome.group_by("CHR").agg(pl.min("LOG_P")).sort("LOG_P")
    flags = [*EUR, "--thresholds", np.exp(best["LOG_P"][-1] - 1)]
    for chromosome in best["CHR"]:
        prstool("s4", *flags, "--chr", chromosome, "--out", f"shard{chromosome}")
    gathered = read_models(["shard{chr}.models"])[0].candidates
    assert set(gathered.variants["CHR"]) == set(best["CHR"][:-1]) != set()


def test_a_threshold_is_fitted_as_if_alone(fit):
    several, alone = fit(*EUR, "--thresholds", "0.02,0.6"), fit(*EUR, "--thresholds", "0.02")
    assert several.weights_of(several.table["p"].to_list().index(0.02) + 5).equals(alone.weights_of(5))


def test_the_panels_alleles_and_order_change_nothing(fit):
    bim, dosages = read_bed(EXAMPLE / "panel" / "EUR")
    write_bed("other", 2 - dosages[::-1], bim.with_columns(A1="A2", A2="A1").reverse())
    plain, other = fit(*EUR), fit(*with_flag(EUR, "--ld", "other"))
    assert plain.variants["ID"].equals(other.variants["ID"])
    assert np.array_equal(plain.weights, -other.weights)


def test_the_traits_units_only_scale_the_weights(study):
    settings = S4Settings(b=(1,), sweeps=500)
    plain = fit_s4(study, settings)
    hundredfold = fit_s4(study.with_genome(study.genome.with_columns(pl.col("BETA", "SE") * 100)), settings)
    np.testing.assert_allclose(hundredfold.weights / 100, plain.weights, atol=0.01 * np.abs(plain.weights).max())


def test_variants_with_a_small_sample_are_kept_down_to_a_quality_of_0_3(fit, study):
    gwas = read_tsv(example_gwas("EUR"))
    half, fifth = study.genome.sort("LOG_P").unique("CHR", maintain_order=True)["ID"][:2]
    share = pl.col("ID").replace_strict({half: 0.5, fifth: 0.2}, default=1.0)
    gwas.with_columns(pl.col("OBS_CT") * share, pl.col("BETA", "SE") / share.sqrt()).write_csv("gwas", separator="\t")
    assert half in fit(*with_flag(EUR, "--sumstats", "gwas")).variants["ID"]
    assert "quality below 0.3" in read_tsv("fit.dropped.tsv").filter(ID=fifth)["REASON"].item()


def test_the_target_gives_the_frequencies_and_nothing_else(fit):
    eur, afr = fit(*MULTI), fit(*MULTI, "--target", "AFR")
    assert np.array_equal(eur.weights, afr.weights)
    bim, dosages = read_bed(EXAMPLE / "panel" / "AFR")
    both = afr.variants.join(bim.with_columns(PANEL=np.nanmean(dosages, axis=1) / 2), on="ID")
    expected = np.where(both["A1"] == both["A1_right"], both["PANEL"], 1 - both["PANEL"])
    np.testing.assert_allclose(both["A1_FREQ"], expected, atol=1e-6)


def test_every_variant_is_selected_or_has_a_reason(fit):
    selected = fit(*EUR).variants["ID"]
    assert sorted([*selected, *read_tsv("fit.dropped.tsv")["ID"]]) == sorted(read_tsv(example_gwas("EUR"))["ID"])


def test_on_a_cache_groups_stay_within_blocks(prstool, fit, tmp_path):
    prstool("ld", "--bfile", EXAMPLE / "panel" / "EUR", "--max-block", 100, "--out", "EUR")
    cached = fit(*with_flag(EUR, "--ld", "EUR.ld"))
    blocks = cached.variants.join(read_tsv(tmp_path / "EUR.ld" / "variants.tsv"), on="ID")
    assert blocks.group_by("CHR", "GROUP").agg(pl.n_unique("BLOCK"))["BLOCK"].max() == 1


def test_functional_scores_multiply_phi(fit, study):
    flags = [*EUR, "--information", 1, "--thresholds", 1]  # every variant is then a candidate, whatever its score
    study.genome.select("ID", SCORE=4.0).write_csv("scores.tsv", separator="\t")
    assert np.allclose(
        fit(*flags, "--phi", 1e-3, "--functional", "scores.tsv").weights, fit(*flags, "--phi", 4e-3).weights
    )


def test_a_map_sets_the_reach_of_groups(prstool, fit, study):
    first, *others = study.genome["CHR"].unique()
    pl.DataFrame({"chr": first, "pos": [1, 100_000_000], "cM": [0, 5000]}).write_csv("steep.map", separator=" ")
    assert (
        f"no distances for chromosome {others[0]}"
        in prstool("s4", *EUR, "--genetic-map", "steep.map", "--out", "a").err
    )
    grouped = read_models(["a.models"])[0].candidates.variants.filter(pl.col("CHR") == first)
    from_lead = grouped.select((pl.col("POS") - pl.col("POS").filter(pl.col("RANK") == 1).first()).abs().over("GROUP"))
    assert 50_000 < from_lead["POS"].max() < 60_000


def test_x_is_one_more_chromosome_and_may_have_its_own_people(fit, tmp_path):
    bim, dosages = read_bed(EXAMPLE / "panel" / "EUR")
    last = bim["CHR"].max()
    write_bed("panel", dosages, bim.with_columns(pl.col("CHR").replace(last, 23)))
    gwas = read_tsv(example_gwas("EUR")).with_columns(pl.col("#CHROM").cast(str).replace(str(last), "X"))
    gwas.write_csv("gwas.tsv", separator="\t", null_value="NA")
    (tmp_path / "half.txt").write_text("".join(f"person{n} person{n}\n" for n in range(100)))
    flags = ["--sumstats", "gwas.tsv", "--ld", "panel", *QUICK, "--information", 4000]

    def weights(on_x, *more):
        return fit(*flags, *more).weights_of(5).filter((pl.col("CHR") == 23) == on_x)

    assert weights(True)["ID"].equals(fit(*EUR, "--information", 4000).variants.filter(CHR=last)["ID"])
    assert weights(True, "--ld-keep-x", "half.txt").equals(weights(True, "--ld-keep", "half.txt"))
    assert weights(False, "--ld-keep-x", "half.txt").equals(weights(False))


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["--phi", "1e-4", "--grid", "paper"], 2, "Give one of them"),
        (["--thresholds", ""], 2, "at least one value"),
        (["--thresholds", "1e-300"], 1, "Raise --thresholds"),
        (["--functional", "strangers.txt"], 1, "scores none of the variants"),
    ],
)
def test_mistakes_are_named_and_leave_no_models(prstool, tmp_path, flags, code, words):
    (tmp_path / "strangers.txt").write_text("nobody 2\n")
    assert words in prstool("s4", *EUR, *flags, "--out", "fit", exits=code).err
    assert not (tmp_path / "fit.models").exists()


def test_the_target_is_one_of_the_populations_in_any_letter_case(prstool):
    flags = ["s4", *study_flags("EUR", named=True), "--phi", "1e-4", "--b", 1, "--out", "fit"]
    assert "no --sumstats SAS=" in prstool(*flags, "--target", "SAS", exits=2).err
    prstool(*flags, "--target", "eur")

import numpy as np
import polars as pl
import pytest

from prstool.core.errors import DataError
from prstool.io.annotations.blocks import read_blocks
from prstool.ld.agreement import CONTRADICTED, typical_fst
from prstool.ld.settings import StudySettings
from prstool.ld.study import load_study, open_ld
from tests.io.gwas_writers import LAYOUTS, in_layout, true_gwas
from tests.support import EXAMPLE, REFERENCE, needs_plink, needs_reference, plink, read_bed, write_bed

PLAIN = LAYOUTS["fastGWA"]
REAL = (REFERENCE / "data/magenpy/ukb_height_chr22.fastGWA.gz", REFERENCE / "data/magenpy/1000G_eur_chr22")


@pytest.fixture(scope="module")
def truth():
    return true_gwas().sort("chr", "pos")


def study_of(table, header=PLAIN, population="AFR", **options):
    return load_study(in_layout(table, header), EXAMPLE / "panel" / population, StudySettings(**options))


def left_out(study, reason):
    return study.dropped.filter(pl.col("REASON").str.contains(reason))["ID"].to_list()


@needs_plink
@pytest.mark.parametrize(("cases", "columns"), [(200, "+a1freq"), (200, "+beta"), (10_000, "-err")])
def test_the_effective_n_comes_from_a_plink2_table_alone(tmp_path, cases, columns):
    random, people = np.random.default_rng(1), 20_000
    dosages = random.binomial(2, random.uniform(0.02, 0.98, (100, 1)), (100, people))
    cohort, panel = write_bed(tmp_path / "cohort", dosages), write_bed(tmp_path / "panel", dosages[:, -300:])
    (tmp_path / "y").write_text("".join(f"person{row} person{row} {1 + (row < cases)}\n" for row in range(people)))
    glm = ["--glm", "allow-no-covars", f"cols={columns}"]
    plink("plink2", "--bfile", cohort, "--pheno", tmp_path / "y", *glm, "--out", tmp_path / "gwas")
    study = load_study(next(tmp_path.glob("gwas.*.glm.*")), panel)
    assert study.binary and study.n == pytest.approx(4 / (1 / cases + 1 / (people - cases)), rel=0.05)


def test_a_linear_model_of_a_binary_trait_keeps_the_total_n(truth):
    scale = np.sqrt(0.1 * 0.9)
    linear = truth.with_columns(pl.col("b", "se") * scale)
    study = study_of(linear, LAYOUTS["BOLT-LMM"], cases=150, controls=1350)
    assert not study.binary and study.n == pytest.approx(1500)
    logistic = study_of(truth.with_columns(pl.col("b", "se") / scale), LAYOUTS["BOLT-LMM"], cases=150, controls=1350)
    assert logistic.binary and logistic.n == pytest.approx(540)
    assert study_of(truth.with_columns(pl.col("b", "se") / scale), effect="log-odds").n == pytest.approx(540, rel=0.03)


def test_a_missing_n_is_implied_or_asked_for(truth):
    fewer = pl.col("pos") % 10 == 0
    study = study_of(truth.with_columns(pl.col("b", "se") * (1 + fewer)), LAYOUTS["BOLT-LMM"])
    assert study.n == pytest.approx(1500, rel=0.03)
    assert study.genome.filter(pl.col("POS") % 10 == 0)["N"].median() == pytest.approx(375, rel=0.03)
    with pytest.raises(DataError, match="--n"):
        study_of(truth, LAYOUTS["PRS-CS, signs"])


def test_an_effective_n_that_is_half_the_usual_one_is_doubled(truth, caplog):
    header, logistic = "SNP=id A1=ea A2=oa FREQ=f OR=or SE=se Neff={}", truth.with_columns(pl.col("b", "se") * 2)
    logistic = logistic.with_columns(pl.col("b").exp().alias("or"))
    assert study_of(logistic, header.format("n")).n == 1500
    assert study_of(logistic, header.format("half")).n == pytest.approx(1500, rel=0.03)
    assert study_of(logistic, header.format("n"), n=20_000).n == 20_000
    assert "N is 20,000, but its SEs imply an effective N of 1,4" in caplog.text
    study_of(logistic.with_columns(pl.col("n") * 4), header.format("n"))
    assert "N is 6,000, but its SEs imply" in caplog.text


def test_variants_of_a_small_sample_are_dropped(truth):
    uneven = truth.with_columns(n=pl.when(pl.col("id") == "rs2").then(900).otherwise("n"))
    assert left_out(study_of(uneven), "N below") == ["rs2"]
    assert left_out(study_of(uneven, min_n_share=0), "N below") == []


def test_frequencies_are_compared_with_the_panels(truth, caplog):
    with pytest.raises(DataError, match="reverse"):
        study_of(truth.with_columns(f="other_f"))
    wrong = truth.with_columns(f=pl.when(pl.col("id") == "rs2").then("other_f").otherwise("f"))
    assert left_out(study_of(wrong), "frequency") == ["rs2"]
    assert left_out(study_of(wrong, max_freq_diff=1), "frequency") == []
    assert "ancestry" not in caplog.text
    assert left_out(study_of(truth, population="EAS", check_ld=False), "frequency") == []
    assert "ancestry" in caplog.text


def test_fst_is_recovered_from_drifted_frequencies():
    random = np.random.default_rng(4)
    ancestral = random.uniform(0.1, 0.9, 20_000)
    for fst in (1e-6, 0.02, 0.1):
        one, other = random.beta(ancestral * (1 / fst - 1), (1 - ancestral) * (1 / fst - 1), (2, 20_000))
        assert typical_fst(one, random.binomial(400, other) / 400, 200) == pytest.approx(fst, rel=0.15, abs=2e-4)


def test_a_mixed_or_tiny_panel_gets_a_warning(truth, tmp_path, caplog):
    (bim, afr), (_, eas) = (read_bed(EXAMPLE / "panel" / name) for name in ("AFR", "EAS"))
    gwas = in_layout(truth, LAYOUTS["LDSC"])

    def warnings(dosages):
        caplog.clear()
        load_study(gwas, write_bed(tmp_path / f"panel{dosages.shape[1]}", dosages, bim), StudySettings(check_ld=False))
        return caplog.text

    assert "mix" not in (text := warnings(afr)) and "noisy" not in text
    assert "seems to mix ancestries" in warnings(np.hstack([afr, eas]))
    assert "has only 60 people" in warnings(afr[:, :60])


def test_a_column_of_minor_allele_frequencies_is_recognised(truth):
    found, expected = study_of(truth.with_columns(f="maf")).genome, study_of(truth).genome
    assert found.height == expected.height
    assert np.mean(np.isclose(found["FREQ"], expected["FREQ"])) > 0.97


def test_identical_rows_collapse_and_conflicting_ones_are_dropped(truth):
    study = study_of(pl.concat([truth, truth[1], truth[2].with_columns(pl.col("b") * 2)]))
    assert left_out(study, "identical") == [truth["id"][1]] and truth["id"][1] in study.genome["ID"]
    assert left_out(study, "conflicting") == [truth["id"][2]] * 2


def test_a_variant_must_be_in_every_extract(truth, tmp_path):
    (tmp_path / "one").write_text("rs2\nrs1 a note\nrs9999999\n")
    (tmp_path / "two").write_text("CHR,SNP\n1,rs2\n")
    lists = (str(tmp_path / "one"), str(tmp_path / "two"), str(EXAMPLE / "cohort/AFR"))
    assert study_of(truth, extract=lists).genome["ID"].to_list() == ["rs2"]
    (tmp_path / "one").write_text("rs1 rs2\n")
    assert study_of(truth, extract=lists).genome["ID"].to_list() == ["rs2"]
    (tmp_path / "one").write_text("1:4214\n")
    with pytest.raises(DataError, match="none of its ids"):
        study_of(truth, extract=lists)


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """A panel of 60 groups of five variants in strong LD, and z scores of which each group has one cause."""
    random = np.random.default_rng(2)
    haplotypes = np.repeat(random.random((60, 800)) < 0.4, 5, axis=0) ^ (random.random((300, 800)) < 0.01)
    dosages = haplotypes.reshape(300, 400, 2).sum(axis=2)
    unit = (dosages - dosages.mean(axis=1, keepdims=True)) / dosages.std(axis=1, keepdims=True) / 20
    z = np.einsum("gp,gvp->gv", 8 * unit[::5], unit.reshape(60, 5, 400)).ravel() + unit @ random.normal(size=400)
    panel = open_ld(write_bed(tmp_path_factory.mktemp("linked") / "panel", dosages))
    return panel, panel.variants.select("ID", "A1", "A2", Z=z, N=10_000)


def test_a_z_score_that_its_neighbours_contradict_is_dropped(linked):
    panel, gwas = linked
    assert load_study(gwas, panel).dropped.is_empty()
    damage = pl.col("ID").replace_strict({"rs24": -1, "rs101": 0, "rs300": -1}, default=1)
    damaged = gwas.with_columns(pl.col("Z") * damage)
    assert left_out(load_study(damaged, panel), CONTRADICTED) == ["rs24", "rs101", "rs300"]
    assert load_study(damaged, panel, StudySettings(check_ld=False)).dropped.is_empty()


def test_signs_at_random_stop_the_run(linked):
    panel, gwas = linked
    with pytest.raises(DataError, match="--no-check-ld"):
        load_study(gwas.with_columns(pl.col("Z") * np.random.default_rng(3).choice([-1, 1], 300)), panel)


@needs_reference
def test_real_data_lose_nothing_to_the_checks():
    assert load_study(*REAL).dropped.is_empty()


@pytest.mark.parametrize(
    "text",
    [
        "chr \t start \t stop\nchr1 \t 10 \t 20\nchr1 \t 20 \t 30\nchr1 \t 30 \t None\n",
        "1 20 30 b\n1 10 20 a\n",
        "block,lg,start,stop\n7,1,10,20\n8,1,20,30\n",
        "LOC,CHR,START,STOP\n1,1,10,19\n2,1,20,30\n",
    ],
)
def test_block_files(tmp_path, text):
    (tmp_path / "blocks").write_text(text)
    assert read_blocks(tmp_path / "blocks").rows() == [(1, 10, 20), (1, 20, 30)]


@pytest.mark.parametrize("text", ["1 10\n", "1 20 10\n", "chr start stop\n", "1 rs1 0 10 A G\n"])
def test_what_is_no_block_file_is_refused(tmp_path, text):
    (tmp_path / "blocks").write_text(text)
    with pytest.raises(DataError, match="blocks: "):
        read_blocks(tmp_path / "blocks")


@needs_reference
def test_blocks_of_another_build_stop_the_run():
    panel, files = open_ld(REAL[1]), sorted((REFERENCE / "data/ldblocks").glob("*.bed"))
    assert len(files) == 10
    for file in files:
        assert read_blocks(file).height == len(file.read_text().splitlines()) - 1
        if "hg19" in file.name:
            load_study(REAL[0], panel, StudySettings(blocks=str(file), check_ld=False))
        elif "EUR" in file.name or "AFR" in file.name:
            with pytest.raises(DataError, match="another build"):
                load_study(REAL[0], panel, StudySettings(blocks=str(file), check_ld=False))
    load_study(REAL[0], panel, StudySettings(blocks=str(files[1]), check_blocks=False))

import gzip
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from prstool.core.errors import DataError, PrstoolError, UsageError
from prstool.io.gwas.read import read_gwas
from prstool.io.matching.match import match_variants
from prstool.io.settings import GwasSettings
from prstool.ld.settings import StudySettings
from prstool.ld.study import load_study, open_ld
from tests.io.gwas_writers import LAYOUTS, in_layout, true_gwas, write_gwas
from tests.support import EXAMPLE, REFERENCE, needs_reference

PLAIN = LAYOUTS["fastGWA"]


@pytest.fixture(scope="module")
def truth():
    return true_gwas()


@pytest.fixture(scope="module")
def panel():
    return open_ld(EXAMPLE / "panel/AFR")


@pytest.fixture(scope="module")
def expected(panel):
    return load_study(in_layout(true_gwas(seed=1), PLAIN), panel).genome


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "gwas").write_text(text.replace(" / ", "\n") + "\n")
        return read_gwas(tmp_path / "gwas", GwasSettings(**options))

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_gwas_is_the_same_study_in_every_layout(tmp_path, truth, panel, expected, layout):
    header = LAYOUTS[layout]
    has_n = any(held in f"{header} " for held in ("=n ", "=half ")) or layout == "GWAS-VCF"
    options = StudySettings(n=None if has_n else 1500, analysis="afr" if layout == "Pan-UKB" else None)
    gwas = read_gwas(write_gwas(tmp_path / "gwas", truth, header), options)
    assert layout.startswith((gwas.columns.layout.name, "PRS-CS"))
    assert gwas.binary == (layout.startswith("PGC") or "--assoc" in layout)
    found = load_study(gwas, panel, options).genome
    assert found["ROW"].equals(expected["ROW"]) and not sum(found.null_count().row(0))
    exact = ["Z", "N"] + ["FREQ"] * ("=f " in f"{header} " or layout in ("Neale lab", "BioBank Japan"))
    exact += ["BETA", "SE"] * ("=se" in header or layout == "GWAS-VCF") + ["LOG_P"] * (layout != "BRIGHT")
    for column in exact:
        np.testing.assert_allclose(found[column], expected[column], rtol=1e-8, atol=1e-9, err_msg=column)
    assert np.median(np.abs(found["SE"] / expected["SE"] - 1)) < 0.06


def test_files_of_chromosomes_are_joined_if_their_columns_agree(tmp_path, truth):
    for (chromosome,), rows in truth.group_by("chr"):
        write_gwas(tmp_path / f"chr{chromosome}", rows, PLAIN)
    assert read_gwas(tmp_path / "chr{chr}").table.height == truth.height
    write_gwas(tmp_path / "chrX", truth, LAYOUTS["LDSC"])
    with pytest.raises(DataError, match="columns are not those"):
        read_gwas(tmp_path / "chr{chr}")


def test_a_spreadsheets_copy_gives_the_same_gwas(tmp_path, truth):
    table = in_layout(truth, PLAIN)
    saved = table.rename(str.title).with_columns(pl.format("{}.{}", pl.lit(1), pl.lit("500")).alias("N"))
    text = "\ufeffHeight;;;\r\n\r\n" + saved.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n")
    (tmp_path / "gwas.csv").write_text(text + ";;;;;;;;;\r\n")
    assert read_gwas(tmp_path / "gwas.csv").table.equals(read_gwas(table).table)


@pytest.mark.parametrize(
    ("header", "choice"),
    [
        ("SNP Allele1 Allele2 BETA SE", "Allele2"),
        ("SNP REF ALT BETA SE", "ALT"),
        ("SNP CHR BP A1 A2 FRQ BETA SE", "A2"),
    ],
)
def test_an_ambiguous_effect_allele_must_be_named(read, header, choice):
    text = f"{header} / " + ("rs1 1 1 A G 0.2 0.1 0.1" if "FRQ" in header else "rs1 A G 0.1 0.1")
    with pytest.raises(DataError, match=f"--column a1={choice}"):
        read(text)
    assert read(text, column=(f"a1={choice.lower()}",)).table.select("A1", "A2").row(0) == ("G", "A")


def test_columns_can_be_named_swapped_and_turned_off(read):
    named = read("m x y e s / rs1 A G 0.2 0.1", column=("id=m", "a1=x", "a2=y", "beta=e", "SE=s"))
    assert named.table.select("ID", "A1", "A2", "Z").row(0) == ("rs1", "A", "G", 2)
    assert read("SNP EA NEA Z / rs1 A G 2", column=("a1=NEA",)).table.select("A1", "A2").row(0) == ("G", "A")
    assert read("SNP A1 A2 effect_allele Z / rs1 A G G 2").table.select("A1", "A2").row(0) == ("G", "A")
    assert read("SNP A1 BETA SE P / rs1 A 1.5 1.2 0.05", column=("se=",)).table["Z"][0] == pytest.approx(1.959964)
    with pytest.raises(UsageError, match="The roles are"):
        read("SNP A1 Z / rs1 A 1", column=("effect=Z",))


def test_tiny_and_zero_p_values_are_kept(read, caplog):
    table = read("SNP A1 BETA P / a A 0.1 2.5e-400 / b A -0.1 0 / c A 0.2 <1e-300 / d A 0.1 1E-320").table
    np.testing.assert_allclose(table["LOG_P"][[0, 2, 3]], np.array([-400 + math.log10(2.5), -300, -320]) * math.log(10))
    np.testing.assert_allclose(norm.logsf(table["Z"][0]) + math.log(2), table["LOG_P"][0])
    assert table["Z"][1] == pytest.approx(-38.5, abs=0.1) and "1 P values of 0" in caplog.text
    with_se = read("SNP A1 BETA SE P / a A 5 0.1 0").table
    assert with_se["LOG_P"][0] == pytest.approx(norm.logsf(50) + math.log(2))


def test_a_correlation_survives_an_underflowing_p(read):
    z = read("CHR BP A1 A2 Sign N P / 1 1 A G 1 100 0.02217 / 1 2 A G -1 5000 1e-299 / 1 3 A G -1 5000 1e-301").table[
        "Z"
    ]
    assert z[0] / math.sqrt(z[0] ** 2 + 98) == pytest.approx(0.22858076, abs=1e-8)
    assert 1.002 < z[2] / z[1] < 1.005


def test_the_base_of_a_logged_p_is_taken_from_the_effects(truth):
    for header in ("LOG10P=ln", "LOG_P=mlog", "P=plog"):
        gwas = read_gwas(in_layout(truth, f"SNP=id A1=ea BETA=b SE=se {header}"))
        np.testing.assert_allclose(gwas.table["LOG_P"], truth["ln"])


def test_a_logarithm_of_unknown_base_must_be_named(read):
    text = "SNP A1 BETA LOG_P / a A 0.1 -2"
    with pytest.raises(DataError, match="--column log10_p=LOG_P or"):
        read(text)
    assert read(text, column=("log10_p=LOG_P",)).table["LOG_P"][0] == pytest.approx(math.log(0.01))


def test_the_n_of_plinks_meta_analysis_counts_studies(read):
    gwas = read("CHR BP SNP A1 A2 N P P(R) BETA BETA(R) Q I / 1 5 a A G 3 0.05 0.1 0.2 0.2 0.9 0")
    assert gwas.n_kind == "none" and gwas.table["BETA"][0] == 0.2


@pytest.mark.parametrize(
    ("about", "binary", "n"),
    [
        ("TotalControls=1e+05,StudyType=Continuous", False, 100_000),
        ("TotalSamples=5000,StudyType=Continuous", False, 5000),
        ("TotalControls=900,TotalCases=100,StudyType=CaseControl", True, 360),
        ("TotalSamples=5000,StudyType=CaseControl", True, 5000),
    ],
)
def test_the_header_of_a_gwas_vcf_gives_n_and_the_kind_of_trait(read, about, binary, n):
    table = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT t / 1 5 a G A . PASS . ES:SE 0.1:0.1"
    gwas = read(f"##SAMPLE=<ID=t,{about}> / {table}")
    assert (gwas.binary, gwas.table["N"][0]) == (binary, pytest.approx(n))


def test_an_n_far_from_the_files_gets_a_warning(read, caplog):
    assert read("SNP A1 Z N / a A 1 6000", n=5000).table["N"][0] == 5000 and "in its place" not in caplog.text
    assert read("SNP A1 Z N / a A 1 6000", n=600).table["N"][0] == 600 and "in its place" in caplog.text


def test_other_spellings_of_additive_and_of_failure(read):
    assert read("SNP A1 Z TEST / a A 1 additive / b A 1 dominant").table["ID"].to_list() == ["a"]
    gwas = read("hm_rsid hm_effect_allele hm_beta standard_error hm_code / a A 1 1 10 / b A 1 1 19")
    assert gwas.dropped["ID"].to_list() == ["b"]


def test_a_missing_or_rounded_se_comes_from_limits_or_p(read):
    table = read("SNP A1 OR L95 U95 / a A 2 1 4").table
    assert table["SE"][0] == pytest.approx(math.log(2) / 1.959964)
    table = read("SNP A1 BETA SE P / a A 0.001 0.000 0.05 / b A -0.000 0.001 0.8 / c A 0.5 NA 0.05").table
    np.testing.assert_allclose(table["Z"], [1.959964, -0.253347, 1.959964], rtol=1e-5)
    np.testing.assert_allclose(table["BETA"] / table["SE"], table["Z"])


def test_absurd_numbers_are_left_out(read):
    gwas = read("SNP A1 BETA SE N / a A 1 1 9 / b A 1 1e300 9 / c A 1e300 1 9 / d A 1e999 1 9 / e A 1 1 2")
    assert gwas.dropped["ID"].to_list() == list("bcde")


def test_other_tests_and_failed_rows_are_left_out(read, caplog):
    caplog.set_level("INFO", "prstool")
    rows = "1 1 a A G A ADD 9 1 1 . / 1 1 a A G A age 9 1 1 . / "
    rows += "1 2 b A G G ADD 9 NA NA . / 1 3 c A G G ADD 9 1 1 UNFINISHED"
    gwas = read(f"#CHROM POS ID REF ALT A1 TEST OBS_CT BETA SE ERRCODE / {rows}")
    assert gwas.table.select("ID", "A2").rows() == [("a", "G")]
    assert gwas.dropped["REASON"].to_list() == ["no usable effect", "flagged as failed"]
    assert "1 rows whose TEST is not ADD" in caplog.text


def test_chromosome_25_depends_on_the_layout(read):
    rows = "25 1 A 1 / chrx 1 A 1 / 23 1 A 1 / XY 1 A 1 / un 1 A 1"
    assert read(f"CHR BP A1 Z / {rows}").table["CHR"].to_list() == [25, 23, 23, 25, None]
    assert read(f"chromosome base_pair_location effect_allele z / {rows}").table["CHR"][0] == 26


def test_the_side_file_of_gwas_ssf_gives_n_and_the_first_position(tmp_path, read):
    (tmp_path / "gwas-meta.yaml").write_text(
        "coordinate_system: 0-based\nsamples:\n- sample_size: 70\n- sample_size: 30\n"
    )
    assert read("chromosome base_pair_location effect_allele z / 1 9 A 1").table.select("POS", "N").row(0) == (10, 100)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("SNP A1 BETA SE N_case N_ctrl / a A 1 1 100 900", {}),
        ("SNP A1 BETA SE N N_CASES / a A 1 1 1000 100", {}),
        ("SNP A1 OR SE FRQ_A_100 FRQ_U_900 / a A 1 1 0.1 0.1", {}),
        ("SNP A1 OR SE N Neff / a A 1 1 1000 360", {}),
        ("SNP A1 BETA SE N / a A 1 1 1000", {"cases": 100, "controls": 900}),
    ],
)
def test_cases_and_controls_give_the_effective_n(read, text, options):
    gwas = read(text, **options)
    assert gwas.binary and gwas.table["N"][0] == pytest.approx(4 / (1 / 100 + 1 / 900))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("SNP=id A1=ea BETA=or SE=se", "like an odds ratio"),
        ("SNP=id A1=ea OR=b SE=se", "negative values"),
        ("SNP=id A1=ea BETA=b P=mlog", "no P value"),
        ("SNP=id A1=ea BETA=b SE=n P=p", "disagrees with the P value"),
        ("SNP=id A1=ea BETA=b SE=se FREQ=pos", "not between 0 and 1"),
        ("SNP=id A1=ea BETA=b", "no column of standard errors"),
        ("SNP=id A1=ea Coef=b", "not a file of weights"),
        ("CHR=chr SNP=id BP=pos NMISS=n BETA=b SE=se", "no column of effect alleles"),
        ("A1=ea Z=z", "no column of ids"),
        ("x=id y=ea", "no header"),
        ("CHR=chr BP='10.583' A1=ea Z=z", "10.583 is not a position"),
        ("SNP=id A1=ea Z='NA'", "none of its rows"),
        ("SNP=id A1=ea Z=z TEST='DOM'", "additive"),
        (LAYOUTS["BRIGHT, correlations"], "--n"),
        (LAYOUTS["Pan-UKB"], "meta, AFR, EUR. Choose one with --analysis"),
    ],
)
def test_a_gwas_that_cannot_be_right_is_refused(tmp_path, truth, header, message):
    with pytest.raises(DataError, match=message):
        read_gwas(write_gwas(tmp_path / "gwas", truth, header))


def test_top_hits_alone_get_a_warning(truth, caplog):
    read_gwas(in_layout(truth, PLAIN))
    assert "only significant" not in caplog.text
    read_gwas(in_layout(truth.filter(pl.col("p") < 0.05), PLAIN))
    assert "only significant" in caplog.text


ODD_CELLS = ["", "NA", "0", "-1", "1e999", "-inf", "nan", "1e-999", "3000000000", "1,5", "x", '"', "a:b", "1:2:3", "2"]


@pytest.mark.filterwarnings("error")
@settings(max_examples=120)
@given(st.data())
def test_a_damaged_gwas_gives_a_study_or_a_clear_error(tmp_path_factory, truth, panel, data):
    table = in_layout(truth[: data.draw(st.sampled_from([1, 3, 30]))], data.draw(st.sampled_from([*LAYOUTS.values()])))
    cells = np.array([table.columns, *table.cast(str).rows()], object)
    for _ in range(data.draw(st.integers(1, 3))):
        rows = data.draw(st.sampled_from([slice(0, 1), slice(1, 2), slice(1, None), slice(1, None)]))
        cells[rows, data.draw(st.integers(0, table.width - 1))] = data.draw(st.sampled_from(ODD_CELLS))
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(gzip.compress("\n".join(map("\t".join, cells)).encode()))
    try:
        study = load_study(path, panel, StudySettings(n=data.draw(st.sampled_from([None, 1500]))))
    except PrstoolError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(study.genome.select("BETA", "SE", "Z", "LOG_P", "N", "FREQ", "INFO").to_numpy()).all()
        assert (study.genome["SE"] > 0).all()


@needs_reference
@pytest.mark.parametrize(
    ("file", "rows", "first"),
    [
        ("gwas_excerpts/ALSvcf.vcf.gz", 415, (10583, "A", "G", 0.0312)),
        ("gwas_excerpts/bolt_example.stats", 5475, (2748, "T", "A", 0.485396)),
        ("gwas_excerpts/eduAttainOkbay.txt", 93, (100821548, "A", "C", 0.027)),
        ("gwas_excerpts/test_bin_out_firth_Y1.regenie", 1000, (1, "1", "2", 0.0775674)),
        ("prscsx/EAS_sumstats.txt", 1000, (None, "T", "C", -0.0114)),
    ],
)
def test_real_files(file, rows, first):
    table = read_gwas(REFERENCE / "data" / file).table
    assert table.height == rows and table.select("POS", "A1", "A2", "BETA").row(0) == first


@needs_reference
@pytest.mark.parametrize(("population", "shared", "correlation"), [("eur", 796, 0.867), ("eas", 794, 0.249)])
def test_two_height_studies_agree_once_aligned(population, shared, correlation):
    one = read_gwas(REFERENCE / "data/magenpy/ukb_height_chr22.fastGWA.gz").table
    other = read_gwas(REFERENCE / f"data/gwas_excerpts/yengo_2022_height_{population}.txt.gz").table
    match = match_variants(one, other, ("one", "other"))
    assert len(match.query) == shared
    found = np.corrcoef(one["Z"][match.query] * match.sign, other["Z"][match.reference])[0, 1]
    assert found == pytest.approx(correlation, abs=0.001)

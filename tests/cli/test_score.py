import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from prstool.evaluate.scoring.apply import apply_weights
from prstool.io.genotypes.arrays import genotypes_from_array
from tests.cohorts import simulate, write_records, write_vcf
from tests.support import ROOT, mean_imputed, needs_plink, plink, read_tsv, write_bed

VARIANTS, DOSAGES = simulate(variants=240)
RNG = np.random.default_rng(5)
SWAPPED = RNG.random(240) < 0.5
WEIGHTS = VARIANTS.select(
    "ID",
    A1=pl.when(pl.Series(SWAPPED)).then("A2").otherwise("A1"),
    WEIGHT=RNG.normal(size=240).round(4),
    CHR="CHR",
    POS="POS",
    A2=pl.when(pl.Series(SWAPPED)).then("A1").otherwise("A2"),
    A1_FREQ=RNG.uniform(0.1, 0.9, 240).round(3),
)
COPIES = np.where(SWAPPED[:, None], 2 - DOSAGES, DOSAGES)
FILLED = np.where(np.isnan(COPIES), 2 * WEIGHTS["A1_FREQ"].to_numpy()[:, None], COPIES)
SUMS = WEIGHTS["WEIGHT"].to_numpy() @ FILLED


@pytest.fixture
def score(prstool, tmp_path):
    write_bed(tmp_path / "cohort", DOSAGES, VARIANTS)

    def run(weights, *flags, source=("--bfile", "cohort")):
        Path("w.tsv").write_text(weights if isinstance(weights, str) else weights.write_csv(separator="\t"))
        run.said = prstool("score", "--weights", "w.tsv", *source, "--out", "n", *flags).err
        return read_tsv("n.scores.tsv").drop("FID", "IID").to_numpy().squeeze()

    return run


def plink2_sums(*arguments, **options):
    plink("plink2", *arguments, "--out", "theirs", **options)
    return read_tsv("theirs.sscore").select(pl.col("^.*_SUM$").exclude("NAMED_ALLELE_DOSAGE_SUM")).to_numpy().squeeze()


def test_missing_calls_count_as_the_weights_frequency_or_else_the_cohorts(score):
    assert_allclose(score(WEIGHTS.sample(fraction=1, shuffle=True, seed=1)), SUMS, atol=1e-4)
    assert read_tsv("n.scores.tsv").columns == ["FID", "IID", "SCORE"]
    both = score(WEIGHTS.select("ID", "A1", one="WEIGHT", other=-2 * pl.col("WEIGHT")))
    assert_allclose(both, np.outer(WEIGHTS["WEIGHT"].to_numpy() @ mean_imputed(COPIES), [1, -2]), atol=1e-4)
    assert read_tsv("n.scores.tsv").columns == ["FID", "IID", "one", "other"]


@pytest.mark.parametrize("weights", [WEIGHTS, WEIGHTS.drop("CHR", "POS"), WEIGHTS[:100]], ids=["all", "ids", "chr1"])
def test_chromosomes_add_up(weights, score):
    write_bed("chr1", DOSAGES[:120], VARIANTS[:120])
    write_bed("chr2", DOSAGES[120:], VARIANTS[120:])
    parts = [score(weights, "--chr", chromosome, source=("--bfile", "chr{chr}")) for chromosome in (1, 2)]
    assert read_tsv("n.dropped.tsv").is_empty()
    assert_allclose(sum(parts), score(weights), atol=1e-4)


def test_a_table_is_applied_to_an_array_in_python():
    assert_allclose(apply_weights(WEIGHTS, genotypes_from_array(DOSAGES, VARIANTS)).table["SCORE"], SUMS, atol=1e-4)


def test_one_person_scores_as_in_a_batch(score):
    Path("keep").write_text("person7\n")
    assert score(WEIGHTS, "--keep", "keep") == score(WEIGHTS)[7]


def test_losses_are_measured_and_the_largest_named(score):
    write_bed("cohort", DOSAGES[3:], VARIANTS[3:])
    weights = WEIGHTS.with_columns(WEIGHTS["WEIGHT"].clone().scatter([0, 1, 2], [3, -20, 0]))
    score(weights)
    variance = weights.select(pl.col("WEIGHT") ** 2 * pl.col("A1_FREQ") * (1 - pl.col("A1_FREQ"))).to_series()
    shares = variance / variance.sum()
    assert f"Warning: w.tsv: matched 237 of 240 variants, which carry {shares[3:].sum():.1%}" in score.said
    assert f": rs1 ({shares[1]:.1%}), rs0 ({shares[0]:.1%})\n" in score.said
    assert read_tsv("n.dropped.tsv")["ID"].to_list() == ["rs0", "rs1", "rs2"]


def test_dominant_recessive_and_per_genotype_weights(score, prstool):
    text = "rsID,effect_allele,effect_weight,is_dominant,is_recessive,"
    text += "dosage_0_weight,dosage_1_weight,dosage_2_weight,allelefrequency_effect\n"
    text += "rs0,G,2,True,False,,,,0.5\nrs1,C,3,False,True,,,,0.5\nrs2,C,,,,-1,5,7,0.5\n"
    tables = [(2 - DOSAGES[0], [0, 2, 2]), (DOSAGES[1], [0, 0, 3]), (2 - DOSAGES[2], [-1, 5, 7])]
    parts = [np.nan_to_num(np.interp(x, [0, 1, 2], y), nan=np.dot(y, [0.25, 0.5, 0.25])) for x, y in tables]
    assert_allclose(score(text), sum(parts), atol=1e-5)
    said = prstool("score", "--weights", "w.tsv", "--bfile", "cohort", "--write-weights", "--out", "m", exits=1).err
    assert "dominant" in said
    assert [path.name for path in Path().glob("m.*")] == ["m.log"]


@needs_plink
def test_plink_agrees_on_respelled_weights_given_the_same_frequencies(score):
    write_bed("cohort", DOSAGES, VARIANTS.with_columns(ID=pl.format("{}:{}", "CHR", "POS")))
    other_strand = WEIGHTS.with_columns(pl.col("A1", "A2").replace(list("ACGT"), list("tgca")))
    assert_allclose(score(other_strand, "--write-weights"), SUMS, atol=1e-4)
    written = read_tsv("n.weights.tsv")
    written.select("CHR", SNP="ID", A1="A1", A2="A2", MAF="A1_FREQ", NCHROBS=100).write_csv("f.frq", separator="\t")
    known = ["--bfile", "cohort", "--read-freq", "f.frq", "--score"]
    piped = Path("n.weights.tsv").read_bytes()
    assert_allclose(plink2_sums(*known, "/dev/stdin", "header", "cols=+scoresums", input=piped), SUMS, atol=1e-3)
    plink("plink1.9", *known, "/dev/stdin", "header", "sum", "--out", "theirs", input=piped)
    assert_allclose(np.loadtxt("theirs.profile", skiprows=1, usecols=5), SUMS, atol=1e-3)


@needs_plink
@pytest.mark.parametrize(
    ("flag", "file", "making"),
    [
        ("--bfile", "a", ["--make-bed"]),
        ("--pfile", "a", ["--make-pgen"]),
        ("--pfile", "a", ["--make-pgen", "vzs"]),
        ("--bgen", "a.bgen", ["--export", "bgen-1.2", "ref-first"]),
        ("--bgen", "a.bgen", ["--export", "bgen-1.3", "bits=8"]),
        ("--bgen", "a.bgen", ["--export", "bgen-1.1"]),
        ("--vcf", "a.vcf.gz", ["--export", "vcf", "bgz", "vcf-dosage=DS"]),
        ("--vcf", "a.bcf", ["--export", "bcf", "vcf-dosage=DS-force"]),
    ],
)
def test_every_format_scores_as_the_printed_plink_command_does(flag, file, making, score):
    pytest.importorskip({"--bgen": "bgen", "--vcf": "cyvcf2"}.get(flag, "pgenlib"))
    write_vcf("in.vcf", *simulate(variants=240, fractional=True))
    plink("plink2", "--vcf", "in.vcf", "dosage=DS", *making, "--out", "a")
    weights = WEIGHTS.select("ID", "A1", one="WEIGHT", other="A1_FREQ")
    ours = score(weights, "--write-weights", source=(flag, file))
    command = shlex.split(re.search("plink2 (.*)", score.said)[1])
    assert_allclose(ours, plink2_sums(*command), atol=2e-3)


@needs_plink
def test_sex_chromosomes_count_as_in_plink2(score):
    pytest.importorskip("cyvcf2")
    pytest.importorskip("bgen")
    records = [
        "X 5000000 a A G GT:DS 1:0.75 0:0.25 0/1:1.25 1/1",
        "X 5000001 b A G GT 1 0 0/1 0/0",
        "Y 5000000 c A G GT 1 0 . .",
        "MT 50 d A G GT 1 0 1 0",
    ]
    Path("sex").write_text("#IID SEX\nm1 1\nm2 1\nf1 2\nf2 2\n")
    reading = ["--vcf", write_records("in.vcf", ["m1", "m2", "f1", "f2"], records), "dosage=DS", "--update-sex", "sex"]
    plink("plink2", *reading, "--make-pgen", "--export", "bgen-1.2", "--out", "a")
    weights = "ID A1 W\na G 1\nb A 10\nc A 100\nd G 1000\n"
    ours = score(weights, source=("--pfile", "a"))
    assert_allclose(ours, [1001.5, 120.5, 1011.25, 22])
    assert_allclose(ours, plink2_sums("--pfile", "a", "--bad-freqs", "--score", "w.tsv", "header", "cols=+scoresums"))
    assert_allclose(score(weights, source=("--bgen", "a.bgen")), ours, atol=1e-3)
    assert_allclose(score(weights.replace("A 100", "A 0"), source=("--vcf", "in.vcf")), ours - [0, 100, 0, 0])


def test_ids_that_plink_cannot_use_are_pointed_out(score):
    score(WEIGHTS, "--write-weights")
    assert "Warning" not in score.said
    write_bed("cohort", DOSAGES, VARIANTS.with_columns(pl.col("ID").replace({"rs1": ".", "rs2": "rs3"})))
    assert_allclose(score(WEIGHTS, "--write-weights"), SUMS, atol=1e-4)
    assert "3 weighted variants have no id or share one" in score.said


def test_weights_come_from_a_pipe_and_scores_go_to_one(score, tmp_path):
    command = [sys.executable, "-m", "prstool", "score", "--weights", "-", "--bfile", tmp_path / "cohort", "--out", "-"]
    done = subprocess.run(command, input=WEIGHTS.write_csv().encode(), capture_output=True, check=True, cwd=ROOT)
    assert_allclose(read_tsv(done.stdout)["SCORE"], SUMS, atol=1e-4)


def test_a_scoring_file_is_made_without_genotypes_and_scores_the_same(score, prstool):
    score(WEIGHTS)
    converted = prstool("score", "--weights", "w.tsv", "--write-pgs", "--build", "GRCh37", "--out", "-").out
    assert_allclose(score(converted), SUMS, atol=1e-4)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--calibrate --out -", "cannot be -"),
        ("--write-weights --write-pgs --out -", "cannot be -"),
        ("--calibrate --chr 1 --out n", "Leave out --chr"),
        ("--pcs x --out n", "add --calibrate"),
    ],
)
def test_contradictory_options(flags, cause, prstool):
    assert cause in prstool("score", "--weights", "w.weights.tsv", "--bfile", "cohort", *flags.split(), exits=2).err

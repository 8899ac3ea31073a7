"""Faults that only a whole file shows: a lost chromosome, and GWAS that cannot be of one trait."""

import numpy as np
import polars as pl
import pytest

from prstool.ld.concordance import concordance
from tests.cohorts import simulate
from tests.support import EXAMPLE, example_gwas, read_tsv, study_flags, write_bed


@pytest.fixture
def genome(tmp_path):
    """A panel of 22 chromosomes, and a copy that lacks the seventh. Returns a GWAS of them all."""
    variants, dosages = simulate(22 * 500, 120, missing=0)
    variants = variants.with_columns(CHR=np.repeat(np.arange(1, 23), 500))
    kept = (variants["CHR"] != 7).to_numpy()
    write_bed(tmp_path / "whole", dosages, variants)
    write_bed(tmp_path / "part", dosages[kept], variants.filter(kept))
    return variants.drop("CM").with_columns(Z=np.random.default_rng(1).normal(size=len(kept)), N=1000)


@pytest.mark.parametrize("lacking", ["gwas", "part"])
def test_a_fit_refuses_a_lost_chromosome_unless_told(prstool, genome, lacking):
    genome.filter((pl.col("CHR") != 7) | (lacking != "gwas")).write_csv("gwas")
    fit = ["clump", "--sumstats", "gwas", "--ld", "whole" if lacking == "gwas" else "part", "--out", "n"]
    assert f"{lacking}: it has nothing on chromosome 7" in prstool(*fit, exits=1).err
    prstool(*fit, "--chr", "1-6,8-22")


def test_a_cohort_to_keep_to_must_be_whole_but_a_list_need_not(prstool, genome):
    genome.write_csv("gwas")
    genome.filter(pl.col("CHR") != 7).select("ID").write_csv("list")
    fit = ["clump", "--sumstats", "gwas", "--ld", "whole", "--out", "n", "--extract"]
    assert "part: it has nothing on chromosome 7" in prstool(*fit, "part", exits=1).err
    prstool(*fit, "list")


def test_a_gwas_cut_short_is_refused_but_one_chromosome_only_warned_of(prstool, genome):
    fit = ["clump", "--sumstats", "gwas", "--ld", "whole", "--out", "n"]
    genome.filter(pl.col("CHR") <= 5).write_csv("gwas")
    assert "nothing on chromosome 6, 7" in prstool(*fit, exits=1).err
    genome.filter(CHR=22).write_csv("gwas")
    assert "nothing on chromosome 1, 2" in prstool(*fit).err
    assert "nothing on" not in prstool(*fit, "--chr", 22).err


def test_chr_excuses_a_priors_lost_chromosome_too(prstool, genome):
    genome.write_csv("gwas")
    genome.filter(pl.col("CHR") != 7).with_columns(pl.col("Z") * 1.1).write_csv("prior")
    fit = ["brights", "--sumstats", "gwas", "--prior", "prior", "--ld", "whole", "--lambda-count", 2, "--out", "n"]
    assert "prior: it has nothing on chromosome 7" in prstool(*fit, exits=1).err
    prstool(*fit, "--chr", "1-6,8-22")


def test_fits_to_each_chromosomes_gwas_are_not_taken_for_rivals(prstool):
    for chromosome in (1, 2, 3):
        read_tsv(example_gwas("AFR")).filter(pl.col("#CHROM") == chromosome).write_csv("gwas")
        prstool("clump", "--sumstats", "gwas", "--ld", EXAMPLE / "panel/AFR", "--out", f"fit{chromosome}")
    people = ["--bfile", EXAMPLE / "cohort/AFR", "--tune", EXAMPLE / "pheno/AFR_tune.tsv", "--trait", "height"]
    assert "not shards of one fit" in prstool("validate", "fit{chr}.models", *people, "--out", "n", exits=1).err


def test_weights_in_many_files_must_all_be_there(prstool, genome):
    weights = genome.select("ID", "A1", WEIGHT="Z", CHR="CHR").filter(pl.col("CHR") != 7)
    weights.drop("CHR").write_csv("joined")
    for (chromosome,), part in weights.group_by("CHR"):
        part.drop("CHR").write_csv(f"w{chromosome}")
    score = ["score", "--bfile", "whole", "--out", "n", "--weights"]
    assert "w{chr}: it has nothing on chromosome 7" in prstool(*score, "w{chr}", exits=1).err
    assert "joined: it has nothing on chromosome 7" in prstool(*score, "joined").err


def test_a_shard_of_weights_without_chromosomes_reports_what_was_lost(prstool, genome):
    absent = pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.col("ID") + "x").otherwise("ID")
    genome.select(absent.alias("ID"), "A1", WEIGHT="Z").write_csv("weights")
    printed = prstool("score", "--weights", "weights", "--bfile", "whole", "--chr", 3, "--out", "n")
    assert "matched 5,500 of 11,000" in printed.err


@pytest.mark.parametrize("unused", [["N"], ["N", "CHR", "POS"]])
def test_a_score_refuses_a_lost_chromosome_unless_told(prstool, genome, unused):
    genome.drop(unused).rename({"Z": "WEIGHT"}).write_csv("weights")
    score = ["score", "--weights", "weights", "--bfile", "part", "--out", "n"]
    assert "part: it has nothing on chromosome 7" in prstool(*score, exits=1).err
    prstool(*score, "--chr", "1-6,8-22")


def test_a_sparse_file_may_lack_a_chromosome(prstool, genome):
    genome.filter(pl.col("CHR") != 7, pl.col("POS") % 9000 == 0).write_csv("gwas")
    assert "nothing on" not in prstool("clump", "--sumstats", "gwas", "--ld", "whole", "--out", "n").err


def test_concordance_is_standard_normal_for_unrelated_traits():
    random, variants = np.random.default_rng(2), pl.DataFrame({"CHR": 1, "POS": np.arange(2000) * 100_000})
    found = [concordance(variants, random.standard_t(3, 2000) * random.normal(size=2000)) for _ in range(400)]
    assert abs(np.mean(found)) < 0.15 and np.std(found) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("command", ["check", "clump", "joint", "bridge-stage2"])
def test_gwas_whose_effects_oppose_each_other_are_refused(prstool, tmp_path, command):
    variants, dosages = simulate(300, 120, missing=0)
    variants = variants.with_columns(pl.col("POS") * 2000)
    write_bed(tmp_path / "panel", dosages, variants)
    random = np.random.default_rng(3)
    shared = random.normal(0, 2, 300)
    for name, sign in {"base": 1, "right": 1, "wrong": -1}.items():
        variants.drop("CM").with_columns(Z=sign * shared + random.normal(size=300), N=5000).write_csv(name)
    if command == "bridge-stage2":
        prstool("bridge-stage1", "--sumstats", "base", "--ld", "panel", "--out", "base")
        prstool("validate", "base.models", "--tune-sumstats", "right", "--ld", "panel", "--no-report", "--out", "base")

    def fit(target, exits):
        flags = ["--sumstats", f"B={target}", "--sumstats", "A=base", *["--target", "B"] * (command == "joint")]
        if command == "bridge-stage2":
            flags = ["--base", "base.models", "--base-tuning", "base.tuning.tsv", "--sumstats", target]
        return prstool(command, *flags, "--ld", "panel", "--out", "n", exits=exits).err

    fit("right", 0)
    assert "its effects run against those of" in fit("wrong", 1)


def test_one_gwas_cannot_serve_two_populations(prstool):
    again = ["--sumstats", f"EAS={example_gwas('EUR')}", "--ld", f"EAS={EXAMPLE}/panel/EUR"]
    assert "same GWAS" in prstool("s4", *study_flags("EUR", named=True), *again, "--out", "n", exits=1).err
    prior = ["--prior", example_gwas("EUR"), "--prior-ld", EXAMPLE / "panel/EUR"]
    assert "same GWAS" in prstool("brights", *study_flags("EUR"), *prior, "--out", "n", exits=1).err


def test_a_gwas_is_known_by_its_statistics_and_not_by_its_file(prstool):
    read_tsv(example_gwas("EUR")).reverse().write_csv("copy")
    fit = ["clump", *study_flags("EUR", named=True), "--ld", f"B={EXAMPLE}/panel/EUR", "--out", "n"]
    assert "same GWAS" in prstool(*fit, "--sumstats", "B=copy", exits=1).err

    both = read_tsv(example_gwas("EUR")).drop("T_STAT", "P")
    noise = np.random.default_rng(4).normal(size=both.height)
    both.with_columns(OTHER=pl.col("BETA") + pl.col("SE") * noise).write_csv("both")
    two = ["--sumstats", "A=both", "--sumstats", "B=both", "--column", "B=beta=OTHER"]
    prstool("clump", *two, "--ld", EXAMPLE / "panel/EUR", "--no-check-ld", "--out", "n")


def test_an_impossible_heritability_points_at_n(prstool):
    read_tsv(example_gwas("EUR")).with_columns(pl.col("BETA") * 3).drop("T_STAT", "P").write_csv("gwas")
    printed = prstool("joint", "--sumstats", "gwas", "--ld", EXAMPLE / "panel/EUR", "--n", 300, "--out", "n")
    assert "N is probably too small" in printed.err

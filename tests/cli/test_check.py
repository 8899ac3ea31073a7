import gzip
from pathlib import Path

import polars as pl
import pytest

from prstool.io.matching.builds import likely_build
from prstool.pipeline.example import write_example
from tests.support import EXAMPLE, ROOT, example_gwas, read_tsv, study_flags


def test_a_pair_of_files_is_described(prstool):
    printed = prstool("check", *study_flags("AFR", "disease"), "--maf", 0.05, "--out", "checked").out
    for words in (
        "plink2 --glm",
        "Effect allele  A1",
        "log odds ratios",
        "Effective N    1,2",
        "correlation 0.99",
        "MB",
    ):
        assert words in printed
    rare = read_tsv("checked.dropped.tsv").filter(pl.col("REASON").str.contains("MAF")).height
    assert rare and f"{rare}: MAF below 0.05" in printed


def test_a_config_is_described_and_nothing_is_written(prstool):
    printed = prstool("check", ROOT / "configs/example.toml").out
    assert [line[:4] for line in printed.splitlines() if " with " in line and line[0] != " "] == [
        "AFR:",
        "EUR:",
        "EAS:",
    ]
    assert not list(Path().iterdir())


def test_options_may_be_for_one_population(prstool):
    flags = [*study_flags("AFR", named=True), *study_flags("EUR", named=True)]
    first, second, *_ = prstool("check", *flags, "--column", "EUR=freq=", "--n", "EUR=777").out.split("\n\n")
    assert "none to compare" in second and " 777\n" in second
    assert "none to compare" not in first and " 777\n" not in first


def test_the_kind_of_effect_may_be_one_populations(prstool):
    flags = [*study_flags("AFR", named=True), *study_flags("EUR", named=True)]
    first, second, *_ = prstool("check", *flags, "--effect", "EUR=log-odds").out.split("\n\n")
    assert "log odds" in second and "log odds" not in first
    assert "choose from auto" in prstool("check", *flags, "--effect", "odds", exits=2).err


def test_a_config_is_checked_as_run_would_and_takes_no_flags(prstool, tmp_path):
    config = write_example(tmp_path)
    assert "--maf means nothing without --sumstats" in prstool("check", config, "--maf", 0.4, exits=2).err
    config.write_text(config.read_text().replace("fst = 0.15", "fst = 15"))
    assert "--fst is 15" in prstool("check", config, exits=2).err


@pytest.mark.parametrize("arguments", [["--quiet"], ["--sumstats", "a"], ["a.toml", *study_flags("AFR")]])
def test_either_a_config_or_a_pair(prstool, arguments):
    assert "either a config" in prstool("check", *arguments, exits=2).err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda packed: packed[: len(packed) // 2], "cut short"),
        (lambda packed: gzip.decompress(packed)[:5000], "cells where the others have"),
        (lambda packed: b"", "empty"),
        (lambda packed: gzip.decompress(packed).partition(b"\n")[0], "no rows"),
        (lambda packed: b"CHR BP SNP A1 Z N\n9 1 x A 1 99\n", "no variant in common"),
    ],
)
def test_a_broken_gwas_gives_one_paragraph_and_no_output(prstool, damage, message):
    Path("gwas").write_bytes(damage(example_gwas("AFR").read_bytes()))
    flags = ["--sumstats", "gwas", "--ld", EXAMPLE / "panel/AFR", "--out", "out", "--quiet"]
    (error,) = prstool("clump", *flags, exits=1).err.splitlines()
    assert error.startswith("Error: gwas: ") and message in error
    assert sorted(path.name for path in Path().iterdir()) == ["gwas", "out.log"]


def test_positions_beyond_a_chromosomes_end_tell_the_build():
    builds = [likely_build(pl.DataFrame({"CHR": [code], "POS": [at]})) for code, at in [(22, 51e6), (17, 83e6), (1, 5)]]
    assert builds == ["GRCh37", "GRCh38", None]

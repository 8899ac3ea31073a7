from pathlib import Path

import numpy as np
import polars as pl
import pytest

from prstool.io.annotations.clumps import clumps_table, read_clumps
from prstool.io.tables.table import write_table
from prstool.ld.clumping import ClumpRule, clump
from prstool.ld.study import open_ld
from tests.support import EXAMPLE, needs_plink, plink, read_bed, write_bed


def panel_with_p(folder, missing=0.0, chromosome=None):
    """The example's panel with gaps, and coarse P values so that ties and thresholds are met."""
    rng = np.random.default_rng(3)
    bim, dosages = read_bed(EXAMPLE / "panel" / "EUR")
    bim = bim.with_columns(POS=(pl.col("POS") // 1000 + pl.int_range(pl.len())) * 1000 + 1000)
    males = np.arange(dosages.shape[1]) % 2 == 0
    if chromosome:
        bim, dosages = bim.head(500).with_columns(CHR=chromosome), dosages[:500]
        dosages[:, males] = 2 * (dosages[:, males] > 0)
    dosages[rng.random(dosages.shape) < missing * (rng.random((len(dosages), 1)) < 0.5)] = np.nan
    prefix = write_bed(folder / "panel", dosages, bim)
    Path(f"{prefix}.fam").write_text("".join(f"p{at} p{at} 0 0 {2 - male} -9\n" for at, male in enumerate(males)))
    p = np.maximum(np.round(rng.random(bim.height) ** 2, 2), 0.001)
    write_table(bim.select(SNP="ID", P=p), folder / "p.txt")
    return prefix, bim.with_columns(LOG_P=np.log(p), BETA=0.0, ROW=pl.int_range(pl.len()))


@needs_plink
@pytest.mark.parametrize(("missing", "chromosome"), [(0, None), (0.1, None), (0.05, 23)])
@pytest.mark.parametrize(
    "rule",
    [
        ClumpRule(1, 1, 0.1, 250),
        ClumpRule(0.1, 0.1, 0.01, 1000),
        ClumpRule(0.5, 0.5, 0.5, 20),
        ClumpRule(0.01, 0.6, 0.8, 50),
    ],
)
def test_clumps_are_plinks(tmp_path, rule, missing, chromosome):
    prefix, variants = panel_with_p(tmp_path, missing, chromosome)
    options = [part for name, value in vars(rule).items() for part in (f"--clump-{name}", value)]
    plink("plink1.9", "--bfile", prefix, "--clump", tmp_path / "p.txt", *options, "--out", prefix)
    rows = [line.split() for line in Path(f"{prefix}.clumped").read_text().splitlines()[1:] if line.strip()]
    theirs = [(row[2], row[-1].replace("(1)", "").replace("NONE", ".")) for row in rows]
    lead_of = clump(variants, open_ld(prefix), rule)
    assert clumps_table(variants, lead_of).select("ID", "MEMBERS").rows() == theirs
    np.testing.assert_array_equal(read_clumps(f"{prefix}.clumped", variants), lead_of)


def test_a_cache_clumps_by_dosage_correlation(prstool, tmp_path):
    prefix, variants = panel_with_p(tmp_path)
    (tmp_path / "blocks.bed").write_text("chr start stop\n1 0 999999999\n")
    prstool("ld", "--bfile", prefix, "--blocks", "blocks.bed", "--chr", 1, "--out", "one")
    cache = open_ld(tmp_path / "one.ld")
    rows = variants.join(cache.variants, on="ID", how="semi", maintain_order="left")
    r2 = np.corrcoef(read_bed(prefix)[1][rows["ROW"]]) ** 2
    position = rows["POS"].to_numpy()
    expected = np.full(rows.height, -1)
    for lead in np.argsort(rows["LOG_P"].to_numpy(), kind="stable"):
        if expected[lead] < 0:
            expected[(expected < 0) & (r2[lead] >= 0.2) & (abs(position - position[lead]) < 100_000)] = lead
    rows = rows.with_columns(pl.col("LOG_P") - 1, ROW=pl.int_range(pl.len()))
    np.testing.assert_array_equal(clump(rows, cache, ClumpRule(1, 1, 0.2, 100)), expected)


def test_a_p_too_small_for_a_float_is_written_and_the_table_reads_back(tmp_path):
    _, variants = panel_with_p(tmp_path)
    variants = variants.head(3).with_columns(LOG_P=np.array([-2, np.log(2.5) - 400 * np.log(10), np.log(0.001)]))
    lead_of = np.array([1, 1, 2])
    table = clumps_table(variants, lead_of)
    assert table["P"].to_list() == ["2.5e-400", "1.0e-3"]
    write_table(table, tmp_path / "clumps.tsv")
    np.testing.assert_array_equal(read_clumps(tmp_path / "clumps.tsv", variants), lead_of)

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from prstool.ld.study import open_ld
from tests.cohorts import simulate

h5py = pytest.importorskip("h5py")

VARIANTS, DOSAGES = simulate(variants=60, missing=0)
INFO = VARIANTS.select(CHR=1, SNP="ID", BP="POS", A1="A1", A2="A2", MAF=DOSAGES.mean(axis=1) / 2)
BLOCKS = np.split(np.arange(60), [3, 3, 6, 9, 12, 15, 18, 21, 24, 27])  # one is empty, and blk_10 sorts before blk_2
LABELS = np.repeat(np.arange(len(BLOCKS)), list(map(len, BLOCKS)))
LD = np.corrcoef(DOSAGES) * (LABELS[:, None] == LABELS)


def write_panel(matrix=LD, folder="ldblk_1kg_afr", info=INFO):
    Path(folder).mkdir()
    if info is not None:
        info.write_csv(f"{folder}/snpinfo_1kg_hm3", separator="\t")
    with h5py.File(f"{folder}/ldblk_1kg_chr1.hdf5", "w") as file:
        for number, rows in enumerate(BLOCKS, 1):
            file[f"blk_{number}/ldblk"] = matrix[np.ix_(rows, rows)]
            file[f"blk_{number}/snplist"] = np.array([f"rs{row}" for row in rows], "S")
    return folder


def imported():
    cache = open_ld("n.ld")
    return cache, cache.pairs(np.arange(cache.variants.height)).matrix()


def test_a_panel_becomes_a_cache(prstool):
    prstool("ld", "--prscs", write_panel(), "--out", "n")
    cache, matrix = imported()
    assert cache.size == 661
    assert cache.variants.select("POS", "ID", "A1", "A2").rows() == VARIANTS.select("POS", "ID", "A1", "A2").rows()
    assert_allclose(cache.describe(np.arange(60))["A1_FREQ"], INFO["MAF"])
    assert_allclose(matrix, LD, atol=1e-6)


def test_the_flips_of_the_list_for_several_populations_sign_the_ld(prstool):
    flips = np.where(np.arange(60) % 3, 1, -1)
    columns = {"FRQ_EUR": pl.lit(0.5), "FRQ_AFR": "MAF", "FLP_EUR": pl.lit(1), "FLP_AFR": flips}
    INFO.with_columns(**columns).drop("MAF").write_csv("snpinfo_mult_1kg_hm3", separator="\t")
    prstool("ld", "--prscs", write_panel(LD * np.outer(flips, flips), info=None), "--maf", 0.2, "--out", "n")
    common = np.abs(INFO["MAF"].to_numpy() - 0.5) <= 0.3
    assert 10 < common.sum() < 60
    assert_allclose(imported()[1], LD[np.ix_(common, common)], atol=1e-6)


def test_large_blocks_are_cut_and_indefinite_ones_mended(prstool):
    broken = LD.copy()
    broken[:3, :3] = [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]
    prstool("ld", "--prscs", write_panel(broken), "--max-block", 12, "--out", "n")
    cache, matrix = imported()
    blocks = cache.stored_blocks(np.arange(60))
    assert np.bincount(blocks).max() <= 12
    assert np.linalg.eigvalsh(matrix).min() > -1e-6
    assert_allclose(matrix[3:, 3:], (LD * (blocks[:, None] == blocks))[3:, 3:], atol=1e-6)


def test_refusals_name_their_cause_and_leave_no_cache(prstool):
    def refusal(folder, *flags):
        return prstool("ld", "--prscs", folder, *flags, "--out", "n", exits=1).err

    assert "no files ldblk" in refusal("absent")
    assert "--people" in refusal(write_panel(folder="mine_1kg_eur"))
    assert "holds the alleles" in refusal(write_panel(folder="a_eur", info=None), "--people", 9)
    assert "once each" in refusal(write_panel(folder="b_eur", info=INFO[1:]), "--people", 9)
    assert "not correlations" in refusal(write_panel(LD * np.nan, "c_eur"), "--people", 9)
    elsewhere = pl.concat([INFO, INFO[:1].with_columns(CHR=2, SNP=pl.lit("other"))])
    assert "no file for chromosome 2" in refusal(write_panel(folder="d_eur", info=elsewhere), "--people", 9)
    with h5py.File(f"{write_panel()}/ldblk_1kg_chr1.hdf5", "a") as file:
        del file["blk_3"]
    assert "blk_3" in refusal("ldblk_1kg_afr")
    path = Path("mine_1kg_eur/ldblk_1kg_chr1.hdf5")
    path.write_bytes(path.read_bytes()[:5000])
    assert "cannot be read" in refusal("mine_1kg_eur", "--people", 100)
    assert not Path("n.ld").exists()

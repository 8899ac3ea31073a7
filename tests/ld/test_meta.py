from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from prstool.ld.meta import meta_analyse
from prstool.ld.settings import StudySettings
from prstool.ld.study import load_study
from prstool.ld.union import union_variants
from tests.support import EXAMPLE, example_gwas, read_tsv


@pytest.fixture(scope="module")
def studies():
    eur, afr = (load_study(example_gwas(name), f"{EXAMPLE}/panel/{name}") for name in ("EUR", "AFR"))
    return [eur.with_genome(eur.genome[100:]), afr.with_genome(afr.genome[:-100])]


def with_other_allele(study):
    swapped = study.genome.with_columns(-pl.col("BETA", "Z"), FREQ=1 - pl.col("FREQ"), A1="A2", A2="A1")
    return study.with_genome(swapped)


def test_the_union_has_each_variant_once_in_order(studies):
    union = union_variants(studies)
    variants, rows, signs = union.variants, union.rows, union.signs
    assert sorted(variants["ID"]) == sorted({*studies[0].genome["ID"], *studies[1].genome["ID"]})
    assert variants.equals(variants.sort("CHR", "POS"))
    for study, own, sign in zip(studies, rows, signs, strict=True):
        assert variants["ID"].filter(own >= 0).equals(study.genome["ID"][own[own >= 0]])
        assert np.array_equal(sign == 0, own < 0)


def test_effects_are_averaged_by_inverse_variance(studies):
    meta = meta_analyse(studies).variants
    stacked = pl.concat(study.genome for study in studies).with_columns(W=pl.col("SE") ** -2)
    plain = stacked.group_by("ID").agg(
        pl.col("BETA", "FREQ").mul(pl.col("W")).sum() / pl.col("W").sum(), pl.sum("N"), SE=pl.col("W").sum() ** -0.5
    )
    plain = meta.select("ID").join(plain, on="ID", maintain_order="left")
    for column in ("BETA", "SE", "FREQ", "N"):
        np.testing.assert_allclose(meta[column], plain[column], atol=1e-12)
    np.testing.assert_allclose(meta["LOG_P"], stats.chi2.logsf(meta["Z"] ** 2, 1), atol=1e-9)


def test_the_allele_that_a_study_counts_changes_nothing(studies):
    plain = meta_analyse(studies)
    swapped = meta_analyse([studies[0], with_other_allele(studies[1])])
    shared = (plain.rows >= 0).all(axis=0)
    for column in ("BETA", "FREQ"):
        np.testing.assert_allclose(swapped.variants[column].filter(shared), plain.variants[column].filter(shared))
    np.testing.assert_allclose(swapped.with_ld_of(1).genome["Z"], -plain.with_ld_of(1).genome["Z"])


def test_other_trait_units_are_converted_but_log_odds_are_not(studies):
    tenfold = studies[1].with_genome(studies[1].genome.with_columns(pl.col("BETA", "SE") * 10))
    plain = meta_analyse(studies).variants["Z"]
    assert np.corrcoef(meta_analyse([studies[0], tenfold]).variants["Z"], plain)[0, 1] > 0.999
    odds = meta_analyse([replace(study, binary=True) for study in (studies[0], tenfold)])
    assert np.median(odds.shares[1]) < 0.02


def test_a_lifted_gwas_is_not_lifted_again(studies, tmp_path):
    pytest.importorskip("liftover")
    chain = "".join(f"chain 1 chr{c} 9999999 + 0 9000000 chr{c} 9999999 + 7 9000007 {c}\n9000000\n\n" for c in "1234")
    (tmp_path / "shift.chain").write_text(chain)
    shifted = read_tsv(example_gwas("AFR")).with_columns(pl.col("POS") - 7)
    lifted = load_study(shifted, EXAMPLE / "panel/AFR", StudySettings(liftover=str(tmp_path / "shift.chain")))
    lifted = lifted.with_genome(lifted.genome[:-100])
    assert np.array_equal(union_variants([studies[0], lifted]).rows, union_variants(studies).rows)

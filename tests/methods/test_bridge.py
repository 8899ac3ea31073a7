from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import integrate, special, stats

from prstool.io.gwas.read import read_gwas
from prstool.io.models import Model
from prstool.ld.settings import StudySettings
from prstool.ld.study import load_study
from prstool.methods.bridge import ranking
from prstool.methods.bridge.settings import Stage1Settings, Stage2Settings
from prstool.methods.bridge.stage1 import fit_bridge_stage1
from prstool.methods.bridge.stage2 import fit_bridge_stage2
from tests.support import EXAMPLE, REFERENCE, example_gwas, mean_imputed, needs_reference, read_bed, read_tsv, write_bed

AUTHORS = REFERENCE / "data" / "bridgeprs"
GOLDEN = REFERENCE / "golden" / "bridge"


def candidate(candidates, **parameters):
    chosen = candidates.table.with_row_index().filter(
        (pl.col(name.rstrip("_")) / value - 1).abs() < 1e-9 if value else pl.col(name) == 0
        for name, value in parameters.items()
    )
    return chosen["index"][0]


def loci_of(candidates):
    return candidates.variants.with_row_index().with_columns(LOCUS=pl.col("LEAD").cum_sum()).partition_by("LOCUS")


def plain_terms(study, population, ids):
    """Φ, v and b straight from the panel's files."""
    bim, dosages = read_bed(EXAMPLE / "panel" / population)
    x = mean_imputed(dosages[[bim["ID"].index_of(name) for name in ids]])
    v = x.mean(axis=1) * (1 - x.mean(axis=1) / 2)
    beta = dict(study.genome.select("ID", "BETA").iter_rows())
    return np.atleast_2d(np.cov(x)), v, v * [beta[name] for name in ids]


@pytest.fixture(scope="module")
def studies():
    return {name: load_study(example_gwas(name), EXAMPLE / "panel" / name) for name in ("EUR", "AFR")}


@pytest.fixture(scope="module")
def base(studies):
    return Model("EUR", fit_bridge_stage1(studies["EUR"]))


def test_stage_1_solves_the_ridge_system_of_each_locus(studies, base):
    column = base.candidates.columns[candidate(base.candidates, lambda_=0.5, alpha=0.75)]
    loci = loci_of(base.candidates)
    assert max(map(len, loci)) > 20
    for locus in loci[::3]:
        phi, v, b = plain_terms(studies["EUR"], "EUR", locus["ID"])
        expected = np.linalg.solve(phi + 0.5 * np.diag(v**0.75), b)
        np.testing.assert_allclose(base.candidates.weights[locus["index"], column], expected, atol=1e-7)


def test_stage_2_conditions_on_the_variants_that_the_target_lacks(studies, base):
    target = studies["AFR"].with_genome(studies["AFR"].genome.gather_every(2))
    prior = candidate(base.candidates, lambda_=2, alpha=0.5)
    fitted = fit_bridge_stage2(base, prior, target, Stage2Settings(tau=(3.0,), trait_variance=1.0))
    row_of = {name: row for row, name in enumerate(fitted.variants["ID"])}
    partial = 0
    for locus in loci_of(base.candidates):
        a = np.array([name in row_of for name in locus["ID"]])
        if not a.any():
            continue
        partial += not a.all()
        phi1, v1, b1 = plain_terms(studies["EUR"], "EUR", locus["ID"])
        omega1 = phi1 + 2 * np.diag(v1**0.5)
        means = np.linalg.solve(omega1, b1)
        precision = omega1[np.ix_(a, a)]
        prior_mean = means[a] + np.linalg.solve(precision, omega1[np.ix_(a, ~a)] @ means[~a])
        phi2, _, b2 = plain_terms(target, "AFR", locus["ID"].filter(a))
        omega2 = 3 * precision + phi2
        expected = np.linalg.solve(omega2, 3 * precision @ prior_mean + b2)
        rows = [row_of[name] for name in locus["ID"].filter(a)]
        np.testing.assert_allclose(fitted.weights[rows, 0], expected, atol=1e-6)
        k, n = a.sum(), target.n * 4
        tail = stats.f.logsf((n - k) * (expected @ omega2 @ expected) / k, k, n - k)
        if np.isfinite(tail):
            np.testing.assert_allclose(fitted.ranks[rows, 0], tail, rtol=1e-4, atol=1e-6)
    assert partial > 5


@pytest.mark.parametrize(("k", "n", "quadratic"), [(1, 1e5, 0.05), (7, 7e5, 0.01), (40, 3e4, 0.2)])
def test_the_tail_that_underflows_equals_quadrature(k, n, quadratic):
    p, q, x = k / 2, (n - k) / 2, quadratic / (quadratic + 1)

    def log_density(t):
        return (p - 1) * np.log(t) + (q - 1) * np.log1p(-t) - special.betaln(p, q)

    relative, _ = integrate.quad(lambda t: np.exp(log_density(t) - log_density(x)), x, x + 60 / q)
    expected = log_density(x) + np.log(relative)
    assert expected < -600
    assert ranking.log_f_tail(np.array([quadratic]), k, n, 1.0)[0] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", ["base-p", "target-min-p", "target-f", "target-f-reduced"])
def test_each_other_ranking_equals_its_plain_formula(studies, base, name):
    target = studies["AFR"]
    fitted = fit_bridge_stage2(base, 0, target, Stage2Settings(ranking=name, trait_variance=1.0))
    locus = max(loci_of(fitted), key=len)
    phi, _, b = plain_terms(target, "AFR", locus["ID"])
    k, beta = len(b), np.linalg.solve(phi + 0.01 * np.eye(len(b)), b)
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(phi))
    reduced = np.argmax(values.cumsum() > 0.95 * values.sum()) + 1
    sd = np.sqrt(np.diag(phi))
    tests = np.argmax(np.linalg.eigvalsh(phi / np.outer(sd, sd))[::-1].cumsum() > 0.995 * k) + 1
    base_locus = next(other for other in loci_of(base.candidates) if locus["ID"][0] in other["ID"])
    quadratic = (values * (vectors.T @ beta) ** 2)[:reduced].sum()
    expected = {
        "base-p": studies["EUR"].genome.join(base_locus, on="ID")["LOG_P"].min(),
        "target-min-p": target.genome.join(locus, on="ID")["LOG_P"].min() + np.log(tests),
        "target-f": stats.f.logsf((target.n - k) * (b @ beta) / k, k, target.n - k),
        "target-f-reduced": stats.f.logsf((target.n - reduced) * quadratic / reduced, reduced, target.n - reduced),
    }[name]
    assert fitted.ranks[locus["index"][0], 0] == pytest.approx(expected, rel=1e-6)
    kept = fitted.dense(slice(None))[:, candidate(fitted, p=0.01)] != 0
    np.testing.assert_array_equal(kept, fitted.ranks[:, 0] <= np.log(0.01))


def test_pseudo_f_keeps_as_many_loci_as_the_base_p_would(studies, base):
    by_f, by_p = (
        fit_bridge_stage2(base, 0, studies["AFR"], Stage2Settings(ranking=name)) for name in ("pseudo-f", "base-p")
    )
    leads = np.flatnonzero(by_f.variants["LEAD"])
    np.testing.assert_array_equal((by_f.dense(leads) != 0).sum(axis=0), (by_p.dense(leads) != 0).sum(axis=0))
    assert ((by_f.dense(leads) != 0) != (by_p.dense(leads) != 0)).any()


def test_a_base_in_other_units_is_put_on_the_targets_scale(studies):
    gwas = read_gwas(example_gwas("EUR"))
    weights = []
    for unit in (10, 300):
        scaled = replace(gwas, table=gwas.table.with_columns(pl.col("BETA", "SE") * unit))
        model = Model("EUR", fit_bridge_stage1(load_study(scaled, EXAMPLE / "panel" / "EUR")))
        weights.append(fit_bridge_stage2(model, 0, studies["AFR"]).weights)
    np.testing.assert_allclose(*weights, atol=1e-6)


def test_the_allele_that_the_target_panel_counts_changes_nothing(studies, base, tmp_path):
    bim, dosages = read_bed(EXAMPLE / "panel" / "AFR")
    swap = np.random.default_rng(0).random(bim.height) < 0.5
    pick = pl.when(pl.Series(swap))
    bim = bim.with_columns(A1=pick.then("A2").otherwise("A1"), A2=pick.then("A1").otherwise("A2"))
    panel = write_bed(tmp_path / "swapped", np.where(swap[:, None], 2 - dosages, dosages), bim)
    plain, swapped = (
        fit_bridge_stage2(base, 0, study) for study in (studies["AFR"], load_study(example_gwas("AFR"), panel))
    )
    sign = np.where(plain.variants["A1"] == swapped.variants["A1"], 1, -1)
    assert (sign < 0).any()
    np.testing.assert_allclose(plain.dense(slice(None)), swapped.dense(slice(None)) * sign[:, None], atol=1e-6)


def test_thinning_keeps_the_lead_and_the_listed_members_of_large_loci(studies, base, tmp_path):
    listed = base.candidates.variants["ID"].gather_every(3)
    (tmp_path / "list").write_text("\n".join(listed) + "\n")
    thinned = fit_bridge_stage1(studies["EUR"], Stage1Settings(thin_above=10, thin_list=str(tmp_path / "list")))
    for whole, thin in zip(loci_of(base.candidates), loci_of(thinned), strict=True):
        expected = [name for at, name in enumerate(whole["ID"]) if len(whole) <= 10 or at == 0 or name in listed]
        assert thin["ID"].to_list() == expected


def test_a_gwas_with_no_locus_gives_empty_candidates(studies):
    empty = fit_bridge_stage1(studies["EUR"], Stage1Settings(p1=1e-300))
    assert empty.variants.is_empty()
    assert fit_bridge_stage2(Model("EUR", empty), 0, studies["AFR"]).weights_of(0).is_empty()


@pytest.fixture(scope="module")
def authors():
    panel = AUTHORS / "1000G_sample"
    return {
        role: load_study(
            AUTHORS / f"pop_{name}/sumstats/{name}.chr{{chr}}.glm.linear.gz",
            panel / "chr{chr}",
            StudySettings(ld_keep=str(panel / f"{name}_IDs.txt")),
        )
        for role, name in (("base", "EUR"), ("target", "AFR"))
    }


def assert_means_agree(fitted, golden, column, name):
    ours = fitted.variants.with_columns(MEAN=fitted.weights[:, column]).join(golden, left_on="ID", right_on="snp")
    assert ours.height == golden.height == fitted.variants.height
    sign = np.where(ours["A1"] == ours["effect_allele"], 1, -1)
    np.testing.assert_allclose(ours["MEAN"] * sign, ours[name], atol=1e-7)


@needs_reference
@pytest.mark.parametrize("role", ["base", "target"])
def test_loci_and_stage_1_equal_the_authors(authors, role):
    fitted = fit_bridge_stage1(authors[role], Stage1Settings(role=role))
    golden = read_tsv(GOLDEN / f"clumps_{role}.tsv.gz")
    theirs = {lead: set(members.split(",")) - {"."} for lead, members in golden.select("lead", "members").iter_rows()}
    assert {locus["ID"][0]: set(locus["ID"][1:]) for locus in loci_of(fitted)} == theirs
    means = read_tsv(GOLDEN / f"stage1_{role}.tsv.gz")
    for lambda_, alpha in ((0.2, 0), (2, 0.25), (20, 1)):
        column = fitted.columns[candidate(fitted, lambda_=lambda_, alpha=alpha)]
        assert_means_agree(fitted, means, column, f"lambda{lambda_}_alpha{alpha}")


@needs_reference
def test_stage_2_and_its_ranks_equal_the_authors(authors):
    stage1 = fit_bridge_stage1(authors["base"])
    prior = candidate(stage1, lambda_=1, alpha=0.5)
    fitted = fit_bridge_stage2(
        Model("EUR", stage1), prior, authors["target"], Stage2Settings(fst=0.15, trait_variance=0.5)
    )
    means = read_tsv(GOLDEN / "stage2.tsv.gz")
    ranks = means.select("snp", "lead").join(read_tsv(GOLDEN / "stage2_rank.tsv.gz"), on="lead")
    ranks = fitted.variants.join(ranks, left_on="ID", right_on="snp", maintain_order="left")
    for tau in (34, 3.4, 0.34):
        column = fitted.columns[candidate(fitted, tau=tau)]
        assert_means_agree(fitted, means, column, f"tau{tau}")
        np.testing.assert_allclose(-fitted.ranks[:, column], ranks[f"tau{tau}"], rtol=1e-5, atol=1e-6)

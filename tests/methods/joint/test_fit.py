"""Whole fits, on GWAS drawn from the model and on the example data."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from prstool.core.resources import resources
from prstool.ld.settings import StudySettings
from prstool.ld.study import load_study
from prstool.methods.joint import fit
from prstool.methods.joint.evidence import line_up, shared_blocks
from prstool.methods.joint.fit import fit_joint
from prstool.methods.joint.settings import JointSettings
from tests.support import EXAMPLE, example_gwas, mean_imputed, read_bed, read_tsv, study_flags, write_bed

QUICK = JointSettings(target="AFR", sweeps=25)
UNCHECKED = StudySettings(check_ld=False, min_n_share=0)
BOTH = [*study_flags("EUR", named=True), *study_flags("AFR", named=True), "--sweeps", 25]


def study(population, ld=None, settings=UNCHECKED):
    return load_study(example_gwas(population), ld or EXAMPLE / "panel" / population, settings)


@pytest.fixture(scope="module")
def studies():
    return {population: study(population) for population in ("EUR", "AFR")}


@pytest.fixture(scope="module")
def fitted(studies):
    return fit_joint(studies, QUICK)


@pytest.fixture(scope="module")
def cohort():
    bim, dosages = read_bed(EXAMPLE / "cohort" / "AFR")
    return bim, mean_imputed(dosages)


def scores(candidates, cohort):
    bim, dosages = cohort
    rows = bim.with_row_index().join(candidates.weights_of(0), on="ID")
    return (rows["WEIGHT"].to_numpy() * np.where(rows["A1"] == rows["A1_right"], 1, -1)) @ dosages[rows["index"]]


def correlation(one, other):
    return np.corrcoef(one, other)[0, 1]


def simulate(studies, rho, sizes, heritability=0.3, causal=100, seed=0):
    """GWAS whose LD is the cohort's, less its distant noise, and so not the panel's; and the AFR genetic values."""
    rng = np.random.default_rng(seed)
    shared = sorted(set.intersection(*(set(one.genome["ID"]) for one in studies.values())))
    ids, effects = (
        rng.choice(shared, causal, replace=False),
        rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], causal),
    )
    drawn = {}
    for (name, one), own, n in zip(studies.items(), effects.T, sizes, strict=True):
        bim, dosages = read_bed(EXAMPLE / "cohort" / name)
        row = dict(zip(bim["ID"], range(bim.height), strict=True))
        centred = mean_imputed(dosages) - np.nanmean(dosages, axis=1, keepdims=True)
        value = own @ centred[[row[id_] for id_ in ids]]
        typed = centred[[row[id_] for id_ in one.genome["ID"]]]
        unit = typed / np.maximum(np.linalg.norm(typed, axis=1, keepdims=True), 1e-9)
        place = one.genome["CHR"].cast(float).to_numpy() * 1e9 + one.genome["POS"].to_numpy()
        ld = unit @ unit.T * np.exp(-np.abs(place - place[:, None]) / 5e5) * 0.999
        np.fill_diagonal(ld, 1)
        effect = dict(zip(ids, own, strict=True))
        theta = (
            typed.std(axis=1)
            * [effect.get(id_, 0) for id_ in one.genome["ID"]]
            * np.sqrt(n * heritability)
            / value.std()
        )
        z = ld @ theta + np.linalg.cholesky(ld) @ rng.standard_normal(len(ld))
        drawn[name] = one.with_genome(one.genome.with_columns(Z=z, N=float(n)))
    return drawn, value


def test_the_correlation_and_heritability_are_learned(studies):
    facts = {rho: fit_joint(simulate(studies, rho, (4000, 4000))[0], QUICK).facts for rho in (0, 0.95)}
    assert facts[0]["correlation"]["AFR-EUR"] < 0.35 and facts[0.95]["correlation"]["AFR-EUR"] > 0.75
    assert facts[0.95]["heritability"] == pytest.approx({"AFR": 0.3, "EUR": 0.3}, rel=0.3)
    assert min(facts[0.95]["chain_agreement"].values()) > 0.97


def test_a_sparser_trait_has_lower_polygenicity(studies):
    few, many = (fit_joint(simulate(studies, 0.9, (2000, 2000), causal=c)[0], QUICK).facts for c in (5, 600))
    assert 2 * few["polygenicity"] < many["polygenicity"]


@pytest.mark.parametrize(("rho", "least_gain"), [(0.95, 0.05), (0, -0.02)])
def test_a_base_gwas_helps_if_effects_are_shared_and_does_no_harm_if_not(studies, cohort, rho, least_gain):
    drawn, value = simulate(studies, rho, (3000, 500))
    both, alone = (
        correlation(scores(fit_joint(some, QUICK), cohort), value) for some in (drawn, {"AFR": drawn["AFR"]})
    )
    assert both**2 - alone**2 > least_gain


def test_a_huge_gwas_with_a_small_panel_stays_accurate(studies, cohort):
    drawn, value = simulate(studies, 0.9, (1e6, 1e6), heritability=0.02, causal=800)
    candidates = fit_joint(drawn, QUICK)
    assert correlation(scores(candidates, cohort), value) > 0.85
    assert candidates.facts["heritability"]["AFR"] == pytest.approx(0.02, rel=0.4)


def test_flipped_alleles_and_uneven_samples_cost_little(studies, cohort):
    rng = np.random.default_rng(1)
    drawn, value = simulate(studies, 0.9, (4000, 1000))

    def spoil(one):
        z, size = one.genome["Z"].to_numpy(), one.genome.height
        share, sign = rng.choice([1 / 3, 1, 1], size), np.where(rng.random(size) < 0.01, -1, 1)
        z = sign * (np.sqrt(share) * z + np.sqrt(1 - share) * rng.standard_normal(size))
        return one.with_genome(one.genome.with_columns(Z=z, N=pl.col("N") * share))

    clean, spoiled = fit_joint(drawn, QUICK), fit_joint({name: spoil(one) for name, one in drawn.items()}, QUICK)
    assert correlation(scores(spoiled, cohort), value) ** 2 > 0.9 * correlation(scores(clean, cohort), value) ** 2
    assert spoiled.dropped["REASON"].str.contains("contradicts").sum() > 10


def test_a_gwas_of_nonsense_gives_finite_weights(studies):
    one, rng = studies["AFR"], np.random.default_rng(1)
    wild = one.with_genome(one.genome.with_columns(Z=300 * rng.standard_cauchy(one.genome.height), N=1e7))
    candidates = fit_joint(studies | {"AFR": wild}, QUICK)
    assert np.isfinite(candidates.weights).all()
    json.dumps(candidates.facts, allow_nan=False)


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_and_the_order_of_populations_change_nothing(studies, fitted, threads):
    with resources(threads=threads):
        again = fit_joint(dict(reversed(studies.items())), QUICK)
    assert (again.weights == fitted.weights).all() and again.facts == fitted.facts


def test_the_alleles_of_the_base_panel_change_nothing(studies, fitted, tmp_path):
    bim, dosages = read_bed(EXAMPLE / "panel" / "EUR")
    swap = np.arange(bim.height) % 3 == 0
    bim = bim.with_columns(A1=np.where(swap, bim["A2"], bim["A1"]), A2=np.where(swap, bim["A1"], bim["A2"]))
    panel = write_bed(tmp_path / "EUR", np.where(swap[:, None], 2 - dosages, dosages), bim)
    again = fit_joint(studies | {"EUR": study("EUR", panel)}, QUICK)
    sign = np.where(again.variants["A1"] == fitted.variants["A1"], 1, -1)[:, None]
    assert again.weights * sign == pytest.approx(fitted.weights, abs=1e-6)


def test_learning_from_some_blocks_gives_much_the_same_score(studies, fitted, cohort, monkeypatch):
    monkeypatch.setattr(fit, "LEARNING_VARIANTS", 1200)
    assert 0.95 < correlation(scores(fit_joint(studies, QUICK), cohort), scores(fitted, cohort)) < 1 - 1e-9


def test_a_variant_that_the_target_lacks_has_a_weight_unless_the_prior_is_prs_cs(studies, fitted):
    screened = fitted.dropped.filter(pl.col("REASON").str.contains("contradicts"))
    lacking = ~fitted.variants["ID"].is_in([*studies["AFR"].genome["ID"], *screened["ID"]]).to_numpy()
    assert lacking.any() and fitted.weights[lacking, 0].all()
    assert not fit_joint(studies, replace(QUICK, prior="prs-cs")).weights[lacking, 0].any()


def test_a_population_may_lack_a_chromosome(studies, fitted):
    base = studies["EUR"]
    partial = base.with_genome(base.genome.filter(pl.col("CHR") == base.genome["CHR"][0]))
    candidates = fit_joint(studies | {"EUR": partial}, QUICK)
    assert np.isfinite(candidates.weights).all() and candidates.variants["CHR"].equals(
        candidates.variants["CHR"].sort()
    )
    assert set(candidates.weights_of(0)["CHR"]) == set(fitted.variants["CHR"])


def test_caches_with_different_blocks_give_much_the_same_score(prstool, fitted, cohort):
    for population, most in (("EUR", 330), ("AFR", 450)):
        prstool("ld", "--bfile", EXAMPLE / "panel" / population, "--max-block", most, "--out", population)
    cached = fit_joint({name: study(name, f"{name}.ld") for name in ("EUR", "AFR")}, QUICK)
    assert correlation(scores(cached, cohort), scores(fitted, cohort)) > 0.97


def test_blocks_that_all_populations_share_are_kept(prstool, studies, tmp_path):
    variants = studies["AFR"].genome
    edges = [(chromosome, own["POS"][100], own["POS"][350]) for (chromosome,), own in variants.group_by("CHR")]
    (tmp_path / "blocks.bed").write_text("chr\tstart\tstop\n" + "".join(f"{c}\t{a}\t{b}\n" for c, a, b in edges))
    prstool("ld", "--bfile", EXAMPLE / "panel" / "EUR", "--blocks", "blocks.bed", "--out", "EUR")
    evidence = line_up([study("AFR", settings=replace(UNCHECKED, blocks="blocks.bed")), study("EUR", "EUR.ld")])
    blocks = shared_blocks(evidence)
    starts = {evidence.variants.row(block.start)[:2] for block in blocks}
    assert len(blocks) == 3 * len(edges) and {(c, edge) for c, *own in edges for edge in own} <= starts


def test_the_command_writes_the_targets_weights_and_every_populations_candidates(prstool, tmp_path):
    printed = prstool("joint", *BOTH, *study_flags("EAS", named=True), "--target", "AFR", "--out", "fit")
    table, weights = read_tsv("fit.models/candidates.tsv"), read_tsv("fit.weights.tsv")
    assert table.select("population", "FAVOURED").rows() == [("AFR", True), ("EAS", False), ("EUR", False)]
    stored = np.load("fit.models/weights.npy")[:, 0]
    assert weights["WEIGHT"].to_numpy() == pytest.approx(stored[stored != 0], rel=1e-4)
    facts = json.loads((tmp_path / "fit.models/manifest.json").read_text())["facts"]
    assert list(facts["correlation"]) == ["AFR-EAS", "AFR-EUR", "EAS-EUR"]
    assert all(word in printed.err for word in ("Heritability", "Polygenicity", "Correlation", "Chain agreement"))


def test_one_population_needs_no_name_and_a_larger_phi_shrinks_less(prstool):
    prstool("joint", *study_flags("EUR"), "--prior", "prs-cs", "--phi", "1e-6,1e-2", "--sweeps", 25, "--out", "fit")
    assert read_tsv("fit.models/candidates.tsv")["phi"].to_list() == [1e-6, 1e-2]
    typical = np.median(np.abs(np.load("fit.models/weights.npy")), axis=0)
    assert typical[1] > 10 * typical[0] > 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--target: EUR, AFR"),
        (["--target", "SAS"], "--target: EUR, AFR"),
        (["--target", "AFR", "--phi", "0.01"], "--prior prs-cs"),
        ([word for name in "ABCD" for word in ("--sumstats", f"{name}=x", "--ld", f"{name}=y")], "1 to 5 populations"),
    ],
)
def test_bad_usage_is_refused_before_any_work(prstool, tmp_path, flags, message):
    assert message in prstool("joint", *BOTH, *flags, "--out", "fit", exits=2).err
    assert not (tmp_path / "fit.models").exists()

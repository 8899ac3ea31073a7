"""Selection against a plain version that works from dosages and solves every system anew."""

import numpy as np
import polars as pl
import pytest

from prstool.core.arrays import seeded
from prstool.ld.meta import meta_analyse
from prstool.ld.study import load_study
from prstool.methods.s4 import select as selection
from prstool.methods.s4.mixed_ld import MixedPairs
from prstool.methods.s4.quality import adjusted_ld, information_constant, quality_control
from prstool.methods.s4.settings import S4Settings
from prstool.methods.s4.variants import described_variants
from tests.support import EXAMPLE, example_gwas, mean_imputed, read_bed

POPULATIONS = ("EUR", "AFR")


@pytest.fixture(scope="module")
def meta():
    return meta_analyse([load_study(example_gwas(name), f"{EXAMPLE}/panel/{name}") for name in POPULATIONS])


@pytest.fixture(scope="module")
def variants(meta):
    table = described_variants(meta, 0, information_constant(meta.variants), S4Settings())
    return quality_control(table.filter(pl.col("CHR") == table["CHR"][0]), False, "example")[0]


@pytest.fixture(scope="module")
def mixed_r(meta):
    """Each population's centred dosages at length 1/SE, side by side."""
    parts = []
    for name, study in zip(POPULATIONS, meta.studies, strict=True):
        own = meta.variants.select("ID", COUNTED="A1").join(study.genome, on="ID", how="left", maintain_order="left")
        dosages = mean_imputed(read_bed(EXAMPLE / "panel" / name)[1])[own["ROW"].fill_null(0)]
        centred = dosages - dosages.mean(axis=1, keepdims=True)
        length = np.where(own["A1"] == own["COUNTED"], 1, -1) / own["SE"].fill_null(np.inf).to_numpy()
        parts.append(centred * (length / np.maximum(np.linalg.norm(centred, axis=1), 1e-9))[:, None])
    unit = np.hstack(parts) / np.linalg.norm(np.hstack(parts), axis=1, keepdims=True)
    return unit @ unit.T


def plain_groups(variants, mixed_r, threshold, settings):
    z, cm, u, q, f, index = (variants[name].to_numpy() for name in ("Z", "CM", "U", "Q", "F", "INDEX"))
    p, r, groups = np.exp(variants["LOG_P"].to_numpy()), mixed_r[np.ix_(index, index)], []
    ld = adjusted_ld(r, u, settings.damping)
    for j in np.argsort(p / (f * np.minimum(1, q)), kind="stable"):
        if max(p[j], p[j] / (f[j] * q[j])) >= threshold:
            continue
        near = [group for group in groups if abs(cm[group[0]] - cm[j]) < settings.distance]
        closeness = [np.abs(r[j, group]).max() for group in near]
        if max(closeness, default=0) < settings.link_r:
            groups.append([j])
        elif max(closeness) < 0.95:
            target = near[np.argmax(closeness)]
            both = [*target, j]
            joint = np.linalg.solve(ld[np.ix_(both, both)] + settings.ridge * np.eye(len(both)), z[both])
            if np.abs(ld[j, target]).max() < settings.max_r and max(abs(joint) - abs(z[both])) < settings.guard:
                target.append(j)
    return [index[group].tolist() for group in groups]


def groups_of(decided):
    return decided.filter(pl.col("GROUP") > 0).group_by("GROUP").agg("INDEX").sort("GROUP")["INDEX"].to_list()


def test_mixed_ld_is_that_of_the_dosages_side_by_side(meta, variants, mixed_r):
    index = np.flatnonzero(meta.variants["CHR"] == variants["CHR"][0])[::-3]
    assert (meta.rows[:, index] < 0).any()
    everyone = np.arange(len(index))
    found = MixedPairs(meta, index).between(everyone, everyone)
    np.testing.assert_allclose(found, mixed_r[np.ix_(index, index)], atol=1e-6)


@pytest.mark.parametrize("batch", [7, 4096])
@pytest.mark.parametrize("functional", [False, True])
@pytest.mark.parametrize("options", [{}, {"distance": 0.2, "link_r": 0.2, "guard": 1.0}])
def test_every_threshold_has_the_plain_groups(meta, variants, mixed_r, monkeypatch, batch, functional, options):
    monkeypatch.setattr(selection, "_BATCH", batch)
    if functional:
        variants = variants.with_columns(F=seeded(1).lognormal(size=variants.height))
    settings = S4Settings(thresholds=(0.6, 0.15, 0.02), **options)
    for threshold, decided in zip(settings.thresholds, selection.select(meta, variants, settings), strict=True):
        assert groups_of(decided) == plain_groups(variants, mixed_r, threshold, settings) != []


def test_no_group_outgrows_its_limit(meta, variants):
    (decided,) = selection.select(meta, variants, S4Settings(max_group=10))
    assert max(map(len, groups_of(decided))) == 10


def test_quality_control_names_each_fault():
    good = {"A1": "A", "A2": "G", "FREQ": 0.3, "INFO": 0.3, "Q": 0.3, "QUALITY": 0.4, "F": 0.1}
    faults = {"FREQ": 0.996, "INFO": 0.29, "Q": 0.29, "QUALITY": 0.39, "F": 0.0, "A2": "GT"}
    table = pl.DataFrame([good, *(good | {name: value} for name, value in faults.items())])
    kept, dropped = quality_control(table, True, "gwas")
    assert (kept.to_dicts(), dropped["REASON"].n_unique()) == ([good], len(faults))
    assert quality_control(table, False, "gwas")[0].height == 2

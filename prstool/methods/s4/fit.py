"""S4 from studies to candidate models."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs, seeded
from prstool.core.candidates import MODEL_COLUMNS, Candidates
from prstool.core.errors import DataError, UsageError
from prstool.core.parallel import in_parallel
from prstool.core.progress import log
from prstool.core.settings import find_population
from prstool.core.variants import all_dropped, drop_where
from prstool.kernels.grouping import GROUP_FULL, IN_LD, MISMATCHED, SELECTED
from prstool.ld.meta import Meta, meta_analyse
from prstool.ld.union import Studies, by_population, fingerprints_of
from prstool.methods.s4.grid import prior_grid
from prstool.methods.s4.mixed_ld import MixedPairs
from prstool.methods.s4.quality import adjusted_ld, information_constant, quality_control
from prstool.methods.s4.select import select
from prstool.methods.s4.settings import S4Settings
from prstool.methods.s4.shrink import Sampler, prior_scale
from prstool.methods.s4.variants import described_variants

_DISCARDED = {
    IN_LD: "in strong LD with a selected variant",
    MISMATCHED: "its z contradicts the LD with the selected variants",
    GROUP_FULL: "its group has reached --max-group",
}


def fit_s4(studies: Studies, settings: S4Settings | None = None) -> Candidates:
    """S4 for one study, or S4-Multi for several, by population. There is a candidate for each threshold and prior.

    The variants carry their GROUP on their chromosome and their RANK in it, both from 1 in order of significance.
    """
    settings = settings or S4Settings()
    named = by_population(studies)
    if (target := find_population(settings.target or next(iter(named)), named)) is None:
        raise UsageError(f"--target is {settings.target}, but there is no --sumstats {settings.target}=FILE.")
    meta = meta_analyse(list(named.values()))
    first = meta.studies[0]
    name = first.name if len(named) == 1 else "meta-analysis"
    information = settings.information or information_constant(meta.variants)
    grid = prior_grid(settings, information, 1.0 if first.binary else first.trait_variance)

    variants = described_variants(meta, list(named).index(target), information, settings)
    variants, failed = quality_control(variants, settings.drop_indels, name)
    decided = _select(meta, variants, settings)
    selections = [table.filter(pl.col("OUTCOME") == SELECTED) for table in decided]
    chosen = pl.concat(selections).unique("INDEX", keep="first", maintain_order=True).sort("INDEX")
    if chosen.is_empty() and not first.settings.chr:
        cause = f"no variant passes quality control and has P below {max(settings.thresholds):g}"
        raise DataError(name, cause, "Raise --thresholds, and check the columns of SE and frequency")
    _report(selections[0], information)

    table = pl.DataFrame({"p": sorted(map(float, settings.thresholds), reverse=True)}).join(
        grid, how="cross", maintain_order="left_right"
    )
    return Candidates(
        method="s4",
        variants=chosen.select(*MODEL_COLUMNS, "GROUP", "RANK"),
        weights=_shrink(meta, selections, chosen["INDEX"].to_numpy(), grid, settings),
        table=table.with_columns(SCOPE=pl.lit("both")) if len(named) > 1 else table,
        facts={"information": information, "edges": ["log_tail"]},  # an end of b or p is no cause for a warning
        fitted_on=fingerprints_of(meta.studies),
        dropped=all_dropped(
            [*(study.dropped for study in meta.studies), failed, _unselected(variants, decided[0], chosen, name)]
        ),
    )


def _select(meta: Meta, variants: pl.DataFrame, settings: S4Settings) -> list[pl.DataFrame]:
    """The decisions on every chromosome, for each threshold from the largest down."""
    parts = runs(variants["CHR"].to_numpy()) or [slice(0, 0)]
    decided = in_parallel(lambda part: select(meta, variants[part], settings), parts, "Selecting")
    return [pl.concat(tables) for tables in zip(*decided, strict=True)]


def _shrink(
    meta: Meta, selections: list[pl.DataFrame], chosen: Array, grid: pl.DataFrame, settings: S4Settings
) -> Array:
    """Per-allele weights of the `chosen` variants (down), for each threshold's grid in turn (across)."""
    sampler = Sampler(grid, settings.ridge, settings.sweeps)

    def weights_of(group: pl.DataFrame) -> Array:
        r = MixedPairs(meta, group["INDEX"].to_numpy()).matrix(dtype=np.float32)
        ld = adjusted_ld(r, group["U"].to_numpy(), settings.damping)
        random = seeded(settings.seed, group["CHR"][0], group["POS"][0])
        theta = sampler.posterior_means(ld, group["Z"].to_numpy(), prior_scale(group, settings), random)
        return np.asarray(theta * group["SE"].to_numpy()[:, None])

    groups = [
        (threshold, group)
        for threshold, selection in enumerate(selections)
        for group in selection.partition_by("CHR", "GROUP")
    ]
    largest = max((group.height for _, group in groups), default=0)
    results = in_parallel(lambda piece: weights_of(piece[1]), groups, "Shrinking", 32 * largest**2)
    weights = np.zeros((len(chosen), len(selections), grid.height), np.float32)
    for result, (threshold, group) in zip(results, groups, strict=True):
        weights[np.searchsorted(chosen, group["INDEX"].to_numpy()), threshold] = result
    return weights.reshape(len(chosen), len(selections) * grid.height)


def _unselected(variants: pl.DataFrame, decided: pl.DataFrame, chosen: pl.DataFrame, name: str) -> pl.DataFrame:
    rest = variants.join(chosen, on="INDEX", how="anti", maintain_order="left")
    rest = rest.join(decided.select("INDEX", "OUTCOME"), on="INDEX", how="left", maintain_order="left")
    rules = {"not significant enough for --thresholds": pl.col("OUTCOME").is_null()}
    return drop_where(rest, rules | {reason: pl.col("OUTCOME") == code for code, reason in _DISCARDED.items()}, name)[1]


def _report(selection: pl.DataFrame, information: float) -> None:
    ranks, outside = selection["RANK"].to_numpy(), selection["OUTSIDE_R"].to_numpy()
    log.info(
        f"N* = {information:g}. Selected {len(ranks):,} variants in {(ranks == 1).sum():,} groups of up to "
        f"{ranks.max(initial=0):,}; the largest |r| between groups is {outside.max(initial=0):.2f}"
    )

"""BRIGHTs: the fit from summary statistics, and lassosum as its case with no prior."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import Candidates
from prstool.core.progress import log
from prstool.core.variants import all_dropped, dropped_on
from prstool.ld.concordance import check_distinct
from prstool.ld.study import Study
from prstool.methods.bright.grid import report_unfitted
from prstool.methods.bright.logit import Logit, logit_target
from prstool.methods.bright.paths import fit_paths
from prstool.methods.bright.penalty import group_columns
from prstool.methods.bright.priors import (
    Columns,
    Prior,
    align_priors,
    fitted_count,
    fitted_mix,
    given_mix,
    gwas_behind,
    mixed_prior,
    report_mix,
    side_by_side,
)
from prstool.methods.bright.settings import BrightsSettings
from prstool.methods.bright.target import Block, Target, summary_target, times


def fit_brights(
    study: Study,
    priors: Mapping[str, Prior] | None = None,
    settings: BrightsSettings | None = None,
    groups: pl.DataFrame | None = None,
    logit: Logit | None = None,
) -> Candidates:
    """Fit the grid of s, η and λ to a target study. `groups` has ID, GROUP and perhaps MULTIPLIER."""
    settings = settings or BrightsSettings()
    target = logit_target(study, logit) if logit else summary_target(study)
    studied = [prior.source for prior in (priors or {}).values() if isinstance(prior.source, Study)]
    for other in studied:
        check_distinct(study.fingerprint, other.fingerprint, other.name)
    if study.settings.chr and studied:
        log.info("Each shard fits the prior on the whole genome; one job with several --threads does less work.")
    columns = align_priors(priors or {}, study.ld, study.settings, settings, linear=logit is None)
    if columns:
        target = target.with_rows(np.concatenate([prior.rows for prior in columns]))
    if groups is not None:
        target = target.with_columns(group_columns(target.variants, groups, study.name))
    mix, kappas = given_mix(columns), {}
    if columns and settings.rescale:
        mix = fitted_mix(columns, *_prior_moments(target, columns), settings)
        kappas = report_mix(columns, mix)
    if mix.any():
        target = target.with_columns([pl.Series("PRIOR", mixed_prior(columns, mix, target.variants, target.unit))])
    fit = fit_paths(target, settings, "Fitting")
    report_unfitted(fit.table, "Raise --shrink or --max-sweeps")
    # The shards' AICs add up, so only the genome's first counts the fitted κ.
    counted = fitted_count(mix, settings) * (fit.variants["CHR"][0] == target.variants["CHR"][0])
    reliance = (pl.col("eta") / (1 + pl.col("eta"))).fill_null(1)
    dropped = all_dropped([target.study.dropped, *(prior.dropped for prior in columns)])
    return replace(
        fit,
        table=fit.table.with_columns(pl.col("AIC") + 2 * counted * reliance),
        facts={"kappa": kappas, "n": target.n, "variance": target.variance},
        dropped=dropped_on(dropped, study.settings.chr),
        fitted_on=(study.fingerprint, *gwas_behind(columns)),
    )


def _prior_moments(target: Target, priors: Sequence[Columns]) -> tuple[Array, Array]:
    """B'RB and B'r over the whole genome, for the variants with a statistic. A given score needs no regularised LD."""

    def moments(block: Block) -> Array:
        scores = side_by_side(priors, block.variants, target.unit)
        scores[~block.has_statistic] = 0
        return np.asarray(
            scores.T @ np.column_stack([times(block.correlation, scores), block.statistics(block.correlation)[0]])
        )

    total = np.sum(list(target.over_blocks(moments, "Scaling the prior")), axis=0)
    return total[:, :-1], total[:, -1]

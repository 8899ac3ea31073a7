"""Priors: from a GWAS or from weights to columns on the target's variants, and from those columns to one prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from prstool.core.arrays import Array, chunks
from prstool.core.errors import DataError, UsageError
from prstool.core.progress import log
from prstool.core.variants import all_dropped
from prstool.evaluate.ridge import nonnegative_ridge
from prstool.io.matching.match import Match, match_variants
from prstool.io.settings import MatchSettings
from prstool.io.weights.files import Weights, as_weights
from prstool.ld.source import LdSource
from prstool.ld.study import Study
from prstool.methods.bright.grid import best_candidate
from prstool.methods.bright.paths import fit_paths
from prstool.methods.bright.penalty import Sparse
from prstool.methods.bright.settings import PRIOR_SCALES, BrightsSettings, PriorSettings
from prstool.methods.bright.target import summary_target

JITTER = 1e-8  # neighbouring cells of a path can be the same score
_CHUNK_ROWS = 2**15


@dataclass(frozen=True, eq=False)
class Prior:
    """What is known from elsewhere: a GWAS with its own LD, which is fitted first, or weights.

    `scale` says which effects carry over to the target: per "allele", or "standardised", per SD of the genotype and
    of the trait. `share` is this prior's π among several. `liftover` is a chain file to the target's build.
    """

    source: Study | Weights | pl.DataFrame
    scale: str = "allele"
    share: float | None = None
    liftover: str | None = None

    def __post_init__(self) -> None:
        if self.scale not in PRIOR_SCALES:
            raise UsageError(f"--prior-scale is {self.scale}; choose from {', '.join(PRIOR_SCALES)}.")


@dataclass(frozen=True, eq=False)
class Columns:
    """One prior's models (across) on every variant of the target's LD source or genotypes (down)."""

    name: str
    matrix: Sparse
    per_allele: bool
    in_trait_units: bool
    share: float | None
    dropped: pl.DataFrame
    fitted_on: tuple[str, ...]

    @property
    def rows(self) -> Array:
        return np.flatnonzero(np.diff(self.matrix.indptr))

    def standardised(self, variants: pl.DataFrame, unit: float) -> Array:
        """β̌ = w·σ/sd(y) for variants with their ROW and SD."""
        values = self.matrix[variants["ROW"].to_numpy()].toarray().astype(np.float64)
        if self.per_allele:
            values *= variants["SD"].to_numpy()[:, None]
        return np.asarray(values / unit if self.in_trait_units else values)


def align_priors(
    priors: Mapping[str, Prior], target: LdSource, matching: MatchSettings, settings: PriorSettings, linear: bool
) -> list[Columns]:
    """Each prior on the target's variants. `linear`: the target's coefficients are in SDs of its trait."""
    if len({prior.share is None for prior in priors.values()}) > 1:
        raise UsageError("Give --prior-share for every prior or for none.")
    return [_align(name, prior, target, matching, settings, linear) for name, prior in priors.items()]


def gwas_behind(priors: Sequence[Columns]) -> tuple[str, ...]:
    return tuple(fingerprint for prior in priors for fingerprint in prior.fitted_on)


def _align(
    name: str, prior: Prior, target: LdSource, matching: MatchSettings, settings: PriorSettings, linear: bool
) -> Columns:
    source = prior.source if isinstance(prior.source, Study) else as_weights(prior.source)
    name, per_allele = name or source.name, prior.scale == "allele"
    variants, repeats = (source.genome, None) if isinstance(source, Study) else (source.variants, source.scores)
    matching = replace(matching, liftover=prior.liftover)
    match = match_variants(variants, target.variants, (source.name, target.name), matching, values=repeats)
    if isinstance(source, Study):
        values = _fit_gwas(name, source, match, per_allele, settings, linear)
    else:
        values = csr_array(source.as_candidates().dense(match.query))
        if values.shape[1] > 1 and not settings.rescale:
            raise DataError(source.name, "it has several scores", "Give one, or let them be mixed without --no-rescale")
    placing = csr_array(
        (match.sign.astype(np.float32), (match.reference, np.arange(len(match.query)))),
        shape=(target.variants.height, len(match.query)),
    )
    fitted_on = (source.fingerprint,) if isinstance(source, Study) else ()
    in_trait_units = per_allele and not isinstance(source, Study)
    dropped = all_dropped([source.dropped, match.dropped])
    return Columns(name, csr_array(placing @ values), per_allele, in_trait_units, prior.share, dropped, fitted_on)


def _fit_gwas(name: str, study: Study, match: Match, per_allele: bool, settings: PriorSettings, linear: bool) -> Sparse:
    """Lassosum on the matched variants of the whole genome: every cell when they are to be mixed, else AIC's pick."""
    kept = np.sort(match.query)
    target = summary_target(replace(study, genome=study.genome[kept], settings=replace(study.settings, chr=())))
    grid = BrightsSettings(
        shrink=settings.prior_shrink, lambda_count=settings.prior_lambda_count, lambda_ratio=settings.prior_lambda_ratio
    )
    fit = fit_paths(replace(target, unit=1.0) if linear else target, grid, f"Fitting the prior {name}")
    if (best := best_candidate(fit)) is None:
        raise DataError(study.name, "no model could be fitted to this prior", "Give a larger --prior-shrink")
    weights = csr_array(fit.weights)[:, np.flatnonzero(fit.usable) if settings.rescale else [best]]
    if not per_allele:
        weights = csr_array(weights.multiply(target.variants["SD"].to_numpy()[:, None]))
    return csr_array(weights[np.searchsorted(kept, match.query)])


def spans(priors: Sequence[Columns]) -> list[slice]:
    """Each prior's columns, when all stand side by side."""
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *(prior.matrix.shape[1] for prior in priors)]))]


def side_by_side(priors: Sequence[Columns], variants: pl.DataFrame, unit: float) -> Array:
    """B, the standardised columns of all priors."""
    return np.hstack([prior.standardised(variants, unit) for prior in priors])


def mixed_prior(priors: Sequence[Columns], mix: Array, variants: pl.DataFrame, unit: float) -> Array:
    """β̌ = Bκ."""
    parts = chunks(variants.height, _CHUNK_ROWS)
    return np.concatenate([side_by_side(priors, variants[part], unit) @ mix for part in parts])


def given_mix(priors: Sequence[Columns]) -> Array:
    """π for each column: the shares, which are equal unless given."""
    shares = np.array([prior.share or 1 for prior in priors])
    return np.repeat(shares / shares.sum(), np.array([prior.matrix.shape[1] for prior in priors], int))


def fitted_mix(priors: Sequence[Columns], gram: Array, cross: Array, settings: PriorSettings) -> Array:
    """κ ≥ 0 that minimises κ'(B'ΣB)κ − 2κ'B'r. With given shares each prior is scaled alone, and then averaged."""
    length = np.sqrt(np.maximum(np.diag(gram), 0))
    scale = np.divide(1, length, out=np.zeros(len(length)), where=length > 0)
    for span in spans(priors) if settings.allow_sign_change else []:
        scale[span] *= -1 if cross[span] @ scale[span] < 0 else 1
    gram, cross = gram * scale * scale[:, None], cross * scale
    if priors[0].share is None:
        return np.asarray(scale * nonnegative_ridge(gram, cross, JITTER))
    alone = [nonnegative_ridge(gram[span, span], cross[span], JITTER) for span in spans(priors)]
    return np.asarray(scale * np.concatenate(alone) * given_mix(priors))


def fitted_count(mix: Array, settings: PriorSettings) -> int:
    """How many κ were fitted to the target, each of which adds η/(1+η) to the degrees of freedom."""
    return int(np.count_nonzero(mix)) if settings.rescale else 0


def report_mix(priors: Sequence[Columns], mix: Array) -> dict[str, float]:
    """Log and return each prior's κ, summed over its columns."""
    kappas = {prior.name: float(mix[span].sum()) for prior, span in zip(priors, spans(priors), strict=True)}
    for name, kappa in kappas.items():
        if kappa:
            log.info(f"Prior {name}: κ = {kappa:.4g}")
        else:
            hint = "If it should point the other way, check its effect allele or give --allow-sign-change"
            log.warning(f"The prior {name} adds nothing to the prediction of the target, and is left out. {hint}.")
    return kappas

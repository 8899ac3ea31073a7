"""Stage 2: the base population's posterior as the prior for the target's effects."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs
from prstool.core.candidates import MODEL_COLUMNS, Candidates
from prstool.core.errors import DataError
from prstool.core.parallel import in_parallel
from prstool.core.progress import log
from prstool.core.variants import all_dropped, drop_where
from prstool.io.matching.match import match_variants
from prstool.io.models import Model
from prstool.ld.clumping import threshold_grid
from prstool.ld.study import Study
from prstool.methods.bridge import ranking
from prstool.methods.bridge.loci import Loci, covariances, heterozygosity
from prstool.methods.bridge.settings import TAU_FACTORS, Stage2Settings

RAREST = 0.005
SAME_UNITS = 1.25


def posterior(prior_precision: Array, b1: Array, covariance: Array, b2: Array, tau: float) -> tuple[Array, Array]:
    """For a batch of loci, β̃2 = Ω2⁻¹(τ·b1 + b2) with Ω2 = τA + Φ2, and Q = β̃2ᵀΩ2β̃2."""
    evidence = tau * b1 + b2
    means = np.linalg.solve(tau * prior_precision + covariance, evidence[:, :, None])[:, :, 0]
    return means, (means * evidence).sum(axis=1)


def fit_bridge_stage2(base: Model, prior: int, study: Study, settings: Stage2Settings | None = None) -> Candidates:
    """Carry the base's stage 1, at the λ and α of its candidate `prior`, over to the target `study`."""
    settings = settings or Stage2Settings()
    stage1 = base.candidates
    if "covariance" not in stage1.arrays:
        raise DataError(base.name, "these are not a base's stage-1 models", "Make them with bridge-stage1 --role base")
    lambda_, alpha = stage1.table.select("lambda", "alpha").row(prior)
    log.info(f"Prior from {base.name}: lambda = {lambda_:g}, alpha = {alpha:g}")
    taus = np.array(settings.tau or [g * (1 - settings.fst) * stage1.facts["n"] / study.n for g in TAU_FACTORS], float)
    variance = settings.sigma2 or study.trait_variance
    variants, dropped = _shared_variants(base, study)
    base_loci, base_v = Loci(stage1.variants["LEAD"].to_numpy()), heterozygosity(stage1.variants)
    base_b = base_v * stage1.variants["BETA"].to_numpy() * _base_scale(base, study)
    lead, base_row, sign = (variants[name].to_numpy() for name in ("LEAD", "BASE_ROW", "SIGN"))
    base_log_p = np.asarray(stage1.ranks)[base_row]
    weights = np.empty((variants.height, len(taus)), np.float32)
    ranks = np.empty(weights.shape) if settings.ranking == "pseudo-f" else base_log_p.copy()
    b, log_p = heterozygosity(variants) * variants["BETA"].to_numpy(), variants["LOG_P"].to_numpy()

    def fit_chromosome(part: slice) -> None:
        for batch, covariance in covariances(variants[part], Loci(lead[part]), study.ld):
            rows, size = part.start + batch, batch.shape[1]
            # Setting the base's other effects to 0 leaves the shared variants' block of Ω1, and their part of b1.
            in_base, flip = base_row[rows], sign[rows]
            precision = stage1.arrays["covariance"][base_loci.cells(in_base)] * flip[:, :, None] * flip[:, None, :]
            precision[:, np.arange(size), np.arange(size)] += lambda_ * base_v[in_base] ** alpha
            quadratic = np.empty((len(rows), len(taus)))
            for at, tau in enumerate(taus):
                weights[rows, at], quadratic[:, at] = posterior(
                    precision, flip * base_b[in_base], covariance, b[rows], tau
                )
            if settings.ranking == "pseudo-f":
                ranks[rows] = ranking.log_f_tail(quadratic, size, study.n * (1 + taus), variance)[:, None, :]
            elif settings.ranking == "target-min-p":
                ranks[rows] = ranking.target_minimum_p(covariance, log_p[rows])[:, None, None]
            elif settings.ranking != "base-p":
                reduced = settings.ranking == "target-f-reduced"
                ranks[rows] = ranking.target_f(covariance, b[rows], study.n, variance, reduced)[:, None, None]

    list(in_parallel(fit_chromosome, runs(variants["CHR"].to_numpy()), "Fitting loci"))
    log.info(f"{lead.sum():,} of the base's loci have variants in the target; trait variance {variance:.3g}")
    # The pseudo-F is no P value, so a threshold keeps as many loci as the base's P would.
    counted = base_log_p if settings.ranking == "pseudo-f" else ranks
    return Candidates(
        method="bridge",
        variants=variants.select(*MODEL_COLUMNS, "LEAD"),
        weights=weights,
        table=threshold_grid(pl.DataFrame({"tau": taus}), settings.thresholds, counted[lead, 0], "both"),
        ranks=ranks,
        summed=("LOCI",),
        facts={"stage": 2, "lambda": lambda_, "alpha": alpha, "trait_variance": variance, "edges": ["tau"]},
        dropped=all_dropped([study.dropped, dropped]),
    )


def _shared_variants(base: Model, study: Study) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The target's rows for the base's variants, in the base's loci; LEAD marks the first of each that is left."""
    in_base = base.candidates.variants
    wanted = np.flatnonzero(in_base["CHR"].is_in(study.settings.chr or range(1, 27)).to_numpy())
    names = (base.name, study.name)
    match = match_variants(in_base[wanted], study.genome, names, study.settings, partial=True)
    if len(wanted) and not len(match.query) and not study.settings.chr:
        raise DataError(base.name, f"none of its variants is in {study.name}", "Check that the panels share a build")
    base_row = wanted[match.query]
    locus = Loci(in_base["LEAD"].to_numpy()).number[base_row]
    shared = study.genome[match.reference].with_columns(BASE_ROW=base_row, SIGN=match.sign, LOCUS=locus)
    rare = ~pl.col("A1_FREQ").is_between(RAREST, 1 - RAREST, closed="none")
    shared, dropped = drop_where(shared, {f"MAF at most {RAREST} in the target's LD panel": rare}, base.name)
    shared = shared.sort("BASE_ROW").with_columns(LEAD=pl.col("LOCUS").is_first_distinct())
    return shared, all_dropped([match.dropped, dropped])


def _base_scale(base: Model, study: Study) -> float:
    """The factor that puts the base's effects in the target's units. Log odds ratios have no units."""
    facts = base.candidates.facts
    ratio = float(study.trait_variance / facts["trait_variance"])
    if (facts["binary"] and study.binary) or 1 / SAME_UNITS <= ratio <= SAME_UNITS:
        return 1.0
    log.info(f"The two GWAS have different trait units: the base's effects are multiplied by {ratio**0.5:.4g}")
    return float(np.sqrt(ratio))

"""Stage 2: the base population's posterior as the prior for the target's effects."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs
from prstool.core.candidates import MODEL_COLUMNS, Candidates
from prstool.core.errors import DataError
from prstool.core.parallel import in_parallel
from prstool.core.progress import log
from prstool.core.statistics import heterozygosity
from prstool.core.variants import all_dropped, drop_where, is_on
from prstool.io.matching.match import match_variants
from prstool.io.models import Model
from prstool.ld.clumping import threshold_grid
from prstool.ld.concordance import check_distinct, check_same_direction
from prstool.ld.meta import unit_factor
from prstool.ld.study import Study
from prstool.methods.bridge import ranking
from prstool.methods.bridge.loci import Loci, covariances
from prstool.methods.bridge.settings import TAU_FACTORS, Stage2Settings

RAREST = 0.005


def posterior(prior_precision: Array, b1: Array, covariance: Array, b2: Array, tau: float) -> tuple[Array, Array]:
    """For a batch of loci, β̃2 = Ω2⁻¹(τ·b1 + b2) with Ω2 = τA + Φ2, and Q = β̃2ᵀΩ2β̃2."""
    evidence = tau * b1 + b2
    means = np.linalg.solve(tau * prior_precision + covariance, evidence[:, :, None])[:, :, 0]
    return means, (means * evidence).sum(axis=1)


@dataclass(frozen=True, eq=False)
class _Base:
    """The base's stage 1 at one λ and α. `b` is b1, in the target's units, and `ridge` is λ·v^α."""

    loci: Loci
    covariance: Array
    b: Array
    ridge: Array

    def prior(self, rows: Array, sign: Array) -> tuple[Array, Array]:
        """A and b1 for a batch of loci, at the variants that the target shares, and for the target's alleles.

        Setting the base's other effects to 0 leaves the shared variants' block of Ω1, and their part of b1.
        """
        precision = self.covariance[self.loci.cells(rows)] * sign[:, :, None] * sign[:, None, :]
        diagonal = np.arange(rows.shape[1])
        precision[:, diagonal, diagonal] += self.ridge[rows]
        return precision, sign * self.b[rows]


def fit_bridge_stage2(base: Model, prior: int, study: Study, settings: Stage2Settings | None = None) -> Candidates:
    """Carry the base's stage 1, at the λ and α of its candidate `prior`, over to the target `study`."""
    settings, stage1 = settings or Stage2Settings(), base.candidates
    if "covariance" not in stage1.arrays:
        raise DataError(base.name, "these are not a base's stage-1 models", "Make them with bridge-stage1 --role base")
    lambda_, alpha = stage1.table.select("lambda", "alpha").row(prior)
    log.info(f"Prior from {base.name}: lambda = {lambda_:g}, alpha = {alpha:g}")
    taus = np.array(settings.tau or tau_grid(settings.fst, stage1.facts["n"], study.n), float)
    variance = settings.trait_variance or study.trait_variance
    variants, dropped = _shared_variants(base, study)
    _check_against_base(base, variants, study)
    lead, base_log_p = variants["LEAD"].to_numpy(), np.asarray(stage1.ranks)[variants["BASE_ROW"].to_numpy()]
    weights, ranks = _fit_loci(variants, _base_at(base, lambda_, alpha, study), study, taus, variance, settings.ranking)
    ranks = base_log_p if settings.ranking == "base-p" else ranks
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
        fitted_on=(*stage1.fitted_on, study.fingerprint),
    )


def tau_grid(fst: float, base_n: float, target_n: float) -> list[float]:
    """Multiples of (1 − Fst)·N1/N2."""
    return [factor * (1 - fst) * base_n / target_n for factor in TAU_FACTORS]


def _check_against_base(base: Model, variants: pl.DataFrame, study: Study) -> None:
    for fingerprint in base.candidates.fitted_on:
        check_distinct(fingerprint, study.fingerprint, study.name)
    shared = base.candidates.variants[variants["BASE_ROW"]]
    base_z = shared["BETA"].to_numpy() * np.sqrt(heterozygosity(shared["A1_FREQ"].to_numpy()))  # but for a factor
    check_same_direction(variants, base_z * (variants["SIGN"] * variants["Z"]).to_numpy(), (study.name, base.name))


def _base_at(base: Model, lambda_: float, alpha: float, target: Study) -> _Base:
    stage1 = base.candidates
    v = heterozygosity(stage1.variants["A1_FREQ"].to_numpy())
    units = unit_factor(base.name, stage1.facts["trait_variance"], stage1.facts["binary"], target)
    b = v * stage1.variants["BETA"].to_numpy() * units
    return _Base(Loci(stage1.variants["LEAD"].to_numpy()), stage1.arrays["covariance"], b, lambda_ * v**alpha)


def _fit_loci(
    variants: pl.DataFrame, base: _Base, study: Study, taus: Array, variance: float, ranked_by: str
) -> tuple[Array, Array]:
    """Each variant's posterior mean at each τ, and its locus's rank, unless the base's P is to give that."""
    lead, base_row, sign, log_p = (variants[name].to_numpy() for name in ("LEAD", "BASE_ROW", "SIGN", "LOG_P"))
    b = heterozygosity(variants["A1_FREQ"].to_numpy()) * variants["BETA"].to_numpy()
    weights = np.empty((variants.height, len(taus)), np.float32)
    ranks = np.empty((variants.height, len(taus) if ranked_by == "pseudo-f" else 1))

    def fit_chromosome(part: slice) -> None:
        for batch, covariance in covariances(variants[part], Loci(lead[part]), study.ld):
            rows, quadratic = part.start + batch, np.empty((len(batch), len(taus)))
            prior = base.prior(base_row[rows], sign[rows])
            for at, tau in enumerate(taus):
                weights[rows, at], quadratic[:, at] = posterior(*prior, covariance, b[rows], tau)
            if ranked_by == "pseudo-f":
                ranks[rows] = ranking.log_f_tail(quadratic, batch.shape[1], study.n * (1 + taus), variance)[:, None, :]
            elif ranked_by == "target-min-p":
                ranks[rows] = ranking.target_minimum_p(covariance, log_p[rows])[:, None, None]
            elif ranked_by != "base-p":
                reduced = ranked_by == "target-f-reduced"
                ranks[rows] = ranking.target_f(covariance, b[rows], study.n, variance, reduced)[:, None, None]

    list(in_parallel(fit_chromosome, runs(variants["CHR"].to_numpy()), "Fitting loci"))
    return weights, ranks


def _shared_variants(base: Model, study: Study) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The target's rows for the base's variants, in the base's loci; LEAD marks the first of each that is left."""
    in_base = base.candidates.variants
    wanted = np.flatnonzero(is_on(in_base, study.settings.chr))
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

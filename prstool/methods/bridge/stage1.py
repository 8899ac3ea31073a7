"""Stage 1: in each locus, the posterior mean of the effects under a Gaussian prior."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs
from prstool.core.candidates import MODEL_COLUMNS, Candidates
from prstool.core.parallel import in_parallel
from prstool.core.progress import log
from prstool.core.statistics import heterozygosity
from prstool.core.variants import on_chromosomes
from prstool.io.annotations.clumps import read_clumps
from prstool.io.matching.extract import listed_in
from prstool.ld.clumping import ClumpRule, clump, threshold_grid
from prstool.ld.study import Study
from prstool.methods.bridge.loci import Loci, covariances
from prstool.methods.bridge.settings import LAMBDAS, LEAD_P, Stage1Settings


def posterior_means(covariance: Array, v: Array, b: Array, alpha: float, lambdas: Array) -> Array:
    """(Φ + λ·diag(v^α))⁻¹b for a batch of loci. One decomposition of DΦD, with D = diag(v^(−α/2)), serves every λ."""
    d = v[:, :, None] ** (-alpha / 2)
    values, vectors = np.linalg.eigh(d * covariance * d.transpose(0, 2, 1))
    projected = vectors.transpose(0, 2, 1) @ (d * b[:, :, None])
    return np.asarray(d * (vectors @ (projected / (np.maximum(values, 0)[:, :, None] + lambdas))))


def fit_bridge_stage1(study: Study, settings: Stage1Settings | None = None) -> Candidates:
    """BridgePRS in one population: a candidate for each λ, α and P threshold."""
    settings = settings or Stage1Settings()
    variants = _in_loci(study, settings)
    lambdas, alphas = np.array(settings.lambda_ or LAMBDAS[settings.role], float), np.array(settings.alpha, float)
    columns = pl.DataFrame({"lambda": np.repeat(lambdas, len(alphas)), "alpha": np.tile(alphas, len(lambdas))})
    lead, log_p = variants["LEAD"].to_numpy(), variants["LOCUS_LOG_P"].to_numpy()
    table = threshold_grid(columns, settings.thresholds, log_p[lead], settings.role)
    log.info(f"{lead.sum():,} loci with {len(lead):,} variants, as a {settings.role} population")
    weights = np.empty((variants.height, len(lambdas), len(alphas)), np.float32)

    def fit_chromosome(part: slice) -> Array:
        loci, v = Loci(lead[part]), heterozygosity(variants["A1_FREQ"][part].to_numpy())
        b = v * variants["BETA"][part].to_numpy()
        kept = np.empty(loci.cell_starts[-1] if settings.role == "base" else 0, np.float32)
        for rows, covariance in covariances(variants[part], loci, study.ld):
            for at, alpha in enumerate(alphas):
                weights[part][rows, :, at] = posterior_means(covariance, v[rows], b[rows], alpha, lambdas)
            if len(kept):  # stage 2 needs the base's Φ, and is not given its LD
                kept[loci.cells(rows)] = covariance
        return kept

    stored = in_parallel(fit_chromosome, runs(variants["CHR"].to_numpy()), "Fitting loci")
    covariance = np.concatenate([np.empty(0, np.float32), *stored])
    return Candidates(
        method="bridge",
        variants=variants.select(*MODEL_COLUMNS, "LEAD", "BETA"),
        weights=weights.reshape(variants.height, columns.height),
        table=table,
        ranks=log_p[:, None],
        summed=("LOCI",),
        arrays={"covariance": covariance} if settings.role == "base" else {},
        fitted_on=(study.fingerprint,),
        facts={
            "stage": 1,
            "n": study.n,
            "trait_variance": study.trait_variance,
            "binary": study.binary,
            "edges": [],  # past the ends of this grid, λ does little but rescale a score
        },
        dropped=study.dropped,
    )


def _in_loci(study: Study, settings: Stage1Settings) -> pl.DataFrame:
    """The variants that belong to a locus, locus after locus, each LEAD first."""
    if settings.clumps:
        lead_of = read_clumps(settings.clumps, study.genome)
        variants = study.genome
    else:
        rule = ClumpRule(settings.p1 or LEAD_P[settings.role], settings.p2, settings.r2, settings.kb)
        lead_of = clump(study.variants, study.ld, rule)
        variants = study.variants
    variants = variants.with_columns(
        LOCUS=lead_of, LEAD=lead_of == np.arange(len(lead_of)), LOCUS_LOG_P=variants["LOG_P"].to_numpy()[lead_of]
    ).filter(pl.col("LOCUS") >= 0, on_chromosomes(study.settings.chr))
    if settings.thin_list:
        listed = pl.Series(listed_in(settings.thin_list, variants, study.name))
        variants = variants.filter(pl.col("LEAD") | listed | (pl.len().over("LOCUS") <= settings.thin_above))
    return variants.sort("LOCUS", ~pl.col("LEAD"), maintain_order=True)

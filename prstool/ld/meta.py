"""The fixed-effect meta-analysis of several studies, and the common units that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.progress import log
from prstool.core.statistics import log_p_of_z
from prstool.io.gwas.read import STATISTICS
from prstool.ld.study import Study
from prstool.ld.union import Union, union_variants

SAME_UNITS = 1.25  # the largest ratio of two GWAS's trait variances that is put down to their populations


@dataclass(frozen=True, eq=False)
class Meta(Union):
    """A union whose `variants` add BETA SE Z LOG_P N FREQ INFO.

    `shares` is each study's part (down) of each variant's inverse variance; they add up to 1.
    """

    shares: Array

    def average(self, column: str) -> Array:
        """The mean over studies, by their shares, of a column that does not depend on the allele."""
        return np.asarray((self.shares * self.spread(column)).sum(axis=0))

    def with_ld_of(self, index: int) -> Study:
        """One of the studies, with the meta-analysis's BETA, SE, Z, LOG_P and N in place of its own."""
        study, held = self.studies[index], np.flatnonzero(self.rows[index] >= 0)
        held = held[np.argsort(self.rows[index, held])]
        statistics = self.variants.select("BETA", "SE", "Z", "LOG_P", "N")[held]
        signed = statistics.with_columns(pl.col("BETA", "Z") * pl.Series(self.signs[index, held]))
        return study.with_genome(study.genome[self.rows[index, held]].with_columns(signed))


def meta_analyse(studies: Sequence[Study]) -> Meta:
    """Average effects, frequencies and INFO by inverse variance, in the trait units of the first study."""
    union = union_variants(studies)
    variants, rows, signs = union.variants, union.rows, union.signs
    if len(studies) == 1:
        statistics = studies[0].genome.select(STATISTICS)[rows[0]]
        return Meta(studies, variants.hstack(statistics), rows, signs, np.ones(rows.shape))
    units = np.array([[unit_factor(study.name, study.trait_variance, study.binary, studies[0])] for study in studies])
    precisions = (rows >= 0) / (units * union.spread("SE")) ** 2
    shares, se = precisions / precisions.sum(axis=0), precisions.sum(axis=0) ** -0.5
    beta = (shares * signs * units * union.spread("BETA")).sum(axis=0)
    variants = variants.with_columns(
        BETA=beta,
        SE=se,
        Z=beta / se,
        LOG_P=log_p_of_z(beta / se),
        N=((rows >= 0) * union.spread("N")).sum(axis=0),
        FREQ=(shares * union.frequencies()).sum(axis=0),
        INFO=(shares * union.spread("INFO")).sum(axis=0),
    )
    return Meta(studies, variants, rows, signs, shares)


def unit_factor(name: str, trait_variance: float, binary: bool, to: Study) -> float:
    """What brings the effects of one GWAS to the trait units of another. Log odds ratios share theirs."""
    ratio = to.trait_variance / trait_variance
    if (binary and to.binary) or 1 / SAME_UNITS <= ratio <= SAME_UNITS:
        return 1.0
    log.info(f"{name} is in other trait units than {to.name}; its effects are multiplied by {ratio**0.5:.3g}")
    return float(np.sqrt(ratio))

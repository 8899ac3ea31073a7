"""Applying a weights file to a cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.progress import log
from prstool.core.statistics import heterozygosity
from prstool.core.variants import all_dropped, is_on
from prstool.evaluate.scoring.sums import (
    CALLED,
    MISSING,
    additive_values,
    expected_value,
    genotype_shares,
    sum_scores,
)
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.matching.coverage import find_gap
from prstool.io.matching.match import Match, match_variants
from prstool.io.paths import StrPath
from prstool.io.settings import MatchSettings
from prstool.io.weights.files import Weights, as_weights
from prstool.io.weights.respell import respell

UNNAMED_SCORES = ("weight", "beta", "coef", "effect", "effect_weight", "b", "or")
LOW_SHARE = 0.9
LARGEST_SHOWN = 5
FEWEST_FOR_FREQUENCY = 50
SELF_SUFFICIENT_SHARD = 100  # variants enough to show the strand of the A/T and C/G SNPs among them


@dataclass(frozen=True, eq=False)
class Scored:
    """`sums` has the `people` (FID and IID) down and the scores of `weights` across.

    `match` finds the weights in the cohort, and `frequency`, of A1 at each row of the weights, is what filled missing
    calls. `shares` has the part of each score's variance that the matched variants carry, were they independent.
    """

    people: pl.DataFrame
    sums: Array
    weights: Weights
    match: Match
    frequency: Array
    shares: Array

    @property
    def names(self) -> list[str]:
        names = self.weights.scores.columns
        return ["SCORE"] if len(names) == 1 and names[0].lower() in UNNAMED_SCORES else names

    @property
    def table(self) -> pl.DataFrame:
        """FID, IID and each score's sum."""
        return self.people.hstack(pl.DataFrame(self.sums.astype(np.float32), self.names, orient="row"))

    @property
    def dropped(self) -> pl.DataFrame:
        return all_dropped([self.weights.dropped, self.match.dropped])

    def respelled(self, cohort: pl.DataFrame) -> Weights:
        """The weights that were scored, spelled as among the cohort's variants."""
        variants = respell(cohort, self.match).with_columns(A1_FREQ=self.frequency[self.match.query])
        return replace(self.weights[self.match.query], variants=variants)


def apply_weights(
    weights: Weights | pl.DataFrame | StrPath,
    genotypes: Genotypes,
    matching: MatchSettings | None = None,
    chromosomes: Sequence[int] = (),
) -> Scored:
    """Score everyone. The sums of separate `chromosomes` add up to those of the whole genome."""
    weights = as_weights(weights)
    if weights.scores.columns == ["Coef"]:
        log.warning(f"{weights.name}: Coef is taken as per copy of A1. BRIGHT's own are per SD, and need converting.")
    content = weights.scores if weights.coding is None else pl.DataFrame(weights.coding, orient="row")
    names = (weights.name, genotypes.name)
    whole = match_variants(weights.variants, genotypes.variants, names, matching, values=content)
    _check_chromosomes(weights, genotypes, whole, chromosomes)
    match = whole.shard(genotypes.variants, chromosomes)
    frequency = weights.variants["A1_FREQ"].to_numpy(writable=True)
    values, matrix = call_values(weights, match.query, frequency), weights.scores.cast(pl.Float32).to_numpy(order="c")
    swapped = np.flatnonzero(match.swapped)
    values[swapped, 0], values[swapped, 3] = values[swapped, 3], values[swapped, 0]
    sums, counted = sum_scores(
        genotypes, match.reference, values, lambda chunk: matrix.take(match.query[chunk], axis=0), matrix.shape[1]
    )
    if (unknown := ~np.isnan(counted)).any():
        frequency[match.query[unknown]] = match.oriented(counted)[unknown]
        if genotypes.people.height < FEWEST_FOR_FREQUENCY:
            log.warning(f"{weights.name} lacks A1_FREQ, so missing calls are filled from only {len(sums)} people.")
    if chromosomes and weights.variants["CHR"].has_nulls():
        log.info(f"{weights.name} has variants of no known chromosome, so the counts below are of the whole score.")
        chromosomes = ()
    wanted = is_on(weights.variants, chromosomes).copy()
    shares = _report_losses(weights, matrix, frequency, match if chromosomes else whole, wanted)
    return Scored(genotypes.people.select("FID", "IID"), sums, weights, match, frequency, shares)


def chromosomes_to_open(weights: Weights, chromosomes: Sequence[int]) -> Sequence[int]:
    """The per-chromosome files that a shard needs to match its variants as a whole run would; none stands for all."""
    return chromosomes if is_on(weights.variants, chromosomes).sum() >= SELF_SUFFICIENT_SHARD else ()


def call_values(weights: Weights, rows: Array, frequency: Array) -> Array:
    """As `additive_values` for some rows of any weights. `frequency` has all rows."""
    if weights.coding is None:
        return additive_values(frequency[rows])
    values = np.zeros((len(rows), 4), np.float32)
    values[:, CALLED] = weights.coding[rows, ::-1]
    values[:, MISSING] = expected_value(values, frequency[rows])
    return values


def _check_chromosomes(weights: Weights, genotypes: Genotypes, match: Match, wanted: Sequence[int]) -> None:
    """A score in one file may leave out a chromosome by design, but one of several files has gone missing."""
    find_gap(genotypes.variants, weights.variants, genotypes.name).refuse(wanted)
    gap = find_gap(genotypes.variants.select("CHR")[match.reference], genotypes.variants, weights.name)
    gap._replace(meant=gap.meant or "{chr}" not in weights.name).refuse(wanted)


def _coding_variance(weights: Weights, frequency: Array) -> Array:
    """Under Hardy-Weinberg. A variant of unknown frequency is given the mean heterozygosity of the others."""
    known = ~np.isnan(frequency)
    typical = heterozygosity(frequency[known]).mean() if known.any() else 0.5
    if weights.coding is None:
        return np.where(known, heterozygosity(frequency), typical)
    frequency = np.where(known, frequency, (1 - np.sqrt(max(0, 1 - 2 * typical))) / 2)
    values = call_values(weights, np.arange(len(frequency)), frequency)
    return np.asarray((genotype_shares(frequency) * (values - values[:, [MISSING]]) ** 2).sum(axis=1))


def _report_losses(weights: Weights, matrix: Array, frequency: Array, match: Match, wanted: Array) -> Array:
    """Say what share of each score's variance was matched and which weights are missed most. Returns the shares."""
    wanted[match.query] = False
    lost = np.flatnonzero(wanted)
    counts = f"{weights.name}: matched {len(match.query):,} of {len(match.query) + len(lost):,} variants"
    if len(lost) == 0:
        log.info(f"{counts}, and so 100% of the variance")
        return np.ones(matrix.shape[1])
    wanted[match.query] = True
    variance = (_coding_variance(weights, frequency) * wanted).astype(np.float32)
    total = np.maximum(np.einsum("v,vk,vk->k", variance, matrix, matrix, dtype=np.float64), np.finfo(float).tiny)
    losses = variance[lost, None] * matrix[lost] ** 2 / total
    shares = np.clip(1 - losses.sum(axis=0), 0, 1)
    worst = int(shares.argmin())
    score = "the score" if len(shares) == 1 else f"{weights.scores.columns[worst]}, the score that lost most"
    say = log.warning if shares[worst] < LOW_SHARE else log.info
    say(f"{counts}, which carry {shares[worst]:.1%} of the variance of {score}.")
    largest = np.argsort(-losses[:, worst], kind="stable")[:LARGEST_SHOWN]
    named = weights.variants[lost[largest]].select(pl.coalesce("ID", pl.format("{}:{}", "CHR", "POS"))).to_series()
    described = [f"{name} ({loss:.1%})" for name, loss in zip(named, losses[largest, worst], strict=True) if loss > 0]
    if described:
        log.info(f"The largest weights lost, with their shares of the variance: {', '.join(described)}")
    for name, share in zip(weights.scores.columns, shares, strict=True):
        log.debug(f"{name}: {share:.1%} of the variance matched")
    return np.asarray(shares)

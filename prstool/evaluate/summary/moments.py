"""All that tuning needs of people, from a GWAS and its LD: how scores covary with the trait and with each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from prstool.core.arrays import Array, chunks
from prstool.core.candidates import Candidates
from prstool.core.parallel import in_parallel
from prstool.core.statistics import correlation_of_t
from prstool.evaluate.scoring.sums import score_candidates
from prstool.io.matching.match import Match
from prstool.ld.blocks import by_chromosome
from prstool.ld.panel import Panel
from prstool.ld.study import Study

_CHUNK_ROWS = 2048

Matched = tuple[Candidates, Match]  # the match finds the candidates' variants among the study's


@dataclass(frozen=True, eq=False)
class Moments:
    """Scores' covariances with a trait of variance 1, and with each other, in a sample of `n`."""

    with_trait: Array
    gram: Array
    n: float

    @property
    def sd(self) -> Array:
        return np.asarray(np.sqrt(np.maximum(np.diag(self.gram), 0)))

    @property
    def correlation(self) -> Array:
        """Each score's correlation with the trait; NaN for a constant score."""
        return np.asarray(self.with_trait / np.where(self.sd > 0, self.sd, np.nan))

    def squared_error(self, trait_sd: float) -> Array:
        """BRIGHT's approximate MSPE, 1 + βᵀRβ − 2βᵀr, of scores in units in which the trait has this SD."""
        return np.asarray(1 + np.diag(self.gram) / trait_sd**2 - 2 * self.with_trait / trait_sd)


def score_moments(models: Sequence[Matched], study: Study) -> Moments:
    """The moments of all candidates of all models, in order."""
    gram = _panel_gram(models, study, study.ld) if isinstance(study.ld, Panel) else _block_gram(models, study)
    return Moments(trait_covariances(models, study), gram, study.n)


def trait_covariances(models: Sequence[Matched], study: Study) -> Array:
    """Each candidate's βᵀr, where β = weight · SD of the dosage."""
    covariance = correlation_of_t(study.column("Z"), study.column("N")) * study.column("SD")
    return np.concatenate([_weighted_sums(candidates, match, covariance) for candidates, match in models])


def _weighted_sums(candidates: Candidates, match: Match, values: Array) -> Array:
    """Σ weight · value for each candidate, with a value for each of the study's variants."""
    own = np.zeros(candidates.variants.height)
    own[match.query] = values[match.reference] * match.sign
    if candidates.ranks is None and not isinstance(candidates.weights, np.ndarray):
        return np.asarray(candidates.weights.T @ own)
    return sum(
        (own[rows] @ candidates.dense(rows) for rows in chunks(len(own), _CHUNK_ROWS)), np.zeros(len(candidates))
    )


def _within(match: Match, part: slice) -> Match:
    """The matches to a stretch of the study's variants."""
    return match[slice(*np.searchsorted(match.reference, [part.start, part.stop]))]


def _panel_gram(models: Sequence[Matched], study: Study, panel: Panel) -> Array:
    """The covariance of the panel's scores, a chromosome at a time: across chromosomes it would be noise alone."""
    rows, frequency = study.column("ROW"), study.column("A1_FREQ")

    def scores_of(candidates: Candidates, match: Match) -> Array:
        in_panel = replace(match, reference=rows[match.reference])
        return score_candidates(candidates, panel.genotypes, in_panel, frequency[match.reference])

    def covariance(part: slice) -> Array:
        scores = np.hstack([scores_of(candidates, _within(match, part)) for candidates, match in models])
        scores -= scores.mean(axis=0)
        return np.asarray(scores.T @ scores / len(scores))

    count = sum(len(candidates) for candidates, _ in models)
    piece_bytes = 8 * count * (2 * count + 10 * panel.size)
    return np.asarray(sum(in_parallel(covariance, study.chromosomes(), "Scoring the LD panel", piece_bytes)))


def _block_gram(models: Sequence[Matched], study: Study) -> Array:
    """Σ WᵀRW over a cache's blocks. Each model enters with its own non-zero weights, which are often few."""
    rows, sd = study.column("ROW"), study.column("SD")
    edges = np.cumsum([0, *(len(candidates) for candidates, _ in models)])

    def standardised(candidates: Candidates, match: Match) -> tuple[Array, Array]:
        weights = candidates.dense(match.query) * (match.sign * sd[match.reference]).astype(np.float32)[:, None]
        used = weights.any(axis=1)
        return match.reference[used], weights[used]

    def covariance(blocks: list[slice]) -> Array:
        total = np.zeros((edges[-1], edges[-1]))
        for block in blocks:
            parts = [standardised(candidates, _within(match, block)) for candidates, match in models]
            union = np.unique(np.concatenate([variants for variants, _ in parts]))
            correlation = study.ld.pairs(rows[union]).matrix(dtype=np.float32)
            parts = [(np.searchsorted(union, variants), weights) for variants, weights in parts]
            spread = np.hstack([correlation[places].T @ weights for places, weights in parts])
            for (places, weights), (start, stop) in zip(parts, pairwise(edges), strict=True):
                total[start:stop, start:] += weights.T @ spread[places, start:]
        return total

    chromosomes = by_chromosome(study.blocks(), study.variants)
    upper = np.triu(sum(in_parallel(covariance, chromosomes, "Reading the LD cache", 16 * int(edges[-1]) ** 2)))
    return np.asarray(upper + np.triu(upper, 1).T)

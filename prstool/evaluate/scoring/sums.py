"""Scores: weighted sums of genotypes, streamed a chunk of variants at a time."""

from collections.abc import Callable

import numpy as np

from prstool.core.arrays import Array, runs
from prstool.core.candidates import Candidates
from prstool.core.chromosomes import MT, Y
from prstool.core.parallel import in_parallel
from prstool.core.statistics import heterozygosity
from prstool.io.genotypes.cohort import CHUNK_BYTES, Genotypes, call_sums, member_bits
from prstool.io.genotypes.samples import FEMALE, MALE
from prstool.io.matching.match import Match
from prstool.kernels.dosages import sum_dosages, to_values
from prstool.kernels.scoring import score_packed
from prstool.kernels.single_score import score_packed_once

MISSING, CALLED = 1, [0, 2, 3]  # columns of a table of values


def additive_values(frequency: Array) -> Array:
    """What two copies, a missing call, one copy and none count as, given A1's frequency."""
    values = np.tile(np.array([2, 0, 1, 0], np.float32), (len(frequency), 1))
    values[:, MISSING] = 2 * frequency
    return values


def genotype_shares(frequency: Array) -> Array:
    """The Hardy-Weinberg chances of each of the four calls, in the order of `additive_values`."""
    return np.column_stack([frequency**2, 0 * frequency, heterozygosity(frequency), (1 - frequency) ** 2])


def expected_value(values: Array, frequency: Array) -> Array:
    return np.asarray((genotype_shares(frequency) * values)[:, CALLED].sum(axis=1))


def sum_scores(
    genotypes: Genotypes, rows: Array, values: Array, weights: Callable[[slice], Array], scores: int
) -> tuple[Array, Array]:
    """Σ value(call) · weight over `rows`, people down and scores across. `weights` gives a chunk's rows.

    Where the value of a missing call is NaN, it counts as the cohort's expected value; the second result is A1's
    frequency at those rows. As in PLINK 2, Y and MT count one copy.
    """
    people = genotypes.people.height
    everyone, sex = member_bits(people), genotypes.people["SEX"].to_numpy()
    chromosome = genotypes.variants["CHR"].fill_null(0).to_numpy()[rows]
    frequency = np.full(len(rows), np.nan)

    def score_chunk(chunk: slice) -> Array:
        read = genotypes.packed(rows[chunk]) if genotypes.hard_calls else genotypes.dosages(rows[chunk])
        read, worth = np.ascontiguousarray(read), values[chunk].astype(np.float32)
        if (unknown := np.isnan(worth[:, MISSING])).any():
            called, copies, _ = call_sums(read, everyone, people) if genotypes.hard_calls else sum_dosages(read)
            seen = np.where(called > 0, copies / np.maximum(2 * called, 1), 0.5)
            worth[unknown, MISSING] = expected_value(worth, seen)[unknown]
            frequency[chunk] = np.where(unknown, seen, np.nan)
        worth[(chromosome[chunk] == Y) | (chromosome[chunk] == MT)] /= 2
        own = np.ascontiguousarray(weights(chunk), np.float32)
        return (
            _sums_on_y(read, worth, own, sex) if chromosome[chunk.start] == Y else _product(read, worth, own)[:people]
        )

    genotypes.prepare(rows)
    pieces = [
        slice(run.start + chunk.start, run.start + chunk.stop)
        for run in runs(chromosome == Y)
        for chunk in genotypes.chunks(run.stop - run.start)
    ]
    total = np.zeros((people, scores))
    for part in in_parallel(score_chunk, pieces, "Scoring", 24 * people * scores + 2 * CHUNK_BYTES):
        total += part
    return total, frequency


def _sums_on_y(read: Array, values: Array, weights: Array, sex: Array) -> Array:
    """Women have no Y. Someone of unknown sex may be a woman, so only men's missing calls are filled."""
    called_only = values.copy()
    called_only[:, MISSING] = 0
    men, unknown = (_product(read.copy(), each, weights)[: len(sex)] for each in (values, called_only))
    return np.select([sex[:, None] == MALE, sex[:, None] != FEMALE], [men, unknown], 0)


def _product(read: Array, values: Array, weights: Array) -> Array:
    """The sums of one chunk of packed calls or of dosages. Dosages are overwritten."""
    if read.dtype == np.uint8:
        return (score_packed_once if weights.shape[1] == 1 else score_packed)(read, values, weights)
    to_values(read, values)
    return np.asarray((weights.T @ read).T)


def score_candidates(candidates: Candidates, genotypes: Genotypes, match: Match, frequency: Array) -> Array:
    """Everyone's score (down) in each candidate (across), with weights restated for the cohort's A1.

    `match` finds the candidates' variants in the cohort; `frequency`, of the cohort's A1 at each, fills missing calls.
    """
    genotypes.prepare(match.reference)
    values, sign = additive_values(frequency), match.sign.astype(np.float32)[:, None]

    def score(among: Array, weights: Callable[[Array], Array], scores: int) -> Array:
        def signed(chunk: slice) -> Array:
            return np.asarray(weights(match.query[among[chunk]]) * sign[among[chunk]])

        return sum_scores(genotypes, match.reference[among], values[among], signed, scores)[0]

    if candidates.ranks is None or candidates.ranks.shape[1] > 1:
        return score(np.arange(len(sign)), candidates.dense, len(candidates))
    # Thresholds on one ranking are nested: score the variants between two cut-offs once, and cumulate.
    cutoffs, level = np.unique(candidates.cutoffs, return_inverse=True)
    band = np.searchsorted(cutoffs, candidates.ranks[match.query, 0])
    stored = np.asarray(candidates.weights)
    bands = [score(np.flatnonzero(band == at), stored.__getitem__, stored.shape[1]) for at in range(len(cutoffs))]
    return np.asarray(np.cumsum(bands, axis=0)[level, :, candidates.columns].T)

"""Whether a GWAS agrees with its LD panel, in allele frequencies and in the z scores of variants in LD."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs
from prstool.core.chromosomes import X
from prstool.core.errors import DataError
from prstool.core.parallel import in_parallel
from prstool.core.progress import log
from prstool.core.statistics import FEWEST_TO_JUDGE, MEDIAN_CHI_SQUARE, heterozygosity, minor_frequency, shared_sample
from prstool.ld.bands import Band
from prstool.ld.source import LdSource

CONTRADICTED = "z score contradicts its neighbours in LD"
OTHER_ANCESTRY = 0.015  # in Fst; populations of one continent are mostly nearer
MOST_OUTLIERS = 0.05
MIXED = 0.035  # the dosages' excess variance over 2f(1−f); it is 0.026 in 1000 Genomes' AMR and 0.043 in EUR with EAS
COMMON, FEWEST_FOR_FST = 0.05, 200

STRONG_Z = 3.5  # a pair is tested if one of its z scores is this strong
REACH = 12  # variants to each side
WEAKEST_R2 = 0.8  # in weaker LD, two causal variants of opposite effect can look like a contradiction
FEWEST_COPIES = 20  # of the minor allele in the panel; rarer variants are in full LD by chance
MOST_CONTRADICTED = 0.25


def oriented_frequencies(variants: pl.DataFrame, swapped: Array) -> pl.Series:
    """FREQ, given for the GWAS's effect allele, for the panel's A1. A column of MAFs takes its side from the panel."""
    given, panel = variants["FREQ"].to_numpy(), variants["A1_FREQ"].to_numpy()
    frequency = np.where(swapped, 1 - given, given)
    telling = np.isfinite(given) & (np.abs(panel - 0.5) > 0.2)
    if telling.sum() >= FEWEST_TO_JUDGE and np.nanmax(given) <= 0.501:
        opposed = np.mean((frequency[telling] > 0.5) != (panel[telling] > 0.5))
        if 0.15 < opposed < 0.95:
            frequency = np.where(panel > 0.5, 1 - given, given)
    return pl.Series("FREQ", frequency, nan_to_null=True)


def frequency_correlation(variants: pl.DataFrame) -> float | None:
    """Of the GWAS's frequencies with the panel's, about 0.5, so that neither file's choice of allele matters."""
    ours, theirs = variants.select("FREQ", "A1_FREQ").drop_nulls().to_numpy().T - 0.5
    scale = np.sqrt(np.sum(ours**2) * np.sum(theirs**2))
    return float(np.sum(ours * theirs) / scale) if len(ours) >= FEWEST_TO_JUDGE and scale > 0 else None


def frequency_outliers(
    variants: pl.DataFrame, ld: LdSource, correlation: float | None, largest: float, name: str
) -> Array:
    """Variants whose frequencies differ by more than `largest` plus three of the panel's standard errors.

    With a panel of another ancestry the fault is not the variants', and none is marked.
    """
    own, panel = variants["FREQ"].to_numpy(), variants["A1_FREQ"].to_numpy()
    outliers = np.asarray(np.abs(own - panel) > largest + 3 * np.sqrt(panel * (1 - panel) / (2 * ld.size)))
    if largest >= 1 or correlation is None:
        return outliers
    if correlation < -0.2:
        cause = f"its allele frequencies are the reverse of those of {ld.name} (correlation {correlation:.2f})"
        remedy = "Check the effect allele (--column a1=NAME); if that is right, give --column other_freq=NAME"
        raise DataError(name, cause, remedy)
    if (fst := typical_fst(own, panel, ld.size)) > OTHER_ANCESTRY or outliers.sum() > MOST_OUTLIERS * len(own):
        log.warning(
            f"{name}: its frequencies are far from those of {ld.name} (Fst {fst:.3f}). Are they of one ancestry? "
            "--ld-keep chooses people of a panel."
        )
        return np.zeros(len(outliers), bool)
    return outliers


def typical_fst(frequency: Array, panel: Array, people: int) -> float:
    """From (f₁ − f₂)²/2f(1−f), which is Fst times a χ² of one degree. The median ignores a few wrong variants."""
    mean = (frequency + panel) / 2
    common = minor_frequency(mean) > COMMON
    spread = (frequency - panel)[common] ** 2 / heterozygosity(mean[common])
    return float(np.median(spread) / MEDIAN_CHI_SQUARE - 1 / (4 * people)) if len(spread) >= FEWEST_FOR_FST else 0.0


def warn_of_mixed_panel(variants: pl.DataFrame, ld: LdSource) -> None:
    """For a panel that no GWAS's frequencies vouch for. A mix of ancestries lacks heterozygotes (Wahlund's effect)."""
    frequency, sd, chromosome = (variants[name].to_numpy() for name in ("A1_FREQ", "SD", "CHR"))
    common = (minor_frequency(frequency) > COMMON) & (chromosome < X)
    excess = sd[common] ** 2 / heterozygosity(frequency[common]) - 1
    if len(excess) >= FEWEST_FOR_FST and np.median(excess) > MIXED:
        log.warning(f"{ld.name} seems to mix ancestries. Unless the GWAS did too, keep to the people of one.")


def ld_outliers(variants: pl.DataFrame, ld: LdSource, name: str) -> Array:
    """Variants whose z score more of their neighbours in strong LD contradict than confirm."""
    z, n, row = (variants[column].to_numpy() for column in ("Z", "N", "ROW"))
    bands = [(own, Band.of_width(ld, row[own], REACH)) for own in _near_strong_signals(variants, ld.size)]

    def votes(piece: tuple[Array, Band, slice]) -> tuple[Array, Array]:
        own, band, span = piece
        places, r = _close_pairs(band, span)
        left, right = pairs = own[places]
        misfit = _misfit(z[left], z[right], r * shared_sample(n[left], n[right]))
        tested = np.abs(z[pairs]).max(axis=0, initial=0) >= STRONG_Z
        return pairs[:, tested & (misfit > 1)].ravel(), pairs[:, tested & (misfit < 0.5)].ravel()

    against, confirming = np.zeros((2, len(z)), np.int64)
    pieces = [(own, band, span) for own, band in bands for span in band.spans]
    for contradicted, confirmed in in_parallel(votes, pieces, "Checking z scores"):
        np.add.at(against, contradicted, 1)
        np.add.at(confirming, confirmed, 1)
    outliers, judged = against > confirming, np.count_nonzero(against + confirming)
    if outliers.sum() >= max(FEWEST_TO_JUDGE, MOST_CONTRADICTED * judged):
        cause = f"{outliers.sum():,} of {judged:,} z scores contradict those of their neighbours in the LD of {ld.name}"
        raise DataError(name, cause, "Check the effect allele and the panel's ancestry, or give --no-check-ld")
    return np.asarray(outliers)


def _near_strong_signals(variants: pl.DataFrame, people: int) -> Iterator[Array]:
    """For each chromosome, the common variants that have a strong z score within reach."""
    z, frequency, chromosome = (variants[column].to_numpy() for column in ("Z", "A1_FREQ", "CHR"))
    common = np.flatnonzero(minor_frequency(frequency) >= max(0.01, FEWEST_COPIES / (2 * people)))
    for own in (common[part] for part in runs(chromosome[common])):
        strong = np.convolve(np.abs(z[own]) >= STRONG_Z, np.ones(2 * REACH + 1))[REACH:-REACH]
        yield own[strong > 0]


def _misfit(one: Array, other: Array, r: Array) -> Array:
    """How far two z scores are from either being the other's echo, as a share of what chance and the panel allow.

    The allowance is five SDs of the residual, and a third of the stronger score for error in r and further causes.
    """
    residual = np.minimum(np.abs(one - r * other), np.abs(other - r * one))
    return np.asarray(residual / (5 * np.sqrt(1.05 - r**2) + np.maximum(np.abs(one), np.abs(other)) / 3))


def _close_pairs(band: Band, span: slice) -> tuple[Array, Array]:
    """The pairs of a band that are in strong LD, as two rows of places, and their correlations."""
    pairs, correlations = [], []
    for tile in band.tiles(span):
        down, across = np.nonzero((tile.correlation**2 >= WEAKEST_R2) & tile.in_band)
        pairs.append([tile.down[down], tile.across[across]])
        correlations.append(tile.correlation[down, across])
    return np.concatenate(pairs, axis=1), np.concatenate(correlations, dtype=np.float64)

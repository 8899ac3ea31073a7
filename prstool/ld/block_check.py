"""Whether a file of LD blocks is of the panel's build. It has no ids to compare, but its cuts should be in weak LD."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.io.annotations.blocks import read_blocks
from prstool.ld.blocks import crossing_ld
from prstool.ld.settings import BlockSettings
from prstool.ld.source import LdSource

FLANK, REACH = 100, 10  # variants to each side of a cut, and between the two of a pair
RIVAL_CUTS = 41
MOST_CUTS, FEWEST_CUTS = 200, 15
WEAKEST_LD = 1.0  # summed r² across a typical rival cut; with less, a panel is too sparse to judge there
# On 1000 Genomes chromosome 22, ldetect's cuts rank at 0.08 to 0.17 in the right build and 0.48 to 0.63 in the wrong.
WORST_RANK = 0.38


def check_blocks(ld: LdSource, variants: pl.DataFrame, settings: BlockSettings) -> None:
    """Stop if the given blocks cut no weaker LD than chance would. `variants` (CHR, POS, ROW) are in order."""
    rows, position = variants["ROW"].to_numpy(), variants["POS"].to_numpy()
    if not settings.blocks:
        return
    blocks = read_blocks(settings.blocks)
    if ld.stored_blocks(rows[:1]) is not None:
        log.warning(f"{settings.blocks} is not used, as {ld.name} has blocks of its own.")
        return
    if not blocks["CHR"].is_in(variants["CHR"].unique().implode()).any():
        log.warning(f"{settings.blocks} has no block on the chromosomes of {ld.name}.")
    widths = blocks["STOP"] - blocks["START"]
    equal_windows = (widths == widths.median()).sum() > len(widths) / 2  # which are no accident
    if equal_windows or not settings.check_blocks:
        return
    cuts = []
    for part in runs(variants["CHR"].to_numpy()):
        starts = blocks.filter(pl.col("CHR") == variants["CHR"][part.start])["START"].to_numpy()
        inside = np.unique(np.searchsorted(position[part], starts)) + part.start
        cuts += [cut for cut in inside if part.start + FLANK <= cut < part.stop - FLANK]
    windows = (slice(cut - FLANK, cut + FLANK + 1) for cut in cuts[:: len(cuts) // MOST_CUTS + 1])
    ranks = [rank for window in windows if (rank := _rank(ld, rows[window], position[window])) is not None]
    if len(ranks) >= FEWEST_CUTS and np.mean(ranks) > WORST_RANK:
        cause = f"LD in {ld.name} is as strong across its boundaries as elsewhere, so it seems to be of another build"
        raise DataError(settings.blocks, cause, "Give blocks of the panel's build, or none, or --no-check-blocks")


def _rank(ld: LdSource, rows: Array, position: Array) -> float | None:
    """The share of evenly spaced cuts in a window that lose less LD than the cut at its middle."""
    lost = crossing_ld(ld, rows, REACH)
    rivals = lost[np.searchsorted(position, np.linspace(position[REACH], position[-REACH], RIVAL_CUTS))]
    return float(np.mean(rivals < lost[FLANK] - 1e-9)) if np.median(rivals) >= WEAKEST_LD else None

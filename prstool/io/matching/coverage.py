"""Whole chromosomes that a file lacks, as when some jobs of twenty-two have failed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from prstool.core.chromosomes import AUTOSOMES
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.words import listing

DENSE = 500  # variants on a typical chromosome; a file with fewer may lack one by chance
ON_PURPOSE = 2  # a file of so few chromosomes is a trial or one job's part


class Gap(NamedTuple):
    """The autosomes that the file `name` lacks. A gap that may be `meant` gets only a warning."""

    name: str
    chromosomes: list[int]
    meant: bool

    def refuse(self, wanted: Sequence[int]) -> None:
        """Unless --chr leaves them out."""
        if not (lacking := [code for code in self.chromosomes if code in (wanted or AUTOSOMES)]):
            return
        cause = f"it has nothing on chromosome {listing(lacking)}, so the result would not be of the whole genome"
        error = DataError(self.name, cause, "Check that it is whole, or name the chromosomes to use with --chr")
        if not self.meant:
            raise error
        log.warning(str(error))


def find_gap(variants: pl.DataFrame, other: pl.DataFrame, name: str) -> Gap:
    """The autosomes of `other` that `variants` lack, if they are dense and either table covers most of the genome."""
    ours, theirs = (np.bincount(table["CHR"].fill_null(0), minlength=AUTOSOMES.stop) for table in (variants, other))
    held = ours[AUTOSOMES][ours[AUTOSOMES] > 0]
    genome_wide = max(len(held), int(np.count_nonzero(theirs[AUTOSOMES]))) > len(AUTOSOMES) / 2
    expected = genome_wide and len(held) > 0 and np.median(held) >= DENSE
    unplaced = theirs[0] > other.height / 2  # ids alone, which may be of any chromosome
    lacking = [code for code in AUTOSOMES if expected and (theirs[code] or unplaced) and not ours[code]]
    return Gap(name, lacking, len(held) <= ON_PURPOSE)

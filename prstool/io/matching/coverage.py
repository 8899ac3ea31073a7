"""Whole chromosomes that a file lacks, as when one job of twenty-two has failed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from prstool.core.chromosomes import AUTOSOMES
from prstool.core.errors import DataError
from prstool.core.words import listing

DENSE = 500  # variants on a typical chromosome; a file with fewer may lack one by chance


class Gap(NamedTuple):
    """The chromosomes that the file `name` lacks and the file `other` has."""

    name: str
    other: str
    chromosomes: list[int]

    def refuse(self, wanted: Sequence[int]) -> None:
        """Unless --chr leaves them out."""
        if lacking := [code for code in self.chromosomes if code in (wanted or AUTOSOMES)]:
            cause = f"it has nothing on chromosome {listing(lacking)}, where {self.other} has variants"
            raise DataError(self.name, cause, "Check that it is whole, or name the chromosomes to use with --chr")


def find_gap(variants: pl.DataFrame, other: pl.DataFrame, names: tuple[str, str]) -> Gap:
    """Only a file that covers most of the genome, and densely, is expected to cover it all."""
    ours, theirs = (np.bincount(table["CHR"].fill_null(0), minlength=AUTOSOMES.stop) for table in (variants, other))
    genome_wide = np.median(ours[AUTOSOMES]) >= DENSE
    return Gap(*names, [code for code in AUTOSOMES if genome_wide and theirs[code] and not ours[code]])

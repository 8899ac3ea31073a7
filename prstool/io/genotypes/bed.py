"""PLINK 1 filesets."""

from pathlib import Path

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs
from prstool.core.errors import DataError
from prstool.io.genotypes.cohort import Reader
from prstool.io.genotypes.samples import read_fam
from prstool.io.tables.cells import chromosome_codes, positions
from prstool.io.tables.table import no_header, open_table

MAGIC = b"\x6c\x1b\x01"
MAPPED_BYTES = 2**25  # mapped pages count as the process's memory, so only a window is mapped at a time


class BedReader(Reader):
    hard_calls = True

    def __init__(self, path: Path) -> None:
        self.path = path
        self.variants = read_bim(path.with_suffix(".bim"))
        self.people = read_fam(path.with_suffix(".fam"))
        self.row_bytes = (self.people.height + 3) // 4
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise DataError(path, "not a variant-major PLINK .bed file", "Rewrite it with plink --make-bed")
        found, expected = path.stat().st_size, len(MAGIC) + self.row_bytes * self.variants.height
        if found != expected:
            shape = f"{self.variants.height:,} variants of {self.people.height:,} people"
            cause = f"it has {found:,} bytes, but its .bim and .fam describe {shape}, which take {expected:,}"
            raise DataError(path, cause, "Check that it is whole and that the three files belong together")

    def read(self, rows: Array) -> Array:
        packed = np.empty((len(rows), self.row_bytes), np.uint8)
        if rows[-1] - rows[0] < len(rows):  # one stretch, which needs no mapping
            with self.path.open("rb") as file:
                file.seek(len(MAGIC) + int(rows[0]) * self.row_bytes)
                if file.readinto(packed.data) != packed.size:
                    raise DataError(self.path, "it shrank while it was being read", "Run again when it is whole")
            return packed
        for window in runs(rows // max(1, MAPPED_BYTES // self.row_bytes)):
            first, last = int(rows[window.start]), int(rows[window.stop - 1])
            offset = len(MAGIC) + first * self.row_bytes
            mapped = np.memmap(self.path, np.uint8, "r", offset, (last - first + 1, self.row_bytes))
            mapped.take(rows[window] - first, axis=0, out=packed[window], mode="clip")
        return packed


def read_bim(path: Path) -> pl.DataFrame:
    with open_table(path, no_header) as table:
        if len(table.names) not in (5, 6):
            raise DataError(path, f"it has {len(table.names)} columns, not six", "Rewrite it with plink --make-bed")
        chromosome, name, *cm, position, one, other = table.names  # PLINK allows a file without cM
        rows = table.read(numbers=[*cm, position])
    return rows.select(
        chromosome_codes(rows[chromosome]),
        POS=positions(rows[position], path),
        ID=name,
        A1=one,
        A2=other,
        CM=pl.col(cm[0]) if cm else pl.lit(0.0),
    )

"""Genotypes that are already in Python: numpy arrays, and the lazy arrays of pandas-plink."""

from typing import Any, Literal

import numpy as np
import polars as pl

from prstool.core.arrays import Array, chunks
from prstool.core.errors import DataError, UsageError
from prstool.core.variants import VARIANT_COLUMNS
from prstool.io.genotypes.coding import pack_dosages
from prstool.io.genotypes.cohort import CHUNK_BYTES, Genotypes, Reader
from prstool.io.genotypes.samples import named_people, people_table
from prstool.io.tables.cells import chromosome_codes

PLINK_VARIANTS = {"chrom": "CHR", "pos": "POS", "snp": "ID", "cm": "CM"}
PLINK_PEOPLE = {"fid": "FID", "iid": "IID", "gender": "SEX"}


class ArrayReader(Reader):
    def __init__(self, name: str, dosages: Any, variants: pl.DataFrame, people: pl.DataFrame) -> None:
        self.name, self._dosages, self.variants, self.people = name, dosages, variants, people
        pieces = map(self._load, chunks(variants.height, max(1, CHUNK_BYTES // (4 * people.height))))
        self.hard_calls = not any((piece % 1 > 0).any() for piece in pieces)

    def read(self, rows: Array) -> Array:
        return pack_dosages(self._load(rows)) if self.hard_calls else self._load(rows)

    def _load(self, rows: Array | slice) -> Array:
        dosages = np.array(self._dosages[rows], np.float32, order="C")
        if (np.abs(dosages - 1) > 1).any():
            raise DataError(self.name, "it has dosages outside 0 to 2", "Give copies of A1, with NaN for missing")
        return dosages


def genotypes_from_array(
    dosages: Any, variants: pl.DataFrame, people: pl.DataFrame | None = None, name: str = "the genotype array"
) -> Genotypes:
    """A cohort from copies of A1, variants down and people across, with NaN for missing.

    `variants` has CHR POS ID A1 A2 and perhaps CM. `people` has IID and perhaps FID and SEX; without it they are
    numbered from 0. Any array that can be indexed by rows will do, such as a memory map or a dask array.
    """
    if lacking := [column for column in VARIANT_COLUMNS if column not in variants]:
        raise UsageError(f"The variants of {name} have no column {lacking[0]}.")
    if people is not None and "IID" not in people:
        raise UsageError(f"The people of {name} have no column IID.")
    people = named_people([*map(str, range(dosages.shape[-1]))]) if people is None else people_table(people)
    if tuple(dosages.shape) != (variants.height, people.height) or 0 in dosages.shape:
        wanted = f"{variants.height:,} variants down and {people.height:,} people across"
        raise UsageError(f"The shape of {name} is {tuple(dosages.shape)}; it must have {wanted}.")
    variants = variants.select(
        chromosome_codes(variants["CHR"]),
        pl.col("POS").cast(pl.Int32),
        pl.col("ID", "A1", "A2").cast(pl.String),
        CM=pl.col("CM").cast(pl.Float64) if "CM" in variants else pl.lit(0.0),
    )
    return Genotypes(name, [ArrayReader(name, dosages, variants, people)])


def genotypes_from_pandas_plink(source: Any, ref: Literal["a0", "a1"] = "a1") -> Genotypes:
    """A cohort from what `read_plink1_bin` returns, or from the three results of `read_plink`.

    pandas-plink counts a1, the sixth column of the .bim, where PLINK counts the fifth. The array does not record
    whether it was read with ref="a0", so repeat that here. Either way, A1 is the fifth column, as from the files.
    """
    if isinstance(source, tuple):
        bim, fam, dosages = source
        dosages = dosages[bim["i"].to_numpy()][:, fam["i"].to_numpy()]  # the tables may have been filtered
    else:
        bim, fam, dosages = source, source, source.transpose("variant", "sample").data
    variants = _columns(bim, PLINK_VARIANTS | {"a0": "A1", "a1": "A2"})
    copies = 2 - dosages if ref == "a1" else dosages
    return genotypes_from_array(copies, variants, _columns(fam, PLINK_PEOPLE), "the pandas-plink array")


def _columns(source: Any, names: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame({ours: np.asarray(source[theirs]).tolist() for theirs, ours in names.items()})

"""The HDF5 reference panels of PRS-CS and PRS-CSx, as an LD source to make a cache from."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.statistics import heterozygosity, positive_definite
from prstool.core.variants import VARIANT_COLUMNS, on_chromosomes, site_key
from prstool.core.words import listing
from prstool.io.extras import import_extra
from prstool.io.tables.cells import chromosome_codes
from prstool.io.tables.names import find_column
from prstool.io.tables.table import open_table
from prstool.ld.source import Pairs

# The panels do not record their sizes. These are of the ones that the authors distribute.
PUBLISHED_SIZES = {
    f"ldblk_{source}_{population}": size
    for source, sizes in {"1kg": (661, 347, 504, 503, 489), "ukbb": (7_507, 687, 2_181, 375_120, 8_412)}.items()
    for population, size in zip(("afr", "amr", "eas", "eur", "sas"), sizes, strict=True)
}
LARGEST_STORED_BLOCK = 20_000
ROUNDING = 1e-6  # an eigenvalue above minus this is no worse than float32 storage makes it


@dataclass(frozen=True, eq=False)
class HeldPairs(Pairs):
    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def matrix(self, variants: Array | None = None, dtype: DTypeLike = np.float64) -> Array:
        """The published blocks are not all positive semidefinite, as every method takes a matrix to be."""
        return semidefinite(super().matrix(variants)).astype(dtype)

    def between(self, left: Array, right: Array, dtype: DTypeLike = np.float64) -> Array:
        return np.asarray(self.values[np.ix_(left, right)], dtype)


class PrscsPanel:
    """An LD source whose `pairs` must lie within one of its blocks."""

    def __init__(self, folder: Path, people: int | None, chromosomes: tuple[int, ...]) -> None:
        self.name = str(folder)
        found = (re.fullmatch(r"ldblk_(\w+)_chr(\d+)\.hdf5", path.name) for path in folder.glob("*.hdf5"))
        names = {int(match[2]): match for match in found if match}
        self.files = {code: folder / names[code][0] for code in sorted(names) if not chromosomes or code in chromosomes}
        if not self.files:
            remedy = "Give an unpacked PRS-CS panel, such as ldblk_1kg_eur, and check --chr"
            raise DataError(folder, "it has no files ldblk_*_chrN.hdf5 of these chromosomes", remedy)
        source, population = names[min(names)][1], folder.resolve().name.rpartition("_")[2].upper()
        self.size = people or PUBLISHED_SIZES.get(folder.resolve().name, 0)
        if not self.size:
            raise DataError(folder, "a PRS-CS panel does not record how many people it has", "Give --people")
        listed = pl.concat(self._listed(code) for code in self.files)
        snpinfo = _read_snpinfo(folder, source, population).filter(on_chromosomes(chromosomes))
        if absent := sorted(set(snpinfo["CHR"].drop_nulls()) - set(self.files)):
            raise DataError(
                folder, f"it has no file for chromosome {listing(absent)}", "Unpack it again, or give --chr"
            )
        self._table = listed.join(snpinfo, on="ID", maintain_order="left")
        if self._table.height != listed.height:
            cause = f"its blocks have {listed.height:,} variants, which its snpinfo file does not list once each"
            raise DataError(folder, cause, "Use the snpinfo file that came with it")
        self.variants = self._table.select(*VARIANT_COLUMNS, CM=pl.lit(0.0))

    def describe(self, rows: Array) -> pl.DataFrame:
        frequency = self._table["A1_FREQ"].to_numpy()[rows]
        return pl.DataFrame({"A1_FREQ": frequency, "SD": np.sqrt(heterozygosity(frequency)), "QUALITY": 1.0})

    def stored_blocks(self, rows: Array) -> Array:
        return self._table[rows].select(site_key("GROUP")).to_series().to_numpy()

    def pairs(self, rows: Array) -> HeldPairs:
        wanted = self._table[rows]
        path, group = self.files[wanted["FILE"][0]], f"blk_{wanted['GROUP'][0]}"
        with _opened(path) as file:
            stored = np.asarray(file[group]["ldblk"], np.float64)
        place, sign = wanted["PLACE"].to_numpy(), wanted["SIGN"].to_numpy()
        values = stored[np.ix_(place, place)] * np.outer(sign, sign)
        if not (np.abs(values) <= 1.01).all():
            raise DataError(path, f"{group} has values that are not correlations", "Download the panel again")
        return HeldPairs(values)

    def _listed(self, chromosome: int) -> pl.DataFrame:
        tables = [pl.DataFrame(schema={"ID": pl.String, "FILE": pl.Int64, "GROUP": pl.Int64, "PLACE": pl.Int64})]
        with _opened(self.files[chromosome]) as file:
            for number in range(1, len(file) + 1):
                block = file[f"blk_{number}"]
                if not (size := block["snplist"].size):
                    continue
                if size > LARGEST_STORED_BLOCK or block["ldblk"].shape != (size, size):
                    raise ValueError(f"blk_{number} is not a square of its variants, at most {LARGEST_STORED_BLOCK:,}")
                ids = [name.decode() for name in block["snplist"][()]]
                columns = {"ID": ids, "FILE": chromosome, "GROUP": number, "PLACE": np.arange(size)}
                tables.append(pl.DataFrame(columns).cast(tables[0].schema))
        return pl.concat(tables)


def semidefinite(correlation: Array) -> Array:
    """The matrix, with any negative eigenvalues set to 0 and its diagonal brought back to 1."""
    correlation = (correlation + correlation.T) / 2
    if positive_definite(correlation + ROUNDING * np.eye(len(correlation))):
        return np.asarray(correlation)
    values, vectors = np.linalg.eigh(correlation)
    root = vectors[:, values > 0] * np.sqrt(values[values > 0])
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    return np.asarray(root @ root.T)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    h5py = import_extra("h5py", "hdf5", path)
    try:
        with h5py.File(path, "r", locking=False) as file:  # shared file systems often have no locks
            yield file
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise DataError(path, f"cannot be read as a PRS-CS panel ({error})", "Check that it is whole") from error


def _read_snpinfo(folder: Path, source: str, population: str) -> pl.DataFrame:
    """The variants with A1_FREQ, and the SIGN that makes the stored LD that of their A1."""
    several = f"snpinfo_mult_{source}_hm3"
    places = [folder / f"snpinfo_{source}_hm3", folder / several, folder.resolve().parent / several]
    path = next(filter(Path.exists, places), None)
    if path is None:
        raise DataError(folder, f"it has no {places[0].name}, which holds the alleles", f"Put that or {several} in it")
    with open_table(path, lambda cells: find_column(cells, "SNP") is not None) as table:
        columns = {"CHR": table.find("CHR"), "POS": table.find("BP"), "ID": table.find("SNP")}
        columns |= {"A1": table.find("A1"), "A2": table.find("A2"), "A1_FREQ": table.find("MAF", f"FRQ_{population}")}
        if path.name == several:
            columns["SIGN"] = table.find(f"FLP_{population}")
        named = {ours: theirs for ours, theirs in columns.items() if theirs}
        if len(named) < len(columns):
            cause = f"it lacks CHR, SNP, BP, A1, A2 or the frequencies of {population}"
            raise DataError(path, cause, "Keep the panel's own folder name, which ends in its population")
        numbers = [theirs for ours, theirs in named.items() if ours in ("POS", "A1_FREQ", "SIGN")]
        variants = table.read(list(named.values()), numbers).select(**named)
    if not variants["A1_FREQ"].is_between(0, 1).fill_null(False).all():
        raise DataError(path, "a frequency is missing or outside 0 to 1", "Download the panel again")
    sign = pl.when(pl.col("SIGN") < 0).then(-1.0).otherwise(1.0) if "SIGN" in variants else pl.lit(1.0)
    return variants.with_columns(
        chromosome_codes(variants["CHR"]), pl.col("POS").cast(pl.Int32, strict=False), SIGN=sign
    )

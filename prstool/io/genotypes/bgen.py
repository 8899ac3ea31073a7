"""BGEN files, read with the bgen package. The first allele is A2, and the others are counted."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from glob import escape
from itertools import combinations_with_replacement
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.words import first_line
from prstool.io.extras import import_extra
from prstool.io.genotypes.cohort import Reader
from prstool.io.genotypes.samples import named_people, read_sample
from prstool.io.genotypes.sites import Site, collect_sites

INDEXED = (
    "SELECT chromosome, position, rsid, allele1, allele2, number_of_alleles FROM Variant ORDER BY file_start_position"
)
_DAMAGE = (ValueError, IndexError, RuntimeError, OverflowError, TypeError, sqlite3.Error, pl.exceptions.PolarsError)


class BgenReader(Reader):
    hard_calls = False

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = Lock()
        with self._reading():
            self._file = self._open()
            self.people = self._read_people()
            index = Path(f"{path}.bgi")
            self._sites = collect_sites(self._indexed(index) if index.exists() else map(_site, self._open()))
            self.variants = self._sites.variants
            if len(self._file) != self._file.header.nvariants:
                raise ValueError("its .bgi index lists another number of variants")
        if self.variants.height:  # the last record shows whether the file is whole
            self.read(np.array([self.variants.height - 1]))

    def read(self, rows: Array) -> Array:
        dosages = np.empty((len(rows), self.people.height), np.float32)
        with self._reading():
            for out, row, site in zip(dosages, rows, self.variants.select("POS", "A2")[rows].iter_rows(), strict=True):
                record = self._file[int(self._sites.record[row])]
                alleles, ploidy = record.alleles, record.ploidy
                if (record.pos, alleles[0]) != site:
                    raise ValueError("its .bgi index is of another file")
                out[:] = record.alt_dosage if len(alleles) == 2 else _dosage(record, self._sites.allele[row])
                if (ploidy != 2).any():
                    out *= np.float32(2) / np.where(ploidy > 0, ploidy, np.float32(np.nan))
        return dosages

    def _open(self) -> Any:
        """Each use has its own reader, as indexing fails on one that has been iterated to its end."""
        return import_extra("bgen", "bgen", self.path).BgenReader(str(self.path))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except _DAMAGE as error:
            cause = f"cannot be read as BGEN ({first_line(error)})"
            raise DataError(self.path, cause, "Check that it is whole, and remake any .bgi index beside it") from error

    def _indexed(self, index: Path) -> Iterator[Site]:
        """The variants from a bgenix index, which spares a pass over the genotypes."""
        with closing(sqlite3.connect(f"{index.resolve().as_uri()}?immutable=1", uri=True)) as database:
            for record, (chromosome, position, name, first, second, alleles) in enumerate(database.execute(INDEXED)):
                listed = name and alleles == 2
                yield (chromosome, position, name, first, second) if listed else _site(self._file[record])

    def _read_people(self) -> pl.DataFrame:
        header, sample = self._file.header, sample_file(self.path)
        inside = named_people(self._file.samples) if header.has_sample_ids else None
        if sample is None:
            if inside is None:
                remedy = f"Put its .sample file, or a link to it, at {self.path.with_suffix('.sample')}"
                raise DataError(self.path, "it does not name its people", remedy)
            return inside
        people, remedy = read_sample(sample), "Give the .sample file that came with it"
        if people.height != header.nsamples:
            raise DataError(sample, f"it has {people.height:,} people, but {self.path} has {header.nsamples:,}", remedy)
        if inside is not None and _reordered(people, inside["IID"]):
            raise DataError(sample, f"it has the people of {self.path} in another order", remedy)
        return people


def sample_file(path: Path) -> Path | None:
    """NAME.sample beside NAME.bgen, or the only NAME_s*.sample, as UK Biobank calls them."""
    found = [*path.parent.glob(f"{escape(path.stem)}.sample")] or [*path.parent.glob(f"{escape(path.stem)}_s*.sample")]
    return found[0] if len(found) == 1 else None


def _reordered(people: pl.DataFrame, inside: pl.Series) -> bool:
    """Whether a person of the .sample file is at another place in the BGEN, which has IID or, from PLINK, FID_IID."""
    spellings = people["IID"], people["FID"] + "_" + people["IID"]
    return any((ids.is_in(inside.implode()) & (ids != inside)).any() for ids in spellings)


def _site(record: Any) -> Site:
    first, *others = record.alleles
    return record.chrom, record.pos, record.rsid or record.varid or ".", first, ",".join(others) or "."


def _dosage(record: Any, allele: int) -> Array:
    """The expected copies of one allele among any number."""
    probabilities, alleles = record.probabilities, len(record.alleles)
    if record.is_phased:
        expected = np.nansum(probabilities[:, allele::alleles], axis=1)
    else:
        expected = np.zeros(len(probabilities))
        for ploidy in np.unique(record.ploidy):
            # BGEN orders genotypes by their last allele first.
            genotypes = sorted(combinations_with_replacement(range(alleles), ploidy), key=lambda each: each[::-1])
            people = record.ploidy == ploidy
            expected[people] = probabilities[people, : len(genotypes)] @ [each.count(allele) for each in genotypes]
    return np.where(np.isnan(probabilities[:, 0]), np.nan, expected)

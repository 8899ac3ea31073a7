"""PLINK 2 filesets, read with pgenlib."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import pgenlib

from prstool.core.arrays import Array, chunks
from prstool.core.errors import DataError
from prstool.io.genotypes.bed import read_bim
from prstool.io.genotypes.coding import blank_copies, pack
from prstool.io.genotypes.cohort import Reader
from prstool.io.genotypes.samples import read_fam
from prstool.io.genotypes.sites import SITE_SCHEMA, Sites, split_sites
from prstool.io.tables.table import open_table
from prstool.kernels.dosages import mark_missing

CACHE_BYTES = 2**18  # calls are unpacked and packed again in pieces that stay in the processor's cache
INDEX_BLOCK = 2**16
DOSAGE_BITS = 0x60


class PgenReader(Reader):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._sites = read_pvar(_companion(path, ".pvar", ".pvar.zst", ".bim"))
        self.variants = self._sites.variants
        self.people = read_fam(_companion(path, ".psam", ".fam"))
        self._records = int(self._sites.record.max(initial=0)) + 1
        self._idle: SimpleQueue[Any] = SimpleQueue()
        with self._handle() as handle:  # the last record shows whether the file is whole
            handle.read_dosages(self._records - 1, np.empty(self.people.height, np.float32))
        self.hard_calls = not _has_dosages(path, self._records)

    def read(self, rows: Array) -> Array:
        people = self.people.height
        with self._handle() as handle:
            if not self.hard_calls:
                dosages = self._fill(handle.read_dosages_list, rows, np.empty((len(rows), people), np.float32))
                mark_missing(dosages)
                return dosages
            packed = np.empty((len(rows), (people + 3) // 4), np.uint8)
            copies = blank_copies(max(1, CACHE_BYTES // people), people)
            for piece in chunks(len(rows), len(copies)):
                packed[piece] = pack(self._fill(handle.read_list, rows[piece], copies[: piece.stop - piece.start]))
            return packed

    def _fill(self, read_list: Any, rows: Array, out: Array) -> Array:
        record, allele = self._sites.record[rows], self._sites.allele[rows]
        read_list(record, out)
        for row in np.flatnonzero(allele > 1):
            read_list(record[row : row + 1], out[row : row + 1], allele[row])
        return out

    @contextmanager
    def _handle(self) -> Iterator[Any]:
        """A pgenlib reader that no other thread is using. Opening one reads the whole index, so they are kept."""
        try:
            try:
                handle = self._idle.get_nowait()
            except Empty:
                handle = self._open()
            yield handle
        except RuntimeError as error:
            detail = str(error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error)
            remedy = "Check that it is whole and that its .pvar and .psam belong with it"
            raise DataError(self.path, f"cannot be read ({' '.join(detail.split()).rstrip('.')})", remedy) from error
        self._idle.put(handle)

    def _open(self) -> Any:
        offsets = None
        if self._records < self.variants.height:
            offsets = np.append(0, np.cumsum(np.bincount(self._sites.record) + 1)).astype(np.uintp)
        return pgenlib.PgenReader(os.fsencode(self.path), self.people.height, self._records, None, offsets)


def _companion(path: Path, *endings: str) -> Path:
    """The first that exists. plink2 --make-bpgen writes a .bim and a .fam."""
    return next(filter(Path.exists, map(path.with_suffix, endings)), path.with_suffix(endings[0]))


def read_pvar(path: Path) -> Sites:
    """A .pvar, which without a header is laid out as a .bim."""
    with open_table(path, lambda cells: cells[0] == "#CHROM") as opened:
        if not opened.has_header:
            variants = read_bim(path)
            return Sites(variants, np.arange(variants.height, dtype=np.uint32), np.ones(variants.height, np.int32))
        needed = ["#CHROM", *SITE_SCHEMA.names()[1:]]
        if lacking := [name for name in needed if name not in opened.names]:
            raise DataError(path, f"it has no column {lacking[0]}", "Rewrite it with plink2 --make-pgen")
        numbers = [name for name in ("POS", "CM") if name in opened.names]
        table = opened.read(needed + numbers, numbers)
    return split_sites(table.rename({"#CHROM": "CHROM"}))


def _has_dosages(path: Path, records: int) -> bool:
    """Whether any record may hold dosages. pgenlib does not say, so this looks at the types in the file's index."""
    with path.open("rb") as file:
        header = file.read(12)
        if header[2] not in (0x10, 0x11):
            return header[2] not in (0x01, 0x02)  # the fixed-width modes of hard calls
        storage, count_bytes, has_flags = header[11] & 15, header[11] >> 4 & 3, header[11] >> 6 == 3
        if not 4 <= storage < 8:  # below 4, types have four bits, which leaves none for dosages
            return storage >= 8
        blocks = chunks(records, INDEX_BLOCK)
        file.seek(8 * len(blocks), os.SEEK_CUR)
        for size in (block.stop - block.start for block in blocks):
            if (np.frombuffer(file.read(size), np.uint8) & DOSAGE_BITS).any():
                return True
            file.seek(size * (storage - 3 + count_bytes) + has_flags * ((size + 7) // 8), os.SEEK_CUR)
    return False

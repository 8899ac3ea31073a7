"""VCF and BCF files, read with cyvcf2.

A VCF has no random access. One pass lists its variants, and another decodes those that are needed into a temporary
file that has no name, so that it goes when the process ends.
"""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.chromosomes import X
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.io.extras import import_extra
from prstool.io.genotypes.coding import pack_dosages
from prstool.io.genotypes.cohort import Reader
from prstool.io.genotypes.samples import named_people
from prstool.io.genotypes.sites import Site, collect_sites

BGZF_START = b"\x1f\x8b\x08\x04"
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
SELECTIVE_PASSES = 2  # after these, the next pass decodes all the rest
STEPS, MISSING_STEP = 2**14, 2**16 - 1  # dosages are kept as a .pgen keeps them
ROUNDING = 0.01
NO_CALL, NO_ALLELE = -1, -2  # cyvcf2's codes for "." and for the second allele of a haploid call


class VcfReader(Reader):
    def __init__(self, path: Path) -> None:
        self.path = path
        _check_end(path)
        self._contigs: set[str] = set()
        with self._opened() as file:
            self.people = named_people(file.samples)
            declared = [line.info() for line in file.header_iter() if line.type == "FORMAT"]
        fields = {field.get("ID"): field.get("Type") for field in declared}
        if fields.get("DS", "Float") != "Float" or fields.get("GT", "String") != "String":
            raise DataError(path, "its header gives DS or GT the wrong Type", "Declare DS as Float and GT as String")
        self.hard_calls = "DS" not in fields
        log.debug(f"{path}: reading {'the calls in GT' if self.hard_calls else 'the dosages in DS'}")
        self._sites = collect_sites(self._records(_site, samples=[]))
        self.variants = self._sites.variants
        self._may_be_haploid = self.variants.select(pl.col("CHR").fill_null(0) >= X).to_series().to_numpy()
        self._slots = np.full(self.variants.height, -1)
        self._passes, self._lock = 0, Lock()
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115  (it lives as long as the reader)
        weakref.finalize(self, self._spool.close)

    def prepare(self, rows: Array) -> None:
        with self._lock:
            wanted = np.unique(rows[self._slots[rows] < 0])
            if len(wanted):
                self._passes += 1
                self._decode(wanted if self._passes <= SELECTIVE_PASSES else np.flatnonzero(self._slots < 0))

    def read(self, rows: Array) -> Array:
        self.prepare(rows)
        people = self.people.height
        stored = (
            np.empty((len(rows), (people + 3) // 4), "u1") if self.hard_calls else np.empty((len(rows), people), "u2")
        )
        for out, slot in zip(stored, self._slots[rows].tolist(), strict=True):
            out[:] = np.frombuffer(os.pread(self._spool.fileno(), out.nbytes, slot), stored.dtype)
        if self.hard_calls:
            return stored
        dosages = stored * np.float32(1 / STEPS)
        np.copyto(dosages, np.nan, where=stored == MISSING_STEP)
        return dosages

    def _decode(self, rows: Array) -> None:
        records, at, record = enumerate(self._records()), -1, None
        slots = np.empty(len(rows), np.int64)
        for place, row in enumerate(rows.tolist()):
            while at < self._sites.record[row]:
                at, record = next(records)
            dosages = self._dosages(record, self._sites.allele[row], self._may_be_haploid[row])
            slots[place] = self._spool.tell()
            self._spool.write((pack_dosages(dosages[None]) if self.hard_calls else _in_steps(dosages)).data)
        self._spool.flush()
        self._slots[rows] = slots

    def _dosages(self, record: Any, allele: int, may_be_haploid: bool) -> Array:
        """Copies of one allele: DS where it is given and otherwise GT, with a haploid call counted twice."""
        has_calls, has_dosages = "GT" in record.FORMAT, "DS" in record.FORMAT
        if has_dosages and self.hard_calls:
            remedy = 'Add ##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage"> with bcftools reheader'
            raise DataError(self.path, "its records have DS, which its header does not declare", remedy)
        if not has_calls and (may_be_haploid or not has_dosages):
            cause = "no GT to show which DS are haploid" if has_dosages else "neither GT nor DS"
            raise self._bad_record(record, f"has {cause}")
        dosages, haploid = np.full(self.people.height, np.nan, np.float32), np.zeros(self.people.height, bool)
        if has_calls:
            dosages, haploid = self._calls(record, allele)
            haploid &= may_be_haploid | ~np.isnan(dosages)  # a lone "." is also written for a missing diploid call
        if has_dosages and (given := record.format("DS")) is not None and not np.isnan(given).all():
            if given.shape[1] != max(1, len(record.ALT)):
                raise self._bad_record(record, "does not have a DS for each ALT allele")
            given = given[:, allele - 1] * (1 + haploid)
            if (np.abs(given - 1) > 1 + ROUNDING).any():
                raise self._bad_record(record, "has a DS outside 0 to 2, or 0 to 1 for a haploid call")
            np.copyto(dosages, given.clip(0, 2), where=~np.isnan(given))
        return dosages

    def _calls(self, record: Any, allele: int) -> tuple[Array, Array]:
        """Copies of one allele in GT, and who has a single allele there."""
        calls = record.genotype.array()[:, :-1]  # the last column is the phase
        if calls.shape[1] > 2:
            raise self._bad_record(record, "has calls of more than two alleles")
        if calls.max() > len(record.ALT):
            raise self._bad_record(record, "has a call of an allele that it does not list")
        first, haploid = calls[:, 0], (calls[:, -1] == NO_ALLELE) | (calls.shape[1] == 1)
        second = np.where(haploid, first, calls[:, -1])
        copies = (first == allele).astype(np.float32) + (second == allele)
        return np.where(np.minimum(first, second) > NO_CALL, copies, np.float32(np.nan)), haploid

    def _bad_record(self, record: Any, cause: str) -> DataError:
        return DataError(self.path, f"the record at {record.CHROM}:{record.POS} {cause}", "Correct or remove it")

    @contextmanager
    def _opened(self, **options: Any) -> Iterator[Any]:
        cyvcf2 = import_extra("cyvcf2", "vcf", self.path)
        if quieten := getattr(cyvcf2.cyvcf2, "set_htslib_log_level", None):  # releases for numpy 1 lack it
            quieten(0)
        self._place = "in its header, names a sample twice, or is not a VCF or BCF"
        try:
            # An absolute path, so that htslib never takes the name for an address.
            with closing(cyvcf2.VCF(str(self.path.absolute()), **options)) as file:
                yield file
        except Exception as error:  # cyvcf2 raises nothing narrower
            cause = f"it is damaged or cut short {self._place}"
            raise DataError(self.path, cause, "Check it with bcftools view") from error

    def _records(self, take: Callable[[Any], Any] = lambda record: record, **options: Any) -> Iterator[Any]:
        """cyvcf2 crashes on a bad line that has no REF or names an undeclared contig, so it is spared both."""
        with self._opened(**options) as file:
            for contig in self._contigs:
                file.add_to_header(f"##contig=<ID={contig}>")
            self._place = "in its first record"
            for record in file:
                if record.end <= record.start:
                    raise ValueError("a record without alleles")
                self._place = f"after {record.CHROM}:{record.POS}"
                self._contigs.add(record.CHROM)
                yield take(record)


def _site(record: Any) -> Site:
    return record.CHROM, record.POS, record.ID, record.REF, ",".join(record.ALT) or "."


def _in_steps(dosages: Array) -> Array:
    return np.where(np.isnan(dosages), MISSING_STEP, np.rint(dosages * STEPS)).astype(np.uint16)


def _check_end(path: Path) -> None:
    """htslib takes a file that was cut between two blocks, or within a last genotype, for a whole one."""
    if not path.is_file():
        raise DataError(path, "it is not a regular file, and a VCF is read twice", "Save it to a file first")
    with path.open("rb") as file:
        start = file.read(len(BGZF_START))
        file.seek(max(0, path.stat().st_size - len(BGZF_END)))
        end = file.read()
    if start == BGZF_START and end != BGZF_END:
        raise DataError(path, "it is cut short, as it lacks bgzip's last block", "Copy it again whole")
    if start.startswith(b"##") and not end.endswith(b"\n"):
        raise DataError(path, "it stops in the middle of a line", "Copy it again whole, or end its last line")

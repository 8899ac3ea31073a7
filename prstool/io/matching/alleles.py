"""Alleles as integers, so that millions of pairs are compared without touching text."""

from dataclasses import dataclass
from os.path import commonprefix

import numpy as np
import polars as pl

from prstool.core.arrays import Array

BASES = pl.Enum(["A", "C", "G", "T"])  # codes 0 to 3, so a base's complement is 3 minus its code
UNKNOWN, LONGER, SHORTER = -1, -2, -3  # the last two stand for the I and D of files that do not spell indels out
_UNKNOWN_TEXT = ["", "0", ".", "NA", "?", "N"]


@dataclass(frozen=True, eq=False)
class Alleles:
    """Codes of A1 and A2 without their shared bases. `growth` is the sign of A1's length minus A2's."""

    one: Array
    two: Array
    growth: Array

    def __getitem__(self, rows: Array) -> "Alleles":
        return Alleles(self.one[rows], self.two[rows], self.growth[rows])

    @property
    def spelled(self) -> Array:
        return np.asarray((self.one >= 0) & (self.two >= 0))

    @property
    def snp(self) -> Array:
        return np.asarray((self.one | self.two) >> 2 == 0)

    @property
    def palindromic(self) -> Array:
        return np.asarray(self.snp & (self.one + self.two == 3))

    def swapped(self) -> "Alleles":
        return Alleles(self.two, self.one, -self.growth)

    def complemented(self) -> "Alleles":
        one, two = (np.where(code >> 2 == 0, 3 - code, code) for code in (self.one, self.two))
        return Alleles(one, two, self.growth)

    def equal(self, other: "Alleles") -> Array:
        """Whether A1 is the other's A1 and A2 its A2, as far as both are known."""
        ones, twos = self.one == other.one, self.two == other.two
        equal = np.asarray(ones & twos)
        if len(vague := np.flatnonzero(~(self.spelled & other.spelled))):
            left, right = self[vague], other[vague]
            by_one = ones[vague] & (left.one >= 0) & ((left.two == UNKNOWN) | (right.two == UNKNOWN))
            by_two = twos[vague] & (left.two >= 0) & ((left.one == UNKNOWN) | (right.one == UNKNOWN))
            equal[vague] = by_one | by_two | ((left.growth == right.growth) & (left.growth != 0))
        return equal


def other_allele(effect: str, reference: str, alternative: str) -> pl.Expr:
    """Of two columns, the allele that is not the effect allele."""
    is_reference = pl.col(effect).str.to_uppercase() == pl.col(reference).str.to_uppercase()
    return pl.when(is_reference).then(alternative).otherwise(reference)


def encode(variants: pl.DataFrame) -> Alleles:
    text = variants.select(pl.col("A1", "A2").cast(pl.String))
    one, two = (_base_codes(column) for column in text)
    growth = np.zeros(len(one), np.int8)
    if len(rest := np.flatnonzero((one | two) < 0)):
        others = _trimmed(text[rest].select(pl.all().str.to_uppercase().replace(_UNKNOWN_TEXT, None)))
        one[rest], two[rest], growth[rest] = _other_codes(others)
    return Alleles(one, two, growth)


def _base_codes(alleles: pl.Series) -> Array:
    return alleles.cast(BASES, strict=False).to_physical().cast(pl.Int32).fill_null(UNKNOWN).to_numpy(writable=True)


def _other_codes(text: pl.DataFrame) -> tuple[Array, Array, Array]:
    def code(own: pl.Expr, other: pl.Expr) -> pl.Expr:
        deleted, inserted = r"^(D\d*|-)$", r"^I\d*$"
        return (
            pl.when(own.is_null())
            .then(UNKNOWN)
            .when(own.str.contains(deleted) | other.str.contains(inserted))
            .then(SHORTER)
            .when(own.str.contains(inserted) | other.str.contains(deleted))
            .then(LONGER)
            .otherwise(pl.coalesce(own.cast(BASES, strict=False).to_physical(), own.hash() % (2**31 - 4) + 4))
            .cast(pl.Int32)
        )

    a1, a2 = pl.col("A1"), pl.col("A2")
    difference = a1.str.len_bytes().cast(pl.Int64) - a2.str.len_bytes()
    codes = text.select(one=code(a1, a2), two=code(a2, a1), growth=difference.sign().fill_null(0))
    one, two, growth = (column.to_numpy() for column in codes)
    return one, two, np.select([one == LONGER, one == SHORTER], [1, -1], growth)


def _trimmed(text: pl.DataFrame) -> pl.DataFrame:
    """Without the bases that both alleles end or start with, as a split multi-allelic site has them. One stays."""
    rows = text.select(pl.all_horizontal(pl.all().str.contains("^[ACGT]{2,}$")).arg_true()).to_series()
    if rows.is_empty():
        return text
    pairs = zip(*(_trim(*pair) for pair in text[rows].iter_rows()), strict=True)
    return pl.DataFrame([column.scatter(rows, list(short)) for column, short in zip(text, pairs, strict=True)])


def _trim(one: str, two: str) -> tuple[str, str]:
    for _end in ("last", "first"):
        one, two = one[::-1], two[::-1]
        shared = len(commonprefix([one[:-1], two[:-1]]))  # noqa: RUF071
        one, two = one[shared:], two[shared:]
    return one, two

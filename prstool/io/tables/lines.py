"""From a file to blocks of whole lines, each with the same number of cells. The parser is never left to guess."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

import numpy as np

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.io.paths import StrPath

LONGEST_LINE = 2**22
BLANKS = " "  # as a separator, any run of spaces and tabs
_COMMENT = re.compile(rb"\n#(?!N/?A\b)[^\n]*")  # #NA is a missing value
_NEWLINE, _QUOTE, _SPACE = b'\n" '


def line_blocks(stream: TextIO, path: StrPath) -> Iterator[bytes]:
    """A few megabytes of whole lines at a time, in UTF-8."""
    while block := stream.read(LONGEST_LINE):
        if "\0" in block:
            raise DataError(path, "it is not UTF-8 text", "Save it as tab-separated text or CSV, in UTF-8")
        rest = stream.readline(LONGEST_LINE)
        if len(block) - block.rfind("\n") + len(rest) > LONGEST_LINE:
            raise DataError(path, f"a line is over the limit of {LONGEST_LINE >> 20} MB", "Check that it is a table")
        block += rest
        yield (block if block.endswith("\n") else block + "\n").encode()


def split_cells(line: str, separator: str) -> list[str]:
    """One line's cells, without quotes or the blanks around them."""
    if '"' not in line or len(line) > csv.field_size_limit():
        return line.split() if separator == BLANKS else [cell.strip() for cell in line.split(separator)]
    if separator == BLANKS:
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


@dataclass
class Grid:
    """Squares up the successive blocks of one file, and counts its lines for messages."""

    path: StrPath
    separator: str
    width: int
    ragged: bool
    line: int

    def square(self, text: bytes) -> tuple[bytes, bool]:
        """The rows of a block, without empty lines and comments, and whether it has quoted cells."""
        if b"#" in text:
            text = _COMMENT.sub(b"\n", b"\n" + text)[1:]
        starts_cell = rb"\s" if self.separator == BLANKS else b"\n" + self.separator.encode()
        quoted = b'"' in text and re.search(rb'(?:^|[%b]) *"' % starts_cell, text) is not None
        if self.separator == BLANKS:
            text = _single_spaces(text, quoted)
        if not quoted and (rows := self._regular_rows(text)):
            self.line += rows
            return text, False
        codes = np.frombuffer(text, np.uint8)
        ends, separators = codes == _NEWLINE, codes == ord(self.separator)
        if quoted:
            outside = ~_within_quotes(codes)
            ends, separators = ends & outside, separators & outside
            if not ends[-1]:
                raise DataError(self.path, "a quotation mark is never closed", "Close or remove it")
            self._refuse_swallowed_rows(codes, ends)
        edges = np.concatenate([[0], np.flatnonzero(ends) + 1])
        starts, lengths = edges[:-1], np.diff(edges)
        counts = np.add.reduceat(separators.view(np.uint8), starts, dtype=np.int32)
        odd = np.flatnonzero((counts != self.width - 1) | (lengths <= self.width))
        pieces, done = [], 0
        for row in odd.tolist():
            pieces += [text[done : edges[row]], self._mend(text[edges[row] : edges[row + 1] - 1], self.line + row)]
            done = edges[row + 1]
        self.line += len(starts)
        return b"".join([*pieces, text[done:]]) if pieces else text, quoted

    def _refuse_swallowed_rows(self, codes: Array, row_ends: Array) -> None:
        """A quoted cell may run over several lines, but not over whole rows, as two stray marks would make it."""
        line_ends = np.flatnonzero(codes == _NEWLINE)
        if row_ends[line_ends].all():
            return
        separators = np.diff(np.searchsorted(np.flatnonzero(codes == ord(self.separator)), line_ends), prepend=0)
        full = np.flatnonzero(separators >= self.width - 1)
        row_of_line = np.cumsum(row_ends[line_ends]) - row_ends[line_ends]
        if len(shared := full[:-1][np.diff(row_of_line[full]) == 0]):
            cause = f"a quotation mark in line {self.line + shared[0]:,} is not closed on that line"
            raise DataError(self.path, cause, "Close or remove it")

    def _regular_rows(self, text: bytes) -> int:
        """The number of rows, if each has the right number of separators and something between them. Else 0."""
        row = (self.separator * (self.width - 1) + "\n").encode()
        skeleton = text.translate(None, bytes(set(range(256)) - {_NEWLINE, ord(self.separator)}))
        rows = len(skeleton) // len(row)
        return rows if skeleton == row * rows and not text.startswith(row) and b"\n" + row not in text else 0

    def _mend(self, text: bytes, number: int) -> bytes:
        line = text.decode().replace("\n", " ")
        cells = split_cells(line, self.separator)
        if not any(cells):
            return b""
        if not self.ragged and (len(cells) < self.width or any(cells[self.width :])):
            cause = f"line {number:,} has {len(cells)} cells where the others have {self.width}: {line[:60]!r}"
            raise DataError(self.path, cause, "Check that the file is whole, and write NA for what is missing")
        cells = [*cells, *[""] * self.width][: self.width]
        if '"' in line:
            cells = ['"' + cell.replace('"', '""') + '"' if self.separator in cell else cell for cell in cells]
        return (self.separator.join(cells) + "\n").encode()


def _within_quotes(codes: Array) -> Array:
    return np.logical_xor.accumulate(codes == _QUOTE)


def _single_spaces(text: bytes, quoted: bool) -> bytes:
    """Make each run of blanks one space, and remove those at the ends of lines."""
    codes = np.frombuffer(text.replace(b"\t", b" "), np.uint8)
    blank = codes == _SPACE
    if quoted:
        blank &= ~_within_quotes(codes)
    spare = blank.copy()
    spare[1:] &= blank[:-1] | (codes[:-1] == _NEWLINE)
    if spare.any():
        codes, blank = codes[~spare], blank[~spare]
    blank[:-1] &= codes[1:] == _NEWLINE
    return (codes[~blank] if blank.any() else codes).tobytes()

"""Finding a table's header and separator from its first lines."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from itertools import islice

from prstool.io.tables.lines import BLANKS, split_cells

SEPARATORS = ("\t", ";", BLANKS, ",")  # the first wins a tie
MOST_TITLE_ROWS = 50
SAMPLE_ROWS = 50
MOST_COMMENTS = 20_000
_NO_CELLS = re.compile(r'[\s,;"]*$|##|track \w+=|browser \w')  # the last two head a UCSC BED file


@dataclass(frozen=True)
class Shape:
    """`line` is the header's, or else the first row's. `rows` are the first few, and `fit` is the share that fit."""

    line: int
    has_header: bool
    separator: str
    cells: list[str]
    rows: list[list[str]]
    fit: float

    @property
    def width(self) -> int:
        """The cells in a row, which may end in more empty ones than the header."""
        usual = Counter(map(len, self.rows)).most_common(1)
        return max(len(self.cells), usual[0][0] if usual and self.fit > 0.5 else 0)


def first_lines(block: bytes) -> list[bytes]:
    """The comments, and enough other lines to hold any title, the header and a sample of rows."""
    lines, wanted, comments = [], 2 * (MOST_TITLE_ROWS + SAMPLE_ROWS), 0
    for line in BytesIO(block):
        lines.append(line)
        if not line.startswith(b"##"):  # a VCF may list any number of contigs
            is_comment = line.startswith(b"#") or line.isspace()
            wanted, comments = wanted - (not is_comment), comments + is_comment
        if not wanted or comments == MOST_COMMENTS:
            break
    return lines


def find_shape(lines: list[str], is_header: Callable[[list[str]], bool]) -> Shape | None:
    """The first line that is a header and fits the rows below it. None if there are only comments."""
    filled = [number for number, line in enumerate(lines) if not _NO_CELLS.match(line)]
    rows = [number for number in filled if not lines[number].startswith("#")]
    last = rows[MOST_TITLE_ROWS] if len(rows) > MOST_TITLE_ROWS else len(lines)
    headers = []
    for number in (number for number in filled if number < last):
        separators = [mark for mark in _separators(lines[number]) if is_header(split_cells(lines[number], mark))]
        below = [lines[row] for row in islice((row for row in rows if row > number), SAMPLE_ROWS if separators else 0)]
        if separators:
            headers.append(_best([_shape(number, True, lines[number], below, mark) for mark in separators]))
            if headers[-1].fit > 0.5:
                return headers[-1]
    if headers or not rows:
        return _best(headers) if headers else None
    sample = [lines[row] for row in rows[:SAMPLE_ROWS]]
    return _best([_shape(rows[0], False, sample[0], sample, mark) for mark in _separators(sample[0])])


def _separators(line: str) -> list[str]:
    spaced_list = ", " in line or "; " in line
    return [mark for mark in SEPARATORS if (not spaced_list if mark == BLANKS else mark in line)]


def _best(shapes: list[Shape]) -> Shape:
    return max(shapes, key=lambda shape: (round(shape.fit), len(shape.cells), shape.fit))


def _shape(number: int, has_header: bool, line: str, below: list[str], separator: str) -> Shape:
    cells, rows = split_cells(line, separator), [split_cells(row, separator) for row in below]
    if cells[:1] == ["#"] and all(len(row) < len(cells) for row in rows):  # as in "# SNP A1 BETA"
        cells.pop(0)
    if has_header and _has_row_names(cells, rows, below):
        cells.insert(0, "")
    while len(cells) > 1 and not cells[-1] and not any(any(row[len(cells) - 1 :]) for row in rows):
        cells.pop()
    fitting = [len(row) >= len(cells) and not any(row[len(cells) :]) for row in rows]
    return Shape(number, has_header, separator, cells, rows, sum(fitting) / len(rows) if rows else 1.0)


def _has_row_names(cells: list[str], rows: list[list[str]], lines: list[str]) -> bool:
    """R's write.table starts each row with a name or number that has no heading."""
    return any(row[-1] for row in rows) and all(
        len(row) == len(cells) + 1 and (line.startswith('"') or row[0] == str(number))
        for number, (row, line) in enumerate(zip(rows, lines, strict=True), 1)
    )

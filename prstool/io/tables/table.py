"""Text tables: found by their header, streamed in chunks, and read as text so that no id is mistaken for a number."""

import os
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import polars as pl
from xopen import xopen

from prstool.core.errors import DataError
from prstool.core.words import first_line
from prstool.io.paths import StrPath
from prstool.io.tables.cells import has_decimal_commas, parse_numbers
from prstool.io.tables.header import find_shape, first_lines
from prstool.io.tables.lines import BLANKS, Grid, line_blocks
from prstool.io.tables.names import find_column, find_like

_NAME = re.compile(r"[^*^]|\*.")  # polars takes * and ^...$ for patterns


@dataclass(frozen=True)
class Table:
    """An open table. Its rows can be read once, so a pipe serves as well as a file.

    `preamble` has the lines above the header, and `sample` the cells of the first few rows.
    """

    path: Path
    preamble: list[str]
    names: list[str]
    has_header: bool
    separator: str
    sample: list[list[str]]
    _blocks: Iterator[bytes]
    _grid: Grid
    _header: bytes

    def find(self, *names: str) -> str | None:
        """The first of these columns that the table has, as the table spells it."""
        return find_column(self.names, *names)

    def find_like(self, patterns: str) -> str | None:
        return find_like(self.names, patterns)

    def chunks(self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()) -> Iterator[pl.DataFrame]:
        """The rows, a bounded piece at a time, as text with null for an empty cell.

        The columns in `numbers` are parsed straight to floats, as by `self.numbers`.
        """
        columns, numbers = list(dict.fromkeys(columns or self.names)), set(numbers)
        places = {name: str(place) for place, name in enumerate(self.names)}
        for name in columns if len(places) < len(self.names) else []:
            if self.names.count(name) > 1:
                raise DataError(self.path, f"it has two columns named {name}", "Rename or remove one")
        for block in self._blocks:
            if self._header and self._header in block:  # files joined with cat
                block = (b"\n" + block).replace(b"\n" + self._header, b"\n\n")[1:]
            if block:
                text, quoted = self._grid.square(block)
                if text:
                    yield self._parse(text, quoted, {name: places[name] for name in columns}, numbers)

    def read(self, columns: Sequence[str] | None = None, numbers: Collection[str] = ()) -> pl.DataFrame:
        schema = {name: pl.Float64 if name in numbers else pl.String for name in columns or self.names}
        return pl.concat([pl.DataFrame(schema=schema), *self.chunks(columns, numbers)])

    def numbers(self, text: pl.Series, *, whole: bool = False) -> pl.Series:
        """One of the table's columns as floats, as `parse_numbers` reads them."""
        return parse_numbers(text, self.path, self._decimal_commas, whole)

    @cached_property
    def _decimal_commas(self) -> bool:
        return has_decimal_commas(cell for row in self.sample for cell in row[:100])

    def _parse(self, text: bytes, quoted: bool, places: dict[str, str], numbers: set[str]) -> pl.DataFrame:
        every = [str(place) for place in range(self._grid.width)]
        source = self.separator.join(every).encode() + b"\n" + text

        def parse(floats: set[str]) -> pl.DataFrame:
            rows = pl.scan_csv(
                source,
                separator=self.separator,
                quote_char='"' if quoted else None,
                schema={place: pl.Float64 if place in floats else pl.String for place in every},
                null_values=dict.fromkeys(floats, "NA") or None,
            )
            return rows.select(pl.col(place).alias(name) for name, place in places.items()).collect()

        rows = None
        if numbers and not self._decimal_commas:
            with suppress(pl.exceptions.ComputeError):  # some cell needs the care of `numbers`
                rows = parse({places[name] for name in places if name in numbers})
        if rows is None:
            try:
                rows = parse(set())
            except pl.exceptions.ComputeError as error:
                raise DataError(self.path, "it has a stray quotation mark", "Remove it") from error
            rows = rows.with_columns(self.numbers(rows[name]) for name in places if name in numbers)
        if quoted or (self.separator != BLANKS and b" " in text):
            rows = rows.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
        return rows.with_columns(column.fill_nan(None) for column in rows if _has_nan(column))


def _has_nan(column: pl.Series) -> bool:
    return column.dtype == pl.Float64 and column.is_nan().any()


@contextmanager
def open_table(path: StrPath, is_header: Callable[[list[str]], bool], *, ragged: bool = False) -> Iterator[Table]:
    """Open a plain or compressed table. With no line that `is_header` accepts, its columns are "0", "1", ...

    Tabs, blanks, commas or semicolons separate the cells. Title rows, empty rows and comments are passed over.
    A row with too few or too many cells is an error, unless the table may be `ragged`.
    """
    if Path(path).is_dir():
        raise DataError(path, "it is a folder", "Give a file")
    try:
        # Opened by descriptor, so that the content and not the name tells the compression.
        with (
            os.fdopen(os.open(path, os.O_RDONLY), "rb") as file,
            xopen(file, "rt", threads=0, encoding="utf-8-sig", errors="replace") as stream,
        ):
            yield _find_table(Path(path), line_blocks(stream, path), is_header, ragged)
    except (FileNotFoundError, PermissionError) as error:
        raise DataError(error.filename, str(error.strerror).lower(), "Check the path") from error
    except Exception as error:
        # Each decompressor has an error class of its own.
        broken = type(error).__module__.split(".")[-1] in ("igzip_lib", "isal_zlib", "zlib_ng", "zstd", "_lzma")
        if not (broken or isinstance(error, OSError | EOFError | zlib.error | pl.exceptions.PolarsError)):
            raise
        raise DataError(path, f"it is cut short or damaged ({first_line(error)})", "Copy or write it again") from error


def _find_table(path: Path, blocks: Iterator[bytes], is_header: Callable[[list[str]], bool], ragged: bool) -> Table:
    block = next(blocks, b"")
    head = first_lines(block)
    lines = [line.decode().removesuffix("\n") for line in head]
    shape = find_shape(lines, is_header)
    if shape is None:
        raise DataError(path, "the file is empty", "Check the step that wrote it")
    names = [cell if shape.has_header and _NAME.match(cell) else str(place) for place, cell in enumerate(shape.cells)]
    first = shape.line + shape.has_header
    return Table(
        path=path,
        preamble=[line.rstrip() for line in lines[: shape.line] if line.strip()],
        names=names,
        has_header=shape.has_header,
        separator=shape.separator,
        sample=shape.rows,
        _blocks=chain([block[sum(map(len, head[:first])) :]], blocks),
        _grid=Grid(path, shape.separator, shape.width, ragged, first + 1),
        _header=head[shape.line] if shape.has_header else b"",
    )


def no_header(cells: list[str]) -> bool:
    return False


def write_table(table: pl.DataFrame, path: StrPath) -> None:
    table.write_csv(Path(path), separator="\t", null_value="NA")

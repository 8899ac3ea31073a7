"""Text tables: found by their header, streamed in chunks, and read as text so that no id is mistaken for a number."""

import os
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from xopen import xopen

from prstool.core.errors import DataError
from prstool.io.paths import StrPath
from prstool.io.tables.header import find_shape, first_lines
from prstool.io.tables.lines import BLANKS, Grid, line_blocks

MISSING = ["", "NA", "#NA", ".", "nan", "NaN"]
_NO_NUMBER = [*map(str.upper, MISSING), "N/A", "#N/A", "#NUM!", "#DIV/0!", "#VALUE!", "NULL", "NONE", "-", "?"]
_GROUPED = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"  # 1,234,567.8
_GROUPED_BY_POINTS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")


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
        """A column as floats, with null for NA and its like. Stray text is an error, and so is an ambiguous 1,234.

        In a `whole` column, such as positions, a mark before three digits can only group thousands.
        """
        values = text.cast(pl.Float64, strict=False)
        commas = self._decimal_commas()
        if values.null_count() == text.null_count() and not (commas and whole):
            return values.fill_nan(None)
        text = text.str.replace_all(r"[\s']", "").str.replace_all("−", "-", literal=True)
        grouped = text.str.contains(_GROUPED)
        commas |= (text.str.contains(_DECIMAL_COMMA.pattern + "$") & ~grouped).any()
        if not commas and not whole and grouped.any() and not text.filter(grouped).str.contains(r",.*[,.]").any():
            cause = f"{text.filter(grouped)[0]} in column {text.name} may have a decimal comma or a thousands mark"
            raise DataError(self.path, cause, "Write it with a decimal point, or without the comma")
        if commas or (whole and text.str.contains(r"\..*\.").any()):
            by_points = text.str.contains(_GROUPED_BY_POINTS) & (text.str.contains(r"\..*[.,]") | whole)
            text = text.str.replace_all(".", "", literal=True).zip_with(by_points, text).str.replace(",", ".")
        else:
            text = text.str.replace_all(",", "", literal=True).zip_with(grouped, text)
        values = text.cast(pl.Float64, strict=False)
        stray = text.filter(values.is_null() & ~text.str.to_uppercase().is_in(_NO_NUMBER))
        if len(stray):
            cause = f"column {text.name} has {stray[0][:40]!r}, which is not a number"
            raise DataError(self.path, cause, "Correct it, or write NA for a missing value")
        return values.fill_nan(None)

    def _decimal_commas(self) -> bool:
        cells = (cell for row in self.sample for cell in row[:100] if "," in cell)
        return any(_DECIMAL_COMMA.fullmatch(cell) and not re.match(_GROUPED, cell) for cell in cells)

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
                encoding="utf8" if source.isascii() else "utf8-lossy",
            )
            return rows.select(pl.col(place).alias(name) for name, place in places.items()).collect()

        rows = None
        if numbers:
            with suppress(pl.exceptions.ComputeError):  # some cell needs the care of `numbers`
                rows = parse({places[name] for name in places if name in numbers})
        if rows is None:
            rows = parse(set())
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
        with os.fdopen(os.open(path, os.O_RDONLY), "rb") as file, xopen(file, "rb", threads=0) as stream:
            yield _find_table(Path(path), line_blocks(stream, path), is_header, ragged)
    except (FileNotFoundError, PermissionError) as error:
        raise DataError(error.filename, str(error.strerror).lower(), "Check the path") from error
    except Exception as error:
        # Each decompressor has an error class of its own.
        broken = type(error).__module__.split(".")[-1] in ("igzip_lib", "isal_zlib", "zlib_ng", "zstd", "_lzma")
        if not (broken or isinstance(error, OSError | EOFError | zlib.error | pl.exceptions.PolarsError)):
            raise
        detail = str(error).partition("\n")[0][:200]
        raise DataError(path, f"it is cut short or damaged ({detail})", "Copy or write it again") from error


def _find_table(path: Path, blocks: Iterator[bytes], is_header: Callable[[list[str]], bool], ragged: bool) -> Table:
    block = next(blocks, b"").removeprefix(BOM_UTF8)
    head = first_lines(block)
    lines = [line.decode(errors="replace").removesuffix("\n") for line in head]
    shape = find_shape(lines, is_header)
    if shape is None:
        raise DataError(path, "the file is empty", "Check the step that wrote it")
    names = [cell if shape.has_header and cell else str(place) for place, cell in enumerate(shape.cells)]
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


def plain_name(name: str) -> str:
    """A column's name without case, a leading # or the differences between spaces, points, dashes and underscores."""
    return re.sub(r"[\s._-]+", "_", name.lstrip("#").strip()).lower()


def find_column(header: Sequence[str], *names: str) -> str | None:
    """The first of `names` that is in a header, as the header spells it. An exact spelling beats a `plain_name`."""
    plain = {plain_name(cell): cell for cell in reversed(header)}
    found = (name if name in header else plain.get(plain_name(name)) for name in names)
    return next(filter(None, found), None)


def number(text: pl.Expr) -> pl.Expr:
    """Text as a float; null where it is not a number. `Table.numbers` also takes decimal commas, and is strict."""
    return text.cast(pl.Float64, strict=False).fill_nan(None)


def by_runs(text: pl.Series, meaning: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Evaluate an expression once for each run of equal values, of which a chromosome or a flag has few."""
    runs = text.cast(pl.String).rle().struct.unnest()
    meanings = runs.select(meaning(pl.col("value"))).to_series()
    return meanings.gather(np.arange(runs.height, dtype=np.uint32).repeat(runs["len"].to_numpy()))


def write_table(table: pl.DataFrame, path: StrPath) -> None:
    table.write_csv(Path(path), separator="\t", null_value="NA")

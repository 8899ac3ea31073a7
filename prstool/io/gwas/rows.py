"""The rows of a GWAS file, as one typed column a role. No statistic is derived here."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from prstool.core.chromosomes import MT
from prstool.core.errors import DataError
from prstool.core.statistics import LN_10
from prstool.io.gwas.columns import P_VALUES, SIZES, Columns, choose_analysis, is_header, map_columns, overrides
from prstool.io.gwas.layouts import ADDITIVE_TEST, FAILURE, GWAS_VCF, VCF_FIELDS
from prstool.io.matching.alleles import other_allele
from prstool.io.settings import GwasSettings
from prstool.io.tables.cells import by_runs, chromosome_codes, number, positions
from prstool.io.tables.names import find_column
from prstool.io.tables.table import Table, open_table

SMALLEST_P = 1e-300
_TEXT = ("chr", "id", "a1", "a2", "ref", "alt", "minor_allele", "test", "failure")
_WHOLE = ("pos", *SIZES)
_PLACE_IN_ID = r"^(?:chr)?([0-9]{1,2}|X|Y|MT?)[:_]([0-9]+)(?:$|[:_])"
_COUNT = r"(\d+(?:\.?\d*[eE]\+?\d\d?)?)"  # perhaps written as 1e+05
_TOTALS = {  # in a VCF's header, the names of daner's columns, or the YAML file beside a GWAS-SSF table
    "cases": rf"TotalCases={_COUNT}|(?i:FRQ_A_)(\d+)|case_count: *(\d+)",
    "controls": rf"TotalControls={_COUNT}|(?i:FRQ_U_)(\d+)|control_count: *(\d+)",
    "n": rf"TotalSamples={_COUNT}|sample_size: *(\d+)",
}

Numbers = Callable[[pl.Series, bool], pl.Series]


@dataclass(frozen=True, eq=False)
class Rows:
    """`table` has CHR POS ID A1 A2, `failed` and the numeric roles. `totals` are sample sizes stated for the file."""

    table: pl.DataFrame
    columns: Columns
    totals: dict[str, float]
    other_tests: int


def read_rows(path: Path, settings: GwasSettings) -> Rows:
    chosen = overrides(settings)
    with open_table(path, lambda cells: is_header(cells, chosen)) as opened:
        if not opened.has_header:
            remedy = "Add a header, or name its columns with --column ROLE=NAME"
            raise DataError(path, "it has no header with the names of GWAS columns", remedy)
        is_vcf = all(map(opened.find, GWAS_VCF.marks.split()))
        columns = map_columns(
            [*opened.names[:5], "FORMAT", *VCF_FIELDS] if is_vcf else opened.names, str(path), settings
        )
        if is_vcf:
            sample = choose_analysis(opened.names[9:], str(path), settings)
            notes = "".join(line for line in opened.preamble if line.startswith(f"##SAMPLE=<ID={sample},"))
            columns = replace(columns, logistic="StudyType=CaseControl" in notes)
            chunks = _vcf_chunks(opened, sample)
        else:
            notes = " ".join(opened.names) + _side_file(path)
            as_text = {columns.roles.get(role) for role in (*_TEXT, *_WHOLE, "p")}
            names = _needed(columns)
            chunks = opened.chunks(list(names.values()), set(names.values()) - as_text)
        pieces, seen = [], 0
        for chunk in chunks:
            pieces.append(_typed(chunk, columns, lambda text, whole: opened.numbers(text, whole=whole), str(path)))
            seen += chunk.height
    if not pieces:
        raise DataError(path, "it has a header but no rows", "Check the step that wrote it")
    table = pl.concat(pieces)
    if re.search(r"coordinate_system: *['\"]?0-based", notes):
        table = table.with_columns(pl.col("POS") + 1)
    return Rows(table, columns, _totals(notes), seen - table.height)


def frame_rows(frame: pl.DataFrame, name: str, settings: GwasSettings) -> Rows:
    columns = map_columns(frame.columns, name, settings)
    table = _typed(frame, columns, lambda values, whole: values.cast(pl.Float64, strict=False).fill_nan(None), name)
    return Rows(table, columns, _totals(" ".join(frame.columns)), frame.height - table.height)


def _needed(columns: Columns) -> dict[str, str]:
    """The roles to parse. A z score beside an effect and its standard error is not worth the time."""
    roles = columns.roles
    spare = {"z"} if "se" in roles and {"beta", "or"} & roles.keys() and roles.keys() & P_VALUES else set()
    return {role: name for role, name in roles.items() if role not in spare}


def _typed(chunk: pl.DataFrame, columns: Columns, numbers: Numbers, source: str) -> pl.DataFrame:
    roles = _needed(columns)
    if "test" in roles:
        chunk = chunk.filter(by_runs(chunk[roles["test"]], lambda test: test.str.contains(ADDITIVE_TEST)))
    text = {role: chunk[name].cast(pl.String) for role, name in roles.items() if role in _TEXT}
    values: dict[str, pl.Series] = {}
    for role, name in roles.items():
        if role == "p":
            values |= _p_values(chunk[name], numbers)
        elif role not in _TEXT:
            values[role] = chunk[name] if _is_parsed(chunk[name]) else numbers(chunk[name], role in _WHOLE)
    variants = _variants(text, values.pop("pos", None), columns, source)
    if "other_freq" in values:
        values["freq"] = 1 - values.pop("other_freq")
    if "minor_allele" in text and "freq" in values:
        values["freq"] = values["freq"].zip_with(text["minor_allele"].eq_missing(variants["A1"]), 1 - values["freq"])
    if "failure" in text:
        values["failed"] = by_runs(text["failure"], lambda failure: failure.str.contains(FAILURE))
    return variants.with_columns(**values)


def _is_parsed(values: pl.Series) -> bool:
    return values.dtype == pl.Float64 and not values.is_nan().any()


def _variants(text: Mapping[str, pl.Series], position: pl.Series | None, columns: Columns, source: str) -> pl.DataFrame:
    table = pl.DataFrame(dict(text))
    table = table.with_columns(pl.lit(None, pl.String).alias(role) for role in ("id", "a2") if role not in text)
    if "chr" in text and position is not None:
        chromosome = text["chr"]
    else:
        chromosome, position = table["id"].str.extract_groups(_PLACE_IN_ID).struct.unnest()
    code = chromosome_codes(chromosome)
    a1, a2, name = pl.col("a1"), pl.col("a2"), pl.col("id")
    if columns.roles["a1"] == columns.roles.get("id"):
        a1, a2 = (name.str.split(":").list.get(part, null_on_oob=True) for part in (3, 2))
    elif "a2" not in text and "ref" in text and "alt" in text:
        a2 = other_allele("a1", "ref", "alt")
    if columns.roles.get("id", "").lower() == "rsids":
        name = name.str.extract("^([^,]*)")
    return table.select(
        CHR=code.replace(columns.layout.mitochondrion, MT).zip_with(chromosome == "25", code),
        POS=positions(position.cast(pl.Float64), source),
        ID=name,
        A1=a1,
        A2=a2,
    )


def _p_values(text: pl.Series, numbers: Numbers) -> dict[str, pl.Series]:
    """P, and `tiny_log_p` from the mantissa and exponent of values that a float cannot hold."""
    if text.dtype != pl.String:
        return {"p": numbers(text, False)}
    p = text.cast(pl.Float64, strict=False)
    if p.null_count() > text.null_count():
        text = text.str.strip_chars_start("<")
        p = numbers(text, False)
    tiny = pl.repeat(None, len(p), dtype=pl.Float64, eager=True)
    if len(rows := (p.abs() < SMALLEST_P).arg_true()):
        parts = text.gather(rows).str.replace(",", ".").str.extract_groups(r"^([\d.]+)[eE](-\d+)$").struct.unnest()
        logs = parts.select(number(pl.col("1")).log() + number(pl.col("2")) * LN_10).to_series()
        tiny.scatter(rows, logs)
    return {"p": p.fill_nan(None), "tiny_log_p": tiny}


def _vcf_chunks(opened: Table, sample: str) -> Iterator[pl.DataFrame]:
    """The fixed columns, and a column for each of the sample's fields, whose order each row states for itself."""
    fixed, (info, keys) = opened.names[:5], opened.names[7:9]
    for chunk in opened.chunks([*fixed, info, keys, sample]):
        if rsid := find_column(fixed, "ID"):
            known = pl.when(pl.col(rsid) != ".").then(rsid)
            chunk = chunk.with_columns(pl.coalesce(known, pl.col(info).str.extract(r"RSID=([^;,]+)")).alias(rsid))
        for (order,), rows in chunk.group_by(keys, maintain_order=True):
            yield rows.select(*fixed, *_vcf_fields(pl.col(sample), str(order).split(":")))


def _vcf_fields(sample: pl.Expr, order: Sequence[str]) -> Iterator[pl.Expr]:
    values = sample.str.split_exact(":", len(order)).struct
    for name in VCF_FIELDS:
        # A row with several ALT alleles has a list in each field. It matches no variant, so it may have no numbers.
        value = values[order.index(name)] if name in order else pl.lit(None, pl.String)
        yield number(value).alias(name)


def _side_file(path: Path) -> str:
    side = path.with_name(f"{path.name}-meta.yaml")
    return side.read_text(errors="replace") if side.is_file() else ""


def _totals(notes: str) -> dict[str, float]:
    """Summed, as the YAML file lists each sample of a study."""
    found = {role: re.findall(pattern, notes) for role, pattern in _TOTALS.items()}
    totals = {role: sum(float("".join(groups)) for groups in counts) for role, counts in found.items() if counts}
    # A GWAS-VCF of a quantitative trait counts everyone as a control.
    return totals if totals.get("cases") else {"n": totals.get("n") or totals.get("controls") or np.nan}

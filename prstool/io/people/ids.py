"""Tables of people, and finding their people among those of a cohort. Ids are always text."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.words import listing
from prstool.io.paths import StrPath, digest_of
from prstool.io.tables.cells import parse_numbers
from prstool.io.tables.names import find_column
from prstool.io.tables.table import open_table

PERSON_NAMES = ["IID", "ID_2", "ID", "eid", "sample_id", "sampleid", "sample", "individual_id", "participant_id"]
PERSON_NAMES += ["person_id", "subject_id", "subject", "ID_1"]
FAMILY_NAMES = ("FID", "family_id", "ID_1")


@dataclass(frozen=True, eq=False)
class PeopleTable:
    """`ids` has IID and perhaps FID; `cells` has the file's other columns as text, a row for each row of `ids`."""

    source: str
    ids: pl.DataFrame
    cells: pl.DataFrame
    has_header: bool
    _parse: Callable[[pl.Series], pl.Series]

    def find(self, name: str) -> str | None:
        return find_column(self.cells.columns, name)

    def column(self, name: str) -> pl.Series:
        if found := self.find(name):
            return self.cells[found]
        choices = listing(self.cells.columns)
        lacks = f"it has no column {name}" if self.has_header else f"it has no header with IID and {name}"
        raise DataError(self.source, lacks, f"Choose from {choices}" if choices else "Give a file with values")

    def numbers(self, text: pl.Series) -> pl.Series:
        values = self._parse(text)
        if values.is_infinite().any():
            raise DataError(self.source, f"column {text.name} has an infinite value", "Write NA for a missing value")
        return values

    def rows_in(self, cohort: pl.DataFrame, used: list[str]) -> Array:
        """As `find_people`, but -2 for the repeat of a person. Repeats must agree in the `used` columns."""
        rows = find_people(self.ids, cohort, self.source)
        content = self.cells.select(list(dict.fromkeys(used))).hash_rows() if used else 0
        table = pl.DataFrame({"ROW": rows, "IID": self.ids["IID"], "CONTENT": content})
        clashes = table.filter((pl.col("ROW") >= 0) & (pl.col("CONTENT").n_unique().over("ROW") > 1))
        if clashes.height:
            cause = f"the person {clashes['IID'][0]} is in it twice, with different values"
            raise DataError(self.source, cause, "Give one row a person")
        return np.where((rows < 0) | table["ROW"].is_first_distinct().to_numpy(), rows, -2)


def read_people_table(path: StrPath | pl.DataFrame, unnamed: str = "COLUMN", known: str | None = None) -> PeopleTable:
    """A table with a row a person. Its header names the ids, or has the column `known` and starts with the ids.

    Without a header it is FID, IID and columns that are called `unnamed` 1, 2, ...; two columns are IID and a value.
    """

    def is_header(cells: list[str]) -> bool:
        return bool(find_column(cells, *PERSON_NAMES) or (known and all(cells[1:]) and find_column(cells[1:], known)))

    parse: Callable[[pl.Series], pl.Series]
    if isinstance(path, pl.DataFrame):
        source, cells, has_header = "the table of people", path.cast(pl.String), True
        parse = partial(parse_numbers, source=source, decimal_commas=False, whole=False)
    else:
        with open_table(path, is_header) as table:
            source, cells, has_header, parse = str(path), table.read(), table.has_header, table.numbers
    if cells.is_empty():
        raise DataError(source, "it has a header but no people", "Check the step that wrote it")
    if has_header:
        ids = _id_columns(cells.columns, source)
        if find_column(cells.columns, "ID_1") and cells.item(0, 0) == "0" == cells[ids["IID"]][0]:
            cells = cells[1:]  # a .sample file's line of types
    else:
        ids = {"FID": "0", "IID": "1"} if cells.width > 2 or (cells.width == 2 and not known) else {"IID": "0"}
        cells = cells.rename({name: f"{unnamed}{n}" for n, name in enumerate(cells.columns[len(ids) :], 1)})
    return PeopleTable(source, cells.select(**ids), cells.drop(ids.values()), has_header, parse)


def _id_columns(header: list[str], source: str) -> dict[str, str]:
    person, family = find_column(header, *PERSON_NAMES) or header[0], find_column(header, *FAMILY_NAMES)
    if person == find_column(header, "FID"):
        raise DataError(source, "it has a column FID but none named IID", "Name the column of people's ids IID")
    return {"IID": person} if family in (None, person) else {"FID": str(family), "IID": person}


def find_people(listed: pl.DataFrame, cohort: pl.DataFrame, source: str) -> Array:
    """The cohort's row of each listed person, or -1. `listed` has IID and perhaps FID.

    Files often disagree on FID, so it counts only for an IID that several families share.
    """
    cohort = cohort.select("FID", "IID").with_row_index("ROW")
    shared = pl.col("IID").is_in(cohort.filter(pl.col("IID").is_duplicated())["IID"].implode())
    if "FID" not in listed:
        if (unclear := listed.filter(shared)).height:
            cause = f"several genotyped people have its IID {unclear['IID'][0]}"
            raise DataError(source, cause, "Add a column FID to tell them apart")
        listed = listed.with_columns(FID=pl.lit(None, pl.String))
    listed = listed.select("FID", "IID", SHARED=shared | (pl.col("FID").n_unique().over("IID") > 1))
    rows = _rows(listed, cohort, ["FID", "IID"]).zip_with(listed["SHARED"], _rows(listed, cohort, ["IID"]))
    if rows.null_count() == len(rows):  # PLINK writes a VCF's ids as FID_IID
        rows = _rows(listed.select(IID=pl.concat_str(pl.coalesce("FID", "IID"), "IID", separator="_")), cohort, ["IID"])
    if rows.null_count() == len(rows):
        ours, theirs = (", ".join(map(str, table["IID"].head(3))) for table in (listed, cohort))
        cause = f"none of its people is in the genotypes: its ids start {ours}, and theirs {theirs}"
        raise DataError(source, cause, "Use the same ids in both")
    _warn_of_lost_zeros(listed["IID"].filter(rows.is_null()), cohort["IID"], source)
    return rows.cast(pl.Int64).fill_null(-1).to_numpy()


def _rows(listed: pl.DataFrame, cohort: pl.DataFrame, keys: list[str]) -> pl.Series:
    return listed.join(cohort.unique(keys), on=keys, how="left", maintain_order="left")["ROW"]


def _warn_of_lost_zeros(unfound: pl.Series, genotyped: pl.Series, source: str) -> None:
    padded = genotyped.filter(genotyped.str.starts_with("0"))
    if len(lost := padded.filter(padded.str.strip_chars_start("0").is_in(unfound.implode()))):
        example = f"{lost[0].lstrip('0')} for {lost[0]}"
        log.warning(f"{source}: {len(lost):,} ids seem to have lost leading zeros ({example}), and are left out.")


def read_keep(path: StrPath, cohort: pl.DataFrame) -> Array:
    """The cohort's rows of the people in a list, ascending."""
    rows = find_people(read_people_table(path).ids, cohort, str(path))
    if absent := np.count_nonzero(rows < 0):
        log.info(f"{path}: {absent:,} of its {len(rows):,} people are not in the genotypes")
    return np.unique(rows[rows >= 0])


def people_fingerprint(people: pl.DataFrame) -> str:
    """One digest of a whole set of people (FID and IID), whatever their order. No id can be read back from it."""
    ids = people.select(pl.concat_str("FID", "IID", separator="\t", ignore_nulls=True)).to_series()
    return digest_of("\n".join(ids.unique().sort()))

"""Principal components of a cohort's people."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.variants import dropped_record
from prstool.io.paths import StrPath
from prstool.io.people.ids import read_people_table

_COMPONENT = re.compile(r"PC[ _.]?0*(\d+)(_AVG)?", re.IGNORECASE)  # plink2 --score projects to PC1_AVG


@dataclass(frozen=True, eq=False)
class Components:
    """`values` has a row for each person of the cohort, with NaN for those in `dropped`."""

    source: str
    names: list[str]
    values: Array
    dropped: pl.DataFrame

    def select(self, names: list[str]) -> Array:
        if lacking := [name for name in names if name not in self.names]:
            raise DataError(self.source, f"it has no column {lacking[0]}", "Give the components of the calibration")
        return self.values[:, [self.names.index(name) for name in names]]


def read_components(path: StrPath | pl.DataFrame, cohort: pl.DataFrame) -> Components:
    """The columns PC1, PC2, ... of a table of people, or all of a .eigenvec that has no header."""
    table = read_people_table(path, "PC", "PC1")
    columns = {f"PC{match[1]}": match[0] for match in map(_COMPONENT.fullmatch, table.cells.columns) if match}
    if not columns:
        raise DataError(table.source, "it has no principal components", "Name their columns PC1, PC2 and so on")
    rows = table.rows_in(cohort, list(columns.values()))
    values = np.full((cohort.height, len(columns)), np.nan)
    given = np.column_stack([table.numbers(table.cells[column]).to_numpy() for column in columns.values()])
    values[rows[rows >= 0]] = given[rows >= 0]
    lacking = cohort.filter(np.isnan(values).any(axis=1))
    reason = pl.lit("no principal components, and so no z score")
    return Components(
        table.source,
        list(columns),
        values,
        dropped_record(lacking.select(ID="IID", REASON=reason), table.source, "person"),
    )

"""Traits and covariates of a set of people."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError, UsageError
from prstool.core.progress import log
from prstool.core.variants import REPEATED, drop_where
from prstool.core.words import listing
from prstool.io.paths import StrPath
from prstool.io.people.covariates import (
    categories,
    covariate_names,
    design_matrix,
    read_covariate,
    without_missing_code,
    without_missing_words,
)
from prstool.io.people.ids import PeopleTable, read_people_table
from prstool.io.settings import TraitSettings

CASE_WORDS = ["CASE", "CASES", "AFFECTED", "YES", "Y", "TRUE", "T"]
CONTROL_WORDS = ["CONTROL", "CONTROLS", "CTRL", "UNAFFECTED", "NO", "N", "FALSE", "F"]
SPARE_PEOPLE = 3  # beyond one for each covariate

Family = Literal["gaussian", "bernoulli", "poisson"]


@dataclass(frozen=True, eq=False)
class Phenotypes:
    """The people of a file who are genotyped and complete, in the cohort's order.

    `rows` are theirs in the cohort. `people` has their FID and IID as the cohort spells them, the file's own FAMILY
    (its FID, or null) and GROUP. A binary trait is 0 or 1. `covariates` has no intercept and is of full rank with one.
    """

    source: str
    rows: Array
    people: pl.DataFrame
    trait: Array
    family: Family
    covariates: Array
    covariate_names: list[str]
    dropped: pl.DataFrame

    def __len__(self) -> int:
        return len(self.rows)


def read_phenotypes(
    path: StrPath | pl.DataFrame, cohort: pl.DataFrame, settings: TraitSettings, group: str | None = None
) -> Phenotypes:
    """Read a trait for the people of `cohort` (its FID and IID), and the column that groups them."""
    main = read_people_table(path, "PHENO", settings.trait or "PHENO1")
    tables = (
        [read_people_table(settings.covariate_file, "COVAR", "COVAR1"), main] if settings.covariate_file else [main]
    )
    trait = main.column(settings.trait or _only_column(main)).name
    names = _chosen_covariates(settings, tables, trait)
    values, family = _read_trait(main, trait, settings)

    def holder(name: str, tables: list[PeopleTable]) -> PeopleTable:
        return next((table for table in tables if table.find(name)), tables[0])

    rows = main.rows_in(cohort, [trait, *filter(None, map(main.find, [*names, *filter(None, [group])]))])

    def aligned(table: PeopleTable, column: pl.Series) -> pl.Series:
        """A column with a row for each row of the main file."""
        return column if table is main else _carry(column, table.rows_in(cohort, [column.name]), rows, cohort.height)

    covariates = [aligned(holder(name, tables), read_covariate(holder(name, tables), name)) for name in names]
    groups = pl.Series([None] * len(rows), dtype=pl.String)
    if group:
        table = holder(group, tables[::-1])
        groups = categories(aligned(table, table.column(group)))
    listed = main.ids.with_row_index("LINE").with_columns(ID="IID", ROW=rows, TRAIT=values, GROUP=groups)
    rules = {
        "not in the genotypes": pl.col("ROW") == -1,
        REPEATED: pl.col("ROW") < 0,
        f"no value of {trait}": pl.col("TRAIT").is_null(),
    } | {f"no value of {column.name}": pl.lit(column.is_null()) for column in covariates}
    kept, dropped = drop_where(listed, rules, main.source, "person")
    kept = kept.sort("ROW")
    _check_trait(kept["TRAIT"].to_numpy(), trait, family, main.source)
    matrix, columns = design_matrix([column.gather(kept["LINE"]) for column in covariates], kept.height, main.source)
    if kept.height < len(columns) + SPARE_PEOPLE:
        cause = f"only {kept.height} genotyped people are complete, for {len(columns)} covariates"
        raise DataError(main.source, cause, "Check the ids and the missing values, or use fewer covariates")
    if columns:
        log.info(f"{main.source}: the covariates are {listing(columns)}")
    own = kept.select("GROUP", FAMILY=pl.col("FID") if "FID" in kept else pl.lit(None, pl.String))
    return Phenotypes(
        source=main.source,
        rows=kept["ROW"].to_numpy(),
        people=cohort[kept["ROW"]].select("FID", "IID").hstack(own.select("FAMILY", "GROUP")),
        trait=kept["TRAIT"].to_numpy(),
        family=family,
        covariates=matrix,
        covariate_names=columns,
        dropped=dropped,
    )


def _only_column(table: PeopleTable) -> str:
    if table.cells.width != 1:
        raise UsageError(f"Name the trait's column with --trait; {table.source} has {listing(table.cells.columns)}.")
    return table.cells.columns[0]


def _chosen_covariates(settings: TraitSettings, tables: list[PeopleTable], trait: str) -> list[str]:
    """Those named, or else every column of the covariate file."""
    names = covariate_names(settings.covariates, tables)
    if any(tables[-1].find(name) == trait for name in names):
        raise UsageError(f"The trait {trait} is among the covariates. Take it out of --covariates.")
    if names or len(tables) == 1:
        return names
    if not tables[0].cells.width:
        raise DataError(tables[0].source, "it has ids but no covariates", "Check --covariate-file")
    return [name for name in tables[0].cells.columns if name != tables[0].find(trait)]


def _carry(column: pl.Series, its_rows: Array, rows: Array, people: int) -> pl.Series:
    """A column of one file, reordered for another, given the cohort's row of each person in both."""
    line = np.full(people + 2, len(column))  # the spare places at the end serve the negative rows
    line[its_rows[its_rows >= 0]] = np.flatnonzero(its_rows >= 0)
    return column.extend_constant(None, 1).gather(line[rows])


def _read_trait(table: PeopleTable, name: str, settings: TraitSettings) -> tuple[pl.Series, Family]:
    """The values, with 0 and 1 for a binary trait. The whole file decides the coding, whoever is genotyped."""
    text = table.column(name)
    words = without_missing_words(text).str.to_uppercase()
    if words.drop_nulls().is_in(CASE_WORDS + CONTROL_WORDS).all():
        values = words.is_in(CASE_WORDS).cast(pl.Float64)
    else:
        values = without_missing_code(table.numbers(text), table.source)
    codes = set(values.drop_nulls().unique().head(4))
    if settings.family == "poisson" and ((values < 0) | (values % 1 != 0)).any():
        raise DataError(table.source, f"{name} has values that are not counts", "Check --trait and --family")
    if settings.family in ("gaussian", "poisson"):
        return values, settings.family
    if settings.case_code and codes <= {0, 1, 2}:
        control = 1 if settings.case_code == 2 else 0 if 0 in codes else 2
        return values.replace_strict({settings.case_code: 1.0, control: 0.0}, default=None), "bernoulli"
    if {0, 2} <= codes <= {0, 1, 2}:
        cause = f"{name} is coded {', '.join(f'{code:g}' for code in sorted(codes))}, which can be read in several ways"
        remedy = (
            "Give --case-code 2 for PLINK's coding (0 missing, 1 control), --case-code 1 if 0 is a control and 2 is"
            " missing, or --family gaussian or poisson if these are amounts"
        )
        raise DataError(table.source, cause, remedy)
    if len(codes) == 2:
        return (values == max(codes)).cast(pl.Float64), "bernoulli"
    if len(codes) > 2 and (settings.family == "bernoulli" or settings.case_code):
        raise DataError(table.source, f"{name} has more than two values", "Code controls 0 and cases 1")
    return values, "gaussian"


def _check_trait(values: Array, name: str, family: Family, source: str) -> None:
    if len(values) == 0:
        cause = f"no genotyped person has a value of {name} and of every covariate"
        raise DataError(source, cause, "Check the ids and the missing values")
    if np.ptp(values) == 0:
        what = f"are all {'cases' if values[0] else 'controls'}" if family == "bernoulli" else "all have the same value"
        cause = f"{name} has one class only: its {len(values):,} complete, genotyped people {what}"
        raise DataError(source, cause, "Check --trait and its coding")
    cases = f"{values.sum():,.0f} cases and {(values == 0).sum():,} controls" if family == "bernoulli" else None
    log.info(f"{source}: {name} in {cases or f'{len(values):,} people'}")

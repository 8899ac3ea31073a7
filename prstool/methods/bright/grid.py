"""The grid of η and λ, the table that describes its cells, and the choice among them."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.candidates import Candidates, check_grid_size
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.methods.bright.settings import GridSettings

FULL_ETAS = np.geomspace(0.1, 10, 20)
FULL_LAMBDA_COUNT, FULL_LAMBDA_RATIO = 100, 1e-3


def eta_grid(settings: GridSettings, has_prior: bool) -> Array:
    return np.unique([0.0, *(FULL_ETAS if settings.grid == "paper" else settings.eta)]) if has_prior else np.zeros(1)


def lambda_grid(settings: GridSettings, largest: float, noise: float, span: tuple[float, float]) -> Array:
    """Falling values of λ. The default path covers `span`, which is in standard errors of one correlation.

    A variant enters when its z-score passes αλ/noise, whatever η is, so the useful range does not depend on λ_max.
    """
    if settings.grid == "paper":
        return largest * np.geomspace(1, FULL_LAMBDA_RATIO, FULL_LAMBDA_COUNT)
    if settings.lambda_:
        return np.unique(np.array(settings.lambda_, float))[::-1]
    if settings.lambda_ratio:
        return largest * np.geomspace(1, settings.lambda_ratio, settings.lambda_count)
    return np.asarray(np.geomspace(*span, settings.lambda_count) * noise / settings.alpha)


def grid_table(axes: dict[str, Sequence[float] | Array], has_prior: bool) -> pl.DataFrame:
    """A row for each cell, the last axis changing fastest, and one with no parameters for the prior alone."""
    check_grid_size(prod(map(len, axes.values())) + has_prior, "--eta, --lambda or --shrink")
    cells = pl.DataFrame(np.array(list(product(*axes.values())), float), list(axes), orient="row")
    cells = cells.with_columns(SCOPE=pl.when(pl.col("eta") == 0).then(pl.lit("target")).otherwise(pl.lit("both")))
    return pl.concat([cells, pl.DataFrame({"SCOPE": ["base"]})], how="diagonal") if has_prior else cells


def best_candidate(candidates: Candidates, scope: str | None = None) -> int | None:
    """The fitted candidate with the least cross-validated deviance, or else AIC. Ties go to small η, then large λ."""
    table = candidates.table.with_row_index("ROW")
    criterion = "CV_DEVIANCE" if "CV_DEVIANCE" in table else "AIC"
    table = table.filter(pl.col("UNFITTED") == 0, pl.col(criterion).is_finite())
    if scope:
        table = table.filter(SCOPE=scope)
    elif criterion == "AIC" and not candidates.facts.get("kappa"):
        table = table.filter(pl.col("SCOPE") != "base")  # as for the authors, a prior taken as given does not compete
    ranked = table.sort(criterion, "eta", -pl.col("lambda"), "ROW", nulls_last=True)
    return int(ranked["ROW"][0]) if ranked.height else None


def bright_choice(candidates: Candidates) -> pl.DataFrame:
    """The method's own choice as a weights table. The log sets it beside the local-only and prior-only models."""
    best = best_candidate(candidates)
    if best is None:
        raise DataError(candidates.method, "no cell of the grid could be fitted", "Give larger values of --lambda")
    for label, scope in (("Chosen", None), ("Local only", "target"), ("Prior only", "base")):
        if (row := best_candidate(candidates, scope)) is not None:
            log.info(f"{label}: {_describe(candidates.table[row])}")
    _report_edges(candidates.table, best)
    return candidates.weights_of(best)


def report_unfitted(table: pl.DataFrame, remedy: str) -> None:
    if unfitted := (table["UNFITTED"] > 0).sum():
        log.warning(f"{unfitted:,} of {table.height:,} cells are unfitted and will never be chosen. {remedy}.")


def _describe(row: pl.DataFrame) -> str:
    values = row.drop("SCOPE", "UNFITTED").row(0, named=True)
    return ", ".join(f"{name} {value:.6g}" for name, value in values.items() if value is not None)


def _report_edges(table: pl.DataFrame, best: int) -> None:
    chosen, fitted = table.row(best, named=True), table.filter(UNFITTED=0)
    if chosen["NONZERO"] == 0:
        log.warning("The chosen model is empty: the data show too little signal. Try tuning with `prstool validate`.")
    elif chosen["SCOPE"] != "base":
        lambdas = fitted.filter(eta=chosen["eta"])["lambda"]
        if lambdas.min() == chosen["lambda"] != lambdas.max():
            log.info("The chosen λ is the smallest that was fitted; --lambda-ratio runs a longer path")
        if lambdas.max() == chosen["lambda"] != lambdas.min():
            log.info("The chosen λ is the largest that was fitted; --lambda takes larger ones")
        if 0 < chosen["eta"] == fitted["eta"].max():
            log.info("The chosen η is the largest that was fitted; --eta takes larger ones")

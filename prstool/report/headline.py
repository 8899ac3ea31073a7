"""The few figures that sum a validation up, in words and numbers that the page and the terminal share."""

from dataclasses import dataclass
from functools import cached_property
from math import floor, log10

import polars as pl

from prstool.evaluate.results import FINAL, Validation, versus

HELD_OUT = {"test": "the test set", "cv": "nested cross-validation of the tuning set"}
METRIC_NAMES = {
    "r2": "R²",
    "incremental_r2": "Incremental R²",
    "liability_r2": "Liability-scale R²",
    "mse": "Mean squared error",
    "mspe": "Prediction error (MSPE)",
    "auc": "AUC",
    "AIC": "AIC",
    "or_per_sd": "Odds ratio per SD",
    "log_or_per_sd": "Log odds ratio per SD",
    "effect_se": "Standard error",
    "chi_square": "χ²",
}
R2_NAMES = {"bernoulli": "Nagelkerke R²", "poisson": "Deviance R²"}


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None = None
    high: float | None = None
    people: int | None = None
    has_units: bool = True

    @property
    def number(self) -> str:
        return self._text(self.value)

    @property
    def interval(self) -> str:
        return "" if self.low is None else f"{self._text(self.low)} to {self._text(self.high)}"

    def __str__(self) -> str:
        return f"{self.number} ({self.interval})" if self.interval else self.number

    def _text(self, number: float | None) -> str:
        """Three decimals, more for an estimate that is small in its units and fewer for one that is large."""
        size = max(abs(self.value or 0), abs(self.low or 0), abs(self.high or 0))
        digits = floor(log10(size)) if 1e-9 < size < 1e30 else 0
        decimals = max(3, 1 - digits) if digits < 0 else max(0, 3 - digits)
        decimals = decimals if self.has_units else min(6, max(3, 1 - digits))
        return "NA" if number is None else f"{round(number, decimals) + 0.0:,.{decimals}f}"


@dataclass(frozen=True)
class Accuracy:
    """The held-out rows of a metrics table. Figures from the tuning set are never among them."""

    validation: Validation

    @cached_property
    def _rows(self) -> dict[tuple[str, str, str], Estimate]:
        rows = self.validation.metrics.with_columns(UNITS=~pl.col("METRIC").str.contains("r2|auc|correlation"))
        return {row[:3]: Estimate(*row[3:]) for row in rows.iter_rows()}

    @cached_property
    def set(self) -> str | None:
        return next((name for name in HELD_OUT if name in self.validation.metrics["SET"]), None)

    @property
    def where(self) -> str:
        size = self.validation.sets.get("test" if self.set == "test" else "tune")
        return HELD_OUT[self.set or "test"] + (f", {size}" if size else "")

    @cached_property
    def models(self) -> list[str]:
        named = dict.fromkeys(model for model, name, _ in self._rows if name == self.set)
        return [model for model in named if not model.startswith(versus(""))]

    @cached_property
    def metrics(self) -> list[str]:
        """Those of every score, the leading one first."""
        own = (metric for model, name, metric in self._rows if (model, name) == (FINAL, self.set))
        return [metric for metric in own if "_in_quantile_" not in metric and not metric.startswith("fold_mean_")]

    @cached_property
    def groups(self) -> list[str]:
        prefix = f"{self.set}:"
        return [*dict.fromkeys(name.removeprefix(prefix) for _, name, _ in self._rows if name.startswith(prefix))]

    @cached_property
    def quantiles(self) -> list[tuple[int, Estimate]]:
        rows = self.validation.metrics.filter(pl.col("METRIC").str.contains("_in_quantile_"), SET=self.set or "")
        return [(int(row[2].split("_")[-3]), Estimate(*row[3:])) for row in rows.iter_rows()]

    @property
    def fold_means(self) -> dict[str, Estimate]:
        """The released score's criterion, as the mean over the folds of cross-validation."""
        rows = ((metric, estimate) for (_, _, metric), estimate in self._rows.items())
        return {metric.removeprefix("fold_mean_"): value for metric, value in rows if metric.startswith("fold_mean_")}

    def of(self, model: str, metric: str, group: str | None = None) -> Estimate | None:
        return self._rows.get((model, f"{self.set}" if group is None else f"{self.set}:{group}", metric))

    def lead_over(self, model: str, metric: str) -> Estimate | None:
        return self.of(versus(model), f"{metric}_difference")

    def label(self, metric: str) -> str:
        if metric == "r2" and self.validation.family in R2_NAMES:
            return R2_NAMES[self.validation.family]
        return METRIC_NAMES.get(metric, metric.replace("_", " ").capitalize().replace(" sd", " SD"))


def closing_table(validation: Validation) -> str:
    """Plain text for the end of a run; empty when nothing was measured on held-out data."""
    accuracy = Accuracy(validation)
    if not accuracy.metrics:
        return ""
    leading = accuracy.metrics[0]
    shown = [leading, *(metric for metric in accuracy.metrics[1:] if metric == "auc")]
    columns = [["Score", *accuracy.models]]
    for metric in shown:
        columns.append([accuracy.label(metric), *(str(accuracy.of(model, metric) or "") for model in accuracy.models)])
    leads = [str(accuracy.lead_over(model, leading) or "") for model in accuracy.models]
    if any(leads):
        columns.append([f"Lead of {FINAL}", *leads])
    padded = ([cell.ljust(max(map(len, column))) for cell in column] for column in columns)
    lines = ("  " + "   ".join(row).rstrip() for row in zip(*padded, strict=True))
    return "\n".join([f"Accuracy in {accuracy.where}:", *lines])

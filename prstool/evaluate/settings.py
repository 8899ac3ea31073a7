"""Options for tuning models and measuring their accuracy."""

from dataclasses import dataclass
from typing import Literal

from prstool.core.settings import Seeded, option
from prstool.ld.settings import Chromosomes


@dataclass(frozen=True, kw_only=True)
class TuningSettings(Chromosomes, Seeded):
    """Tuning"""

    select: Literal["stack", "best"] = option("stack", "Combine the candidates, or take the best single one.")
    criterion: Literal["auto", "correlation", "auc", "deviance"] = option(
        "auto", "What ranks single candidates; auto is the AUC for a binary trait, else the correlation."
    )
    free_weights: bool = option(False, "Let the stack give a candidate a negative weight.")
    each_method: bool = option(False, "Also write METHOD.weights.tsv for each method, in the folder of NAME.")


@dataclass(frozen=True, kw_only=True)
class ValidateSettings(TuningSettings):
    """Accuracy and report"""

    report: bool = option(True, "Write the page and figures, with bootstrap intervals and nested cross-validation.")
    bootstrap: int = option(1000, "Bootstrap samples behind each interval.", low=100, high=10_000)
    prevalence: float | None = option(None, "In the population; gives R² on the liability scale.", above=0, high=0.999)
    group: str | None = option(None, "Also measure accuracy in each group of this column.", metavar="NAME")
    highlight: tuple[str, ...] = option(
        (), "Variants to name in the solution paths, separated by commas.", metavar="ID,ID"
    )

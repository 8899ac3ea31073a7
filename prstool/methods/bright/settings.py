"""Options of BRIGHTs and BRIGHTi."""

from dataclasses import dataclass
from typing import Literal

from prstool.core.errors import UsageError
from prstool.core.settings import MAX_GRID_VALUES, Seeded, Settings, option

PRIOR_SCALES = ("allele", "standardised")
SMALLEST_GAMMA = {"mcp": 1.0, "scad": 2.0}
DEFAULT_GAMMA = {"mcp": 3.0, "scad": 4.0}
SHRINK_WITH_PRIOR = (0.5, 0.9)
SHRINK_ALONE = (0.2, 0.5, 0.9, 0.98)
_ETA_HELP = "Weights of the prior; 0, which ignores it, is always added."


@dataclass(frozen=True, kw_only=True)
class PenaltySettings(Settings):
    """Penalty"""

    penalty: Literal["lasso", "mcp", "scad"] = option("lasso", "The penalty's shape.")
    alpha: float = option(1.0, "Share of λ that goes to that penalty; the rest is a ridge.", above=0, high=1)
    gamma: float | None = option(None, "Concavity: above 1 for mcp (default 3), above 2 for scad (default 4).")
    tolerance: float | None = option(
        None, "Stop when no coefficient would move by more. Default: a small part of its SE.", above=0
    )
    max_sweeps: int = option(10_000, "Mark a cell unfitted after this many sweeps.", low=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gamma is not None and self.penalty == "lasso":
            raise UsageError("--gamma goes with --penalty mcp or scad.")
        if self.gamma is not None and self.gamma <= (least := SMALLEST_GAMMA[self.penalty]):
            raise UsageError(f"--gamma is {self.gamma:g}; for {self.penalty} it must be above {least:g}.")


@dataclass(frozen=True, kw_only=True)
class GroupFile(Settings):
    """Penalty"""

    variant_groups: str | None = option(
        None, "Penalise groups of variants: ID, GROUP and optionally MULTIPLIER.", metavar="FILE"
    )


@dataclass(frozen=True, kw_only=True)
class PriorScale(Settings):
    """Priors"""

    prior_scale: str | None = option(
        None,
        f"Which effects carry over to the target: {' (the default) or '.join(PRIOR_SCALES)}.",
        metavar="SCALE",
        per_population=True,
    )


@dataclass(frozen=True, kw_only=True)
class PriorSettings(Settings):
    """Priors"""

    rescale: bool = option(
        True, "Fit the priors' scale and mix to the target. Without it they are taken as given, or as AIC picks them."
    )
    allow_sign_change: bool = option(False, "Turn round a prior that predicts the opposite of the trait.")
    prior_shrink: tuple[float, ...] = option(SHRINK_ALONE, "Values of s for a prior given as a GWAS.", low=0, high=1)
    prior_lambda_count: int = option(8, "Values of λ for such a prior.", low=1, high=MAX_GRID_VALUES)
    prior_lambda_ratio: float | None = option(None, "As --lambda-ratio, for such a prior.", above=0, high=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.prior_shrink:
            raise UsageError("--prior-shrink needs at least one value.")


@dataclass(frozen=True, kw_only=True)
class GridSettings(PriorSettings, PenaltySettings):
    """Grid"""

    eta: tuple[float, ...] = option((0.0, 0.3, 1.5, 6.0, 25.0, 100.0), _ETA_HELP, low=0)
    lambda_: tuple[float, ...] = option((), "Values of λ, in place of a path.", low=0)
    lambda_count: int = option(8, "Values of λ on the path.", low=1, high=MAX_GRID_VALUES)
    lambda_ratio: float | None = option(
        None, "Run the path from λ_max down to this share of it, not over the range set by the noise.", above=0, high=1
    )
    grid: Literal["auto", "paper"] = option(
        "auto", "paper has the authors' 21 η by 100 λ, in place of the options above."
    )

    @property
    def starts_at_lambda_max(self) -> bool:
        return bool(self.lambda_ratio) or self.grid == "paper"


@dataclass(frozen=True, kw_only=True)
class BrightsSettings(GridSettings):
    """LD"""

    shrink: tuple[float, ...] = option(
        (),
        f"Values of s, which shrinks LD towards none. Default: {SHRINK_WITH_PRIOR} with a prior, else {SHRINK_ALONE}.",
        low=0,
        high=1,
    )
    ld_threshold: float = option(0.0, "Soft threshold τ of the target's correlations.", low=0, high=1)


@dataclass(frozen=True, kw_only=True)
class BrightiSettings(GridSettings, Seeded):
    """Grid"""

    eta: tuple[float, ...] = option((0.0, 0.2, 0.6, 2.0, 8.0), _ETA_HELP, low=0)
    folds: int = option(5, "Folds of the cross-validation; 0 chooses by AIC.", low=0, high=20)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds == 1:
            raise UsageError("--folds is 1; give at least 2, or 0 to choose by AIC.")

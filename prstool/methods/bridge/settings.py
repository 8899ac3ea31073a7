"""Options of BridgePRS."""

from dataclasses import dataclass
from typing import Literal

from prstool.core.errors import UsageError
from prstool.core.settings import Settings, option
from prstool.ld.settings import KB_HELP, P1_HELP, P2_HELP, R2_HELP, THRESHOLDS_HELP

# A smaller GWAS needs more shrinkage and a stricter P for its leads.
LAMBDAS = {"base": (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0), "target": (0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0)}
LEAD_P = {"base": 0.1, "target": 0.01}
TAU_FACTORS = (10, 5, 2, 1, 0.5, 0.2, 0.1)
THRESHOLDS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)


@dataclass(frozen=True, kw_only=True)
class Stage1Settings(Settings):
    """BridgePRS"""

    role: Literal["base", "target"] = option("base", "Sets the defaults of --lambda and --p1.")
    lambda_: tuple[float, ...] = option((), "Prior precisions. Default: 0.1 to 20 (base), 0.2 to 50 (target).", above=0)
    alpha: tuple[float, ...] = option((0.0, 0.25, 0.5, 0.75, 1.0), "Powers of 2f(1-f) in the prior precision.")
    thresholds: tuple[float, ...] = option(THRESHOLDS, THRESHOLDS_HELP, above=0, high=1)
    p1: float | None = option(None, f"{P1_HELP} Default: 0.1 (base), 0.01 (target).", above=0, high=1)
    p2: float = option(0.1, P2_HELP, above=0, high=1)
    r2: float = option(0.01, R2_HELP, low=0, high=1)
    kb: float = option(1000.0, KB_HELP, above=0)
    clumps: str | None = option(None, "Take the loci from prstool clump or plink --clump.", metavar="FILE")
    thin_above: int | None = option(None, "Thin each locus with more members than this.", low=1)
    thin_list: str | None = option(None, "The variants that a thinned locus keeps, besides its lead.", metavar="PATH")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.thin_above is None) != (self.thin_list is None):
            raise UsageError("--thin-above and --thin-list go together.")


@dataclass(frozen=True, kw_only=True)
class Stage2Settings(Settings):
    """BridgePRS"""

    fst: float = option(0.1, "Fst between base and target: about 0.15 EUR-AFR, 0.11 EUR-EAS.", low=0, high=0.99)
    tau: tuple[float, ...] = option((), "Weights of the prior. Default: 0.1 to 10 times (1-Fst)·N1/N2.", above=0)
    thresholds: tuple[float, ...] = option(THRESHOLDS, THRESHOLDS_HELP, above=0, high=1)
    ranking: Literal["pseudo-f", "base-p", "target-min-p", "target-f", "target-f-reduced"] = option(
        "pseudo-f", "How loci are ranked."
    )
    trait_variance: float | None = option(None, "σ². Default: from the target's standard errors.", above=0)

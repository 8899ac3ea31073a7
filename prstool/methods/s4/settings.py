"""Options of S4."""

from dataclasses import dataclass
from typing import Literal

from prstool.core.errors import UsageError
from prstool.core.settings import Seeded, Settings, like, option
from prstool.ld.settings import LARGEST_BLOCK, StudySettings


@dataclass(frozen=True, kw_only=True)
class _AnySampleSize(StudySettings):
    """Checking the GWAS"""

    min_n_share: float = like(StudySettings, "min_n_share", default=0.0)  # S4 has its own rule for weak variants


@dataclass(frozen=True, kw_only=True)
class S4StudySettings(_AnySampleSize):
    """LD"""

    ld_keep_x: str | None = option(
        None, "On chromosome X, these people of the panel in place of --ld-keep.", metavar="FILE", per_population=True
    )

    @property
    def panel_people(self) -> tuple[str | None, str | None]:
        return self.ld_keep, self.ld_keep_x


@dataclass(frozen=True, kw_only=True)
class SelectSettings(Settings):
    """Select"""

    thresholds: tuple[float, ...] = option((0.15,), "P thresholds, each fitted over the whole grid.", above=0, high=1)
    genetic_map: str | None = option(
        None, "Genetic map; otherwise the panel's cM, or 1 cM per Mb if it has none.", metavar="FILE"
    )
    functional: str | None = option(
        None, "Variant ids and scores that multiply their prior variance; 1 if unlisted.", metavar="FILE"
    )
    drop_indels: bool = option(False, "Keep only single-base variants.")
    information: float | None = option(None, "N*; by default the 98th percentile of 1/(f(1−f)·SE²).", above=0)
    distance: float = option(3, "A group reaches this far from its lead.", above=0, high=50, metavar="CM")
    link_r: float = option(0.02, "Start a new group if |r| with every near group is below this.", low=0, high=1)
    max_r: float = option(0.85, "Discard a variant at this |r| with a member of its group.", above=0, high=1)
    max_group: int = option(4000, "Most variants in a group.", low=10, high=LARGEST_BLOCK)
    effect_grouping: bool = option(False, "Choose the group by |r| times its lead's |z|.")
    guard: float = option(5, "Discard a variant that makes a joint |z| exceed the GWAS's by this.", above=0)
    damping: float = option(0.99, "κ, which multiplies every correlation.", above=0, high=1)
    ridge: float = option(0.05, "λ, which is added to the diagonal of the LD.", low=0, high=10)


@dataclass(frozen=True, kw_only=True)
class ShrinkSettings(Settings):
    """Shrink"""

    grid: Literal["auto", "paper"] = option("auto", "auto scales φ to the GWAS's power; paper has all its 607 points.")
    a: tuple[float, ...] = option((0.1,), "Smaller values sharpen the prior's spike at zero.", low=0.01, high=10)
    b: tuple[float, ...] = option((), "Smaller values fatten its tails; by default the grid's.", low=0.2, high=100)
    phi: tuple[float, ...] = option((), "Its scale, in squared units of BETA; by default the grid's.", above=0)
    frequency_power: float = option(0, "η: prior variance goes with f(1−f) to the power −η.", low=-2, high=2)
    implied_quality: bool = option(False, "Scale prior variance by the quality that the SE implies, not the panel's.")
    sweeps: int = option(600, "Gibbs sweeps to average, after a fifth as many of burn-in.", low=1, high=10_000_000)


@dataclass(frozen=True, kw_only=True)
class S4Settings(Seeded, ShrinkSettings, SelectSettings):
    """Inputs"""

    target: str | None = option(None, "Whose allele frequencies to record; by default the first's.", metavar="POP")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.thresholds and self.a):
            raise UsageError("--thresholds and --a each need at least one value.")
        if self.phi and self.grid == "paper":
            raise UsageError("--phi takes the place of --grid paper. Give one of them.")

"""Options of the joint model."""

from dataclasses import dataclass
from typing import Literal

from prstool.core.errors import UsageError
from prstool.core.settings import Seeded, find_population, like, option
from prstool.ld.settings import StudySettings

MOST_POPULATIONS = 5


@dataclass(frozen=True, kw_only=True)
class JointStudySettings(StudySettings):
    """Checking the GWAS"""

    min_n_share: float = like(StudySettings, "min_n_share", default=0.2)  # the fit allows for uneven N


@dataclass(frozen=True, kw_only=True)
class JointSettings(Seeded):
    """Model"""

    target: str | None = option(None, "The population to write weights for, if there are several.", metavar="POP")
    prior: Literal["mixture", "prs-cs"] = option(
        "mixture", "prs-cs is the prior of PRS-CS, or of PRS-CSx for several populations."
    )
    phi: tuple[float, ...] = option((), "Values of φ for --prior prs-cs; otherwise it is learned.", low=1e-12, high=100)
    sweeps: int = option(150, "Sweeps that each of the two chains averages over.", low=20, high=100_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.phi and self.prior != "prs-cs":
            raise UsageError("--phi belongs to the prior of PRS-CS. Add --prior prs-cs, or leave it out.")

    def target_first(self, populations: list[str]) -> list[str]:
        """The populations in the order of the fit, which does not depend on the order they were given in."""
        if not 1 <= len(populations) <= MOST_POPULATIONS:
            raise UsageError(f"joint takes 1 to {MOST_POPULATIONS} populations, not {len(populations)}.")
        if (target := find_population(self.target, populations)) is None:
            raise UsageError(f"Name the population to write weights for with --target: {', '.join(populations)}.")
        return sorted(populations, key=lambda name: (name != target, name))

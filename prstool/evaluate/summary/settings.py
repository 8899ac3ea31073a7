"""Options for tuning and testing without individuals."""

from dataclasses import dataclass

from prstool.core.errors import UsageError
from prstool.core.settings import Seeded, like, option
from prstool.io.settings import GwasSettings
from prstool.ld.settings import CheckSettings, StudyInputs, StudySettings


@dataclass(frozen=True, kw_only=True)
class SplitSettings(Seeded):
    """Splitting"""

    tune_share: float = option(0.25, "Share of the sample that goes to the tuning GWAS.", low=0.01, high=0.9)


@dataclass(frozen=True, kw_only=True)
class SummaryFiles(CheckSettings, GwasSettings):
    """Tuning and testing on a GWAS"""

    tune_sumstats: str | None = option(None, "Tune on this independent GWAS, in place of people.", metavar="FILE")
    test_sumstats: str | None = option(None, "Measure accuracy on this independent GWAS.", metavar="FILE")
    ld: str | None = like(StudyInputs, "ld", default=None)
    ld_keep: str | None = like(StudySettings, "ld_keep")
    refit: tuple[str, ...] = option(
        (), "After prstool split: each of MODELS fitted on the whole GWAS, to release in its place.", metavar="FOLDER"
    )
    train_sumstats: str | None = option(None, "With --refit: the part that MODELS were fitted on.", metavar="FILE")

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.tune_sumstats or self.test_sumstats) != bool(self.ld) or (self.ld_keep and not self.ld):
            raise UsageError("--ld goes with --tune-sumstats or --test-sumstats, and each of them needs it.")
        if bool(self.refit) != bool(self.train_sumstats) or (self.refit and not self.tune_sumstats):
            raise UsageError("--refit and --train-sumstats go together, and with --tune-sumstats.")

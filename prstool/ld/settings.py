"""Options for LD and for the variants that enter a fit."""

from dataclasses import dataclass, fields

from prstool.core.chromosomes import MT
from prstool.core.settings import REQUIRED, Settings, option
from prstool.io.settings import GwasSettings, MatchSettings

LARGEST_BLOCK = 10_000


@dataclass(frozen=True, kw_only=True)
class Chromosomes(Settings):
    """Variants"""

    chr: tuple[int, ...] = option((), "Only these chromosomes, such as 22 or 1-5,X.", low=1, high=MT)


@dataclass(frozen=True, kw_only=True)
class VariantSettings(Chromosomes):
    """Variants"""

    maf: float = option(0.001, "Smallest minor allele frequency in the LD panel.", low=0, high=0.5)
    extract: tuple[str, ...] = option(
        (), "Only the variants in this list, or in these genotypes; may be repeated.", metavar="PATH"
    )


@dataclass(frozen=True, kw_only=True)
class BlockSettings(Settings):
    """LD"""

    blocks: str | None = option(
        None,
        "LD blocks (chr, start, stop), for methods that work in blocks; otherwise found.",
        metavar="BED",
        per_population=True,
    )
    max_block: int = option(
        4000, "Most variants in a block, for methods that work in blocks.", low=10, high=LARGEST_BLOCK
    )
    check_blocks: bool = option(True, "Stop if the given blocks seem to be of another genome build.")


@dataclass(frozen=True, kw_only=True)
class CheckSettings(Settings):
    """Checking the GWAS"""

    min_n_share: float = option(0.7, "Drop variants whose N is below this share of the median.", low=0, high=1)
    max_freq_diff: float = option(0.2, "Drop variants whose frequency is further from the panel's.", low=0, high=1)
    check_ld: bool = option(True, "Drop variants whose z score contradicts their neighbours' in LD.")


@dataclass(frozen=True, kw_only=True)
class StudySettings(BlockSettings, VariantSettings, CheckSettings, MatchSettings, GwasSettings):
    """LD"""

    ld_keep: str | None = option(None, "Use only these people of the panel.", metavar="FILE", per_population=True)

    @property
    def panel_people(self) -> tuple[str | None, str | None]:
        """The lists of the panel's people to use: everywhere, and in their place on chromosome X."""
        return self.ld_keep, None


@dataclass(frozen=True, kw_only=True)
class StudyInputs(Settings):
    """Inputs"""

    sumstats: str = option(REQUIRED, "GWAS summary statistics.", metavar="FILE", per_population=True)
    ld: str = option(
        REQUIRED, "LD cache, or genotype panel, of the same ancestry.", metavar="PATH", per_population=True
    )


PER_POPULATION = [setting.name for setting in fields(StudySettings) if setting.metadata["per_population"]]

P1_HELP = "Largest P of a lead."
P2_HELP = "Members have a P below this."
R2_HELP = "Smallest r² of a member with its lead."
KB_HELP = "Members lie within this many kb of their lead."
THRESHOLDS_HELP = "P thresholds, one candidate each."

"""Options for reading and matching input files."""

from dataclasses import dataclass
from typing import Literal

from prstool.core.errors import UsageError
from prstool.core.settings import Settings, option

GENOTYPE_FORMATS = ("bfile", "pfile", "bgen", "vcf")
Effect = Literal["auto", "linear", "log-odds"]


@dataclass(frozen=True, kw_only=True)
class GwasSettings(Settings):
    """Reading the GWAS"""

    column: tuple[str, ...] = option(
        (), "A column's role, such as a1=ALT or beta=EFFECT; may be repeated.", metavar="ROLE=NAME", per_population=True
    )
    analysis: str | None = option(
        None, "The population or trait to read, in a file of several.", metavar="NAME", per_population=True
    )
    effect: Effect = option(
        "auto",
        "What the effects are, if the header does not say: linear or log-odds.",
        metavar="KIND",
        per_population=True,
    )
    n: float | None = option(
        None,
        "Sample size, in place of the file's; the effective one for log odds ratios.",
        above=2,
        per_population=True,
    )
    cases: float | None = option(None, "Number of cases, for the effective N.", low=1, per_population=True)
    controls: float | None = option(None, "Number of controls.", low=1, per_population=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.cases is None) != (self.controls is None) or (self.cases and self.n):
            raise UsageError("Give either --n, or both --cases and --controls.")


@dataclass(frozen=True, kw_only=True)
class MatchSettings(Settings):
    """Matching variants"""

    palindromes: Literal["auto", "keep", "drop"] = option(
        "auto", "A/T and C/G SNPs; auto keeps them when the other SNPs show that the strands agree."
    )
    match_by: Literal["position", "id"] = option("position", "Variants with no position are always matched by id.")
    liftover: str | None = option(
        None, "Chain file from the input's build to the genotypes'.", metavar="CHAIN", per_population=True
    )
    min_overlap: float = option(0.05, "Stop if a smaller share of the smaller file's variants match.", low=0, high=1)


@dataclass(frozen=True, kw_only=True)
class GenotypeFiles(Settings):
    """Genotypes"""

    bfile: str | None = option(None, "PLINK 1 fileset; {chr} stands for per-chromosome files.", metavar="PREFIX")
    pfile: str | None = option(None, "PLINK 2 fileset.", metavar="PREFIX")
    bgen: str | None = option(None, "BGEN file, with its .sample file beside it.", metavar="FILE")
    vcf: str | None = option(None, "VCF or BCF file.", metavar="FILE")
    keep: str | None = option(None, "Use only the people in this list.", metavar="FILE")

    @property
    def given(self) -> dict[str, str]:
        return {name: path for name in GENOTYPE_FORMATS if (path := getattr(self, name))}

    def chosen(self) -> tuple[str, str]:
        """The path and its format."""
        if len(self.given) != 1:
            raise UsageError("Give the genotypes with exactly one of --bfile, --pfile, --bgen and --vcf.")
        ((kind, path),) = self.given.items()
        return path, kind


@dataclass(frozen=True, kw_only=True)
class TraitSettings(Settings):
    """Trait"""

    trait: str | None = option(None, "The trait's column.", metavar="NAME")
    covariates: tuple[str, ...] = option((), "Covariates' columns, separated by commas.", metavar="A,B")
    covariate_file: str | None = option(None, "Take the covariates from this file.", metavar="FILE")
    family: Literal["auto", "gaussian", "bernoulli", "poisson"] = option(
        "auto", "Quantitative, binary or a count; auto takes a trait with two values as binary."
    )
    case_code: int | None = option(None, "The code of cases, for a trait coded 0, 1 and 2.", low=1, high=2)

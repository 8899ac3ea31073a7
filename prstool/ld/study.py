"""A study: one population's GWAS, aligned to its LD. It is what every method starts from."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from os import PathLike

import numpy as np
import polars as pl

from prstool.core.arrays import Array, runs
from prstool.core.errors import UsageError
from prstool.core.progress import log
from prstool.core.statistics import heterozygosity
from prstool.core.variants import all_dropped, drop_where, dropped_on, on_chromosomes
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.genotypes.formats import files_behind, genotype_files, open_genotypes
from prstool.io.gwas.read import STATISTICS, Gwas, read_gwas
from prstool.io.matching.coverage import Gap, find_gap
from prstool.io.matching.match import match_variants
from prstool.io.paths import StrPath, existing
from prstool.io.reuse import reused
from prstool.io.settings import GwasSettings, MatchSettings
from prstool.ld.agreement import (
    CONTRADICTED,
    frequency_correlation,
    frequency_outliers,
    ld_outliers,
    oriented_frequencies,
    warn_of_mixed_panel,
)
from prstool.ld.block_check import check_blocks
from prstool.ld.blocks import ld_blocks
from prstool.ld.cache import Cache
from prstool.ld.filters import require_some, usable_variants
from prstool.ld.panel import Panel
from prstool.ld.sample_size import Sizes, complete_effects, sample_sizes
from prstool.ld.settings import StudySettings
from prstool.ld.source import LdSource
from prstool.ld.x_panel import PanelWithX

SMALL_PANEL = 100


@dataclass(frozen=True)
class Findings:
    """What the checks measured on the way: variants matched, agreement of frequencies, and the N that SEs imply."""

    matched: int = 0
    frequency_correlation: float | None = None
    gaps: tuple[Gap, ...] = ()
    implied_n: float | None = None


@dataclass(frozen=True, eq=False)
class Study:
    """The variants that a GWAS and its LD share, in order of position, spelled and signed as the LD has them.

    Columns: CHR POS ID A1 A2 CM; ROW in the LD source and its A1_FREQ, SD and QUALITY there; and the GWAS's BETA, SE,
    Z, LOG_P (natural), N (effective, for log odds ratios), FREQ (the panel's if it gave none) and INFO (1 if none).
    None of the numbers is null. BETA is per copy of A1, in SDs of the trait if the file gave no effects.

    `genome` has every chromosome and is the source of genome-wide constants. `variants` has those to fit here.
    """

    name: str
    genome: pl.DataFrame
    ld: LdSource
    binary: bool
    settings: StudySettings
    fingerprint: str
    dropped: pl.DataFrame
    findings: Findings = field(default_factory=Findings)

    @cached_property
    def variants(self) -> pl.DataFrame:
        return self.genome.filter(on_chromosomes(self.settings.chr))

    @cached_property
    def n(self) -> float:
        """The typical sample size."""
        return float(np.median(self.genome["N"].to_numpy()))

    @cached_property
    def trait_variance(self) -> float:
        """σ² = BETA²·var(x)/r², at the median variant. It is 1 for a GWAS without effects, and about 4 for log odds."""
        se, z, n, frequency, info = (self.genome[name].to_numpy() for name in ("SE", "Z", "N", "FREQ", "INFO"))
        return float(np.median(se**2 * (n - 2 + z**2) * heterozygosity(frequency) * info))

    @property
    def family(self) -> str:
        return "bernoulli" if self.binary else "gaussian"

    def column(self, name: str) -> Array:
        return self.variants[name].to_numpy()

    def chromosomes(self) -> list[slice]:
        return runs(self.column("CHR"))

    def blocks(self) -> list[slice]:
        return ld_blocks(self.ld, self.variants, self.settings)

    def with_genome(self, genome: pl.DataFrame, *dropped: pl.DataFrame) -> "Study":
        """This study with changed statistics or fewer variants."""
        return replace(self, genome=genome, dropped=all_dropped([self.dropped, *dropped]))


def open_ld(path: StrPath, keep: StrPath | None = None, keep_x: StrPath | None = None) -> LdSource:
    """An LD cache, or a genotype panel with the list of its people to use, and perhaps another for chromosome X."""
    if keep_x:
        return PanelWithX(open_ld(path, keep), open_ld(path, keep_x))
    folders = [folder for folder in existing(path) if folder.is_dir()]
    if folders and keep:
        raise UsageError(f"{path} is an LD cache, which holds no people to keep. Give --keep to `prstool ld` instead.")

    def read() -> LdSource:
        return Cache(str(path), folders) if folders else Panel(open_genotypes(path, keep=keep))

    files = [*files_behind(path), *files_behind(keep)]
    return reused(("LD", str(path), keep), files, read, lambda ld: 2 * ld.variants.estimated_size() if folders else 0)


def load_study(
    sumstats: StrPath | pl.DataFrame | Gwas,
    ld: StrPath | Genotypes | LdSource,
    settings: StudySettings | None = None,
    *,
    whole: bool = False,
) -> Study:
    """Read a GWAS, align it to its LD, and apply the variant filters and the checks.

    A `whole` study, such as a prior, keeps all its chromosomes: `settings.chr` names only those that it must have.
    """
    settings = settings or StudySettings()
    if isinstance(ld, str | PathLike):
        ld = open_ld(ld, *settings.panel_people)
    elif any(settings.panel_people):
        raise UsageError(
            "ld_keep applies to a panel given by its path. Give that, or choose the people as you open it."
        )
    source = Panel(ld) if isinstance(ld, Genotypes) else ld
    gwas, genome, findings = _read_onto(sumstats, source, settings)
    for gap in findings.gaps:
        gap.refuse(settings.chr)
    settings = replace(settings, liftover=None, chr=() if whole else settings.chr)  # now in the panel's build
    if source.size < SMALL_PANEL:
        log.warning(f"{source.name} has only {source.size} people, so its LD is noisy. A few hundred do much better.")
    check_blocks(source, genome, settings)
    if findings.frequency_correlation is None:
        warn_of_mixed_panel(genome, source)
    genome, sizes, rejected = _checked(genome, gwas, source, findings, settings)
    genome = complete_effects(genome, sizes.binary)
    genome = genome.with_columns(pl.col("FREQ").fill_null(pl.col("A1_FREQ")), pl.col("INFO").fill_null(1.0))
    dropped = dropped_on(all_dropped([gwas.dropped, rejected]), settings.chr)
    findings = replace(findings, implied_n=sizes.implied)
    study = Study(gwas.name, genome, source, sizes.binary, settings, gwas.fingerprint, dropped, findings)
    require_some(study.variants, gwas.name)
    log.info(f"{gwas.name}: {study.variants.height:,} variants with LD from {source.size:,} people; N = {study.n:,.0f}")
    return study


def _read_onto(
    sumstats: StrPath | pl.DataFrame | Gwas, ld: LdSource, settings: StudySettings
) -> tuple[Gwas, pl.DataFrame, Findings]:
    """The GWAS without its rows but with all that were dropped, and its usable variants as the panel has them."""

    def read() -> tuple[Gwas, pl.DataFrame, Findings]:
        gwas = sumstats if isinstance(sumstats, Gwas) else read_gwas(sumstats, settings)
        aligned, unmatched = _aligned(gwas, ld, settings)
        gaps = [find_gap(ld.variants, gwas.table, ld.name), find_gap(aligned, ld.variants, gwas.name)]
        gwas = replace(gwas, table=gwas.table.clear())  # it may be ten times the size of what is left
        genome, filtered = usable_variants(aligned, ld, replace(settings, liftover=None), gwas.name)
        if settings.extract and all(map(genotype_files, settings.extract)):  # a list may leave one out on purpose
            gaps.append(find_gap(genome, aligned, " or ".join(settings.extract)))
        genome = genome.with_columns(oriented_frequencies(genome, genome["SWAPPED"].to_numpy())).drop("SWAPPED")
        gwas = replace(gwas, dropped=all_dropped([gwas.dropped, unmatched, filtered]))
        return gwas, genome, Findings(aligned.height, frequency_correlation(genome), tuple(gaps))

    if isinstance(sumstats, pl.DataFrame | Gwas):
        return read()
    options = (getattr(settings, each.name) for group in (GwasSettings, MatchSettings) for each in fields(group))
    key = (str(sumstats), ld, settings.maf, settings.extract, *options)
    files = [file for path in (sumstats, settings.liftover, *settings.extract) for file in files_behind(path)]
    return reused(key, files, read, lambda read: read[0].dropped.estimated_size() + read[1].estimated_size())


def _aligned(gwas: Gwas, ld: LdSource, settings: StudySettings) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The shared variants with effects for the panel's A1. FREQ is still for the GWAS's own effect allele."""
    statistics = gwas.table.select(STATISTICS)
    match = match_variants(gwas.table, ld.variants, (gwas.name, ld.name), settings, values=statistics)
    signed = statistics[match.query].with_columns(pl.col("BETA", "Z") * match.sign, SWAPPED=match.swapped)
    return ld.variants[match.reference].with_columns(ROW=match.reference).hstack(signed), match.dropped


def _checked(
    variants: pl.DataFrame, gwas: Gwas, ld: LdSource, findings: Findings, settings: StudySettings
) -> tuple[pl.DataFrame, Sizes, pl.DataFrame]:
    """The variants that agree with the panel and have a typical N, their N completed, and the record of the rest."""
    far = frequency_outliers(variants, ld, findings.frequency_correlation, settings.max_freq_diff, gwas.name)
    rules = {
        "frequency far from the LD panel's": pl.lit(pl.Series(far)),
        f"N below {settings.min_n_share:.0%} of the median": pl.col("N") < settings.min_n_share * pl.col("N").median(),
    }
    variants, dropped = drop_where(variants, rules, gwas.name)
    require_some(variants, gwas.name)
    sizes = sample_sizes(variants, gwas)
    variants = variants.with_columns(N=sizes.n)
    if not settings.check_ld:
        return variants, sizes, dropped
    rules = {CONTRADICTED: pl.lit(pl.Series(ld_outliers(variants, ld, gwas.name)))}
    variants, contradicted = drop_where(variants, rules, gwas.name)
    return variants, sizes, all_dropped([dropped, contradicted])

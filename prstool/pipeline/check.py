"""What `check` finds out about the inputs of a run, as sections of labelled lines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from prstool.core.variants import all_dropped, count_reasons
from prstool.io.gwas.read import Gwas, read_gwas
from prstool.io.matching.builds import likely_build
from prstool.ld.agreement import CONTRADICTED
from prstool.ld.settings import StudySettings
from prstool.ld.study import Study, load_study
from prstool.ld.union import union_variants
from prstool.pipeline.config import Config
from prstool.pipeline.methods import DEFAULT_METHODS
from prstool.pipeline.needs import run_needs
from prstool.pipeline.plan import check_people


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    lines: list[tuple[str, str]]
    dropped: pl.DataFrame | None = None

    def __str__(self) -> str:
        return "\n".join([self.title, *(f"  {label:<15}{text}" for label, text in self.lines), ""])


class Inputs(NamedTuple):
    sumstats: str
    ld: str
    settings: StudySettings


def check_config(config: Config) -> Iterator[Section]:
    """The quick checks of the people first, then each GWAS."""
    check_people(config)
    inputs = {name: Inputs(*config.study_of(population)) for name, population in config.studies.items()}
    yield from check_studies(inputs, config.methods)


def check_studies(inputs: Mapping[str, Inputs], methods: Sequence[str] = DEFAULT_METHODS) -> Iterator[Section]:
    """Load each GWAS and its LD just as a fit would, so that whatever would stop the fit is raised here.

    The last section has what a run will need, and the record of all that is left out.
    """
    studies = []
    for population, (sumstats, ld, settings) in inputs.items():
        gwas = read_gwas(sumstats, settings)
        studies.append(study := load_study(gwas, ld, settings))
        lines = [*_describe_gwas(gwas), *_describe_match(gwas, study), *_describe_agreement(study)]
        yield Section(f"{population}: {sumstats} with {ld}".removeprefix(": "), lines)
        del gwas  # before the next is read
    union_variants(studies)
    needs = run_needs(methods, max(study.variants.height for study in studies), len(studies))
    lines = [("Memory", f"{needs.memory_mb:,} MB"), ("Disk", f"{needs.disk_mb:,} MB")]
    yield Section(f"Estimated needs of {', '.join(methods)}", lines, all_dropped(study.dropped for study in studies))


def _describe_gwas(gwas: Gwas) -> Iterator[tuple[str, str]]:
    if gwas.columns:
        yield "Layout", gwas.columns.layout.name
        yield "Effect allele", gwas.columns.roles["a1"]
        yield "Columns", str(gwas.columns)


def _describe_match(gwas: Gwas, study: Study) -> Iterator[tuple[str, str]]:
    settings, panel, matched = study.settings, study.ld.variants, study.findings.matched
    stated = getattr(study.ld, "build", None)
    builds = f"GWAS {likely_build(gwas.table) or 'not known'}, LD {stated or likely_build(panel) or 'not known'}"
    by_id = settings.match_by == "id" or not gwas.table["POS"].count()
    yield "Build", f"{builds}; " + ("matched by id" if by_id else "matched by position")
    rows = gwas.table.height + gwas.dropped.height
    yield "Overlap", f"{matched:,} of the GWAS's {rows:,} variants, and of the LD's {panel.height:,}"
    for _, _, reason, count in count_reasons(study.dropped).iter_rows():
        yield "Left out", f"{count:,}: {reason}"
    yield "Left to fit", f"{study.variants.height:,}"


def _describe_agreement(study: Study) -> Iterator[tuple[str, str]]:
    found = study.findings
    yield "Effects", "log odds ratios" if study.binary else "linear"
    yield "Effective N" if study.binary else "N", f"{study.n:,.0f}"
    if found.implied_n:
        proviso = "" if study.binary else " if the trait's SD is 1"
        yield "Implied N", f"{found.implied_n:,.0f}, by the standard errors{proviso}"
    agreement = found.frequency_correlation
    yield "Frequencies", "none to compare" if agreement is None else f"correlation {agreement:.3f} with the LD's"
    if study.settings.check_ld:
        yield "z scores", f"{(study.dropped['REASON'] == CONTRADICTED).sum():,} contradict their neighbours in LD"

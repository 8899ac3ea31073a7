"""What `check` finds out about the inputs of a run, as sections of labelled lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from prstool.core.variants import all_dropped, count_reasons
from prstool.io.gwas.read import Gwas, read_gwas
from prstool.io.matching.builds import likely_build
from prstool.ld.agreement import CONTRADICTED
from prstool.ld.settings import StudySettings
from prstool.ld.study import Study, load_study
from prstool.pipeline.config import Config
from prstool.pipeline.needs import run_needs
from prstool.pipeline.plan import check_people, make_plan
from prstool.pipeline.planner import Planner


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    lines: list[tuple[str, str]]
    variants: int = 0
    dropped: pl.DataFrame | None = None

    def __str__(self) -> str:
        return "\n".join([self.title, *(f"  {label:<15}{text}" for label, text in self.lines), ""])


def check_study(sumstats: str, ld: str, settings: StudySettings, population: str = "") -> Section:
    """Load a GWAS and its LD just as a fit would, so that whatever would stop the fit is raised here."""
    gwas = read_gwas(sumstats, settings)
    study = load_study(gwas, ld, settings)
    lines = [*_describe_gwas(gwas), *_describe_match(gwas, study), *_describe_agreement(study)]
    title = f"{population}: " * bool(population) + f"{sumstats} with {ld}"
    return Section(title, lines, study.variants.height, study.dropped)


def check_config(config: Config) -> Iterator[Section]:
    """The quick checks of the plan and the people first, then each GWAS."""
    make_plan(config)
    check_people(config)
    planner = Planner(config)
    for name, population in config.studies.items():
        settings = planner.study_settings(population)
        yield check_study(population.sumstats or "", population.ld or "", settings, name)


def describe_needs(studies: Sequence[Section], methods: Sequence[str]) -> Section:
    needs = run_needs(methods, max(study.variants for study in studies), len(studies))
    lines = [("Memory", f"{needs.memory_mb:,} MB"), ("Disk", f"{needs.disk_mb:,} MB")]
    return Section(f"Estimated needs of {', '.join(methods)}", lines)


def dropped_by(studies: Sequence[Section]) -> pl.DataFrame:
    return all_dropped(study.dropped for study in studies if study.dropped is not None)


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
        yield (
            "Implied N",
            f"{found.implied_n:,.0f}, by the standard errors" + " if the trait's SD is 1" * (not study.binary),
        )
    agreement = found.frequency_correlation
    yield "Frequencies", "none to compare" if agreement is None else f"correlation {agreement:.3f} with the LD's"
    if study.settings.check_ld:
        yield "z scores", f"{(study.dropped['REASON'] == CONTRADICTED).sum():,} contradict their neighbours in LD"

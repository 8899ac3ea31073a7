"""What every fitting command does after its method: record how the fit was made, and write it."""

from collections.abc import Mapping
from dataclasses import asdict, fields

from prstool.core.candidates import Candidates
from prstool.core.progress import log
from prstool.core.settings import Settings, flag, is_path
from prstool.io.genotypes.formats import files_behind
from prstool.io.models import Recipe, write_models
from prstool.io.outputs import Outputs
from prstool.io.paths import fingerprint
from prstool.ld.cache import Cache
from prstool.ld.study import Study
from prstool.ld.union import Studies, by_population

# --chr differs between shards. The others show in a study's fingerprint and variants, wherever the files lie.
_NOT_RECORDED = ("chr", "sumstats", "ld", "extract")


def write_fit(
    outputs: Outputs,
    candidates: Candidates,
    studies: Studies,
    settings: Settings,
    other_inputs: Mapping[str, str] | None = None,
) -> None:
    """Write a fit to some GWAS. `other_inputs` describe whatever else it rests on."""
    inputs, studies = describe_files(settings) | dict(other_inputs or {}), by_population(studies)
    for population, study in studies.items():
        inputs |= describe_study(study, population)
    recipe = Recipe(
        parameters=asdict(settings),
        inputs=inputs,
        chromosomes=sorted({code for study in studies.values() for code in study.variants["CHR"].unique()}),
        genome=sorted({code for study in studies.values() for code in study.genome["CHR"].unique()}),
    )
    write_candidates(outputs, candidates, recipe)


def write_candidates(outputs: Outputs, candidates: Candidates, recipe: Recipe) -> None:
    """Write NAME.models and NAME.dropped.tsv."""
    write_models(outputs.path("models"), candidates, recipe)
    outputs.dropped(candidates.dropped)
    log.info(f"Candidate models: {len(candidates):,}, on {candidates.variants.height:,} variants")


def describe_study(study: Study, label: str) -> dict[str, str]:
    """Enough to tell two studies apart, and the same in every shard of one."""
    kind, frequency = "cache" if isinstance(study.ld, Cache) else "panel", study.genome["A1_FREQ"].to_numpy()
    about = {
        "GWAS": study.fingerprint,
        "LD": f"a {kind} of {study.ld.size} people; {len(frequency)} variants of mean frequency {frequency.mean():.6f}",
        **describe_options(study.settings),
    }
    return {f"{label} {name}".strip(): text for name, text in about.items()}


def describe_options(settings: Settings) -> dict[str, str]:
    """Each option that has a value, with a file's fingerprint in place of its path."""
    values = {name: value for name, value in asdict(settings).items() if value not in (None, ())}
    return {flag(name): str(values[name]) for name in values if name not in _NOT_RECORDED} | describe_files(settings)


def describe_files(settings: Settings) -> dict[str, str]:
    names = (setting.name for setting in fields(settings) if is_path(setting) and setting.name not in _NOT_RECORDED)
    return {flag(name): fingerprint(files_behind(path)) for name in names if (path := getattr(settings, name))}

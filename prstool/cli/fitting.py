"""What every fitting command does after its method."""

from collections.abc import Mapping
from dataclasses import asdict

from prstool.core.candidates import Candidates
from prstool.core.progress import log
from prstool.core.settings import Settings
from prstool.io.models import Recipe, write_models
from prstool.io.outputs import Outputs
from prstool.ld.union import Studies, by_population


def write_fit(
    outputs: Outputs,
    candidates: Candidates,
    studies: Studies,
    settings: Settings,
    other_inputs: Mapping[str, str] | None = None,
) -> None:
    """Write a fit to some GWAS. `other_inputs` are the fingerprints of what it read besides them."""
    inputs, studies = dict(other_inputs or {}), by_population(studies)
    for population, study in studies.items():
        inputs[f"{population} GWAS".strip()] = study.fingerprint
        inputs[f"{population} LD".strip()] = f"{study.ld.size} people, {study.genome.height} variants in the GWAS"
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

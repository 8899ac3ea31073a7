from dataclasses import replace
from typing import Annotated

import typer

from prstool.cli.shared import Out
from prstool.core.errors import UsageError
from prstool.evaluate.settings import ValidateSettings
from prstool.evaluate.summary.settings import SummaryFiles
from prstool.io.settings import GenotypeFiles, MatchSettings, TraitSettings


def command(
    models: Annotated[list[str], typer.Argument(help="Models folders and weights files.", metavar="MODELS...")],
    out: Out,
    files: GenotypeFiles,
    trait: TraitSettings,
    settings: ValidateSettings,
    summary: SummaryFiles,
    matching: MatchSettings,
    tune: Annotated[
        str | None, typer.Option(help="Phenotypes of the people who choose and combine models.", metavar="FILE")
    ] = None,
    test: Annotated[
        str | None, typer.Option(help="Phenotypes of other people, who only measure accuracy.", metavar="FILE")
    ] = None,
) -> None:
    """Tune and combine models into NAME.weights.tsv, and measure its accuracy in NAME.report.html.

    With --test and no --tune, a finished score is measured as it is.

    Example: prstool validate s4.models --bfile cohort/AFR --tune pheno/AFR_tune.tsv --trait height --out tuned
    """
    if (tune and summary.tune_sumstats) or (test and summary.test_sumstats):
        raise UsageError("Give people or a GWAS in each role, not both: --tune or --tune-sumstats, and so for --test.")
    if not (tune or test or summary.ld):
        raise UsageError("Give --tune or --tune-sumstats to tune on, --test or --test-sumstats to test on, or both.")
    from prstool.core.progress import log
    from prstool.evaluate.pool import load_models
    from prstool.evaluate.summary.files import load_gwas_roles
    from prstool.evaluate.summary.tuning import Refit
    from prstool.evaluate.validate import Sample, validate
    from prstool.io.genotypes.formats import open_cohort
    from prstool.io.outputs import staged_outputs
    from prstool.io.paths import STANDARD_STREAM
    from prstool.io.people.phenotypes import read_phenotypes
    from prstool.io.weights.respell import plink_command
    from prstool.report.write import write_validation

    with staged_outputs(out, "weights.tsv") as outputs:
        genotypes = open_cohort(files) if tune or test or files.given else None
        samples: dict[str, Sample] = {}
        for role, path in {"tune": tune, "test": test}.items():
            if genotypes and path:
                group = settings.group if role == "test" or not test else None
                samples[role] = read_phenotypes(path, genotypes.people, trait, group)
        loaded, studies = load_models(models, settings.chr), load_gwas_roles(summary, matching, settings.chr)
        refit = Refit(load_models(summary.refit, settings.chr), studies["train"]) if summary.refit else None
        samples |= studies
        validation = validate(loaded, samples.get("tune"), samples.get("test"), genotypes, settings, matching, refit)
        write_validation(outputs, replace(validation, trait=trait.trait or ""), settings)
    if genotypes and out != STANDARD_STREAM:
        log.info(f"To score with PLINK: {plink_command(f'{out}.weights.tsv', 1, *files.chosen())}")

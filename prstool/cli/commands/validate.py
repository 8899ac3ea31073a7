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

    Example: prstool validate s4.models --bfile cohort/AFR --tune pheno/AFR_tune.tsv --trait height --out tuned
    """
    if (tune and summary.tune_sumstats) or not (tune or summary.ld):
        raise UsageError("Give either tuning people, with --tune, or a tuning GWAS, with --tune-sumstats.")
    if test and summary.test_sumstats:
        raise UsageError("Give --test or --test-sumstats, not both.")

    from prstool.core.progress import log
    from prstool.evaluate.people.validate import validate
    from prstool.evaluate.pool import load_models
    from prstool.evaluate.summary.files import load_gwas_roles
    from prstool.evaluate.summary.validate import Refit, validate_on_gwas
    from prstool.io.genotypes.formats import open_genotypes
    from prstool.io.outputs import STDOUT, staged_outputs
    from prstool.io.people.phenotypes import Phenotypes, read_phenotypes
    from prstool.io.weights.respell import plink_command
    from prstool.ld.study import Study
    from prstool.report.write import write_validation

    with staged_outputs(out, "weights.tsv") as outputs:
        genotypes, people = None, {}
        if tune or test or files.given:
            genotypes = open_genotypes(*files.chosen(), keep=files.keep)
            measured = "test" if test else "tune"
            people = {
                role: read_phenotypes(path, genotypes.people, trait, settings.group if role == measured else None)
                for role, path in {"tune": tune, "test": test}.items()
                if path
            }
        loaded, name = load_models(models, settings.chr), trait.trait or ""
        studies = load_gwas_roles(summary, matching, settings.chr)
        if genotypes and not studies:
            validation = validate(loaded, genotypes, people["tune"], people.get("test"), settings, matching, name)
        else:
            sets: dict[str, Study | Phenotypes] = {**people, **studies}
            refit = Refit(load_models(summary.refit, settings.chr), studies["train"]) if summary.refit else None
            validation = validate_on_gwas(
                loaded, sets.get("tune"), sets.get("test"), genotypes, settings, matching, name, refit
            )
        write_validation(outputs, validation, settings)
    if genotypes and out != STDOUT:
        log.info(f"To score with PLINK: {plink_command(f'{out}.weights.tsv', 1, *files.chosen())}")

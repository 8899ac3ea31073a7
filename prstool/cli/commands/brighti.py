from dataclasses import asdict, replace
from typing import Annotated

import typer

from prstool.cli.bright import PriorInputs, load_priors
from prstool.cli.shared import Out
from prstool.io.settings import GenotypeFiles, MatchSettings, TraitSettings
from prstool.ld.settings import CheckSettings, StudySettings, VariantSettings
from prstool.methods.bright.settings import BrightiSettings, GroupFile


def command(
    pheno: Annotated[str, typer.Option(help="The training people's trait and covariates.", metavar="FILE")],
    out: Out,
    files: GenotypeFiles,
    trait: TraitSettings,
    priors: dict[str, PriorInputs],
    settings: BrightiSettings,
    filters: VariantSettings,
    matching: MatchSettings,
    checks: CheckSettings,
    groups: GroupFile,
) -> None:
    """Fit BRIGHT to individuals' genotypes, drawn towards priors. With no prior it is a plain penalised fit.

    Writes the grid to NAME.models, and the choice of cross-validation to NAME.weights.tsv.

    Example: prstool brighti --bfile cohort/AFR --pheno pheno/AFR_tune.tsv --trait height --covariates age,sex
    --prior gwas/height.EUR.glm.linear.gz --prior-ld panel/EUR --out brighti
    """
    from prstool.cli.fitting import describe_options, write_candidates
    from prstool.io.annotations.groups import read_groups
    from prstool.io.genotypes.formats import genotype_files, open_cohort
    from prstool.io.models import Recipe
    from prstool.io.outputs import staged_outputs
    from prstool.io.paths import expand, fingerprint
    from prstool.io.people.phenotypes import read_phenotypes
    from prstool.io.weights.files import write_weights
    from prstool.ld.panel import Panel
    from prstool.methods.bright.grid import bright_choice
    from prstool.methods.bright.individual import fit_brighti

    with staged_outputs(out, "weights.tsv") as outputs:
        grouped = read_groups(groups.variant_groups) if groups.variant_groups else None
        genotypes = open_cohort(files)
        phenotypes = read_phenotypes(pheno, genotypes.people, trait)
        shared = StudySettings(**asdict(filters), **asdict(matching), **asdict(checks))
        priors = {
            name: replace(one, prior_liftover=one.prior_liftover or matching.liftover) for name, one in priors.items()
        }
        loaded, inputs = load_priors(priors, Panel(genotypes.keep(phenotypes.rows)), shared)
        candidates = fit_brighti(genotypes, phenotypes, loaded, settings, grouped, shared)
        inputs["genotypes"] = fingerprint(genotype_files(genotypes.name))
        inputs["people"] = f"{fingerprint(expand(pheno))}, of whom {candidates.facts['trained_on']}"
        fitted, genome = (sorted(set(each.variants["CHR"].drop_nulls())) for each in (candidates, genotypes))
        inputs["variants"] = f"{candidates.variants.height} on chromosomes {fitted}"  # so --chr makes no shards
        inputs |= describe_options(trait) | describe_options(shared) | describe_options(groups)
        write_candidates(
            outputs, candidates, Recipe(asdict(settings), inputs, fitted, genome if filters.chr else fitted)
        )
        write_weights(bright_choice(candidates), outputs.path("weights.tsv"))

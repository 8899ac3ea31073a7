from dataclasses import dataclass

from prstool.cli.bright import PriorInputs, load_priors
from prstool.cli.shared import Out, StudyFiles
from prstool.core.errors import UsageError
from prstool.core.settings import Settings, option
from prstool.methods.bright.settings import BrightsSettings, GroupFile


@dataclass(frozen=True, kw_only=True)
class LogitFiles(Settings):
    """Logit link"""

    lasso: str | None = option(None, "A logistic LASSO fit of the target, in log odds per allele.", metavar="FILE")
    corr_pred: str | None = option(
        None, "Mean product of each standardised genotype with that fit's probabilities.", metavar="FILE"
    )
    case_fraction: float | None = option(None, "The share of cases in the target GWAS.", above=0, high=0.9999)
    fitted_variance: float | None = option(None, "Mean μ(1−μ) of those probabilities, if known.", above=0, high=0.25)

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(vars(self).values()) and not (self.lasso and self.corr_pred and self.case_fraction):
            raise UsageError("The logit link needs all of --lasso, --corr-pred and --case-fraction.")


def command(
    out: Out,
    files: StudyFiles,
    priors: dict[str, PriorInputs],
    settings: BrightsSettings,
    link: LogitFiles,
    groups: GroupFile,
) -> None:
    """Fit BRIGHT to a target GWAS, drawn towards priors from other populations. With no prior it is lassosum.

    Writes the grid to NAME.models, for `prstool validate`, and AIC's choice to NAME.weights.tsv (not with --chr).

    Example: prstool brights --sumstats gwas/height.AFR.glm.linear.gz --ld panel/AFR
    --prior gwas/height.EUR.glm.linear.gz --prior-ld panel/EUR --out brights
    """
    from prstool.cli.fitting import describe_options, write_fit
    from prstool.io.annotations.groups import read_groups
    from prstool.io.outputs import staged_outputs
    from prstool.io.paths import STANDARD_STREAM
    from prstool.io.weights.files import read_weights, write_weights
    from prstool.methods.bright.grid import bright_choice
    from prstool.methods.bright.logit import Logit
    from prstool.methods.bright.summary import fit_brights

    if files.chr and out == STANDARD_STREAM:
        raise UsageError("A shard (--chr) writes only a models folder, so --out cannot be -. Give a name.")
    with staged_outputs(out, "weights.tsv") as outputs:
        grouped = read_groups(groups.variant_groups) if groups.variant_groups else None
        logit = None
        if link.lasso and link.corr_pred and link.case_fraction:
            logit = Logit(
                read_weights(link.lasso), read_weights(link.corr_pred), link.case_fraction, link.fitted_variance
            )
        study = files.load()
        loaded, inputs = load_priors(priors, study.ld, files)
        inputs |= describe_options(groups) | describe_options(link)
        candidates = fit_brights(study, loaded, settings, grouped, logit)
        write_fit(outputs, candidates, study, settings, inputs)
        if study.variants.height == study.genome.height:
            write_weights(bright_choice(candidates), outputs.path("weights.tsv"))
        else:
            outputs.retire("weights.tsv")

"""What brights and brighti share: their priors, from flags to loaded inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from prstool.core.errors import DataError, UsageError
from prstool.core.progress import log
from prstool.core.settings import Settings, like, option
from prstool.io.settings import Effect
from prstool.ld.settings import PER_POPULATION, StudySettings
from prstool.methods.bright.settings import PRIOR_SCALES, PriorScale

if TYPE_CHECKING:
    from prstool.io.weights.files import Weights
    from prstool.ld.source import LdSource
    from prstool.ld.study import Study
    from prstool.methods.bright.priors import Prior


@dataclass(frozen=True, kw_only=True)
class _PriorNames(Settings):
    """Priors"""

    prior: str = option("", "A GWAS or weights; give several as POP=FILE.", metavar="FILE", per_population=True)


@dataclass(frozen=True, kw_only=True)
class PriorFiles(PriorScale, _PriorNames):  # in this order --prior is the first flag, which names the populations
    """Priors"""

    prior_share: float | None = option(None, "Its share among several; otherwise fitted.", above=0, per_population=True)
    prior_liftover: str | None = like(StudySettings, "liftover")


@dataclass(frozen=True, kw_only=True)
class PriorInputs(PriorFiles):
    """A prior that is a GWAS"""

    prior_ld: str | None = option(
        None, "LD of its own ancestry; otherwise the target's.", metavar="PATH", per_population=True
    )
    prior_ld_keep: str | None = like(StudySettings, "ld_keep")
    prior_blocks: str | None = like(StudySettings, "blocks")
    prior_column: tuple[str, ...] = like(StudySettings, "column")
    prior_analysis: str | None = like(StudySettings, "analysis")
    prior_effect: Effect = like(StudySettings, "effect")
    prior_n: float | None = like(StudySettings, "n")
    prior_cases: float | None = like(StudySettings, "cases")
    prior_controls: float | None = like(StudySettings, "controls")


def load_priors(
    given: Mapping[str, PriorInputs], target: "LdSource", shared: StudySettings
) -> tuple[dict[str, "Prior"], dict[str, str]]:
    """The priors, and their description. Of `shared`, the options that are not a population's own hold for them."""
    from prstool.cli.fitting import describe_study
    from prstool.io.genotypes.formats import files_behind
    from prstool.io.paths import fingerprint
    from prstool.io.priors import holds_gwas
    from prstool.methods.bright.priors import Prior

    priors: dict[str, Prior] = {}
    inputs: dict[str, str] = {}
    for name, files in given.items():
        if not files.prior:
            raise UsageError("--prior is empty. Give a GWAS or a weights file, or leave it out.")
        scale, label = files.prior_scale or PRIOR_SCALES[0], f"{name} prior".strip()
        if files.prior_column or holds_gwas(files.prior):
            study = _load_gwas(files, target, shared)
            priors[name] = Prior(study, scale, files.prior_share)
            inputs |= describe_study(study, label)
        else:
            priors[name] = Prior(_load_weights(files), scale, files.prior_share, files.prior_liftover)
            inputs[label] = fingerprint([*files_behind(files.prior), *files_behind(files.prior_liftover)])
        inputs[f"{label} use"] = f"scale {scale}, share {files.prior_share}"
    return priors, inputs


def _load_gwas(files: PriorInputs, target: "LdSource", shared: StudySettings) -> "Study":
    from prstool.ld.study import load_study

    own = {name: getattr(files, f"prior_{name}") for name in PER_POPULATION}
    ld = files.prior_ld or (target.name if files.prior_ld_keep else target)  # other people of the target's panel
    if ld is target:
        log.warning(f"{files.prior} is fitted with the target's LD. For another ancestry, give --prior-ld.")
        own["blocks"] = own["blocks"] or shared.blocks
    return load_study(files.prior, ld, replace(shared, **own), whole=True)


def _load_weights(files: PriorInputs) -> "Weights":
    from prstool.io.weights.files import read_weights

    weights = read_weights(files.prior)
    if "coef" in map(str.lower, weights.scores.columns) and not files.prior_scale:
        cause = "its Coef column does not say whether it is per allele or per SD of the genotype"
        raise DataError(files.prior, cause, "Add --prior-scale allele or --prior-scale standardised")
    log.info(f"{files.prior}: a prior of {weights.variants.height:,} weights")
    return weights

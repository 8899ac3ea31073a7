"""What brights and brighti share: their priors and groups, from flags to loaded inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from prstool.core.errors import DataError, UsageError
from prstool.core.progress import log
from prstool.core.settings import Settings, option
from prstool.ld.settings import StudySettings
from prstool.methods.bright.settings import PRIOR_SCALES

if TYPE_CHECKING:
    from prstool.io.weights.files import Weights
    from prstool.ld.source import LdSource
    from prstool.ld.study import Study
    from prstool.methods.bright.priors import Prior

Groups = Annotated[
    str | None,
    typer.Option(
        help="Penalise groups of variants: ID, GROUP and optionally MULTIPLIER.",
        metavar="FILE",
        rich_help_panel="Penalty",
    ),
]
_STUDY_OPTIONS = {setting.name: setting for setting in fields(StudySettings)}
_OWN = [name for name, setting in _STUDY_OPTIONS.items() if setting.metadata["per_population"]]


def _as_for_a_study(name: str) -> Any:
    return field(default=_STUDY_OPTIONS[name].default, metadata=_STUDY_OPTIONS[name].metadata)


@dataclass(frozen=True, kw_only=True)
class PriorFiles(Settings):
    """Priors"""

    prior: str = option("", "A GWAS or weights; give several as POP=FILE.", metavar="FILE", per_population=True)
    prior_scale: str | None = option(
        None,
        f"Which effects carry over to the target: {' (the default) or '.join(PRIOR_SCALES)}.",
        metavar="SCALE",
        per_population=True,
    )
    prior_share: float | None = option(None, "Its share among several; otherwise fitted.", above=0, per_population=True)
    prior_liftover: str | None = _as_for_a_study("liftover")


@dataclass(frozen=True, kw_only=True)
class PriorInputs(PriorFiles):
    """A prior that is a GWAS"""

    prior_ld: str | None = option(
        None, "LD of its own ancestry; otherwise the target's.", metavar="PATH", per_population=True
    )
    prior_ld_keep: str | None = _as_for_a_study("ld_keep")
    prior_blocks: str | None = _as_for_a_study("blocks")
    prior_column: tuple[str, ...] = _as_for_a_study("column")
    prior_analysis: str | None = _as_for_a_study("analysis")
    prior_n: float | None = _as_for_a_study("n")
    prior_cases: float | None = _as_for_a_study("cases")
    prior_controls: float | None = _as_for_a_study("controls")


def load_priors(
    given: Mapping[str, PriorInputs], target: "LdSource", shared: StudySettings
) -> tuple[dict[str, "Prior"], dict[str, str]]:
    """The priors, and their fingerprints. Of `shared`, the options that are not a population's own hold for them."""
    from prstool.io.paths import expand, fingerprint
    from prstool.io.priors import holds_gwas
    from prstool.methods.bright.priors import Prior

    priors, inputs = {}, {}
    for name, files in given.items():
        if not files.prior:
            raise UsageError("--prior is empty. Give a GWAS or a weights file, or leave it out.")
        scale = files.prior_scale or PRIOR_SCALES[0]
        if files.prior_column or holds_gwas(files.prior):
            study = _load_gwas(files, target, shared)
            priors[name] = Prior(study, scale, files.prior_share)
            about = f"{study.fingerprint}, LD of {study.ld.size} people at {study.genome.height} variants"
        else:
            priors[name] = Prior(_load_weights(files), scale, files.prior_share, files.prior_liftover)
            about = fingerprint(expand(files.prior))
        inputs[f"{name} prior".strip()] = f"{about}, scale {scale}, share {files.prior_share}"
    return priors, inputs


def _load_gwas(files: PriorInputs, target: "LdSource", shared: StudySettings) -> "Study":
    from prstool.ld.study import load_study

    own = {name: getattr(files, f"prior_{name}") for name in _OWN}
    if not files.prior_ld:
        if files.prior_ld_keep:
            raise UsageError("--prior-ld-keep needs --prior-ld, even if that is the target's panel again.")
        log.warning(f"{files.prior} is fitted with the target's LD. For another ancestry, give --prior-ld.")
        own["blocks"] = own["blocks"] or shared.blocks
    return load_study(files.prior, files.prior_ld or target, replace(shared, chr=(), **own))


def _load_weights(files: PriorInputs) -> "Weights":
    from prstool.io.weights.files import read_weights

    weights = read_weights(files.prior)
    if "coef" in map(str.lower, weights.scores.columns) and not files.prior_scale:
        cause = "its Coef column does not say whether it is per allele or per SD of the genotype"
        raise DataError(files.prior, cause, "Add --prior-scale allele or --prior-scale standardised")
    log.info(f"{files.prior}: a prior of {weights.variants.height:,} weights")
    return weights

"""What would make tuning or testing on a GWAS wrong."""

from collections.abc import Sequence

import numpy as np

from prstool.core.errors import DataError, UsageError
from prstool.evaluate.people.guards import SIGNIFICANT_Z, check_not_trained_on
from prstool.evaluate.pool import Pool
from prstool.evaluate.settings import ValidateSettings
from prstool.evaluate.summary.files import whole_of
from prstool.evaluate.summary.moments import Moments
from prstool.io.models import Model
from prstool.io.people.phenotypes import Phenotypes
from prstool.ld.study import Study

WRONG_WAY = "Check which allele the effects count, in the models and in this GWAS"


def same_people(study: Study, fingerprint: str) -> bool:
    """Whether a study is the GWAS with this fingerprint, or a part of it."""
    return fingerprint in (study.fingerprint, whole_of(study))


def check_not_fitted_on(models: Sequence[Model], study: Study) -> None:
    for model in models:
        if any(same_people(study, fingerprint) for fingerprint in model.recipe.inputs.values()):
            cause = f"{model.name} was fitted on this GWAS's people, so it would seem far better than it is"
            remedy = "Give an independent GWAS, or use `prstool split`: fit on NAME.train.tsv and tune on NAME.tune.tsv"
            raise DataError(study.name, cause, remedy)


def check_roles(
    models: Sequence[Model],
    tune: Study | Phenotypes | None,
    test: Study | Phenotypes | None,
    settings: ValidateSettings,
) -> None:
    """Refuse a test that is not independent of the models and the tuning, and options that it cannot serve."""
    if settings.group and not isinstance(test, Phenotypes):
        raise UsageError("--group needs test people.")
    binary = test.binary if isinstance(test, Study) else test is not None and test.family == "bernoulli"
    if settings.prevalence and not binary:
        raise UsageError("--prevalence applies to a test of a binary trait only.")
    if isinstance(test, Phenotypes):
        check_not_trained_on(Pool(list(models)), [test])
    elif isinstance(test, Study):
        check_not_fitted_on(models, test)
        if isinstance(tune, Study) and (same_people(tune, test.fingerprint) or same_people(test, tune.fingerprint)):
            cause = f"it has the people of the tuning GWAS {tune.name}"
            raise DataError(test.name, cause, "Test on an independent GWAS, or leave out --test-sumstats")


def check_refits(models: Sequence[Model], refits: Sequence[Model], tune: Study, train: Study) -> None:
    if len(refits) != len(models):
        raise UsageError(f"MODELS holds {len(models)} fits and --refit {len(refits)}. Give one for each, in order.")
    for model, refit in zip(models, refits, strict=True):
        one, other = model.candidates, refit.candidates
        if (one.method, one.table.columns, len(one)) != (other.method, other.table.columns, len(other)):
            cause = f"its grid is not that of {model.name}"
            raise DataError(
                refit.name, cause, "Fit both with the same options, and give --refit in the order of MODELS"
            )
    if same_people(tune, train.fingerprint) or whole_of(tune) != whole_of(train):
        cause = f"this and {tune.name} are not the two parts of one split"
        raise DataError(train.name, cause, "Give the NAME.train.tsv that `prstool split` wrote")


def check_candidates(pool: Pool, moments: Moments, source: str) -> None:
    """Refuse a model whose candidates run against the trait: a stack would hide that by leaving them out."""
    z = np.where(pool.usable, moments.correlation * np.sqrt(moments.n), np.nan)
    if np.isnan(z).all():
        raise DataError(source, "no candidate has a weight on any of its variants", "Check the models, and --chr")
    for place, model in enumerate(pool.models):
        own = z[(pool.owner == place) & ~np.isnan(z)]
        if len(own) and np.median(own) < -SIGNIFICANT_Z and own.max() < SIGNIFICANT_Z:
            raise DataError(
                model.name, f"its scores point the wrong way in {source} (z = {np.median(own):.1f})", WRONG_WAY
            )

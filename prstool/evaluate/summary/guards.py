"""What would make tuning or testing on a GWAS wrong."""

from collections.abc import Sequence

from prstool.core.errors import DataError, UsageError
from prstool.evaluate.summary.files import whole_of
from prstool.io.models import Model
from prstool.ld.study import Study


def same_people(study: Study, fingerprint: str) -> bool:
    """Whether a study is the GWAS with this fingerprint, or a part of it."""
    return fingerprint in (study.fingerprint, whole_of(study))


def check_not_fitted_on(models: Sequence[Model], study: Study) -> None:
    for model in models:
        if any(same_people(study, fingerprint) for fingerprint in model.candidates.fitted_on):
            cause = f"{model.name} was fitted on this GWAS's people, so it would seem far better than it is"
            remedy = "Give an independent GWAS, or use `prstool split`: fit on NAME.train.tsv and tune on NAME.tune.tsv"
            raise DataError(study.name, cause, remedy)


def check_independent(tune: Study, test: Study) -> None:
    if same_people(tune, test.fingerprint) or same_people(test, tune.fingerprint):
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

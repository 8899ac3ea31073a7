"""What would make tuning or testing on people wrong."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from prstool.core.errors import DataError
from prstool.evaluate.people.accuracy import FEWEST_CASES, FEWEST_PEOPLE, MOST_GROUPS, measurable
from prstool.evaluate.people.regression import Outcome
from prstool.evaluate.people.resampling import family_names
from prstool.io.models import Model
from prstool.io.people.ids import people_fingerprint
from prstool.io.people.phenotypes import Phenotypes


def outcome_of(phenotypes: Phenotypes) -> Outcome:
    """The trait and covariates of a set of people, which must be enough to measure anything."""
    outcome = Outcome(phenotypes.family, phenotypes.trait.astype(float), phenotypes.covariates.astype(float))
    if not measurable(outcome):
        needed = f"{FEWEST_PEOPLE + outcome.covariates.shape[1]} people"
        if outcome.family == "bernoulli":
            needed += f", with {FEWEST_CASES} cases and {FEWEST_CASES} controls"
        cause = f"its {describe_set(phenotypes)} are too few, or too alike in the trait"
        raise DataError(phenotypes.source, cause, f"Give at least {needed}")
    if outcome.residualise(outcome.trait).std() < 1e-6 * outcome.trait.std():
        raise DataError(phenotypes.source, "the covariates determine the trait", "Take the trait out of --covariates")
    if (groups := phenotypes.people["GROUP"].n_unique()) > MOST_GROUPS:
        cause = f"the column given as --group has {groups:,} different values"
        raise DataError(phenotypes.source, cause, f"Name a column with at most {MOST_GROUPS}")
    return outcome


def describe_set(phenotypes: Phenotypes) -> str:
    cases = f" ({int(phenotypes.trait.sum()):,} cases)" if phenotypes.family == "bernoulli" else ""
    return f"{len(phenotypes):,} people{cases}"


def check_apart(one: Phenotypes, other: Phenotypes) -> None:
    """Refuse two sets of one cohort that share people."""
    if (shared := np.isin(other.rows, one.rows)).any():
        example = other.people["IID"][int(shared.argmax())]
        cause = f"{shared.sum():,} of its people, such as {example}, are also in {one.source}"
        raise DataError(other.source, cause, "Keep the sets apart. With no test set, accuracy is cross-validated")


def check_sets(tune: Phenotypes, test: Phenotypes) -> Iterator[str]:
    """Refuse test people who also tune, and note those whose relatives do."""
    check_apart(tune, test)
    if tune.family != test.family:
        cause = f"its trait is {test.family}, but that of {tune.source} is {tune.family}"
        raise DataError(test.source, cause, "Code the trait alike in both, or give --family")
    names = family_names(pl.concat([tune.people, test.people]))
    if relatives := names[len(tune) :].is_in(names[: len(tune)].drop_nulls().to_list()).sum():
        yield f"{relatives:,} test people share a family id with tuning people, which may flatter the accuracy."


def check_not_trained_on(models: Sequence[Model], sets: Sequence[Phenotypes]) -> None:
    for model in models:
        if trained_on := model.candidates.facts.get("trained_on"):
            people = {phenotypes.source: phenotypes.people for phenotypes in sets}
            people[" and ".join(people)] = pl.concat(people.values())
            for source, theirs in people.items():
                if people_fingerprint(theirs) == trained_on:
                    cause = f"{model.name} was trained on these very people, so it would seem far better than it is"
                    raise DataError(source, cause, "Tune and test it on other people")

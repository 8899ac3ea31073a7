"""What would make a reported accuracy wrong: refused where that is certain, noted where it is likely."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.evaluate.people.accuracy import FEWEST_CASES, FEWEST_PEOPLE, MOST_GROUPS, measurable
from prstool.evaluate.people.regression import Outcome
from prstool.evaluate.people.resampling import family_names
from prstool.evaluate.pool import Pool
from prstool.evaluate.results import FINAL
from prstool.io.people.ids import people_fingerprint
from prstool.io.people.phenotypes import Phenotypes

SIGNIFICANT_Z = 3.09  # one-sided P = 0.001
IMPLAUSIBLE_R2 = 0.5
_WRONG_WAY = "Check which allele the effects count, and how the trait and its cases are coded"


def outcome_of(phenotypes: Phenotypes) -> Outcome:
    """The trait and covariates of a set of people, which must be enough to measure anything."""
    outcome = Outcome(phenotypes.family, phenotypes.trait.astype(float), phenotypes.covariates.astype(float))
    if not measurable(outcome):
        needed = f"{FEWEST_PEOPLE + outcome.covariates.shape[1]} people"
        needed += f", with {FEWEST_CASES} cases and {FEWEST_CASES} controls" * (outcome.family == "bernoulli")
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


def check_sets(tune: Phenotypes, test: Phenotypes) -> Iterator[str]:
    """Refuse test people who also tune, and note those whose relatives do."""
    if (shared := np.isin(test.rows, tune.rows)).any():
        example = test.people["IID"][int(shared.argmax())]
        cause = f"{shared.sum():,} of its people, such as {example}, are also in the tuning set {tune.source}"
        raise DataError(test.source, cause, "Keep the sets apart, or leave out --test for nested cross-validation")
    if tune.family != test.family:
        cause = f"its trait is {test.family}, but that of {tune.source} is {tune.family}"
        raise DataError(test.source, cause, "Code the trait alike in both, or give --family")
    names = family_names(pl.concat([tune.people, test.people]))
    if relatives := names[len(tune) :].is_in(names[: len(tune)].drop_nulls().to_list()).sum():
        yield f"{relatives:,} test people share a family id with tuning people, which may flatter the accuracy."


def check_not_trained_on(pool: Pool, sets: Sequence[Phenotypes]) -> None:
    for model in pool.models:
        if trained_on := model.candidates.facts.get("trained_on"):
            people = {phenotypes.source: phenotypes.people for phenotypes in sets}
            people[" and ".join(people)] = pl.concat(people.values())
            for source, theirs in people.items():
                if people_fingerprint(theirs) == trained_on:
                    cause = f"{model.name} was trained on these very people, so it would seem far better than it is"
                    raise DataError(source, cause, "Tune and test it on other people")


def check_candidates(pool: Pool, scores: Array, outcome: Outcome, source: str) -> None:
    """Refuse a model whose candidates run against the trait: a stack would hide that by leaving them out."""
    z = outcome.z_scores(scores)
    if not z.any():
        cause = "every candidate gives all its people the same score, once the covariates are allowed for"
        raise DataError(source, cause, "Check that the models have weights on variants that vary in these people")
    for place, model in enumerate(pool.models):
        own = z[(pool.owner == place) & (z != 0)]
        if len(own) and np.median(own) < -SIGNIFICANT_Z and own.max() < SIGNIFICANT_Z:
            cause = f"its scores point the wrong way in {source} (z = {np.median(own):.1f})"
            raise DataError(model.name, cause, _WRONG_WAY)


def check_direction(score: Array, outcome: Outcome, source: str) -> float:
    """The released score's z in test people, which must not be significantly negative."""
    z = float(outcome.z_scores(score[:, None])[0])
    if z < -SIGNIFICANT_Z:
        raise DataError(source, f"the tuned score points the wrong way in these people (z = {z:.1f})", _WRONG_WAY)
    return z


def accuracy_notes(metrics: pl.DataFrame, z: float | None) -> Iterator[str]:
    """`z` is the released score's in held-out people, if there are any."""
    if z is not None and z < 1.96:
        yield f"The score shows no signal: it is not significantly related to the held-out trait (z = {z:.1f})."
    r2 = metrics.filter(pl.col("SET").is_in(["tune", "test", "cv"]), MODEL=FINAL, METRIC="r2")["VALUE"].to_numpy()
    if (r2 > IMPLAUSIBLE_R2).any():
        yield (
            f"An R² of {np.nanmax(r2):.2f} is higher than polygenic scores usually reach. Check that these people, and "
            "their relatives, are not in a GWAS behind the models: such overlap inflates accuracy."
        )

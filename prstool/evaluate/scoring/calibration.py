"""Scores that are comparable between people of any ancestry.

A score's mean is modelled as linear in the principal components, and its variance as log-linear in them. The fit is
stored with the variants and frequencies that it used, so a person's z score does not depend on who else is scored.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.variants import all_dropped, dropped_record
from prstool.evaluate.scoring.apply import Scored, apply_weights, call_values
from prstool.evaluate.scoring.sums import MISSING
from prstool.io.folders import open_folder, write_folder
from prstool.io.genotypes.cohort import Genotypes
from prstool.io.paths import StrPath, digest_of
from prstool.io.people.components import Components
from prstool.io.settings import MatchSettings
from prstool.io.weights.files import Weights

FEWEST_PEOPLE = 50
PEOPLE_PER_COMPONENT = 10
MOST_ROUNDS, TOLERANCE = 200, 1e-8
LEAST_SHARE = 0.98  # of the calibrated variance, that other genotypes must hold
FARTHEST = 6  # SDs from the centre of a component, beyond which the fit is an extrapolation
ARRAYS = ("frequency", "centre", "scale", "mean", "log_variance")


@dataclass(frozen=True, eq=False)
class Calibration:
    """`mean` and `log_variance` have a row for the intercept and each standardised component, and a column a score.

    `frequency` has A1's for each row of the weights whose digest is `weights`; NaN for a row that was not scored.
    """

    name: str
    weights: str
    components: list[str]
    people: int
    frequency: Array
    centre: Array
    scale: Array
    mean: Array
    log_variance: Array

    def score(self, weights: Weights, genotypes: Genotypes, matching: MatchSettings | None = None) -> Scored:
        """Sums over the calibration's variants. One that the genotypes lack counts as a missing call."""
        if _digest(weights) != self.weights:
            raise DataError(self.name, f"it was fitted to other weights than {weights.name}", "Give the same file")
        used = ~np.isnan(self.frequency)
        unused = weights.variants.filter(~used).with_columns(REASON=pl.lit(f"not in {self.name}"))
        variants = weights.variants.with_columns(A1_FREQ=self.frequency)
        dropped = all_dropped([weights.dropped, dropped_record(unused, weights.name)])
        weights = replace(weights, variants=variants, dropped=dropped)[np.flatnonzero(used)]
        scored = apply_weights(weights, genotypes, matching)
        if scored.shares.min() < LEAST_SHARE:
            cause = f"its variants carry only {scored.shares.min():.1%} of the variance calibrated in {self.name}"
            remedy = "Restrict the weights to these genotypes with --write-weights, and calibrate those"
            raise DataError(genotypes.name, cause, remedy)
        lost = np.setdiff1d(np.arange(weights.variants.height), scored.match.query, assume_unique=True)
        expected = call_values(weights, lost, scored.frequency)[:, MISSING] @ weights.scores[lost].to_numpy()
        return replace(scored, sums=scored.sums + expected)

    def z_scores(self, sums: Array, components: Components | None) -> Array:
        """NaN for a person without components."""
        if self.components and components is None:
            cause = f"it adjusts for {len(self.components)} principal components"
            raise DataError(self.name, cause, "Give these people's, on the same axes, with --pcs")
        values = components.select(self.components) if components else np.empty((len(sums), 0))
        design = _design(values, self.centre, self.scale)
        if far := np.count_nonzero((np.abs(design) > FARTHEST).any(axis=1)):
            log.warning(
                f"{far:,} people lie over {FARTHEST} SD from those of {self.name} on a principal component, so their z"
                " scores are extrapolated. Check that both sets are projected on the same axes."
            )
        # einsum and not BLAS, whose rounding depends on the size of the batch.
        mean, log_variance = (np.einsum("pc,ck->pk", design, model) for model in (self.mean, self.log_variance))
        return np.asarray((sums - mean) * np.exp(-log_variance / 2))

    def table(self, scored: Scored, components: Components | None) -> pl.DataFrame:
        """The table of sums, then each score's z score and its percentile of the normal distribution."""
        from scipy.special import ndtr

        columns: dict[str, Array] = {}
        for name, z in zip(scored.names, self.z_scores(scored.sums, components).T, strict=True):
            columns |= {f"{name}_Z": z, f"{name}_PERCENTILE": 100 * ndtr(z)}
        return scored.table.with_columns(pl.DataFrame(columns).cast(pl.Float32).fill_nan(None))


def fit_calibration(scored: Scored, components: Components | None = None) -> Calibration:
    """Fit to the people who have components. Without any, the scores are only centred and scaled."""
    values = components.values if components else np.empty((len(scored.sums), 0))
    complete = ~np.isnan(values).any(axis=1)
    values, sums = values[complete], scored.sums[complete]
    source = components.source if components else scored.weights.name
    if len(sums) < (fewest := max(FEWEST_PEOPLE, PEOPLE_PER_COMPONENT * values.shape[1])):
        cause = f"{len(sums):,} people are too few to calibrate on {values.shape[1]} principal components"
        raise DataError(source, cause, f"Give at least {fewest}, or apply a stored fit with --calibration")
    centre, scale = values.mean(axis=0), values.std(axis=0)
    design = _design(values, centre, np.maximum(scale, np.finfo(float).tiny))
    if np.linalg.matrix_rank(design) < design.shape[1] or not np.ptp(values, axis=0).all():
        raise DataError(source, "a principal component is constant or follows from the others", "Remove it")
    fits = [_fit_mean_and_variance(design, *each, source) for each in zip(sums.T, scored.names, strict=True)]
    mean, log_variance = np.transpose(fits, (1, 2, 0))
    frequency = np.full(len(scored.frequency), np.nan)
    frequency[scored.match.query] = scored.frequency[scored.match.query]
    names = components.names if components else []
    log.info(f"Calibrated on {len(sums):,} people and {len(names)} principal components")
    digest = _digest(scored.weights)
    return Calibration("the calibration", digest, names, len(sums), frequency, centre, scale, mean, log_variance)


def _fit_mean_and_variance(design: Array, score: Array, name: str, source: str) -> tuple[Array, Array]:
    """Maximum likelihood for score ~ N(Xα, exp(Xγ)): weighted least squares for α and a scoring step for γ."""
    if np.ptp(score) == 0:
        raise DataError(source, f"everyone has the same value of {name}", "Check that its variants were matched")
    inverse = np.linalg.pinv(design)
    log_variance = inverse @ np.full(len(score), np.log(score.var()))
    for _ in range(MOST_ROUNDS):
        precision = np.exp(-design @ log_variance)
        weighted = design.T * precision
        mean = np.linalg.lstsq(weighted @ design, weighted @ score, rcond=None)[0]
        squares = (score - design @ mean) ** 2 * precision
        step = inverse @ (squares - 1)
        change = design @ step
        if (largest := np.abs(change).max()) < TOLERANCE:
            break
        length = min(1, 1 / largest)
        while length > TOLERANCE and (length * change + squares * np.expm1(-length * change)).sum() > 0:
            length /= 2  # an outlier in the components can make the full step lower the likelihood
        log_variance += length * step
    return mean, log_variance


def _design(values: Array, centre: Array, scale: Array) -> Array:
    return np.column_stack([np.ones(len(values)), (values - centre) / scale])


def _digest(weights: Weights) -> str:
    arrays = (weights.scores.to_numpy(), np.empty(0) if weights.coding is None else weights.coding)
    alleles = "\t".join(weights.variants["A1"].str.to_uppercase())
    return digest_of(alleles, *(array.astype("<f4").tobytes() for array in arrays))


def write_calibration(calibration: Calibration, path: StrPath) -> None:
    about = {"weights": calibration.weights, "components": calibration.components, "people": calibration.people}
    write_folder(Path(path), "calibration", about, {}, {name: getattr(calibration, name) for name in ARRAYS})


def read_calibration(path: StrPath) -> Calibration:
    folder = open_folder(Path(path), "calibration")
    about = folder.manifest
    return Calibration(str(path), about["weights"], about["components"], about["people"], *map(folder.array, ARRAYS))

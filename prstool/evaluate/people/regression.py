"""Linear, logistic and Poisson regression of a trait on covariates and a few scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prstool.core.arrays import Array
from prstool.io.people.phenotypes import Family

MOST_NEWTON_STEPS = 50
LARGEST_PREDICTOR = 30  # keeps a fit finite when a covariate separates cases from controls


@dataclass(frozen=True, eq=False)
class Outcome:
    """A trait with its covariates, which exclude the intercept."""

    family: Family
    trait: Array
    covariates: Array

    def __len__(self) -> int:
        return len(self.trait)

    def among(self, people: Array) -> "Outcome":
        return Outcome(self.family, self.trait[people], self.covariates[people])

    @cached_property
    def basis(self) -> Array:
        """Orthonormal columns that span the intercept and the covariates, which may be collinear in a subset."""
        design = np.column_stack([np.ones(len(self)), standardise(self.covariates)[0]])
        vectors, sizes, _ = np.linalg.svd(design, full_matrices=False)
        return np.asarray(vectors[:, sizes > 1e-7 * sizes[0]])

    @cached_property
    def baseline(self) -> Array:
        """The linear predictor from the covariates alone."""
        return self.fit(self.basis)[1]

    def residualise(self, values: Array) -> Array:
        basis = self.basis.astype(values.dtype)
        return np.asarray(values - basis @ (basis.T @ values))

    def moments(self, predictor: Array) -> tuple[Array, Array]:
        """The trait's mean and, but for a constant factor, its variance at a linear predictor."""
        if self.family == "gaussian":
            return predictor, np.ones_like(predictor)
        odds = np.exp(np.clip(predictor, -LARGEST_PREDICTOR, LARGEST_PREDICTOR))
        return (odds, odds) if self.family == "poisson" else (odds / (1 + odds), odds / (1 + odds) ** 2)

    def deviances(self, predictor: Array) -> Array:
        """Each person's deviance, which for a quantitative trait is the squared error."""
        y = self.trait
        if self.family == "gaussian":
            return np.asarray((y - predictor) ** 2)
        if self.family == "bernoulli":
            return np.asarray(2 * np.logaddexp(0, (1 - 2 * y) * predictor))
        return np.asarray(2 * (y * (np.log(np.where(y > 0, y, 1)) - predictor) - y + self.moments(predictor)[0]))

    def log_likelihood(self, mean_deviance: Array) -> Array:
        """But for a constant; a quantitative trait's variance is at its best value."""
        return np.asarray(-len(self) / 2 * (np.log(mean_deviance) if self.family == "gaussian" else mean_deviance))

    def fit(self, design: Array, offset: Array | float = 0.0) -> tuple[Array, Array]:
        """The maximum-likelihood coefficients and linear predictor, by iteratively reweighted least squares."""
        y = self.trait
        predictor = np.log(y + 0.1) if self.family == "poisson" else np.zeros(len(y))
        for _ in range(MOST_NEWTON_STEPS):
            mean, variance = self.moments(predictor)
            pull = design.T @ (variance * (predictor - offset) + y - mean)
            coefficients = inverse_information(design, variance) @ pull
            previous, predictor = predictor, offset + design @ coefficients
            if self.family == "gaussian" or np.mean(variance * (predictor - previous) ** 2) < 1e-14:
                break
        return coefficients, predictor

    def z_scores(self, scores: Array) -> Array:
        """The score test of each column given the covariates; 0 for one that adds nothing to them."""
        mean, variance = self.moments(self.baseline)
        root = np.sqrt(variance)
        basis = np.linalg.qr(self.basis * root[:, None])[0].astype(np.float32)
        weighted = standardise(scores)[0] * root[:, None].astype(np.float32)
        total = np.einsum("ij,ij->j", weighted, weighted)
        left = total - ((basis.T @ weighted) ** 2).sum(axis=0)
        pearson = (self.trait - mean) / root
        dispersion = 1 if self.family == "bernoulli" else pearson @ pearson / (len(self) - basis.shape[1])
        spread = np.sqrt(dispersion * np.where(left > 1e-4 * total, left, np.inf))
        return np.asarray(pearson.astype(weighted.dtype) @ weighted / spread)


def inverse_information(design: Array, variance: Array) -> Array:
    return np.asarray(np.linalg.pinv((design.T * variance) @ design, 1e-13, hermitian=True))


def standardise(values: Array) -> tuple[Array, Array]:
    """Columns of mean 0 and SD 1, and the SDs that they had. A constant column becomes 0, with an infinite SD."""
    mean = values.mean(axis=0, dtype=np.float64)
    centred = values - mean.astype(values.dtype)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(values)).astype(np.float64)
    spread[spread <= 10 * np.finfo(values.dtype).eps * np.abs(mean)] = np.inf
    centred /= spread.astype(values.dtype)
    return centred, spread

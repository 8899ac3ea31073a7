"""The families of priors, each a function from a few parameters to a mixture of normals."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import block_diag

from prstool.core.arrays import Array
from prstool.core.ladder import ladder_weights
from prstool.methods.joint.evidence import Evidence

# What an effect of each class adds, on average, to its variant's χ² in the largest GWAS.
RUNGS = np.array([0.2, 0.8, 3.2, 12.8, 64, 512, 8192])
PRS_CS_A, PRS_CS_B = 1.0, 0.5
PRS_CS_LOG_PSI = np.arange(-6.0, 1)

# What is believed before the GWAS are seen. The spreads are SDs.
HERITABILITY = 0.3  # shared equally among the rungs
LEVEL_SPREAD, RUNG_SPREAD, RUNG_REACH = 2.0, 2.2, 2.0  # in log odds: of all rungs together, and of neighbouring ones
ALPHA, ALPHA_SPREAD = -0.15, 0.3
SCALE_SPREAD = 0.15
CORRELATION, CORRELATION_SPREAD, PAIR_SPREAD = 0.85, 0.5, 0.33  # in Fisher's z: of all pairs together, and of each


class Mixture(NamedTuple):
    """Each class's share of the variants and its covariance between populations; class 0 has no effect.

    A variant's covariances are multiplied by its relative heterozygosity to the power `alpha`.
    """

    weights: Array
    covariances: Array
    alpha: float = 0.0


class Family(Protocol):
    """Priors on u, where a variant's effect is `loading`·u on the z scale and `unit`·u per allele, in trait SDs.

    Those arrays have populations down. `start` and `spread` are the mean and covariance of the parameters' own prior.
    """

    @property
    def loading(self) -> Array: ...

    @property
    def unit(self) -> Array: ...

    @property
    def start(self) -> Array: ...

    @property
    def spread(self) -> Array: ...

    def mixture(self, parameters: Array) -> Mixture: ...


@dataclass(frozen=True, eq=False)
class Correlated:
    """Sparse per-allele effects, correlated between populations.

    The parameters are the log odds of each rung against no effect, α, each population's log scale, and the entries
    below the diagonal of the correlation matrix's logarithm, which are free to take any value.
    """

    evidence: Evidence

    @cached_property
    def _largest_n(self) -> float:
        return max(study.n for study in self.evidence.studies)

    @cached_property
    def unit(self) -> Array:
        typical = self._largest_n * self.evidence.typical_heterozygosity
        return np.broadcast_to(typical**-0.5, self.evidence.n.shape)

    @cached_property
    def loading(self) -> Array:
        return np.asarray(self.unit * np.sqrt(self.evidence.n * self.evidence.heterozygosity))

    @cached_property
    def start(self) -> Array:
        populations, variants = self.evidence.n.shape
        signal = min(HERITABILITY * self._largest_n / variants, 1.0)
        log_correlation = np.log((1 + (populations - 1) * CORRELATION) / (1 - CORRELATION)) / populations
        pairs = np.full(populations * (populations - 1) // 2, log_correlation)
        return np.concatenate([np.log(signal / len(RUNGS) / RUNGS), [ALPHA], np.zeros(populations), pairs])

    @cached_property
    def spread(self) -> Array:
        populations, rung = len(self.evidence.studies), np.arange(len(RUNGS))
        pairs = populations * (populations - 1) // 2
        return block_diag(
            LEVEL_SPREAD**2 + RUNG_SPREAD**2 * np.exp(-np.abs(rung - rung[:, None]) / RUNG_REACH),
            ALPHA_SPREAD**2 * np.eye(1),
            SCALE_SPREAD**2 * np.eye(populations),
            (2 * CORRELATION_SPREAD / populations) ** 2 + PAIR_SPREAD**2 * np.eye(pairs),
        )

    def correlation(self, parameters: Array) -> Array:
        populations = len(self.evidence.studies)
        logarithm = np.zeros((populations, populations))
        logarithm[np.tril_indices(populations, -1)] = parameters[len(RUNGS) + 1 + populations :]
        values, vectors = np.linalg.eigh(logarithm)
        covariance = vectors * np.exp(values) @ vectors.T
        return np.asarray(covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance))))

    def mixture(self, parameters: Array) -> Mixture:
        odds = np.exp(np.append(0, parameters[: len(RUNGS)]))
        scales = np.exp(parameters[len(RUNGS) + 1 :][: len(self.evidence.studies)])
        shape = self.correlation(parameters) * np.outer(scales, scales)
        return Mixture(odds / odds.sum(), np.append(0, RUNGS)[:, None, None] * shape, float(parameters[len(RUNGS)]))


@dataclass(frozen=True, eq=False)
class PrsCs:
    """Standardised effects that share only their variance ψ ≤ 1. The one parameter is log φ."""

    evidence: Evidence

    @cached_property
    def unit(self) -> Array:
        return np.asarray(self.loading / np.sqrt(np.maximum(self.evidence.n, 1) * self.evidence.heterozygosity))

    @cached_property
    def loading(self) -> Array:
        return (self.evidence.rows >= 0).astype(np.float64)

    @property
    def start(self) -> Array:
        return np.log([1e-4])

    @property
    def spread(self) -> Array:
        return np.array([[5.0**2]])

    def mixture(self, parameters: Array) -> Mixture:
        weights = ladder_weights(PRS_CS_A, PRS_CS_B, parameters, PRS_CS_LOG_PSI, capped=True)[0]
        psi = np.append(0, np.exp(PRS_CS_LOG_PSI))
        return Mixture(np.maximum(weights, 1e-12), psi[:, None, None] * np.eye(len(self.evidence.studies)))

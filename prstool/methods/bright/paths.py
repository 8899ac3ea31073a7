"""Solution paths from summary data. Blocks are independent, so each runs its whole grid while its LD is in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from prstool.core.arrays import Array
from prstool.core.candidates import MODEL_COLUMNS, Candidates
from prstool.core.progress import log
from prstool.kernels.descent import descend
from prstool.methods.bright.grid import eta_grid, grid_table, lambda_grid
from prstool.methods.bright.penalty import EXCLUDING_LAMBDA, Sparse, Terms, penalty_shape, terms_of
from prstool.methods.bright.settings import SHRINK_ALONE, SHRINK_WITH_PRIOR, BrightsSettings
from prstool.methods.bright.target import Block, Target, regularise, times

LAMBDA_SPAN = (4.5, 0.4)
TOLERANCE_IN_SE = 0.003
MOST_SHRINK_IN_AIC = 0.1
SUMMED = ("NONZERO", "AIC", "UNFITTED")


@dataclass(frozen=True, eq=False)
class Problem:
    """One block's fit for one Σ, in the coordinates of its terms. `pull` is Σβ̌."""

    sigma: Array
    terms: Terms
    r: Array
    pull: Array

    def solve(self, beta: Array, residual: Array, strength: float, noise: float, settings: BrightsSettings) -> bool:
        """Minimise ½β'Σβ − β'q + penalty in place, with `residual` = q − Σβ. `noise` is the standard error of q."""
        state = self.terms.starts, self.terms.multipliers, beta, residual, np.empty_like(beta)
        tolerance = float(settings.tolerance or TOLERANCE_IN_SE * noise)
        return descend(self.sigma, *state, *penalty_shape(strength, settings), tolerance, settings.max_sweeps)


@dataclass(frozen=True, eq=False)
class BlockFit:
    weights: Sparse
    loss: Array
    failed: Array
    repaired: bool


def fit_paths(target: Target, settings: BrightsSettings, label: str) -> Candidates:
    """Every cell of the grid on the study's shard, with a prior where the target's variants have a PRIOR."""
    has_prior = "PRIOR" in target.variants
    shrinks = settings.shrink or (SHRINK_WITH_PRIOR if has_prior else SHRINK_ALONE)
    etas = eta_grid(settings, has_prior)
    largest = _largest_lambda(target, min(shrinks), settings) if settings.starts_at_lambda_max else 0
    # The logit link's loss carries a factor v, which the solver's λ lacks.
    lambdas = lambda_grid(settings, largest * target.variance, target.noise * target.variance, LAMBDA_SPAN)
    table = grid_table({"shrink": shrinks, "eta": etas, "lambda": lambdas}, has_prior)
    shard = target.shard()

    def fit(block: Block) -> BlockFit:
        return _fit_block(block, target, shrinks, etas, lambdas / target.variance, settings)

    fits = list(shard.over_blocks(fit, label, table.height))
    if repaired := sum(fit.repaired for fit in fits):
        log.warning(f"--ld-threshold left {repaired:,} LD blocks indefinite, so they were shrunk until they were not.")
    weights = csr_array(vstack([fit.weights for fit in fits], format="csr"))
    nonzero = sum(np.bincount(fit.weights.indices, minlength=table.height) for fit in fits)
    freedom = nonzero / (1 + table["eta"].fill_null(np.inf).to_numpy())
    table = table.with_columns(
        NONZERO=nonzero,
        AIC=sum(fit.loss for fit in fits) / target.noise**2 + 2 * freedom,
        UNFITTED=sum(fit.failed.astype(np.int64) for fit in fits),
    )
    return Candidates("brights", shard.variants.select(MODEL_COLUMNS), weights, table, summed=SUMMED)


def _fit_block(
    block: Block, target: Target, shrinks: Sequence[float], etas: Array, lambdas: Array, settings: BrightsSettings
) -> BlockFit:
    size, repaired = block.variants.height, False
    betas, losses = [], []
    failures: list[Array] = []
    for shrink in shrinks:
        sigma, shrunk = regularise(block.correlation, shrink, settings.ld_threshold)
        problem, repaired = _problem(block, sigma), repaired or shrunk
        solutions, failed = zip(*(_path(problem, eta, lambdas, target.noise, settings) for eta in etas), strict=True)
        betas.append(np.zeros((size, len(etas) * len(lambdas)), np.float32))
        betas[-1][block.fitted] = problem.terms.to_variants(np.concatenate(solutions).T)
        losses.append(_loss(block, betas[-1], shrink, settings))
        failures += failed
    if "PRIOR" in block.variants:
        betas.append(block.column("PRIOR")[:, None].astype(np.float32))
        # A weight on a variant with no statistic cannot be judged.
        losses.append(_loss(block, betas[-1] * block.has_statistic[:, None], min(shrinks), settings))
        failures.append(np.zeros(1, bool))
    weights = np.hstack(betas) * (target.unit / block.column("SD"))[:, None].astype(np.float32)
    return BlockFit(csr_array(weights), np.concatenate(losses), np.concatenate(failures), repaired)


def _problem(block: Block, sigma: Array) -> Problem:
    r, _ = block.statistics(sigma)
    pull = times(sigma, block.column("PRIOR")) if "PRIOR" in block.variants else np.zeros(len(r))
    among = block.among_fitted(sigma)
    terms = terms_of(block.variants[block.fitted], lambda members: among[np.ix_(members, members)])
    r, pull = terms.from_variants(r[block.fitted]), terms.from_variants(pull[block.fitted])
    return Problem(terms.matrix(among), terms, r, pull)


def _path(problem: Problem, eta: float, lambdas: Array, noise: float, settings: BrightsSettings) -> tuple[Array, Array]:
    """The solutions (λ down), each started from the one before, and which failed. A failure ends the path."""
    residual = (problem.r + eta * problem.pull) / (1 + eta)
    beta = np.zeros(len(residual))
    solutions, failed = np.zeros((len(lambdas), len(beta))), np.ones(len(lambdas), bool)
    for step, strength in enumerate(lambdas / (1 + eta)):
        if not problem.solve(beta, residual, strength, noise / (1 + eta), settings):
            break
        solutions[step], failed[step] = beta, False
    return solutions, failed


def _loss(block: Block, beta: Array, shrink: float, settings: BrightsSettings) -> Array:
    """β'Σβ − 2β'r for each column. Strongly shrunk LD would count a signal once for each variant that tags it."""
    sigma, _ = regularise(block.correlation, min(shrink, MOST_SHRINK_IN_AIC), settings.ld_threshold)
    r, constant = block.statistics(sigma)
    return np.asarray((beta * (times(sigma, beta) - 2 * r[:, None])).sum(axis=0) + constant)


def _largest_lambda(target: Target, shrink: float, settings: BrightsSettings) -> float:
    """λ_max of the whole genome. Only groups and the logit link need LD for it."""
    if "GROUP" not in target.variants and "LASSO" not in target.variants:
        return float(np.abs(target.variants["R"].drop_nulls().to_numpy()).max()) / settings.alpha

    def largest(block: Block) -> float:
        if not block.has_statistic.any():
            return 0
        problem = _problem(block, regularise(block.correlation, shrink, settings.ld_threshold)[0])
        beta, gradient = np.zeros(len(problem.r)), problem.r.copy()
        problem.solve(beta, gradient, EXCLUDING_LAMBDA, target.noise, settings)
        return problem.terms.largest_lambda(gradient, settings.alpha)

    return max(target.over_blocks(largest, "Finding the largest λ"))

"""Gibbs sweeps over one LD block, for effects in several populations under a mixture of normal priors.

Everything is on the z scale. Variant j has effects u_j, one a population, drawn from class c as N(0, U_c); class 0
has U = 0. Population k sees z_k ~ N(R_k θ_k, R_k), with θ_kj = loading_kj · u_kj. `ld` holds R without its diagonal,
as integers that `steps[k]` turns into correlations.

`steps` is a tuple so that the number of populations is a constant of the compiled code, which unrolls their loops.
"""

from functools import partial

import numpy as np

from prstool.core.arrays import Array
from prstool.kernels.compile import vector_kernel

LARGE_EFFECT = 8.0  # u² summed over populations; smaller effects move between variants freely without exchanges

# These allocate nothing, and counting references to their arrays would cost more than their arithmetic.
_loop = partial(vector_kernel, _nrt=False)
_part = partial(_loop, no_cpython_wrapper=True, forceinline=True)  # compiles faster than numba's own inlining


@vector_kernel
def store_ld(correlation: Array, places: Array, scale: Array, distance: Array, out: Array) -> None:
    """Round scale_i · scale_j · r_ij into `out`, times the lesser ratio of i's and j's `distance`."""
    row = np.empty(len(places), np.float32)
    near = 1 / distance
    for i in range(len(places)):
        for j in range(len(places)):
            taper = min(distance[i] * near[j], distance[j] * near[i])
            row[j] = np.rint(correlation[i, j] * scale[i] * scale[j] * taper)
        row[i] = 0
        for j in range(len(places)):
            out[places[i], places[j]] = np.int16(row[j])


@_loop
def best_partners(ld: Array, reach: int, partners: Array) -> None:
    """For each variant, the one before it and the one after it that it is most correlated with over all populations."""
    for j in range(ld.shape[1]):
        for side in range(2):
            best, partners[side, j] = 0.0, j
            for other in range(j + 1, min(j + reach, ld.shape[1])) if side else range(max(0, j - reach), j):
                total = 0.0
                for k in range(len(ld)):
                    total += ld[k, j, other]
                if abs(total) > best:
                    best, partners[side, j] = abs(total), other


@_loop
def class_posteriors(
    steps: tuple[float, ...], loading: Array, weights: Array, covariances: Array, posterior: Array, odds: Array
) -> None:
    """For each variant and class, V = (U⁻¹ + D)⁻¹ and π/√det(I + DU), with D = diag(loading²).

    Observing one population after another needs no inverse, so U may be singular.
    """
    populations = len(steps)
    for j in range(len(loading)):
        for c in range(len(weights)):
            v = posterior[j, c]
            for a in range(populations):
                for b in range(populations):
                    v[a, b] = covariances[c, a, b]
            volume = 1.0
            for k in range(populations):
                shrink = 1 / (1 + loading[j, k] ** 2 * v[k, k])
                volume *= shrink
                for a in range(populations):
                    for b in range(populations):
                        if a != k and b != k:
                            v[a, b] -= loading[j, k] ** 2 * shrink * v[a, k] * v[k, b]
                for a in range(populations):
                    v[a, k] *= shrink
                    v[k, a] = v[a, k]
            odds[j, c] = weights[c] * np.sqrt(volume)


@_part
def _subtract_row(ld: Array, k: int, j: int, amount: float, cavity: Array) -> None:
    factor = np.float32(amount)
    if factor != 0:
        for i in range(cavity.shape[1]):
            cavity[k, i] -= factor * np.float32(ld[k, j, i])


@_loop
def subtract_effects(ld: Array, steps: Array, theta: Array, cavity: Array) -> None:
    """Take from each variant's z what the other variants' effects explain."""
    for k in range(len(ld)):
        for j in range(len(theta)):
            _subtract_row(ld, k, j, steps[k] * theta[j, k], cavity)


@_part
def _class_chances(steps: tuple[float, ...], v: Array, odds: Array, h: Array, means: Array, chances: Array) -> float:
    """Fill each class's mean m = V h and its chance ∝ odds · exp(h′m/2), and return the chances' sum."""
    top = 0.0
    for c in range(1, len(odds)):
        fit = 0.0
        for a in range(len(steps)):
            mean = 0.0
            for b in range(len(steps)):
                mean += v[c, a, b] * h[b]
            means[c, a] = mean
            fit += mean * h[a]
        chances[c] = fit / 2
        top = fit / 2 if fit / 2 > top else top
    chances[0] = 0
    top = top if top > 50 else 0.0
    total = 0.0
    for c in range(len(odds)):
        chances[c] = odds[c] * np.exp(np.float32(chances[c] - top))
        total += chances[c]
    return total


@_part
def _draw_normal(
    steps: tuple[float, ...], mean: Array, v: Array, rng: np.random.Generator, root: Array, out: Array
) -> None:
    """Draw from N(mean, v) through the Cholesky factor of v, which may be singular."""
    for a in range(len(steps)):
        out[a] = mean[a]
    for b in range(len(steps)):
        noise, pivot = rng.standard_normal(), 0.0
        for a in range(b, len(steps)):
            rest = v[a, b]
            for k in range(b):
                rest -= root[a, k] * root[b, k]
            if a == b and rest > 1e-12:
                pivot = 1 / np.sqrt(rest)
            root[a, b] = rest * pivot
            out[a] += root[a, b] * noise


@_part
def _add_slope(steps: tuple[float, ...], loading: Array, h: Array, mean: Array, v: Array, slope: Array) -> None:
    """The derivative of the log likelihood in the class's U: (qq′ − D + DVD)/2, with q = h − Dm."""
    for a in range(len(steps)):
        slope[a, a] -= loading[a] ** 2 / 2
        for b in range(len(steps)):
            d_a, d_b = loading[a] ** 2, loading[b] ** 2
            slope[a, b] += ((h[a] - d_a * mean[a]) * (h[b] - d_b * mean[b]) + d_a * v[a, b] * d_b) / 2


@_part
def _exchange(
    ld: Array,
    steps: tuple[float, ...],
    loading: Array,
    partners: Array,
    effects: Array,
    cavity: Array,
    rng: np.random.Generator,
) -> None:
    """Let each variant trade its effects with its partner's, by a Metropolis step.

    One variant at a time, a strong signal would stay on whichever of its tags took it first. The prior is the same
    after a trade, so only the likelihood decides.
    """
    for j in range(len(effects)):
        other, size, pooled = partners[j], 0.0, 0.0
        for k in range(len(steps)):
            size += effects[j, k] ** 2 + effects[other, k] ** 2
        if size < LARGE_EFFECT or other == j:
            continue
        for k in range(len(steps)):
            pooled += ld[k, j, other]
        sign, gain = np.sign(pooled), 0.0
        for k in range(len(steps)):
            gap = sign * effects[other, k] - effects[j, k]
            here, there = loading[j, k] * gap, -sign * loading[other, k] * gap
            gain += here * (cavity[k, j] - loading[j, k] * effects[j, k] - here / 2)
            gain += there * (cavity[k, other] - loading[other, k] * effects[other, k] - there / 2)
            gain -= here * there * steps[k] * ld[k, j, other]
        if rng.random() < np.exp(gain):
            for k in range(len(steps)):
                gap = sign * effects[other, k] - effects[j, k]
                _subtract_row(ld, k, j, steps[k] * loading[j, k] * gap, cavity)
                _subtract_row(ld, k, other, -sign * steps[k] * loading[other, k] * gap, cavity)
                effects[j, k], effects[other, k] = sign * effects[other, k], sign * effects[j, k]


@_loop
def sweep(
    count: int,
    ld: Array,
    steps: tuple[float, ...],
    loading: Array,
    partners: Array,
    posterior: Array,
    odds: Array,
    effects: Array,
    cavity: Array,
    rng: np.random.Generator,
    scratch: Array,
    mean_sum: Array,
    class_sum: Array,
    slope_sum: Array,
) -> None:
    """Draw each variant's class and effects in turn, `count` times, and add up their expectations given the rest.

    `class_sum` and `slope_sum` serve for learning the prior, and are left alone when empty.
    """
    h, drawn, chances, means, root = scratch[0, 0], scratch[0, 1], scratch[0, 2], scratch[1], scratch[2]
    learning = len(class_sum) > 0
    for number in range(count):
        for j in range(len(effects)):
            for k in range(len(steps)):
                h[k] = loading[j, k] * cavity[k, j]
            total = _class_chances(steps, posterior[j], odds[j], h, means, chances)
            for k in range(len(steps)):
                expected = 0.0
                for c in range(1, odds.shape[1]):
                    expected += chances[c] * means[c, k]
                mean_sum[j, k] += expected / total
                drawn[k] = 0
            chosen, left = 0, rng.random() * total - chances[0]
            while left >= 0 and chosen + 1 < odds.shape[1]:
                chosen += 1
                left -= chances[chosen]
            if learning:
                for c in range(odds.shape[1]):
                    class_sum[j, c] += chances[c] / total
            if chosen:
                _draw_normal(steps, means[chosen], posterior[j, chosen], rng, root, drawn)
                if learning:
                    _add_slope(steps, loading[j], h, means[chosen], posterior[j, chosen], slope_sum[j, chosen])
            for k in range(len(steps)):
                if drawn[k] != effects[j, k]:
                    _subtract_row(ld, k, j, steps[k] * loading[j, k] * (drawn[k] - effects[j, k]), cavity)
                    effects[j, k] = drawn[k]
        _exchange(ld, steps, loading, partners[number % 2], effects, cavity, rng)

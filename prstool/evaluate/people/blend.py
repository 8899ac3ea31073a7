"""The blend of a few tuned scores: the posterior mean of their shares.

Choosing shares by their fit alone would follow the noise of a small tuning set. A posterior mean stays near the
prior, which trusts a method that needs no tuning, until the tuning people show something better.
"""

import numpy as np

from prstool.core.arrays import Array, seeded
from prstool.evaluate.people.regression import Outcome

DRAWS = 8000
# Dirichlet concentrations of the prior's two parts. One trusts the anchors; the other treats all scores alike.
ANCHOR, BESIDE_ANCHOR, ALIKE = 8.0, 0.25, 1.0
TRUST = 0.9  # the first part's probability
_STREAM = 3


def prior_shares(anchors: Array, seed: int) -> Array:
    """Draws (down) of the scores' shares (across)."""
    random = seeded(seed, _STREAM)
    trusting = round(DRAWS * TRUST * anchors.any())
    concentration = np.where(anchors, ANCHOR / max(1, anchors.sum()), BESIDE_ANCHOR)
    alike = np.full(len(anchors), ALIKE)
    return np.vstack([random.dirichlet(concentration, trusting), random.dirichlet(alike, DRAWS - trusting)])


def blend(held_out: Array, anchors: Array, outcome: Outcome, seed: int) -> Array:
    """Coefficients on scores of SD 1 (across), whose values in each person (down) were tuned without that person."""
    scores, trait = outcome.residualise(held_out), outcome.residualise(outcome.trait)
    shares = prior_shares(anchors, seed)
    variance = ((shares @ (scores.T @ scores)) * shares).sum(axis=1)
    r2 = np.maximum(shares @ (scores.T @ trait), 0) ** 2 / np.maximum(variance * (trait @ trait), 1e-300)
    likelihood = -len(outcome) / 2 * np.log(np.maximum(1 - r2, 1e-12))
    mean = np.average(shares, axis=0, weights=np.exp(likelihood - likelihood.max()))
    slope = outcome.fit(np.column_stack([outcome.basis, scores @ mean / np.sqrt(len(outcome))]))[0][-1]
    # With no signal the slope may be 0 or less, and weights of that sign would serve nobody.
    return np.asarray(mean * max(slope / np.sqrt(len(outcome)), 1e-3 * trait.std()))

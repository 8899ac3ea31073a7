"""ROC curves and densities, smoothed onto fixed grids so that no point stands for a person."""

from collections.abc import Mapping

import numpy as np

from prstool.core.arrays import Array
from prstool.evaluate.people.accuracy import FEWEST_PEOPLE
from prstool.evaluate.people.criteria import share_below
from prstool.evaluate.people.regression import Outcome
from prstool.evaluate.results import Curve, Curves

TOP_QUANTILE = 0.9
ROC_POINTS = 51
STANDARD_GRID = np.linspace(-4, 4, 81)


def score_curves(scores: Mapping[str, Array], outcome: Outcome) -> Curves:
    """A binary trait gives the score's density in controls and cases.

    Any other trait gives its own density below and above the score's top tenth, and is cut at its median for the ROC.
    """
    binary = outcome.family == "bernoulli"
    cases = outcome.trait == 1 if binary else outcome.trait > np.median(outcome.trait)
    roc, densities = {}, {}
    for name, score in scores.items():
        if np.ptp(score) == 0:
            continue
        if min(cases.sum(), (~cases).sum()) >= FEWEST_PEOPLE:
            roc[name] = roc_curve(score[cases], score[~cases])
        values = (score - score.mean()) / score.std() if binary else outcome.trait
        upper = cases if binary else score > np.quantile(score, TOP_QUANTILE)
        if min(upper.sum(), (~upper).sum()) >= FEWEST_PEOPLE:
            grid = values.mean() + values.std() * STANDARD_GRID
            densities[name] = density(values[~upper], grid), density(values[upper], grid)
    return Curves(roc, densities)


def roc_curve(cases: Array, controls: Array) -> Curve:
    false_positives = np.linspace(0, 1, ROC_POINTS)
    true_positives = 1 - share_below(np.quantile(controls, 1 - false_positives), cases)
    true_positives[[0, -1]] = 0, 1
    return Curve(false_positives, true_positives, float(share_below(cases, controls).mean()))


def density(values: Array, grid: Array) -> Curve:
    """A Gaussian kernel estimate with Scott's bandwidth, from counts on the grid."""
    step = grid[1] - grid[0]
    counts = np.histogram(values, np.append(grid, grid[-1] + step) - step / 2)[0]
    width = max(values.std() * len(values) ** -0.2, step)
    kernel = np.exp(-(((grid[:, None] - grid) / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi))
    return Curve(grid, kernel @ counts / len(values), float(np.median(values)))

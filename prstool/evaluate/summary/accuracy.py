"""The rows of NAME.metrics.tsv for scores tested on an independent GWAS."""

from collections.abc import Iterator, Sequence

import numpy as np

from prstool.core.statistics import Z_95
from prstool.evaluate.people.metrics import liability_r2
from prstool.evaluate.results import FINAL, MetricRow, versus
from prstool.evaluate.summary.effect import Association

# Nagelkerke's R² is that of the 0/1 scale over its ceiling. An effective sample size is that of a study with as many
# cases as controls, where the ceiling is this.
BALANCED_CEILING = 0.75


def metric_rows(
    names: Sequence[str], tested: Association, binary: bool, prevalence: float | None
) -> Iterator[MetricRow]:
    """Each score's figures with 95% intervals, then the first one's lead over each of the others."""
    root_n, ceiling = np.sqrt(tested.n), BALANCED_CEILING if binary else 1
    measured = np.flatnonzero(~np.isnan(tested.z)).tolist()
    for at in measured:
        z = tested.z[at] + np.array([0, -Z_95, Z_95])
        correlation = np.clip(z / root_n[at], -1, 1)
        r2 = correlation**2 if z[0] >= 0 else correlation[[0, 2, 1]] ** 2
        if z[1] < 0 < z[2]:
            r2[1] = 0
        per_sd = z * tested.se_per_sd[at]
        figures = {"r2": r2 / ceiling}
        if binary:
            figures |= {"log_or_per_sd": per_sd, "or_per_sd": np.exp(per_sd)}
            if prevalence:
                figures["liability_r2"] = liability_r2(r2, np.array(0.5), prevalence)
        else:
            figures |= {"correlation": correlation, "slope_per_sd": per_sd}
        figures["effect"] = z * tested.se[at]
        for metric, (value, low, high) in figures.items():
            yield names[at], "test", metric, value, low, high, round(tested.n[at])
        for metric, value in {"effect_se": tested.se[at], "chi_square": z[0] ** 2}.items():
            yield names[at], "test", metric, value, None, None, round(tested.n[at])
    for at in measured:
        if names[at] != FINAL:
            lead, se = np.divide(r2_difference(tested, names.index(FINAL), at), ceiling)
            yield (
                versus(names[at]),
                "test",
                "r2_difference",
                lead,
                lead - Z_95 * se,
                lead + Z_95 * se,
                round(tested.n[at]),
            )


def r2_difference(tested: Association, one: int, other: int) -> tuple[float, float]:
    """The difference of two scores' χ²/n, and its standard error: their z's are as correlated as they are."""
    pair = [one, other]
    z, n, se = tested.z[pair], tested.n[pair], tested.se[pair]
    gradient = np.array([2, -2]) * z / n * se
    variance = gradient @ tested.v[np.ix_(pair, pair)] @ gradient
    return float(z[0] ** 2 / n[0] - z[1] ** 2 / n[1]), float(np.sqrt(max(variance, 0)))

"""From the candidates' moments in a tuning GWAS to the released score, and the scores to compare it with."""

import numpy as np

from prstool.core.arrays import Array
from prstool.core.errors import UsageError
from prstool.core.progress import log
from prstool.evaluate.people.tuning import BASE_ONLY, TARGET_ONLY, Tuned
from prstool.evaluate.pool import Pool, merit_of
from prstool.evaluate.results import FINAL
from prstool.evaluate.settings import TuningSettings
from prstool.evaluate.summary.moments import Moments
from prstool.evaluate.summary.stack import clearly_better, fit_stack


def tune_moments(pool: Pool, moments: Moments, trait_sd: float, settings: TuningSettings) -> Tuned:
    """Coefficients on the pool's candidates. A stack predicts the trait in its own units, of SD `trait_sd`."""
    tuned = Tuned(*_criterion(settings.criterion, moments, trait_sd))
    merit = merit_of(tuned.criterion, tuned.values)
    eligible = pool.usable & ~np.isnan(merit)

    def alone(candidate: int | None) -> Array:
        return np.asarray(np.arange(len(pool)) == candidate, float)

    def combine(label: str, among: Array) -> Array:
        if settings.select == "best" or not among.any():
            return alone(pool.best(merit, among))
        stack = fit_stack(moments, np.flatnonzero(among), pool.owner, settings.free_weights)
        for favoured in np.flatnonzero(among & pool.favoured)[:1]:
            if not clearly_better(stack, favoured, moments):
                log.info(
                    f"{label}: nothing is clearly better than {pool.models[pool.owner[favoured]].name}'s own choice"
                )
                return alone(favoured)
        # With no signal the stack is empty, and weights of 0 would serve nobody.
        return stack.coefficients * trait_sd if stack.coefficients.any() else alone(pool.best(merit, among))

    tuned.scores[FINAL] = combine(FINAL, eligible)
    for method, places in pool.methods.items():
        if len(pool.methods) == 1:
            tuned.methods[method] = tuned.scores[FINAL]
        else:
            label = pool.label(method)
            tuned.scores[label] = tuned.methods[method] = combine(label, eligible & np.isin(pool.owner, places))
    if len(set(pool.scope[eligible])) > 1:
        for name, scope in {BASE_ONLY: "base", TARGET_ONLY: "target"}.items():
            if (candidate := pool.best(merit, eligible & (pool.scope == scope))) is not None:
                tuned.scores[name] = alone(candidate)
    return tuned


def _criterion(asked: str, moments: Moments, trait_sd: float) -> tuple[str, Array]:
    if asked == "auc":
        raise UsageError("--criterion auc needs tuning people. With --tune-sumstats, use correlation or deviance.")
    if asked == "deviance":
        return asked, np.where(np.isnan(moments.correlation), np.nan, moments.squared_error(trait_sd))
    return "correlation", moments.correlation

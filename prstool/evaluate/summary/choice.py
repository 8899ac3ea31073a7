"""From the candidates' moments in a tuning GWAS to the released score, and the scores to compare it with."""

import numpy as np

from prstool.core.arrays import Array
from prstool.core.errors import UsageError
from prstool.core.progress import log
from prstool.evaluate.pool import Pool, merit_of
from prstool.evaluate.results import FINAL, Choice
from prstool.evaluate.settings import TuningSettings
from prstool.evaluate.summary.moments import Moments
from prstool.evaluate.summary.stack import clearly_better, fit_stack


def tune_moments(pool: Pool, moments: Moments, trait_sd: float, settings: TuningSettings) -> Choice:
    """Coefficients on the pool's candidates. A stack predicts the trait in its own units, of SD `trait_sd`."""
    choice = Choice(*_criterion(settings.criterion, moments, trait_sd))
    merit = merit_of(choice.criterion, choice.values)
    eligible = pool.usable & ~np.isnan(merit)

    def combine(label: str, among: Array) -> Array:
        best = pool.alone(pool.best(merit, among))
        if settings.select == "best" or not among.any():
            return best
        stack = fit_stack(moments, np.flatnonzero(among), pool.owner, settings.free_weights)
        for favoured in np.flatnonzero(among & pool.favoured)[:1]:
            if not clearly_better(stack, favoured, moments):
                owner = pool.models[pool.owner[favoured]].name
                log.info(f"{label}: nothing is clearly better than {owner}'s own choice")
                slope = moments.correlation[favoured] / moments.sd[favoured] * trait_sd
                return pool.alone(favoured) * (slope if slope > 0 else 1)
        # With no signal the stack is empty, and weights of 0 would serve nobody.
        return stack.coefficients * trait_sd if stack.coefficients.any() else best

    members = {name: np.isin(pool.owner, pool.methods[method]) for method, name in pool.score_names.items()}
    for name, among in ({FINAL: eligible} | members | pool.single_ancestry(eligible)).items():
        choice.scores[name] = combine(name, eligible & among)
    return choice


def _criterion(asked: str, moments: Moments, trait_sd: float) -> tuple[str, Array]:
    if asked == "auc":
        raise UsageError("--criterion auc needs tuning people. With --tune-sumstats, use correlation or deviance.")
    if asked == "deviance":
        return asked, np.where(np.isnan(moments.correlation), np.nan, moments.squared_error(trait_sd))
    return "correlation", moments.correlation

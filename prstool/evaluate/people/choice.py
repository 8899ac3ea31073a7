"""From the candidates' scores in the tuning people to the released score, and the scores to compare it with."""

from dataclasses import replace

import numpy as np

from prstool.core.arrays import Array, seeded
from prstool.evaluate.people.blend import blend
from prstool.evaluate.people.criteria import criterion_name, criterion_values
from prstool.evaluate.people.regression import Outcome, standardise
from prstool.evaluate.people.stack import Stack, average_stacks, fit_stack
from prstool.evaluate.pool import Pool, merit_of
from prstool.evaluate.results import FINAL, Choice
from prstool.evaluate.settings import TuningSettings

LINEAR_MIX = "linear-mix"
CLEARLY_BETTER = 3.0  # the gain in held-out log-likelihood for which a method gives up its own untuned choice
MOST_ACROSS_METHODS = 120  # of each model's candidates; neighbours on a grid are so alike that more add only time


def tune_scores(pool: Pool, scores: Array, outcome: Outcome, settings: TuningSettings) -> Choice:
    """Everything that is learnt from the tuning people, so that cross-validation can repeat all of it."""
    return _Tuner(pool, scores, outcome, settings).run()


class _Tuner:
    def __init__(self, pool: Pool, scores: Array, outcome: Outcome, settings: TuningSettings) -> None:
        self.pool, self.scores, self.outcome, self.settings = pool, scores, outcome, settings
        criterion = criterion_name(settings.criterion, outcome.family)
        self.choice = Choice(criterion, criterion_values(criterion, scores, outcome))
        self.merit = merit_of(criterion, self.choice.values)
        self.eligible = pool.usable & ~np.isnan(self.merit)
        self.averages: list[Stack] = []
        self.fitted: dict[bytes, Stack] = {}

    def run(self) -> Choice:
        pool, choice = self.pool, self.choice
        for method, places in pool.methods.items():
            score, parts = self.tune_method(pool.score_names[method], places)
            choice.scores |= {pool.score_names[method]: score} | parts
        if len(pool.methods) > 1:
            choice.scores = {FINAL: self.blend_methods() if self.averages else self.best(self.eligible)} | choice.scores
        self.add_single_ancestry_scores()
        return choice

    def best(self, among: Array) -> Array:
        return self.pool.alone(self.pool.best(self.merit, among))

    def stack(self, among: Array) -> Stack:
        """The stack of some candidates, with its coefficients spread over the whole pool."""
        if (key := among.tobytes()) not in self.fitted:
            stack = fit_stack(self.scores[:, among], self.outcome, self.settings.free_weights)
            coefficients = np.zeros(len(self.pool))
            coefficients[among] = stack.coefficients
            self.fitted[key] = replace(stack, coefficients=coefficients)
        return self.fitted[key]

    def choose(self, among: Array) -> Array:
        stacked = self.settings.select == "stack" and self.stack(among).coefficients.any()
        return self.stack(among).coefficients if stacked else self.best(among)

    def tune_method(self, label: str, places: list[int]) -> tuple[Array, dict[str, Array]]:
        """One method's score and, where it has several models, theirs.

        Each model is stacked, as are all of them together, and the stacks are averaged.
        """
        everything = self.eligible & np.isin(self.pool.owner, places)
        members = {self.pool.models[place].name: everything & (self.pool.owner == place) for place in places}
        members = {name: among for name, among in members.items() if among.any()}
        several = len(members) > 1
        if self.settings.select == "best" or not members:
            return self.best(everything), {name: self.best(among) for name, among in members.items() if several}
        if several:
            members[f"{self.pool.models[places[0]].candidates.method}:all"] = everything
        stacks = {name: self.stack(among) for name, among in members.items()}
        average, shares = average_stacks(list(stacks.values()), self.outcome)
        for (name, stack), share in zip(stacks.items(), shares, strict=True):
            row = {"SCORE": label, "MODEL": name, "SHARE": share, "ERROR": stack.error, "PENALTY": stack.penalty}
            self.choice.stacks.append(row)
        parts = {name: stack.coefficients for name, stack in stacks.items() if several}
        if average.coefficients.any():
            self.averages.append(average)
        if (own := everything & self.pool.favoured).sum() == 1:
            gain = self.outcome.log_likelihood(np.array([average.error, self.stack(own).error])) @ [1, -1]
            if gain < CLEARLY_BETTER:
                return self.choose(own), parts  # in the trait's units, as every stack is
        # With no signal the stack is empty, and weights of 0 would serve nobody.
        return average.coefficients if average.coefficients.any() else self.best(everything), parts

    def blend_methods(self) -> Array:
        """Blend the methods' own untuned choices, each method's score, and one stack across the methods."""
        random, sampled = seeded(self.settings.seed), np.zeros(len(self.pool), bool)
        for place in range(len(self.pool.models)):
            sampled[random.permutation(np.flatnonzero(self.pool.owner == place))[:MOST_ACROSS_METHODS]] = True
        stacks = [*self.averages, self.stack(self.eligible & (sampled | self.pool.favoured))]
        anchors = np.flatnonzero(self.eligible & self.pool.favoured)
        own = np.arange(len(self.pool))[:, None] == anchors
        members = np.column_stack([own, *(stack.coefficients for stack in stacks)])
        held_out = np.column_stack([self.scores[:, anchors], *(stack.held_out for stack in stacks)])
        spread = standardise(self.outcome.residualise(self.scores @ members.astype(np.float32)))[1]
        is_anchor = np.arange(len(spread)) < len(anchors)
        return np.asarray(members @ (blend(held_out / spread, is_anchor, self.outcome, self.settings.seed) / spread))

    def add_single_ancestry_scores(self) -> None:
        """Scores that rest on one ancestry's data, tuned with the same care as the rest, and their plain linear mix."""
        pool, scores = self.pool, self.choice.scores
        scopes = pool.single_ancestry(self.eligible)
        scores |= {name: self.choose(among) for name, among in scopes.items()}
        if len(scopes) < 2:
            return
        pair = np.column_stack([scores[name] for name in scopes])
        standard, spread = standardise((self.scores @ pair.astype(np.float32)).astype(np.float64))
        slopes = self.outcome.fit(np.column_stack([self.outcome.basis, standard]))[0][-2:]
        scores[LINEAR_MIX] = pair @ (slopes / spread)
        for place, model in enumerate(pool.models):  # a model that has both kinds is also compared with its own
            own = {name: among & (pool.owner == place) for name, among in scopes.items()}
            if all(among.any() for among in own.values()):
                distinct = (name for name in own if (own[name] != scopes[name]).any())
                scores |= {f"{model.name}:{name}": self.choose(own[name]) for name in distinct}

"""The plan for a target population that has no tuning people.

Each method is fitted twice: on the training part of a pseudo-split, to be tuned on the rest, and on the whole GWAS,
to be released.
"""

from pathlib import Path

from prstool.core.settings import Seeded
from prstool.ld.settings import CheckSettings, StudySettings
from prstool.pipeline.config import Population
from prstool.pipeline.planner import Fit, Planner
from prstool.pipeline.steps import Words, flags, reads

CHECKED = {"min_n_share": 0, "max_freq_diff": 1, "check_ld": False}  # split has applied the config's checks already


def plan_without_tuning_people(planner: Planner) -> None:
    config = planner.config
    target, studied = config.target, next(iter(config.studies.values()))  # a base, if the target has no GWAS

    def on_gwas(path: Path) -> Words:
        keep = reads("--ld-keep", studied.settings.ld_keep)
        return [*reads("--tune-sumstats", path), *reads("--ld", studied.ld), *keep, *flags(CHECKED, CheckSettings)]

    def choose_prior(base: Population) -> Words:
        # A base's models have not seen the target's GWAS, so that can tune them with no split of their own.
        return planner.tuning_people(base) if base.tune else on_gwas(train)

    whole = Fit(choose_prior)
    split: Words = ["split", *planner.study(studied, whole), *flags(config.options_of(), StudySettings, Seeded)]
    train, tune, _ = planner.add(f"pseudo.{studied.name}", split, "train.tsv", "tune.tsv", "split.json")
    part = Fit(choose_prior, {studied.name: train}, "train.")
    models, words = [], [*on_gwas(tune), *reads("--train-sumstats", train)]
    for method in config.methods:
        refits = planner.fit(method, whole)
        models += planner.fit(method, part)
        words += [word for folder in refits for word in reads("--refit", folder)]
    planner.validate(models, [*words, *planner.people(target), *reads("--test", target.test)])

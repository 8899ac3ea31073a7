"""From a config to its plan: the list of commands that `run`, a shell script and Snakemake all follow."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

from prstool.core.errors import DataError, UsageError
from prstool.evaluate.people.guards import check_apart
from prstool.io.genotypes.formats import files_behind, open_cohort
from prstool.io.people.phenotypes import read_phenotypes
from prstool.ld.study import load_study, open_ld
from prstool.pipeline.config import Config
from prstool.pipeline.methods import METHODS
from prstool.pipeline.needs import step_needs
from prstool.pipeline.planner import Fit, Planner
from prstool.pipeline.pseudo_plan import plan_without_tuning_people
from prstool.pipeline.steps import Step, reads


def make_plan(config: Config, sharded: bool = False) -> list[Step]:
    """The steps in an order that can be run. With `sharded`, a fit that allows it is one step a chromosome."""
    target = config.target
    for name in config.methods:
        if METHODS[name].reads == "target GWAS" and not target.sumstats:
            raise UsageError(f"{name} needs a GWAS of {target.name}. Add one to the config, or list the other methods.")
        if METHODS[name].reads == "target people" and not target.train:
            raise UsageError(f"{name} needs people to train on. Add train to [population.{target.name}].")
        if METHODS[name].reads == "target people" and not (target.tune or target.sumstats):
            remedy = f"Set some people aside as tune, or run `prstool {name}` alone, which cross-validates"
            raise UsageError(f"{target.name} has neither tuning people nor a GWAS to tune {name} on. {remedy}.")
    planner = Planner(config, _shards(config) if sharded else ())
    if target.tune:
        fit = Fit(lambda base: planner.tuning_people(base if base.tune else target))
        models = [folder for method in config.methods for folder in planner.fit(method, fit)]
        planner.validate(models, [*planner.tuning_people(target), *reads("--test", target.test)])
    else:
        plan_without_tuning_people(planner)
    made = {output for step in planner.steps for output in step.outputs}
    for path in (path for step in planner.steps for path in step.inputs):
        if path not in made and not files_behind(path):
            raise DataError(path, "no such file", "Check the path: those in a config are relative to the config")
    return planner.steps


def check_people(config: Config) -> None:
    """Read the phenotypes before the long run, and refuse people who would have two roles."""
    for population in config.populations.values():
        if paths := [path for path in (population.train, population.tune, population.test) if path]:
            cohort = open_cohort(population.genotypes).people
            for pair in combinations([read_phenotypes(path, cohort, config.trait_of(population)) for path in paths], 2):
                check_apart(*pair)


def _shards(config: Config) -> list[tuple[int, ...]]:
    """One shard a chromosome. A chromosome that some population lacks joins the last shard, so that none is empty."""
    held = [set(load_study(*config.study_of(each)).variants["CHR"]) for each in config.studies.values()]
    common = sorted(set.intersection(*held))
    if not common:
        return []
    return [*((code,) for code in common[:-1]), (common[-1], *sorted(set.union(*held) - set(common)))]


def describe_plan(config: Config, steps: list[Step]) -> Iterator[dict[str, Any]]:
    """Each step for a scheduler. Steps of one `wave` need only the outputs of earlier waves."""
    variants = max(open_ld(population.ld).variants.height for population in config.studies.values())
    wave_of: dict[Path, int] = {}
    for step in steps:
        wave = 1 + max((wave_of.get(path, 0) for path in step.inputs), default=0)
        inputs = [file for path in step.inputs for file in ([path] if path in wave_of else files_behind(path))]
        wave_of |= dict.fromkeys(step.outputs, wave)
        needs = step_needs(step.argv[0], variants, len(config.studies), shard=bool(step.chromosomes))
        yield {
            "name": step.name,
            "command": step.shell,
            "inputs": list(map(str, inputs)),
            "outputs": list(map(str, step.outputs)),
            "chromosomes": step.chromosomes,
            "wave": wave,
            "memory_mb": needs.memory_mb,
            "minutes": needs.minutes,
        }


def plan_as_shell(config: Config, steps: list[Step]) -> str:
    lines = ["#!/bin/sh", "set -e"]
    for step in sorted(describe_plan(config, steps), key=lambda step: step["wave"]):
        scope = f"chromosome {','.join(map(str, step['chromosomes']))}" if step["chromosomes"] else "whole genome"
        needs = f"{step['memory_mb']} MB, {step['minutes']} min"
        lines += ["", f"# wave {step['wave']}: {step['name']} ({scope}; {needs})", step["command"]]
    return "\n".join(lines)

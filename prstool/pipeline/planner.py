"""The steps that fit each method and validate its models, in whatever order a plan asks for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from prstool.io.paths import StrPath
from prstool.io.settings import GenotypeFiles, MatchSettings, TraitSettings
from prstool.ld.settings import Chromosomes, StudySettings
from prstool.methods.bridge.settings import Stage1Settings, Stage2Settings
from prstool.pipeline.config import Config, Population
from prstool.pipeline.methods import METHODS, VALIDATE_SETTINGS, Method
from prstool.pipeline.steps import Input, Step, Words, flags, reads

FINAL_OUTPUTS = ("weights.tsv", "tuning.tsv", "metrics.tsv")


@dataclass(frozen=True)
class Fit:
    """One round of fitting. `sumstats` stand in for some populations' GWAS, and `prefix` keeps its outputs apart.

    `tuning` gives the flags that tune a base population's BridgePRS prior.
    """

    tuning: Callable[[Population], Words]
    sumstats: Mapping[str, StrPath] = field(default_factory=dict)
    prefix: str = ""


@dataclass(frozen=True)
class Planner:
    config: Config
    shards: Sequence[tuple[int, ...]] = ()
    steps: list[Step] = field(default_factory=list)

    def out(self, name: str) -> Path:
        return self.config.out / "steps" / name

    def add(self, name: str, words: Words, *suffixes: str, chromosomes: tuple[int, ...] = ()) -> list[Path]:
        """Add a step, unless the plan has it already, and return its outputs."""
        outputs = [Path(f"{self.out(name)}.{suffix}") for suffix in suffixes]
        shard = flags({"chr": chromosomes or self.config.shared.get("chr")}, Chromosomes)
        if all(step.name != name for step in self.steps):
            self.steps.append(Step(name, [*words, *shard, "--out", str(self.out(name))], outputs, chromosomes))
        return outputs

    def add_shards(self, name: str, words: Callable[[int], Words]) -> list[Path]:
        """Add a fit that can be cut by chromosome, and return its folders. `words` is given each shard's index."""
        if not self.shards:
            return self.add(name, words(0), "models")
        return [
            self.add(f"{name}.chr{shard[0]}", words(index), "models", chromosomes=shard)[0]
            for index, shard in enumerate(self.shards)
        ]

    def study(self, population: Population, fit: Fit, named: bool = False) -> Words:
        """A population's GWAS and LD. The options for reading its own GWAS do not apply to a stand-in."""
        name = population.name if named else ""
        options = population.study
        if population.name in fit.sumstats:
            options = {key: value for key, value in options.items() if key in ("ld_keep", "blocks")}
        sumstats = fit.sumstats.get(population.name, population.sumstats)
        own = flags(options, StudySettings, population=name)
        return [*reads("--sumstats", sumstats, name), *reads("--ld", population.ld, name), *own]

    def people(self, population: Population) -> Words:
        """A population's genotypes, and how to read its trait."""
        trait = asdict(self.config.trait_of(population))
        return [*flags(asdict(population.genotypes), GenotypeFiles), *flags(trait, TraitSettings)]

    def tuning_people(self, population: Population) -> Words:
        return [*self.people(population), *reads("--tune", population.tune)]

    def fit(self, name: str, fit: Fit) -> list[Path]:
        """Add a method's steps, and return its models folders."""
        method, config = METHODS[name], self.config
        if method.reads == "in stages":
            return self._bridge(fit)
        options = {"target": next(iter(config.studies))} | config.options_of(name)
        words: Words = [name, *flags(options, *method.settings), *self._inputs(method, fit)]
        step = name if method.reads == "target people" else fit.prefix + name  # only the target's GWAS has a stand-in
        return self.add_shards(step, lambda _: words) if method.shards else self.add(step, words, "models")

    def _inputs(self, method: Method, fit: Fit) -> Words:
        config, target = self.config, self.config.target
        if method.reads == "every GWAS":
            return [word for each in config.studies.values() for word in self.study(each, fit, named=True)]
        priors = [_for_prior(word) for base in config.bases for word in self.study(base, fit, named=True)]
        if method.reads == "target GWAS":
            return [*self.study(target, fit), *priors]
        return [*self.people(target), *reads("--pheno", target.train), *priors]

    def validate(self, models: Sequence[Path], words: Words) -> None:
        """Add the last step, which writes the final weights and each method's."""
        config = self.config
        options = flags(config.shared | config.options["validate"], *VALIDATE_SETTINGS)
        outputs = [config.out / f"final.{suffix}" for suffix in FINAL_OUTPUTS]
        outputs += [config.out / f"{method}.weights.tsv" for method in config.methods]
        if config.options["validate"].get("report", True):
            outputs.append(config.out / "final.report.html")
        command: Words = ["validate", *map(Input, models), *words, *options, "--each-method"]
        self.steps.append(Step("final", [*command, "--out", str(config.out / "final")], outputs))

    def _bridge(self, fit: Fit) -> list[Path]:
        options, target = self.config.options_of("bridge"), self.config.target

        def stage1(population: Population, role: str) -> list[Path]:
            own = flags(options, Stage1Settings, StudySettings)
            words: Words = ["bridge-stage1", *self.study(population, fit), "--role", role, *own]
            prefix = fit.prefix if population.name in fit.sumstats else ""
            return self.add_shards(f"{prefix}bridge.{population.name}", lambda _: words)

        def stage2(base: Population) -> list[Path]:
            shards = stage1(base, "base")
            choose: Words = ["validate", *map(Input, shards), *fit.tuning(base), "--select", "best", "--no-report"]
            choose += flags(options, MatchSettings)
            prefix = fit.prefix if base.name in fit.sumstats else ""
            (tuning,) = self.add(f"{prefix}bridge.{base.name}.prior", choose, "tuning.tsv")
            own = flags(options if base.fst is None else options | {"fst": base.fst}, Stage2Settings, StudySettings)
            words: Words = [*reads("--base-tuning", tuning), *self.study(target, fit), *own]
            name = f"{fit.prefix}bridge.{base.name}-{target.name}"
            return self.add_shards(name, lambda index: ["bridge-stage2", *reads("--base", shards[index]), *words])

        if not target.sumstats:  # the bases' own candidates are carried over as they are
            return [folder for base in self.config.bases for folder in stage1(base, "base")]
        return [*stage1(target, "target"), *(folder for base in self.config.bases for folder in stage2(base))]


def _for_prior(word: str | Input) -> str | Input:
    """BRIGHT's flags for a prior are a study's, with a prefix."""
    if isinstance(word, str) and word.startswith("--"):
        return f"--prior-{word[2:]}".removesuffix("-sumstats")
    return word

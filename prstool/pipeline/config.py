"""The config file of `run` and `check`: read, checked, and with its paths resolved."""

import re
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

from prstool.core.errors import DataError, UsageError
from prstool.core.settings import Seeded, find_population
from prstool.io.paths import StrPath
from prstool.io.settings import GenotypeFiles, TraitSettings
from prstool.ld.settings import PER_POPULATION, StudySettings
from prstool.pipeline.methods import DEFAULT_METHODS, METHODS, OPTION_TABLES
from prstool.pipeline.sections import Options, Section, section_of

_POPULATION_PATHS = ("sumstats", "ld", "tune", "test", "train", "covariate_file")
_NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
_NOT_A_METHODS = {  # flags of a method's command that the plan fills in
    **dict.fromkeys(PER_POPULATION, "Move it under the [population.NAME] whose it is"),
    **dict.fromkeys(("chr", "target"), "Set it at the top of the file"),
    "role": "Remove it: each population's role follows from the target",
}


@dataclass(frozen=True)
class Population:
    name: str
    sumstats: str  # empty if it has no GWAS
    ld: str
    study: Options  # the study options that may differ between populations, such as ld_keep
    settings: StudySettings  # those and the config's
    genotypes: GenotypeFiles
    tune: str
    test: str
    train: str
    covariate_file: str
    fst: float | None


@dataclass(frozen=True)
class Config:
    out: Path
    target: Population
    populations: dict[str, Population]
    methods: tuple[str, ...]
    trait: TraitSettings
    shared: Options  # the other study options and the seed, for every step that takes them
    options: dict[str, Options]  # of each method, and of validate

    @property
    def studies(self) -> dict[str, Population]:
        """The populations that have a GWAS, the target first."""
        ordered = {self.target.name: self.target} | self.populations
        return {name: population for name, population in ordered.items() if population.sumstats}

    @property
    def bases(self) -> list[Population]:
        return [population for population in self.studies.values() if population is not self.target]

    def trait_of(self, population: Population) -> TraitSettings:
        return replace(self.trait, covariate_file=population.covariate_file or self.trait.covariate_file)

    def options_of(self, method: str = "") -> Options:
        """A method's options over the shared ones. A fit keeps to the variants that the target's genotypes have."""
        options = self.shared | self.options.get(method, {})
        return options | {"extract": (*options.get("extract", ()), *self.target.genotypes.given.values()), "chr": None}

    def study_of(self, population: Population) -> tuple[str, str, StudySettings]:
        """For loading a population's study outside a step, on the variants that the fits keep to."""
        return population.sumstats, population.ld, replace(population.settings, extract=self.options_of()["extract"])


def read_config(path: StrPath) -> Config:
    path = Path(path)
    try:
        return _config(section_of(path, "", tomllib.loads(path.read_text(encoding="utf-8-sig"))))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise DataError(path, f"not valid TOML in UTF-8 ({error})", "Put text in quotes, and save as UTF-8") from error
    except UsageError as error:
        raise DataError(path, str(error).rstrip("."), "Correct the setting of that name") from error


def _config(top: Section) -> Config:
    out = top.resolve(top.take("out", str, "results") or ".")
    shared = top.options(StudySettings, Seeded)
    populations = _populations(top, {name: value for name, value in shared.items() if name != "seed"})
    wanted = top.take("target", str, "")
    methods = tuple(dict.fromkeys(name.lower() for name in top.take("methods", tuple[str, ...], DEFAULT_METHODS)))
    trait = top.table("trait")
    if "trait" in trait.values:
        raise trait.refuse("trait is not a setting", "Perhaps you mean name")
    trait_name = trait.take("name", str)
    options = {name: top.table(name).only(*groups) for name, groups in OPTION_TABLES.items()}
    top.finish()
    for name in METHODS:
        for key in sorted(options[name].keys() & _NOT_A_METHODS):
            raise top.refuse(f"in [{name}], {key} cannot be set", _NOT_A_METHODS[key])
    if (target := find_population(wanted, populations)) is None:
        names = ", ".join(populations) or "none so far"
        raise top.refuse(f"the target {wanted!r} is not a population", f"Set target to a [population.NAME]: {names}")
    shared = {name: value for name, value in shared.items() if name not in PER_POPULATION}
    reading = TraitSettings(trait=trait_name, **trait.only(TraitSettings))
    config = Config(Path(out), populations[target], populations, methods, reading, shared, options)
    _check(config, top)
    return config


def _check(config: Config, top: Section) -> None:
    for name in config.methods or ["an empty list"]:
        if name not in METHODS:
            raise top.refuse(f"{name} is not a method", f"Choose from {', '.join(METHODS)}")
    if not config.studies:
        raise top.refuse("no population has a GWAS", "Give one its sumstats and ld")
    if config.trait.trait is None and any(each.tune or each.test or each.train for each in config.populations.values()):
        raise top.refuse("the trait has no name", 'Add [trait] with name = "its column in the phenotype files"')
    if config.target.fst is not None:
        raise top.refuse("the target has an fst", "Give it to each other population, as its distance from the target")


def _populations(top: Section, study: Options) -> dict[str, Population]:
    """`study` has the options at the top of the file, which hold for all."""
    populations = {}
    for name, values in top.take("population", dict, {}).items():
        if not (_NAME.fullmatch(name) and isinstance(values, dict)):
            raise top.refuse(f"{name!r} cannot name a population", "Use a table such as [population.AFR]")
        populations[name] = _population(name, section_of(top.path, f"population.{name}", values), study)
    if sum(bool(each.sumstats) for each in populations.values()) > 1:
        for size in study.keys() & {"n", "cases", "controls"}:
            raise top.refuse(f"{size} is given for all GWAS", "Move it under the [population.NAME] whose it is")
    return populations


def _population(name: str, section: Section, shared: Options) -> Population:
    paths = {key: section.resolve(section.take(key, str, "")) for key in _POPULATION_PATHS}
    genotypes = GenotypeFiles(**section.options(GenotypeFiles))
    fst = section.take("fst", float)
    study = section.only(StudySettings)
    for key in study.keys() - {*PER_POPULATION}:
        raise section.refuse(f"{key} cannot differ between populations", "Move it to the top of the file")
    study = {key: value for key, value in shared.items() if key in PER_POPULATION} | study
    if paths["sumstats"] and not paths["ld"]:
        raise section.refuse("the GWAS has no LD", "Add ld: a genotype panel or an LD cache of the same ancestry")
    if (paths["tune"] or paths["test"] or paths["train"]) and len(genotypes.given) != 1:
        raise section.refuse("the people need genotypes", "Give one of bfile, pfile, bgen and vcf")
    settings = StudySettings(**shared | study)
    return Population(name, study=study, settings=settings, genotypes=genotypes, fst=fst, **paths)

"""Opening genotypes in any format."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import polars as pl

from prstool.core.chromosomes import CHROMOSOME_CODES
from prstool.core.errors import DataError
from prstool.io.genotypes.cohort import Genotypes, Reader
from prstool.io.paths import CHROMOSOME_NAMES, StrPath, existing, missing
from prstool.io.people.ids import read_keep
from prstool.io.reuse import reused
from prstool.io.settings import GenotypeFiles


class Format(NamedTuple):
    """The reader's module and class, the endings of its main file, and those of the files that go with that."""

    module: str
    reader: str
    endings: tuple[str, ...]
    companions: tuple[str, ...] = ()


FORMATS = {
    "bfile": Format("bed", "BedReader", (".bed",), (".bim", ".fam")),
    "pfile": Format("pgen", "PgenReader", (".pgen",), (".pvar", ".pvar.zst", ".psam", ".bim", ".fam")),
    "bgen": Format("bgen", "BgenReader", (".bgen",), (".sample",)),
    "vcf": Format("vcf", "VcfReader", (".vcf.gz", ".vcf.bgz", ".bcf", ".vcf")),
}


def open_genotypes(
    path: StrPath, kind: str | None = None, keep: StrPath | None = None, chromosomes: Sequence[int] = ()
) -> Genotypes:
    """Open a cohort. `kind` is bfile, pfile, bgen or vcf; without it the files that exist decide.

    With `chromosomes`, per-chromosome files of the others are left unopened.
    """
    kind, pattern = locate(str(path), kind)
    layout, files = FORMATS[kind], _of_chromosomes(pattern, chromosomes)
    reader = getattr(import_module(f"prstool.io.genotypes.{layout.module}"), layout.reader)

    def read() -> Genotypes:
        readers: list[Reader] = []
        for file in files:
            readers.append(reader(file))
            _check_people(readers[-1].people, file, readers[0].people, files[0])
        if not any(each.variants.height for each in readers):
            raise DataError(path, "it has no variants", "Check the step that wrote it")
        return Genotypes(str(path), readers)

    genotypes = reused((str(path), *files), files_behind(pattern), read, lambda read: read.variants.estimated_size())
    return genotypes if keep is None else genotypes.keep(read_keep(keep, genotypes.people))


def open_cohort(files: GenotypeFiles, chromosomes: Sequence[int] = ()) -> Genotypes:
    """The genotypes that a command's options, or a population of a config, name."""
    return open_genotypes(*files.chosen(), keep=files.keep, chromosomes=chromosomes)


def genotype_files(path: StrPath) -> list[Path]:
    """Every file of the cohort at this path; none when it is not genotypes."""
    kind, pattern = _find(str(path), list(FORMATS)) or ("", "")
    if not kind:
        return []
    stem = pattern.removesuffix(FORMATS[kind].endings[0])
    return [*existing(pattern), *(file for ending in FORMATS[kind].companions for file in existing(stem, ending))]


def files_behind(path: StrPath | None) -> list[Path]:
    """The files or folders that an input stands for now: a fileset, one a chromosome, or itself."""
    return genotype_files(path) or existing(path) if path else []


def _find(path: str, kinds: list[str]) -> tuple[str, str] | None:
    """The format and the main file of a path that is a prefix or the name of any file of a set."""
    for kind in kinds:
        layout = FORMATS[kind]
        if path.endswith(layout.endings) and existing(path):
            return kind, path
        for ending in layout.companions:
            if path.endswith(ending) and existing(main := path.removesuffix(ending) + layout.endings[0]):
                return kind, main
    found = ((kind, path + ending) for kind in kinds for ending in FORMATS[kind].endings if existing(path, ending))
    return next(found, None)


def locate(path: str, kind: str | None) -> tuple[str, str]:
    """The format of a cohort, and the path of its main file, perhaps with {chr}."""
    if found := _find(path, [kind] if kind else list(FORMATS)):
        return found
    if other := _find(path, list(FORMATS)):
        raise DataError(other[1], f"this is not what --{kind} takes", f"Give it with --{other[0]}")
    if kind in ("bgen", "vcf") and existing(path):
        return kind, path
    if kind:
        endings = FORMATS[kind].endings
        shown = path if len(endings) > 1 or path.endswith(endings) else path + endings[0]
        raise DataError(shown, "no such file", "Check the path")
    cause = "not a .bed, .pgen, .bgen, .vcf or .bcf" if existing(path) else "no such file, with or without an ending"
    raise missing(path, cause)


def _of_chromosomes(pattern: str, chromosomes: Sequence[int]) -> list[Path]:
    if not chromosomes or "{chr}" not in pattern:
        return existing(pattern)
    names = [name for name in CHROMOSOME_NAMES if CHROMOSOME_CODES[name] in chromosomes]
    if files := [file for name in names for file in existing(pattern.replace("{chr}", name))]:
        return files
    raise DataError(pattern, f"there is no file for chromosome {names[0]}", "Check the path and --chr")


def _check_people(people: pl.DataFrame, file: Path, first: pl.DataFrame, first_file: Path) -> None:
    ids = people.select("FID", "IID")
    if people is not first:
        if not ids.equals(first.select("FID", "IID")):
            remedy = "Give every chromosome the same people in the same order"
            raise DataError(file, f"its people are not those of {first_file}", remedy)
    elif ids.is_empty():
        raise DataError(file, "it has no people", "Give a file with genotypes")
    elif ids["IID"].n_unique() < ids.height and (twice := ids.filter(ids.is_duplicated())).height:
        raise DataError(file, f"the person {' '.join(twice.row(0))} is in it twice", "Give each person their own id")

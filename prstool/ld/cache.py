"""The LD cache: correlations within blocks, and nothing about any one person.

Each chromosome is one float32 array. For each variant in turn it lists the correlations with the earlier variants
of the same block, so a block is its lower triangle.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike

from prstool.core.arrays import Array, runs
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.variants import VARIANT_COLUMNS
from prstool.io.folders import Folder, open_folder, write_folder
from prstool.io.genotypes.formats import genotype_files
from prstool.io.paths import fingerprint
from prstool.kernels import triangles
from prstool.ld.source import Pairs

ENCODING = "float32 lower triangles"
DESCRIPTION = ["A1_FREQ", "SD", "QUALITY"]


@dataclass(frozen=True, eq=False)
class StoredPairs(Pairs):
    values: Array
    starts: Array
    firsts: Array
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)

    def between(self, left: Array, right: Array, dtype: DTypeLike = np.float64) -> Array:
        out = np.zeros((len(left), len(right)), dtype)
        triangles.look_up(self.values, self.starts, self.firsts, self.rows[left], self.rows[right], out)
        return out


class Cache:
    """One cache folder, or the per-chromosome shards of one."""

    def __init__(self, name: str, paths: Sequence[Path]) -> None:
        folders = [open_folder(path, "ld") for path in paths]
        self.name = name
        self.size = int(folders[0].manifest["people"])
        self.build: str | None = folders[0].manifest["build"]
        self._folders = _by_chromosome(folders)
        self._table = pl.concat(folder.table("variants") for folder in folders).rechunk()
        self.variants = self._table.select(*VARIANT_COLUMNS, "CM")
        self._chromosome = self._table["CHR"].to_numpy()
        self._firsts, self._starts = _layout(self._table)
        for folder in folders:
            _warn_if_stale(folder)

    def describe(self, rows: Array) -> pl.DataFrame:
        return self._table.select(DESCRIPTION)[rows]

    def pairs(self, rows: Array) -> Pairs:
        # Mapped anew each time, so that the pages leave the process's memory with the pairs.
        chromosome = int(self._chromosome[rows[0] if len(rows) else 0])
        values = self._folders[chromosome].array(f"chr{chromosome}")
        return StoredPairs(values, self._starts, self._firsts, rows.astype(np.intp))

    def stored_blocks(self, rows: Array) -> Array:
        return np.asarray(self._firsts[rows])


def write_cache(path: Path, variants: pl.DataFrame, matrices: Iterable[Array], about: Mapping[str, Any]) -> None:
    """Store the correlation matrix of each BLOCK of `variants`, in order. `about` goes into the manifest."""
    path.mkdir()
    blocks = iter(matrices)
    for (chromosome,), table in variants.group_by("CHR", maintain_order=True):
        sizes = [block.stop - block.start for block in runs(table["BLOCK"].to_numpy())]
        header = {"descr": "<f4", "fortran_order": False, "shape": (sum(size * (size - 1) // 2 for size in sizes),)}
        with (path / f"chr{chromosome}.npy").open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for size in sizes:
                file.write(next(blocks)[np.tri(size, k=-1, dtype=bool)].astype("<f4", copy=False).data)
    table = variants.select(*VARIANT_COLUMNS, "CM", *DESCRIPTION, "BLOCK")
    chromosomes = table["CHR"].unique(maintain_order=True).to_list()
    write_folder(path, "ld", {"encoding": ENCODING, "chromosomes": chromosomes, **about}, {"variants": table}, {})


def _layout(table: pl.DataFrame) -> tuple[Array, Array]:
    """The first row of each row's block, and where each row's pairs start in its chromosome's array."""
    row = pl.int_range(pl.len())
    layout = table.select("CHR", "BLOCK", ROW=row).with_columns(FIRST=pl.col("ROW").min().over("CHR", "BLOCK"))
    earlier = pl.col("ROW") - pl.col("FIRST")
    layout = layout.with_columns(START=(earlier.cum_sum() - earlier).over("CHR"))
    return layout["FIRST"].to_numpy().copy(), layout["START"].to_numpy().copy()


def _by_chromosome(folders: Sequence[Folder]) -> dict[int, Folder]:
    found: dict[int, Folder] = {}
    for folder in folders:
        if any(folder.manifest[key] != folders[0].manifest[key] for key in ("people", "sample", "build", "parameters")):
            cause = f"this shard was not made from the same people and options as {folders[0].path}"
            raise DataError(folder.path, cause, "Remake it")
        for chromosome in folder.manifest["chromosomes"]:
            if found.setdefault(chromosome, folder) is not folder:
                cause = f"chromosome {chromosome} is also in {found[chromosome].path}"
                raise DataError(folder.path, cause, "Give each shard once")
    return found


def _warn_if_stale(folder: Folder) -> None:
    panel = folder.manifest.get("panel", {})
    if panel and (files := genotype_files(panel["path"])) and fingerprint(files) != panel["fingerprint"]:
        log.warning(f"{folder.path} was made from {panel['path']}, which has changed since. Remake it if it is stale.")

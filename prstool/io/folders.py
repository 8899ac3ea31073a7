"""Folders that describe themselves: TSV tables, .npy arrays, and a manifest with the checksums of them all.

Compiled loops index these arrays unchecked, so a file that a copy left stale or cut short must never be opened.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prstool import __version__
from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.io.paths import checksum, digest_of

MANIFEST = "manifest.json"
FORMAT_VERSIONS = {"ld": 1, "models": 1, "calibration": 1}
_COLUMN_TYPES = {
    str(dtype): dtype
    for dtype in (pl.Boolean, pl.Int8, pl.Int32, pl.UInt32, pl.Int64, pl.Float32, pl.Float64, pl.String)
}


@dataclass(frozen=True)
class Folder:
    path: Path
    manifest: dict[str, Any]

    def table(self, name: str) -> pl.DataFrame:
        schema = {column: _COLUMN_TYPES[dtype] for column, dtype in self.manifest["tables"][name].items()}
        return pl.read_csv(self._checked(f"{name}.tsv").read_bytes(), separator="\t", schema=schema)

    def array(self, name: str) -> Array:
        return np.asarray(np.load(self._checked(f"{name}.npy"), mmap_mode="r"))

    def _checked(self, name: str) -> Path:
        file = self.path / name
        if not file.is_file() or checksum(file) != self.manifest["files"][name]:
            raise _damaged(self.path, f"{name} is not as it was written")
        return file


def write_folder(
    path: Path, kind: str, about: Mapping[str, Any], tables: Mapping[str, pl.DataFrame], arrays: Mapping[str, Array]
) -> None:
    """Files that are in the folder already become part of it."""
    path.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.write_csv(path / f"{name}.tsv", separator="\t")
    for name, array in arrays.items():
        np.save(path / f"{name}.npy", array)
    manifest = {
        "format": kind,
        "format_version": FORMAT_VERSIONS[kind],
        "tool_version": __version__,
        **about,
        "tables": {name: {column.name: str(column.dtype) for column in table} for name, table in tables.items()},
        "files": {file.name: checksum(file) for file in sorted(path.iterdir()) if file.name != MANIFEST},
    }
    (path / MANIFEST).write_text(json.dumps(manifest | {"checksum": digest_of(json.dumps(manifest))}, indent=1) + "\n")


def open_folder(path: Path, kind: str) -> Folder:
    if not (path / MANIFEST).is_file():
        raise DataError(path, f"not a prstool .{kind} folder, as it has no {MANIFEST}", "Check the path")
    try:
        manifest = json.loads((path / MANIFEST).read_text())
        found, version, writer = manifest["format"], int(manifest["format_version"]), manifest["tool_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path, f"{MANIFEST} cannot be read") from error
    if found != kind:
        raise DataError(path, f"this is a .{found} folder", f"Give a .{kind} folder here")
    if version > FORMAT_VERSIONS[kind]:
        cause = f"prstool {writer} wrote it in format {version}, and this prstool reads up to {FORMAT_VERSIONS[kind]}"
        raise DataError(path, cause, "Upgrade prstool")
    if manifest.pop("checksum", None) != digest_of(json.dumps(manifest)):
        raise _damaged(path, f"{MANIFEST} is not as it was written")
    return Folder(path, manifest)


def _damaged(path: Path, how: str) -> DataError:
    return DataError(path, f"the folder is damaged: {how}", "Copy it again whole, or remake it")

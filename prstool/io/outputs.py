"""Outputs that appear whole or not at all."""

import ctypes
import fcntl
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from glob import escape
from pathlib import Path

import polars as pl

from prstool.core.errors import UsageError
from prstool.core.progress import log
from prstool.core.variants import count_reasons
from prstool.core.words import counted
from prstool.io.paths import STANDARD_STREAM, inputs_in_use, refuse_overwriting
from prstool.io.tables.table import write_table


@dataclass(frozen=True)
class Outputs:
    """The files of one command, NAME.<suffix>, staged beside their places until the command has succeeded."""

    staging: Path
    destination: Path
    name: str
    outdated: list[str] = field(default_factory=list)

    def path(self, suffix: str) -> Path:
        return self.beside(f"{self.name}.{suffix}")

    def beside(self, file_name: str) -> Path:
        """An output in the same folder that does not start with NAME."""
        refuse_overwriting(self.destination / file_name, inputs_in_use.get())
        return self.staging / file_name

    def retire(self, *suffixes: str) -> None:
        """Remove what an earlier run wrote under these suffixes, as it would seem to describe the new result."""
        self.outdated.extend(f"{self.name}.{suffix}" for suffix in suffixes)

    def table(self, suffix: str, table: pl.DataFrame) -> None:
        write_table(table, self.path(suffix))

    def dropped(self, dropped: pl.DataFrame) -> None:
        for source, kind, reason, count in count_reasons(dropped).iter_rows():
            log.info(f"{source}: left out {counted(count, kind)}: {reason}")
        self.table("dropped.tsv", dropped)


@contextmanager
def staged_outputs(prefix: str, main_table: str | None = None) -> Iterator[Outputs]:
    """Stage a command's outputs, then move them into place. With prefix "-", only `main_table` goes to stdout."""
    if prefix == STANDARD_STREAM:
        if main_table is None:
            raise UsageError("This command has no single table to print, so --out cannot be -. Give a name.")
        with tempfile.TemporaryDirectory() as staging:
            outputs = Outputs(Path(staging), Path(staging), "stdout")
            yield outputs
            with outputs.path(main_table).open("rb") as table:
                shutil.copyfileobj(table, sys.stdout.buffer)
            sys.stdout.flush()
        return
    place = Path(prefix)
    marker = f".{place.name}.partial-"
    with _sole_writer(Path(f"{prefix}.log")) as alone:
        for leftover in place.parent.glob(f"{escape(marker)}*") if alone else []:
            shutil.rmtree(leftover, ignore_errors=True)  # from a job that was killed
        with tempfile.TemporaryDirectory(prefix=marker, dir=place.parent) as staging:
            outputs = Outputs(Path(staging), place.parent, place.name)
            yield outputs
            staged = sorted(Path(staging).iterdir())
            for name in outputs.outdated:
                with suppress(FileNotFoundError):
                    place.with_name(name).rename(outputs.beside(name))
            for path in staged:
                _replace(path, place.with_name(path.name))
    where = f" in {place.parent}" if len(place.parts) > 1 else ""
    log.info(f"Wrote {', '.join(path.name for path in staged)}{where}")


@contextmanager
def _sole_writer(lock: Path) -> Iterator[bool]:
    """Make jobs with one output name take turns. False on a file system that has no locks."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("a") as file:
        alone = False
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
            alone = True
        yield alone


def _replace(new: Path, old: Path) -> None:
    if not (new.is_dir() and old.is_dir()):
        new.replace(old)
    elif not _exchange(new, old):
        old.rename(f"{new}.old")
        new.rename(old)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step, where the system can: a plain rename cannot replace a folder that has files."""
    current_folder, exchange = -100, 2
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    return bool(rename and rename(current_folder, os.fsencode(one), current_folder, os.fsencode(other), exchange) == 0)

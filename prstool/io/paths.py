"""Per-chromosome paths, and fingerprints of files."""

import hashlib
from collections.abc import Iterable
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

from prstool.core.errors import DataError, UsageError

StrPath = str | Path
CHROMOSOME_NAMES = (*map(str, range(1, 24)), "X", "Y", "XY", "MT")
HASHED_BYTES = 2**28
STANDARD_STREAM = "-"
_DIGITS = 16

# What the command at work was given to read, which its outputs must not replace.
inputs_in_use: ContextVar[frozenset[Path]] = ContextVar("inputs_in_use", default=frozenset())


def existing(pattern: StrPath, suffix: str = "") -> list[Path]:
    """The files that a path stands for: itself, or with {chr} one for each chromosome that has one."""
    text = f"{pattern}{suffix}"
    names = [text.replace("{chr}", name) for name in CHROMOSOME_NAMES] if "{chr}" in text else [text]
    return [Path(name) for name in names if Path(name).exists()]


def expand(pattern: StrPath) -> list[Path]:
    """As `existing`, but there must be one."""
    if paths := existing(pattern):
        return paths
    raise missing(pattern)


def missing(path: StrPath, cause: str = "no such file") -> DataError:
    """A fit's --out name is easily given in place of the folder that it wrote."""
    folder = next((f"{path}{ending}" for ending in (".models", ".ld") if existing(path, ending)), None)
    return DataError(path, cause, f"Perhaps you mean {folder}" if folder else "Check the path")


def refuse_overwriting(output: Path, inputs: frozenset[Path]) -> None:
    if output.resolve() in inputs:
        raise UsageError(f"This would overwrite {output}, which it reads. Give --out another name.")


def digest_of(*parts: str | bytes) -> str:
    """The start of a SHA-256, which is enough to tell contents apart."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.encode() if isinstance(part, str) else part)
    return digest.hexdigest()[:_DIGITS]


def checksum(file: Path) -> str:
    """As `digest_of` a file's contents, which are read once for as long as they stay the same."""
    status = file.stat()
    return _checksum(file.resolve(), status.st_ino, status.st_ctime_ns, status.st_size)


def fingerprint(paths: Iterable[Path]) -> str:
    """A digest of files and folders. Size and time of change stand in for a file over 256 MB, or a pipe."""

    def version(file: Path) -> str:
        status = file.stat()
        small = file.is_file() and status.st_size <= HASHED_BYTES
        return checksum(file) if small else f"{status.st_size} {status.st_mtime_ns}"

    return digest_of(
        *(version(file) for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path]))
    )


@lru_cache(maxsize=4096)
def _checksum(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGITS]

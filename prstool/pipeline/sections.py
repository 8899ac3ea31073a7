"""The tables of a TOML file as typed options, with paths resolved and mistakes named."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

from prstool.core.errors import DataError
from prstool.core.settings import Settings, is_path
from prstool.pipeline.methods import OPTION_TABLES

Options = dict[str, Any]  # by the names of settings; paths are relative to the current folder


def settings_by_key(groups: Iterable[type[Settings]]) -> dict[str, Field[Any]]:
    return {setting.name.rstrip("_"): setting for group in groups for setting in fields(group)}


@dataclass(frozen=True)
class Section:
    """One table of the file. Each key is taken once, so whatever is left over is a mistake."""

    path: Path
    title: str
    values: dict[str, Any]
    known: list[str]

    def refuse(self, cause: str, remedy: str) -> DataError:
        return DataError(self.path, f"in [{self.title}], {cause}" if self.title else cause, remedy)

    def take(self, key: str, kind: Any, default: Any = None) -> Any:
        self.known.append(key)
        if key not in self.values:
            return default
        value = self.values.pop(key)
        if get_origin(kind) is tuple:
            return tuple(
                self._typed(key, item, get_args(kind)[0]) for item in (value if type(value) is list else [value])
            )
        return self._typed(key, value, kind)

    def _typed(self, key: str, value: Any, kind: Any) -> Any:
        kinds = {part if isinstance(part, type) else type(part) for part in get_args(kind) or [kind]}
        if type(value) in kinds or (type(value) is int and float in kinds):
            return value
        wanted = {str: "text in quotes", float: "a number", int: "a whole number", bool: "true or false"}
        raise self.refuse(f"{key} is {value!r}", f"Give {next((wanted[k] for k in kinds if k in wanted), 'a table')}")

    def resolve(self, path: str) -> str:
        return path and os.path.normpath(self.path.parent / os.path.expanduser(path))  # noqa: PTH111  (never raises)

    def options(self, *groups: type[Settings]) -> Options:
        taken = {}
        for key, setting in settings_by_key(groups).items():
            value = self.take(key, setting.type)
            if value is not None and is_path(setting):
                value = tuple(map(self.resolve, value)) if isinstance(value, tuple) else self.resolve(value)
            if value is not None:
                taken[setting.name] = value
        return taken

    def only(self, *groups: type[Settings]) -> Options:
        """The options of a table that may hold nothing else."""
        options = self.options(*groups)
        self.finish()
        return options

    def table(self, key: str) -> "Section":
        return section_of(self.path, f"{self.title}.{key}".lstrip("."), self.take(key, dict, {}))

    def finish(self) -> None:
        for key in self.values:
            if homes := [name for name, groups in OPTION_TABLES.items() if key in settings_by_key(groups)]:
                remedy = f"It belongs under {' or '.join(f'[{name}]' for name in homes)}"
            elif close := get_close_matches(key, self.known, 1):
                remedy = f"Perhaps you mean {close[0]}"
            else:
                remedy = f"Choose from {', '.join(self.known)}"
            raise self.refuse(f"{key} is not a setting", remedy)


def section_of(path: Path, title: str, values: Mapping[str, Any]) -> Section:
    return Section(path, title, {key.lower().replace("-", "_"): value for key, value in values.items()}, [])

"""Steps of a plan: command lines that know which files they read and write."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from prstool.core.settings import Settings, flag, is_path
from prstool.io.paths import StrPath


@dataclass(frozen=True)
class Input:
    """A word of a command line that names something to read, perhaps as POP=PATH."""

    path: StrPath
    population: str = ""

    def __str__(self) -> str:
        return f"{self.population}={self.path}" if self.population else str(self.path)


Words = list[str | Input]


@dataclass(frozen=True)
class Step:
    """One command. `chromosomes` is its shard; a step that has none needs the whole genome."""

    name: str
    words: Words
    outputs: list[Path]
    chromosomes: tuple[int, ...] = ()

    @property
    def argv(self) -> list[str]:
        return [str(word) for word in self.words]

    @property
    def shell(self) -> str:
        return shlex.join(["prstool", *self.argv])

    @property
    def inputs(self) -> list[Path]:
        return list(dict.fromkeys(Path(word.path) for word in self.words if isinstance(word, Input)))


def reads(name: str, path: StrPath | None, population: str = "") -> Words:
    return [name, Input(path, population)] if path else []


def flags(options: Mapping[str, Any], *groups: type[Settings], population: str = "") -> Words:
    """Those of the options that belong to these settings classes, as flags."""
    words: Words = []
    for name, setting in {setting.name: setting for group in groups for setting in fields(group)}.items():
        value = options.get(name)
        if value is None or value == setting.default:
            continue
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
            continue
        repeated = setting.type == tuple[str, ...]
        if isinstance(value, tuple) and not repeated:
            value = ",".join(map(str, value))
        for item in value if repeated else [value]:
            text = f"{population}={item}" if population else str(item)
            words += [flag(name), Input(item, population) if is_path(setting) else text]
    return words

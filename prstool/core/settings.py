"""Settings classes: the one home of each option's name, default, range and help.

The command line, the config file and the Python API all take their options from these classes. A module that
declares them imports nothing heavy, which keeps `--help` fast. A class's docstring titles its group in the help.
"""

from collections.abc import Collection, Iterable
from dataclasses import MISSING, Field, dataclass, field, fields
from math import inf
from typing import Any, Literal, get_args, get_origin

from prstool.core.errors import UsageError

REQUIRED: Any = MISSING
MAX_GRID_VALUES = 200
PATH_METAVARS = {"FILE", "PATH", "BED", "PREFIX", "FOLDER", "CHAIN"}


def option(
    default: Any,
    help: str,
    *,
    low: float = -inf,
    high: float = inf,
    above: float = -inf,
    metavar: str | None = None,
    per_population: bool = False,
) -> Any:
    """Declare a setting. A tuple of numbers is a comma-separated flag; a tuple of text is a repeated one.

    A `per_population` flag may be repeated as POP=VALUE.
    """
    about = {"help": help, "range": (low, high, above), "metavar": metavar, "per_population": per_population}
    return field(default=default, metadata=about)


def like(group: type["Settings"], name: str, **changes: Any) -> Any:
    """Declare a setting as another class does, perhaps with another `default` or `help`."""
    (setting,) = (setting for setting in fields(group) if setting.name == name)
    return field(default=changes.pop("default", setting.default), metadata={**setting.metadata, **changes})


def is_path(setting: Field[Any]) -> bool:
    return setting.metadata["metavar"] in PATH_METAVARS


def flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Settings:
    def __post_init__(self) -> None:
        for setting in fields(self):
            name, value = flag(setting.name), getattr(self, setting.name)
            if get_origin(setting.type) is Literal and value not in get_args(setting.type):
                raise UsageError(f"{name} is {value}; choose from {', '.join(get_args(setting.type))}.")
            values = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
            if get_origin(setting.type) is tuple:  # from Python, a list or a single value serves as well
                object.__setattr__(self, setting.name, values)
            numbers = [each for each in values if isinstance(each, int | float)]
            if len(numbers) > MAX_GRID_VALUES:
                raise UsageError(f"{name} has {len(numbers):,} values; give at most {MAX_GRID_VALUES}.")
            for number in numbers:
                _check_range(name, number, *setting.metadata["range"])


def _check_range(name: str, number: float, low: float, high: float, above: float) -> None:
    if not (low <= number <= high and above < number < inf):
        limits = {"at least": low, "above": above, "at most": high}
        wanted = " and ".join(f"{words} {limit:g}" for words, limit in limits.items() if abs(limit) < inf)
        raise UsageError(f"{name} is {number:g}; it must be {wanted or 'a finite number'}.")


@dataclass(frozen=True, kw_only=True)
class Seeded(Settings):
    """Running"""

    seed: int = option(1, "Seed of every random choice.", low=0)


def comma_separated(texts: Iterable[str]) -> list[str]:
    """The names in a repeated flag, each of whose values may list several."""
    return [name for text in texts for name in map(str.strip, text.split(",")) if name]


def find_population(name: str | None, populations: Collection[str]) -> str | None:
    """A population by its name in any letter case. The only one needs no name."""
    if len(populations) == 1 and not (name and all(populations)):
        return next(iter(populations))
    return next((each for each in populations if each.lower() == (name or "").lower()), None)

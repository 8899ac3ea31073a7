"""Settings classes as command-line options, and back.

A command's parameter whose type is a settings class stands for all of that class's flags. One whose type is
`dict[str, SomeSettings]` gives one instance a population, named by the POP= prefixes of the class's first
required flag; a path or name without a prefix holds for every population. A class that requires nothing is named by its
first per-population flag, and may have no population at all.
"""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import MISSING, Field, fields
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from prstool.core.chromosomes import CHROMOSOME_CODES
from prstool.core.errors import UsageError
from prstool.core.settings import Settings, flag
from prstool.io.paths import existing

_POPULATION = re.compile(r"([A-Za-z][\w-]*)=(.+)", re.DOTALL)
_GRIDS = (tuple[float, ...], tuple[int, ...])


def typer_parameters(function: Callable[..., None]) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        if group := _settings_class(parameter.annotation):
            yield from (_option(group, each, get_origin(parameter.annotation) is dict) for each in fields(group))
        else:
            yield parameter.replace(kind=parameter.KEYWORD_ONLY)


def arguments(function: Callable[..., None], given: Mapping[str, Any]) -> dict[str, Any]:
    """The function's arguments from the flags' values."""
    built: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        group = _settings_class(parameter.annotation)
        if group is None:
            built[name] = given[name]
        elif get_origin(parameter.annotation) is dict:
            populations = _populations(group, given)
            built[name] = {population: _build(group, given, population, populations) for population in populations}
        else:
            population, *others = _populations(group, given) if _required(group) else [""]
            if others:
                raise UsageError(f"This command takes one {flag(_required(group)[0])}.")
            built[name] = _build(group, given, population, [population])
    return built


def refuse_repeats(argv: Sequence[str], parameters: Sequence[inspect.Parameter]) -> None:
    """The parser would keep only the last value of a flag that takes one."""
    counts = Counter(word.partition("=")[0] for word in argv)
    for parameter in parameters:
        kind = get_args(parameter.annotation)[0]
        if counts[flag(parameter.name)] > 1 and kind not in (bool, list[str], list[str] | None):
            hint = ", with commas between its values" if get_args(parameter.annotation)[1].metavar == "LIST" else ""
            raise UsageError(f"{flag(parameter.name)} is given twice. Give it once{hint}.")


def named_paths(given: Mapping[str, Any]) -> frozenset[Path]:
    """Whatever the flags' values might name, with or without a POP= prefix."""
    texts = [text for value in given.values() for text in (value if isinstance(value, list) else [value])]
    names = (name for text in texts if isinstance(text, str) for name in (text, text.partition("=")[2]))
    return frozenset(path.resolve() for name in names if name for path in existing(name))


def _required(group: type[Settings]) -> list[str]:
    return [setting.name for setting in fields(group) if setting.default is MISSING]


def _settings_class(annotation: Any) -> type[Settings] | None:
    if get_origin(annotation) is dict:
        annotation = get_args(annotation)[1]
    is_class = get_origin(annotation) is None and isinstance(annotation, type)
    return annotation if is_class and issubclass(annotation, Settings) else None


def _option(group: type[Settings], setting: Field[Any], by_population: bool) -> inspect.Parameter:
    about, name = setting.metadata, flag(setting.name)
    kind: Any = setting.type
    default: Any = inspect.Parameter.empty if setting.default is MISSING else setting.default
    metavar = about["metavar"]
    if kind in _GRIDS:
        kind, default, metavar = str, ",".join(f"{value:g}" for value in default), metavar or "LIST"
    elif about["per_population"] or kind == tuple[str, ...]:
        kind, default, metavar = list[str] | None, default if setting.default is MISSING else None, metavar or "VALUE"
        metavar = f"[POP=]{metavar}" if by_population and about["per_population"] else metavar
    elif kind is bool and default:
        name = f"{name}/--no-{name[2:]}"
    owner = next(parent for parent in group.__mro__ if setting.name in inspect.get_annotations(parent))
    shown = typer.Option(
        name, help=about["help"], metavar=metavar, rich_help_panel=owner.__doc__, show_default=default not in ("", None)
    )
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(setting.name, keyword, default=default, annotation=Annotated[kind, shown])


def _named(text: str) -> re.Match[str] | None:
    """POP=VALUE, unless the text starts with a file or folder that has "=" in its name."""
    return None if text and Path(text.split("/")[0]).exists() else _POPULATION.fullmatch(text)


def _populations(group: type[Settings], given: Mapping[str, Any]) -> list[str]:
    by_population = [setting.name for setting in fields(group) if setting.metadata["per_population"]]
    naming = [*_required(group), *by_population][0]
    names = [match[1] if match else "" for match in map(_named, given[naming] or [])]
    stray = [setting.name for setting in fields(group) if given[setting.name] not in (None, "", [], setting.default)]
    if stray and not names:
        raise UsageError(f"{flag(stray[0])} means nothing without {flag(naming)}.")
    if len(set(names)) < len(names) or (len(names) > 1 and "" in names):
        raise UsageError(f"Give each {flag(naming)} its own population, as in {flag(naming)} EUR=FILE.")
    return names


def _build(group: type[Settings], given: Mapping[str, Any], population: str, populations: list[str]) -> Settings:
    values: dict[str, Any] = {}
    for setting in fields(group):
        value, name = given[setting.name], flag(setting.name)
        if setting.type in _GRIDS:
            values[setting.name] = _grid(name, value, get_args(setting.type)[0])
        elif setting.type == tuple[str, ...]:
            shared, own = _split(value or [], population, populations)
            overridden = {text.partition("=")[0] for text in own}  # a population's own ROLE=NAME wins
            values[setting.name] = (*(text for text in shared if text.partition("=")[0] not in overridden), *own)
        elif not setting.metadata["per_population"]:
            values[setting.name] = value
        elif (text := _one_value(name, value or [], population, populations)) is not None:
            is_size = float in get_args(setting.type)
            values[setting.name] = _convert(name, text, float) if is_size else text
            if is_size and len(populations) > 1 and text in value:
                raise UsageError(f"{name} is each population's own. Say whose, as in {name} {population}={text}.")
        elif setting.default is MISSING:
            raise UsageError(f"Population {population} has no {name}. Add {name} {population}=PATH.")
    return group(**values)


def _split(texts: list[str], population: str, populations: list[str]) -> tuple[list[str], list[str]]:
    """The values given for all populations, and those given for this one."""
    shared, own = [], []
    for text in texts:
        prefix, equals, value = text.partition("=")
        if not (equals and prefix and prefix in populations):
            shared.append(text)
        elif prefix == population:
            own.append(value)
    return shared, own


def _one_value(name: str, texts: list[str], population: str, populations: list[str]) -> str | None:
    shared, own = _split(texts, population, populations)
    for text in shared:
        if match := _named(text):
            raise UsageError(f"{name} {text} names the population {match[1]}, which no GWAS was given for.")
    if len(own or shared) > 1:
        raise UsageError(f"{name} is given twice for one population.")
    return next(iter(own or shared), None)


def _grid(name: str, text: str, kind: type) -> tuple[Any, ...]:
    values: list[Any] = []
    for part in filter(None, text.replace(" ", "").split(",")):
        if kind is float:
            values.append(_convert(name, part, float))
        else:
            values += _chromosomes(name, part)
    return tuple(dict.fromkeys(values))


def _chromosomes(name: str, text: str) -> range:
    """One, by its number or name, or a range."""
    ends = [CHROMOSOME_CODES.get(end.removeprefix("CHR").lstrip("0"), 0) for end in text.upper().split("-", 1)]
    if not 0 < ends[0] <= ends[-1]:
        raise UsageError(f"{name} has {text}, which is not a chromosome or a rising range of them, such as 1-22.")
    return range(ends[0], ends[-1] + 1)


def _convert(name: str, text: str, kind: Callable[[str], Any]) -> Any:
    try:
        return kind(text)
    except ValueError:
        raise UsageError(f"{name} has the value {text}, which is not a number of the kind it takes.") from None

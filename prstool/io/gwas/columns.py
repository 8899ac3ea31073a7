"""From the header of a GWAS to the role of each column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from prstool.core.errors import DataError, UsageError
from prstool.core.words import listing
from prstool.io.gwas import layouts as known
from prstool.io.gwas.layouts import ROLES, Layout
from prstool.io.settings import GwasSettings
from prstool.io.tables.names import find_column, find_like, plain_name

EFFECTS = ("beta", "or", "z", "corr", "sign")
P_VALUES = ("log10_p", "p", "ln_p", "log_p")
SIZES = ("n", "n_eff", "half_n_eff", "cases", "controls")
_RIVALS = (("beta", "or"), P_VALUES, ("freq", "other_freq"), ("n", "n_eff", "half_n_eff"))
_KNOWN_NAME = re.compile("|".join([*" ".join(ROLES.values()).split(), "ref|alt|a2|allele_?[012]|minor_allele"]))


@dataclass(frozen=True)
class Columns:
    """`roles` gives the header's name for each role that it fills. `logistic`: its effects are log odds ratios."""

    layout: Layout
    roles: dict[str, str]
    logistic: bool

    def __str__(self) -> str:
        return ", ".join(f"{role}={name}" for role, name in self.roles.items())


def overrides(settings: GwasSettings) -> dict[str, str]:
    """The roles that --column sets. An empty name turns a role off."""
    chosen: dict[str, str] = {}
    for text in settings.column:
        role, equals, name = text.partition("=")
        if not equals or role.lower() not in ROLES:
            raise UsageError(f"--column {text} is not ROLE=NAME. The roles are {', '.join(ROLES)}.")
        if chosen.setdefault(role.lower(), name) != name:
            raise UsageError(f"--column names two columns as {role}: {chosen[role.lower()]} and {name}. Give one.")
    return chosen


def is_header(cells: Sequence[str], chosen: Mapping[str, str]) -> bool:
    named = {plain_name(name) for name in chosen.values() if name}
    return sum(name in named or bool(_KNOWN_NAME.fullmatch(name)) for name in set(map(plain_name, cells[:200]))) >= 2


def map_columns(header: Sequence[str], source: str, settings: GwasSettings) -> Columns:
    layout = next(each for each in known.LAYOUTS if all(_find(header, mark, ".+") for mark in each.marks.split()))
    analysis = ""
    if "{analysis}" in layout.marks:
        offered = [name[len("beta_") :] for name in header if name.lower().startswith("beta_")]
        analysis = re.escape(plain_name(choose_analysis(offered, source, settings)))
    found = {role: _find(header, patterns, analysis) for role, patterns in {**ROLES, **layout.columns}.items()}
    chosen = overrides(settings)
    roles = _overridden({role: name for role, name in found.items() if name}, chosen, header, source)
    roles |= _other_allele(roles, chosen, header, source)
    _check_complete(roles, header, source)
    logistic = bool(find_like(header, layout.logistic))
    return Columns(layout, {role: roles[role] for role in ROLES if role in roles}, logistic)


def choose_analysis(offered: Sequence[str], source: str, settings: GwasSettings) -> str:
    """The population or trait to read, from a file that can hold several."""
    if len(offered) == 1 and not settings.analysis:
        return offered[0]
    if settings.analysis and (found := find_column(offered, settings.analysis)):
        return found
    cause = f"it has results for {listing(offered) or 'nothing'}"
    raise DataError(source, cause, "Choose one with --analysis NAME")


def _find(header: Sequence[str], patterns: str, analysis: str) -> str | None:
    return find_like(header, patterns.replace("{analysis}", analysis))


def _other_allele(
    roles: Mapping[str, str], chosen: Mapping[str, str], header: Sequence[str], source: str
) -> dict[str, str]:
    """The roles that give the other allele, where `roles` lack them. The effect allele must be beyond doubt."""
    found = ((find_like(header, one), find_like(header, other)) for one, other in known.ALLELE_PAIRS)
    pairs = [(one, other) for one, other in found if one and other]
    if "a1" not in chosen and ("a1" not in roles or _may_be_munged(header)):
        if not pairs:
            raise DataError(source, f"it has no column of effect alleles {_among(header)}", "Name it: --column a1=NAME")
        one, other = pairs[0]
        cause = f"its header does not say whether {one} or {other} is the effect allele, as programs differ"
        raise DataError(source, cause, f"Give --column a1={one} or --column a1={other}")
    if "a1" not in roles:
        raise UsageError("--column a1= must name a column.")
    if not pairs or {"a2", "ref", "alt"} & {*roles, *chosen}:
        return {}
    for pair in pairs:
        if roles["a1"] in pair:
            return {"a2": pair[1 - pair.index(roles["a1"])]}
    return {"ref": pairs[0][0], "alt": pairs[0][1]}


def _may_be_munged(header: Sequence[str]) -> bool:
    return [name.upper() for name in header[:5]] == known.MUNGED_START and bool(find_column(header, known.MUNGED_MARK))


def _overridden(found: dict[str, str], chosen: Mapping[str, str], header: Sequence[str], source: str) -> dict[str, str]:
    named = {}
    for role, name in chosen.items():
        if name and not (column := find_column(header, name)):
            raise DataError(source, f"it has no column {name} {_among(header)}", f"Correct --column {role}={name}")
        if name:
            named[role] = column or name
    if "a1" in named and "a1" in found and named["a1"] == found.get("a2") and "a2" not in chosen:
        named["a2"] = found["a1"]
    displaced = {*chosen, *(role for rivals in _RIVALS if named.keys() & rivals for role in rivals)}
    return {role: name for role, name in found.items() if role not in displaced and name not in named.values()} | named


def _check_complete(roles: Mapping[str, str], header: Sequence[str], source: str) -> None:
    def has(*wanted: str) -> bool:
        return any(role in roles for role in wanted)

    needs = {
        "ids, nor of chromosomes and positions": (has("id") or (has("chr") and has("pos")), "id"),
        "effects, odds ratios, z scores or signs": (has(*EFFECTS), "beta"),
        "standard errors, confidence limits or P values": (
            has("z", "corr", *P_VALUES) or (has("beta", "or") and (has("se") or (has("ci_low") and has("ci_high")))),
            "se",
        ),
    }
    for what, (met, role) in needs.items():
        if not met:
            remedy = f"Give a GWAS and not a file of weights, or name the column: --column {role}=NAME"
            raise DataError(source, f"it has no column of {what} {_among(header)}", remedy)


def _among(header: Sequence[str]) -> str:
    return f"among {listing(header, 40)}"

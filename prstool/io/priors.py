"""Telling a GWAS from a file of weights, where either may be given."""

import re

from prstool.core.errors import DataError
from prstool.io.gwas.columns import P_VALUES, is_header
from prstool.io.gwas.layouts import LAYOUTS, ROLES
from prstool.io.paths import StrPath, expand
from prstool.io.tables.names import plain_name
from prstool.io.tables.table import open_table
from prstool.io.weights.layouts import has_metal_weight, is_weights_header

_ROLES = ("z", "corr", "se", "ci_low", *P_VALUES)
_PATTERNS = " ".join(names.get(role, "") for names in (ROLES, *(each.columns for each in LAYOUTS)) for role in _ROLES)
_STATISTIC = re.compile("|".join([*_PATTERNS.replace("{analysis}", ".+").split(), "format"]))  # a VCF's are in FORMAT
_WEIGHT = {"weight", "effect_weight", "coef"}


def holds_gwas(path: StrPath) -> bool:
    """Whether the header has a test statistic, and no column that calls itself a weight."""
    first = expand(path)[0]
    if not (first.is_file() or first.is_dir()):
        raise DataError(path, "a prior is read twice, which a pipe does not allow", "Save it as a file")
    with open_table(first, lambda cells: is_header(cells, {}) or is_weights_header(cells)) as table:
        names = set(map(plain_name, table.names))
    named_weight = names & _WEIGHT and not has_metal_weight(table)
    return not named_weight and any(map(_STATISTIC.fullmatch, names))

"""Plain tables of weights: ours, `ID A1` with any scores, BRIGHT's Coef, and PLINK's and PRS-CS's with no header."""

import re

import polars as pl

from prstool.core.candidates import MAX_CANDIDATES
from prstool.core.errors import DataError
from prstool.core.progress import log
from prstool.core.words import listing
from prstool.io.matching.alleles import other_allele
from prstool.io.tables import names
from prstool.io.tables.cells import MISSING, NUMBER
from prstool.io.tables.names import find_column, find_like, plain_name
from prstool.io.tables.table import Table

NAMES = {
    "ID": f"id {names.VARIANT_ID}",
    "A1": f"{names.EFFECT_ALLELE} allele",
    "A2": f"{names.OTHER_ALLELE} a2",
    "CHR": names.CHROMOSOME,
    "POS": names.POSITION,
    "A1_FREQ": f"{names.EFFECT_ALLELE_FREQUENCY} allelefrequency_effect",
}
EFFECTS = ("WEIGHT", "effect_weight", "BETA", "Coef", "effect", "B")
RATIOS = ("OR", "odds_ratio", "HR", "hazard_ratio")
# Beside a column of effects, these describe it and are not further scores.
TESTS = ("SE", "standard_error", "P", "p_value", "PVAL")
STATISTICS = (*TESTS, "Z", "N", "INFO", "FREQ", "FRQ", "MAF", "CM", "Centre", *RATIOS)
UNHEADED = {
    "PRS-CS": {"CHR": "0", "ID": "1", "POS": "2", "A1": "3", "A2": "4"},
    "PLINK": {"ID": "0", "A1": "1"},
}
_DESCRIBES_VARIANT = re.compile("|".join(" ".join(NAMES.values()).split()))
_NUMBER = re.compile(NUMBER)
_ALLELE = re.compile(r"[ACGTID]+|[-*]|<.+>", re.IGNORECASE)


def is_weights_header(cells: list[str]) -> bool:
    return bool(find_like(cells, NAMES["A1"]) and find_like(cells, f"{NAMES['ID']} {NAMES['POS']} hm_pos"))


def has_metal_weight(table: Table) -> bool:
    """Beside Zscore, METAL's Weight is the sample size."""
    return bool(table.find("Weight") and table.find("Zscore"))


def read_plain(table: Table) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The columns that describe the variants, under our names, and the scores."""
    roles, scores = _headed(table) if table.has_header else _unheaded(table)
    if not 0 < len(scores) <= MAX_CANDIDATES:
        cause = f"it has {len(scores):,} columns of weights"
        raise DataError(table.path, cause, f"Give from 1 to {MAX_CANDIDATES:,} after the columns ID and A1")
    log.debug(f"{table.path}: {', '.join(f'{role} from {name}' for role, name in roles.items())}")
    numbers = [*scores, *(roles[role] for role in ("POS", "A1_FREQ") if role in roles)]
    rows = table.read([*roles.values(), *scores], numbers)
    variants = rows.select(pl.nth(rows.get_column_index(name)).alias(role) for role, name in roles.items())
    if "REF" in roles:
        variants = variants.with_columns(A2=other_allele("A1", "REF", "ALT"))
    weights = [_as_weight(rows[name], table).alias(shown) for name, shown in scores.items()]
    return variants, pl.DataFrame(weights)


def _headed(table: Table) -> tuple[dict[str, str], dict[str, str]]:
    roles = {role: found for role, known in NAMES.items() if (found := table.find_like(known))}
    if "A2" not in roles and (reference := table.find("REF")) and (alternative := table.find("ALT")):
        roles |= {"REF": reference, "ALT": alternative}
    if has_metal_weight(table):
        raise DataError(table.path, "it is a GWAS whose Weight is the sample size", "Fit weights to it first")
    if "ID" not in roles and not {"CHR", "POS"} <= roles.keys():
        raise DataError(table.path, "it has neither ids nor chromosomes and positions", "Add a column ID, or CHR")
    unused = set(filter(_DESCRIBES_VARIANT.fullmatch, map(plain_name, table.names)))
    if effect := table.find(*EFFECTS) or table.find(*RATIOS):
        described = table.names if table.find(*TESTS) else STATISTICS  # a GWAS has one effect, whatever else it has
        unused |= set(map(plain_name, described)) - {plain_name(effect)}
    scores = {}
    for place, name in enumerate(table.names):
        cells = [row[place] for row in table.sample if place < len(row) and row[place].upper() not in MISSING]
        annotation = name != effect and cells and not any(map(_NUMBER.fullmatch, cells))
        row_numbers = place == 0 and name in ("0", "Unnamed: 0")
        if name not in roles.values() and plain_name(name) not in unused and not annotation and not row_numbers:
            scores[name] = name
    if ids := {"FID", "IID"} & scores.keys():
        raise DataError(table.path, f"a score is named {min(ids)}, as the people's ids are", "Rename it")
    if others := [name for name in table.names if name not in scores and name not in roles.values()]:
        log.info(f"{table.path}: not taken as scores: {listing(others)}")
    return roles, scores


def _unheaded(table: Table) -> tuple[dict[str, str], dict[str, str]]:
    first = table.sample[0]
    for roles in UNHEADED.values():
        places = table.names[len(roles) :]
        numbers = [*places, *(place for role, place in roles.items() if role == "POS")]
        if (
            places
            and all(_ALLELE.fullmatch(first[int(place)]) for role, place in roles.items() if role in ("A1", "A2"))
            and all(_NUMBER.fullmatch(first[int(place)]) or first[int(place)].upper() in MISSING for place in numbers)
        ):
            return roles, {place: f"SCORE{n}" if len(places) > 1 else "WEIGHT" for n, place in enumerate(places, 1)}
    cause = f"it is not a weights file that prstool knows; it starts {' '.join(first)[:80]!r}"
    raise DataError(table.path, cause, "Give it a header with ID, A1 (the effect allele) and WEIGHT")


def _as_weight(column: pl.Series, table: Table) -> pl.Series:
    return log_ratios(column, table) if find_column([column.name], *RATIOS) else column


def log_ratios(ratios: pl.Series, table: Table) -> pl.Series:
    """Odds and hazard ratios multiply, so it is their logarithms that add up to a score."""
    if (ratios <= 0).any():
        cause = f"{ratios.name} has values of 0 or less, so they are not ratios"
        raise DataError(table.path, cause, "Name the column WEIGHT if it holds their logarithms")
    log.info(f"{table.path}: {ratios.name} holds odds or hazard ratios; their logarithms are the weights")
    return ratios.log()

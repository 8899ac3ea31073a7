"""Finding a column by its name, and the names that describe a variant in any kind of table.

A pattern is a regular expression over `plain_name`s. Several are separated by spaces, and the first that fits wins.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

CHROMOSOME = "chr chrom chromosome chr_name chr_id"
POSITION = r"pos bp position base_pair_location chr_position bpos bp_?pos pos(ition)?_?(b|hg|grch)\d+"
VARIANT_ID = "rsid rs_id snp id snp_?id marker_?name marker_?id marker rsids rs_number variant_id variant predictor"
EFFECT_ALLELE = "effect_?allele ea tested_allele coded_allele a1"
OTHER_ALLELE = "other_?allele non_?effect_?allele nea oa non_?coded_allele a0"
EFFECT_ALLELE_FREQUENCY = "effect_allele_freq(uency)? eaf(_a1)? a1_?freq"


def plain_name(name: str) -> str:
    """A column's name without case, a leading # or the differences between spaces, points, dashes and underscores."""
    return re.sub(r"[\s._-]+", "_", name.lstrip("#").strip()).lower()


def find_column(header: Sequence[str], *names: str) -> str | None:
    """The first of `names` that is in a header, as the header spells it. An exact spelling beats a `plain_name`."""
    plain = _by_plain_name(tuple(header))
    found = (name if name in header else plain.get(plain_name(name)) for name in names)
    return next(filter(None, found), None)


def find_like(header: Sequence[str], patterns: str) -> str | None:
    """The column that fits the first pattern to fit any."""
    plain = _by_plain_name(tuple(header))
    found = (plain[name] for pattern in patterns.split() for name in filter(re.compile(pattern).fullmatch, plain))
    return next(found, None)


@lru_cache(maxsize=4)
def _by_plain_name(header: tuple[str, ...]) -> dict[str, str]:
    return {plain_name(name): name for name in reversed(header)}

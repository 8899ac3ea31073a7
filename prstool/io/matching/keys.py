"""Pairing rows by position or id, and stopping when two files cannot be of one build."""

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.errors import DataError
from prstool.core.statistics import FEWEST_TO_JUDGE
from prstool.core.variants import site_key
from prstool.io.settings import MatchSettings

MOST_AT_A_SITE = 100  # a position or id that more variants share is a placeholder
SAMPLED_IDS = 20_000
MOST_MOVED = 0.2  # ids found at another position, for each variant found at its own
_PLACED = pl.col("CHR").is_not_null() & (pl.col("POS").fill_null(0) > 0)
_BUILD_REMEDY = "Convert it with --liftover CHAIN, or use --match-by id"


def has_position(variants: pl.DataFrame) -> Array:
    return variants.select(_PLACED).to_series().to_numpy()


def usable_id(ids: pl.Expr) -> pl.Expr:
    return ids.replace([".", "", "NA"], None)


def pair_rows(query: pl.DataFrame, reference: pl.DataFrame, by: str) -> tuple[Array, Array]:
    """Every pair of rows at one position, or with one id where either has no position."""
    ours, theirs = (table.with_row_index("ROW").with_columns(PLACED=_PLACED) for table in (query, reference))
    named = usable_id(pl.col("ID"))
    if by == "id":
        found = [_join(ours, theirs, named)]
    else:
        found = [_join(ours, theirs, pl.when("PLACED").then(site_key()))]
        if not ours["PLACED"].all():
            found.append(_join(ours.filter(~pl.col("PLACED")), theirs, named))
        if not theirs["PLACED"].all():
            found.append(_join(ours.filter("PLACED"), theirs.filter(~pl.col("PLACED")), named))
    left, right = np.concatenate(found, axis=1).astype(np.int64)
    return left, right


def _join(ours: pl.DataFrame, theirs: pl.DataFrame, key: pl.Expr) -> Array:
    left, right = (table.select("ROW", KEY=key).drop_nulls() for table in (ours, theirs))
    if right["KEY"].dtype == pl.String:
        if right["KEY"].n_unique() <= right.height - MOST_AT_A_SITE:
            right = right.filter(pl.len().over("KEY") <= MOST_AT_A_SITE)
        return left.join(right, on="KEY", maintain_order="left").drop("KEY").to_numpy().T
    # Both files are nearly always in order of position, which makes sorting and searching faster than hashing.
    wanted, keys = left["KEY"].to_numpy(), right["KEY"].to_numpy()
    order = np.argsort(keys, kind="stable")
    keys = np.append(keys[order], np.iinfo(np.int64).max)
    first = np.searchsorted(keys, wanted)
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    run = np.zeros(len(keys), np.int32)
    run[starts[:-1]] = np.diff(starts)
    hits = np.flatnonzero((keys[first] == wanted) & (run[first] <= MOST_AT_A_SITE))
    first, counts = first[hits], run[first[hits]]
    if counts.max(initial=0) > 1:
        hits, first = np.repeat(hits, counts), np.repeat(first - (np.cumsum(counts) - counts), counts)
        first += np.arange(len(first))
    return np.array([left["ROW"].to_numpy()[hits], right["ROW"].to_numpy()[order[first]]])


def check_overlap(
    query: pl.DataFrame,
    reference: pl.DataFrame,
    names: tuple[str, str],
    settings: MatchSettings,
    paired: Array,
    matched: Array,
) -> None:
    """Stop on a chance overlap. `paired` query rows share a position or id, and `matched` ones their alleles too."""
    is_paired = np.bincount(paired, minlength=query.height) > 0
    sites, shared = int(is_paired.sum()), int(np.count_nonzero(np.bincount(matched)))
    if settings.match_by == "position":
        _check_build(query, reference, names, np.flatnonzero(~is_paired), sites)
    if not sites:
        cause = f"it has no variant in common with {names[1]}; they start {_example(query)} and {_example(reference)}"
        raise DataError(names[0], cause, "Check that both have the same build, chromosomes and kind of id")
    if not shared or (
        settings.min_overlap and sites >= FEWEST_TO_JUDGE and shared < _fewest_agreeing(sites, reference)
    ):
        cause = f"only {shared:,} of the {sites:,} sites that it shares with {names[1]} have the same alleles"
        raise DataError(names[0], cause, "Check its allele columns, and that both have the same build")
    if shared < settings.min_overlap * min(query.height, reference.height):
        possible = _comparable(query, reference)
        if shared < settings.min_overlap * possible:
            cause = f"it shares only {shared:,} of a possible {possible:,} variants with {names[1]}"
            remedy = "Check that both have one build and kind of id, or lower --min-overlap to go on with so few"
            raise DataError(names[0], cause, remedy)


def _fewest_agreeing(sites: int, reference: pl.DataFrame) -> float:
    """Sequencing lists up to three alternative alleles at a site, so a third may be all that can agree."""
    return min(sites / 4, reference.height / 2)


def _check_build(
    query: pl.DataFrame, reference: pl.DataFrame, names: tuple[str, str], unpaired: Array, paired: int
) -> None:
    """Look for the ids of unpaired rows elsewhere in the reference."""
    if len(unpaired) <= MOST_MOVED * paired:
        return
    step = len(unpaired) // SAMPLED_IDS + 1
    sample = query[unpaired[::step]].filter(_PLACED).select("CHR", "POS", usable_id(pl.col("ID"))).unique("ID")
    moved = reference.filter(_PLACED).join(sample, on="ID", maintain_order="left").unique("ID", maintain_order=True)
    if moved.height * step > MOST_MOVED * paired and moved.height >= min(3, paired + 1):
        one = moved.row(0, named=True)
        places = f"{one['CHR_right']}:{one['POS_right']} here and {one['CHR']}:{one['POS']} there"
        off_by_one = ((moved["POS"] - moved["POS_right"]).abs() == 1).sum() > moved.height / 2
        why = "one counts positions from 0" if off_by_one else "their genome builds differ"
        cause = f"its ids have other positions in {names[1]}, so {why} ({one['ID']} is at {places})"
        raise DataError(names[0], cause, "Use --match-by id" if off_by_one else _BUILD_REMEDY)


def _comparable(query: pl.DataFrame, reference: pl.DataFrame) -> int:
    """The most variants that the two could share, chromosome by chromosome."""
    ours, theirs = (dict(table["CHR"].value_counts().iter_rows()) for table in (query, reference))
    if None in ours or None in theirs:
        return min(query.height, reference.height)
    return sum(min(count, theirs.get(chromosome, 0)) for chromosome, count in ours.items())


def _example(variants: pl.DataFrame) -> str:
    if variants.is_empty():
        return "none"
    first = variants.row(0, named=True)
    return f"{first['ID'] or 'a variant'} " + (
        f"at {first['CHR']}:{first['POS']}" if first["POS"] else "with no position"
    )

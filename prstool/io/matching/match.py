"""The one matcher of variants and alleles.

Rows are paired by position or id. Each rule then removes pairs, and leaves its reason on their query rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from prstool.core.arrays import Array
from prstool.core.progress import log
from prstool.core.variants import REPEATED, VARIANT_SCHEMA, dropped_on, dropped_record, is_on
from prstool.io.matching.alleles import Alleles, encode
from prstool.io.matching.keys import check_overlap, has_position, pair_rows, usable_id
from prstool.io.matching.liftover import lift
from prstool.io.settings import MatchSettings

FEWEST_STRAND_WITNESSES = 3
MOST_FLIPPED = 0.01  # with more SNPs than this on the other strand, a palindrome's strand is unknown


@dataclass(frozen=True, eq=False)
class Match:
    """Pairs of rows that are one variant, in the reference's order. `swapped`: the query's A1 is the reference's A2."""

    query: Array
    reference: Array
    swapped: Array
    dropped: pl.DataFrame

    @property
    def sign(self) -> Array:
        return np.where(self.swapped, -1.0, 1.0)

    def __getitem__(self, pairs: Array | slice) -> "Match":
        return Match(self.query[pairs], self.reference[pairs], self.swapped[pairs], self.dropped)

    def oriented(self, frequency: Array) -> Array:
        """For each pair, the frequency of one side's A1 from that of the other's."""
        return np.where(self.swapped, 1 - frequency, frequency)

    def shard(self, reference: pl.DataFrame, chromosomes: Sequence[int]) -> "Match":
        """The pairs, and the record of the rest, on these chromosomes of the reference."""
        kept = self[is_on(reference, chromosomes)[self.reference]]
        return replace(kept, dropped=dropped_on(self.dropped, chromosomes))


@dataclass(eq=False)
class _Pairs:
    """Candidate pairs of rows. `fate` indexes `reasons` with the last rule that each query row fell to."""

    query: Array
    reference: Array
    fate: Array
    reasons: list[str]
    alive: Array = field(init=False)

    def __post_init__(self) -> None:
        self.alive = np.ones(len(self.query), bool)

    def remove(self, broken: Array, reason: str) -> None:
        """`broken` is a mask over the pairs, or their numbers."""
        self.fate[self.query[broken][self.alive[broken]]] = len(self.reasons)
        self.reasons.append(reason)
        self.alive[broken] = False

    def rivals(self, rows: Array, among: Array) -> Array:
        """For each pair, how many of the pairs `among` have its row of `rows`."""
        return np.asarray(np.bincount(rows[among], minlength=rows.max(initial=0) + 1)[rows])

    def contested(self) -> Array:
        shared = (self.rivals(self.query, self.alive) > 1) | (self.rivals(self.reference, self.alive) > 1)
        return np.flatnonzero(self.alive & shared)


def match_variants(
    query: pl.DataFrame,
    reference: pl.DataFrame,
    names: tuple[str, str],
    settings: MatchSettings | None = None,
    *,
    partial: bool = False,
    values: pl.DataFrame | None = None,
) -> Match:
    """Find the query's variants (CHR POS ID A1 A2) in the reference, one to one. `names` are theirs, for messages.

    Too small an overlap is an error unless `partial` says that any overlap is expected. Rows without a position, on
    either side, are matched by id. A variant that the query repeats is dropped, unless the query's `values` (a row
    for each of its rows) show that the repeats are identical.
    """
    settings = settings or MatchSettings()
    given, reference = _variants(query), _variants(reference)
    query, fate = given, np.zeros(given.height, np.int8)
    if settings.liftover and settings.match_by == "position":
        query = lift(given, settings.liftover)
        fate[has_position(given) & ~has_position(query)] = 1
        query = query.with_columns(ID=pl.when(pl.Series(fate == 0)).then("ID"))
    pairs = _Pairs(*pair_rows(query, reference, settings.match_by), fate, [f"not in {names[1]}", "lost in liftover"])
    found = pairs.query
    ours, theirs = encode(query.select("A1", "A2")[pairs.query]), encode(reference)[pairs.reference]
    swapped, flipped = _compare_alleles(pairs, ours, theirs, settings)
    if not partial:
        check_overlap(query, reference, names, settings, found, pairs.query[pairs.alive | (fate[found] > 2)])
    indel = theirs.growth != 0
    _settle_by_id(pairs, query["ID"], reference["ID"], indel)
    _settle_repeats(pairs, swapped, indel, values)

    kept = np.flatnonzero(pairs.alive)
    kept = kept[np.argsort(pairs.reference[kept], kind="stable")]
    fate[pairs.query[kept]] = -1
    lost = pl.Series(fate >= 0)
    reasons = pl.Series("REASON", pairs.reasons).gather(fate[fate >= 0])
    log.debug(
        f"{names[0]}: {len(kept):,} of {query.height:,} variants are in {names[1]}; "
        f"{swapped[kept].sum():,} have their alleles swapped and {flipped[kept].sum():,} are on the other strand"
    )
    dropped = dropped_record(given.filter(lost).with_columns(reasons), names[0])
    return Match(pairs.query[kept], pairs.reference[kept], swapped[kept], dropped)


def _variants(table: pl.DataFrame) -> pl.DataFrame:
    return table.select(pl.col(name).cast(dtype) for name, dtype in VARIANT_SCHEMA.items())


def _compare_alleles(pairs: _Pairs, ours: Alleles, theirs: Alleles, settings: MatchSettings) -> tuple[Array, Array]:
    """Remove the pairs whose alleles disagree or cannot be told apart. Returns which are swapped and which flipped."""
    same, swapped = ours.equal(theirs), ours.equal(theirs.swapped())
    direct = same != swapped
    flipped = np.zeros(len(direct), bool)
    odd = np.flatnonzero(~direct & (ours.snp | theirs.snp))
    if len(odd):
        # At a multi-allelic site, A/G is not the other strand of T/C if either has a better partner.
        odd = odd[pairs.rivals(pairs.query, direct)[odd] + pairs.rivals(pairs.reference, direct)[odd] == 0]
        opposite = ours[odd].complemented()
        swapped[odd] = opposite.equal(theirs[odd].swapped())
        flipped[odd] = opposite.equal(theirs[odd]) != swapped[odd]
    spelled = ours.spelled & theirs.spelled
    pairs.remove(~(direct | flipped), "other alleles")
    pairs.remove(flipped & ~spelled, "one allele given, which is not the reference's")
    if not spelled.all():
        crowded = pairs.rivals(pairs.query, np.ones(len(direct), bool)) > 1
        pairs.remove(crowded & ~ours.spelled, "alleles not spelled out at a site with several variants")
    palindromic = ours.palindromic | theirs.palindromic
    witnesses = np.count_nonzero((direct | flipped) & (ours.snp | theirs.snp) & ~palindromic)
    strands_agree = witnesses >= FEWEST_STRAND_WITNESSES and flipped.sum() <= MOST_FLIPPED * witnesses
    if settings.palindromes == "drop" or (settings.palindromes == "auto" and not strands_agree):
        pairs.remove(palindromic, "A/T or C/G SNP of unknown strand")
    return swapped, flipped


def _settle_by_id(pairs: _Pairs, ours: pl.Series, theirs: pl.Series, indel: Array) -> None:
    """Let ids decide where alleles cannot: A/AT is an insertion or a deletion, and a site may be listed twice."""

    def ids(which: Array) -> pl.DataFrame:
        both = pl.DataFrame({"ours": ours.gather(pairs.query[which]), "theirs": theirs.gather(pairs.reference[which])})
        return both.select(usable_id(pl.all()))

    if len(indels := np.flatnonzero(pairs.alive & indel)):
        named = ids(indels)
        for pattern in (r"^(rs\d+)$", r"\d[:_]([ACGT]+[:_/][ACGT]+)$"):
            parts = named.select(pl.all().str.extract(pattern).str.replace("[_/]", ":"))
            differ = (parts["ours"] != parts["theirs"]).fill_null(False).to_numpy()
            pairs.remove(indels[differ], "indel whose id names another variant")
    if len(contested := pairs.contested()):
        named = ids(contested)
        agree = np.zeros(len(indel), bool)
        agree[contested] = (named["ours"] == named["theirs"]).fill_null(False).to_numpy()
        beaten = pairs.rivals(pairs.query, agree) + pairs.rivals(pairs.reference, agree) > 0
        pairs.remove(beaten & ~agree, "duplicated under another id")


def _settle_repeats(pairs: _Pairs, swapped: Array, indel: Array, values: pl.DataFrame | None) -> None:
    """Keep the first of identical rows, and none of rows that conflict."""
    if not len(contested := pairs.contested()):
        return
    content = pairs.query[contested] if values is None else values[pairs.query[contested]].hash_rows()
    columns = {"query": pairs.query, "reference": pairs.reference, "swapped": swapped, "indel": indel}
    table = pl.DataFrame({name: column[contested] for name, column in columns.items()}).with_columns(content=content)
    either_way, conflict, repeat = table.select(
        either_way=pl.col("indel") & (pl.col("swapped").n_unique().over("query") > 1),
        conflict=pl.struct("content", "swapped").n_unique().over("reference") > 1,
        repeat=(pl.col("query") > pl.col("query").min().over("reference"))
        | (pl.col("reference") > pl.col("reference").min().over("query")),
    )
    pairs.remove(contested[either_way.to_numpy()], "indel that may be an insertion or a deletion")
    pairs.remove(contested[conflict.to_numpy()], "duplicated with conflicting values")
    pairs.remove(contested[repeat.to_numpy()], REPEATED)

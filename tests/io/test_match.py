import numpy as np
import polars as pl
import pytest

from prstool.core.errors import DataError
from prstool.core.variants import VARIANT_SCHEMA
from prstool.io.matching.match import match_variants
from prstool.io.settings import MatchSettings

AGREEING = [f"{position} rs{position} A G" for position in range(1000, 1005)]


def variants(rows):
    """Rows of "POS ID A1 A2" on chromosome 1, with _ for what is missing."""
    cells = [[None if cell == "_" else cell for cell in row.split()] for row in rows]
    return pl.DataFrame([(at and 1, at and int(at), *rest) for at, *rest in cells], VARIANT_SCHEMA, orient="row")


def match(query, reference, values=None, **options):
    return match_variants(query, reference, ("query", "panel"), MatchSettings(**options), values=values)


def outcome(query, reference, values=None, **options):
    """The (query row, reference row, swapped) and reasons of these rows, beside some SNPs whose strands agree."""
    values = values and pl.DataFrame({"value": values + [0] * len(AGREEING)})
    found = match(variants(query + AGREEING), variants(reference + AGREEING), values, **options)
    assert len(found.query) + found.dropped.height == len(query + AGREEING)
    pairs = list(zip(found.query, found.reference, found.swapped, strict=True))
    return pairs[: -len(AGREEING)], " / ".join(found.dropped["REASON"])


@pytest.mark.parametrize(
    ("query", "reference", "pairs", "reason"),
    [
        (["1 a a c"], ["1 b A C"], [(0, 0, False)], ""),
        (["1 a C A"], ["1 a A C"], [(0, 0, True)], ""),
        (["1 a T G"], ["1 a A C"], [(0, 0, False)], ""),
        (["1 a G T"], ["1 a A C"], [(0, 0, True)], ""),
        (["1 a A G"], ["1 a A C"], [], "other alleles"),
        (["1 a A A"], ["1 a A C"], [], "other alleles"),
        (["2 b A C"], ["1 a A C"], [], "not in panel"),
        (["1 a T A"], ["1 a A T"], [(0, 0, True)], ""),
        (["1 a T A", "2 b T G"], ["1 a A T", "2 b A C"], [(1, 1, False)], "unknown strand"),
        (["1 . G A"], ["1 . A C", "1 . A G"], [(0, 1, True)], ""),
        (["1 . A G", "1 . T C"], ["1 . A G"], [(0, 0, False)], "other alleles"),
        (["1 a C _"], ["1 a A C"], [(0, 0, True)], ""),
        (["1 a G _"], ["1 a A C"], [], "one allele given"),
        (["1 a C _"], ["1 a A C", "1 b A G"], [], "several variants"),
        (["1 a A C"], ["1 a 0 A"], [(0, 0, True)], ""),
        (["1 a A C"], ["1 a C _"], [(0, 0, True)], ""),
        (["_ a C A"], ["1 a A C"], [(0, 0, True)], ""),
        (["1 a C A"], ["_ a A C"], [(0, 0, True)], ""),
        (["_ . C A"], ["1 . A C"], [], "not in panel"),
        (["1 a 1 2"], ["1 a 2 1"], [(0, 0, True)], ""),
        (["1 a ATT AT"], ["1 a A AT"], [(0, 0, True)], ""),
        (["1 a AT A"], ["1 a AG A"], [], "other alleles"),
        (["1 a I2 D"], ["1 a A AT"], [(0, 0, True)], ""),
        (["1 a - T"], ["1 a A AT"], [(0, 0, False)], ""),
        (["1 a I D"], ["1 a A C"], [], "other alleles"),
        (["1 a I D"], ["1 b A AT", "1 c A ATT"], [], "several variants"),
        (["1 rs1 AT A"], ["1 rs2 A AT"], [], "names another variant"),
        (["1 1:1:AT:A AT A"], ["1 chr1_1_A_AT A AT"], [], "names another variant"),
        (["1 . AT A"], ["1 . A AT", "1 . AT A"], [], "insertion or a deletion"),
        (["1 a AT A"], ["1 a A AT", "1 b AT A"], [(0, 0, True)], ""),
        (["1 b A C"], ["1 a A C", "1 b A C"], [(0, 1, False)], ""),
        (["1 c A C"], ["1 a A C", "1 b A C"], [(0, 0, False)], ""),
        (["1 a A C", "1 a A C"], ["1 a A C"], [], "conflicting"),
    ],
)
def test_each_rule(query, reference, pairs, reason):
    found, reasons = outcome(query, reference)
    assert found == pairs
    assert reason in reasons and bool(reason) == bool(reasons)


def test_identical_repeats_collapse_and_conflicting_ones_go():
    assert outcome(["1 a A C"] * 2, ["1 a A C"], [1, 1]) == ([(0, 0, False)], "repeat of an identical row")
    assert outcome(["1 a A C"] * 2, ["1 a A C"], [1, 2])[0] == []
    assert outcome(["1 a A C", "1 a C A"], ["1 a A C"], [1, 1])[0] == []


def test_palindromes_on_request():
    assert outcome(["1 a T A"], ["1 a A T"], palindromes="drop")[0] == []
    assert len(outcome(["1 a T A", "2 b T G"], ["1 a A T", "2 b A C"], palindromes="keep")[0]) == 2


def panel(size=500):
    return variants([f"{100 * row} rs{row} {['A C', 'G A', 'AT A', 'C G'][row % 4]}" for row in range(1, size + 1)])


@pytest.mark.parametrize("by", ["position", "id"])
def test_order_and_allele_order_change_nothing(by):
    random = np.random.default_rng(1)
    order, swap = random.permutation(500), pl.Series(random.random(500) < 0.5)
    query = panel().with_columns(
        A1=pl.when(swap).then("A2").otherwise("A1"), A2=pl.when(swap).then("A1").otherwise("A2")
    )
    found = match(query[order], panel(), match_by=by)
    assert order[found.query].tolist() == found.reference.tolist() == list(range(500))
    assert found.swapped.tolist() == swap.to_list()


def test_another_build_stops_the_run_unless_matched_by_id():
    moved = panel().with_columns(pl.col("POS") + 1234)
    with pytest.raises(DataError, match=r"builds differ \(rs1 is at 1:1334 here and 1:100 there"):
        match(moved, panel())
    with pytest.raises(DataError, match="from 0"):
        match(panel().with_columns(pl.col("POS") - 1), panel())
    assert len(match(moved, panel(), match_by="id").query) == 500


def test_a_chance_overlap_stops_the_run():
    nameless = panel().with_columns(ID=None, POS=pl.col("POS") + (pl.col("POS") > 1000))
    with pytest.raises(DataError, match="only 10 of a possible 500"):
        match(nameless, panel())
    assert len(match(nameless, panel(), min_overlap=0).query) == 10
    with pytest.raises(DataError, match="no variant in common"):
        match(nameless[10:], panel())
    with pytest.raises(DataError, match="same alleles"):
        match(panel().with_columns(A1=pl.lit("1"), A2=pl.lit("2")), panel())
    assert match_variants(nameless[:0], panel(), ("a", "b"), partial=True).dropped.is_empty()


def test_liftover_moves_positions_and_turns_reversed_segments(tmp_path):
    pytest.importorskip("liftover")
    chain = tmp_path / "old.chain"
    chain.write_text(
        "chain 1 chr1 9000 + 0 2000 chr1 9000 + 500 2500 1\n2000\n\n"
        "chain 1 chr1 9000 + 3000 3100 chr1 9000 - 0 100 2\n100\n\n"
    )
    query = variants([*AGREEING, "3001 x A T", "5000 y A C"])
    reference = variants([*(f"{position} . A G" for position in range(1500, 1505)), "9000 x A T", "5000 y A C"])
    found = match(query, reference, liftover=str(chain))
    assert found.swapped.tolist() == [False] * 5 + [True]
    assert found.dropped.select("POS", "REASON").rows() == [(5000, "lost in liftover")]
    chain.write_text("not a chain\n")
    with pytest.raises(DataError, match=r"old\.chain"):
        match(query, reference, liftover=str(chain))

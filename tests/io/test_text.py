import gzip

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from prstool.core.errors import DataError
from prstool.io.tables import lines
from prstool.io.tables.names import find_column
from prstool.io.tables.table import no_header, open_table

CLEAN = "ID\tX\tY\n007\t1.5\ta\nNA\t-0.25\tb\nc\tNA\tc\n"
ROWS = [("007", 1.5, "a"), ("NA", -0.25, "b"), ("c", None, "c")]


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    with open_table(path, lambda cells: "ID" in cells, **options) as table:
        return table.read(["ID", "X", "Y"] if table.has_header else None, numbers=["X"])


SAVED = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "commas": CLEAN.replace("\t", ","),
    "commas and spaces": CLEAN.replace("\t", ", "),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "quoted decimal commas": 'ID,X,Y\n007,"1,5",a\nNA,"-0,25",b\nc,,c\n',
    "padded": "  " + CLEAN.replace("\t", "    ").replace("\n", " \n   "),
    "spaces around tabs": CLEAN.replace("\t", " \t "),
    "tabs and spaces": "ID X\tY\n007 1.5\ta\nNA\t-0.25 b\nc NA c\n",
    "title": "Table 1: the ID of each\n\n# made today\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN.replace("\t", ",") + ",,\n,,\n",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n"),
    "trailing separators": CLEAN.replace("\n", "\t\t\n"),
    "trailing tabs in rows": CLEAN.replace("\n", "\t\n").replace("\t\n", "\n", 1),
    "joined files": CLEAN.replace("c\tNA", "ID\tX\tY\nc\tNA"),
    "R": '"ID" "X" "Y"\n"1" "007" 1.5 "a"\n"2" "NA" -0.25 "b"\n"3" "c" NA "c"\n',
    "pandas": ",ID,X,Y\n0,007,1.5,a\n1,NA,-0.25,b\n2,c,,c\n",
    "notes": 'ID,X,Y,note\n007,1.5,a,"x, y"\nNA,-0.25,b,"two\nlines"\nc,#N/A,c,\n',
    "a row commented out": CLEAN.replace("NA\t-0.25", "#old\t9\tz\nNA\t-0.25"),
    "a mark before the header": "# " + CLEAN.replace("\t", " "),
    "a UCSC track": 'track name=mine description="ID X"\n' + CLEAN,
    "many contigs": "##contig=<ID=scaffold>\n" * 25_000 + CLEAN,
    "names like patterns": "ID\tX\tY\t^.*$\t*\n007\t1.5\ta\t1\t1\nNA\t-0.25\tb\t1\t1\nc\tNA\tc\t1\t1\n",
    "latin-1": "ID\tX\tY\tZ\n007\t1.5\ta\té\nNA\t-0.25\tb\t5'\"\nc\tnan\tc\t\n".encode("latin-1"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    assert read(tmp_path / "table", SAVED[form]).rows() == ROWS


@pytest.mark.parametrize("suffix", ["gz", "zst", "xz", "bz2"])
def test_compression_is_told_by_content_and_damage_is_an_error(tmp_path, suffix):
    with xopen(tmp_path / f"table.{suffix}", "w", threads=0) as file:
        file.write(CLEAN)
    packed = (tmp_path / f"table.{suffix}").read_bytes()
    assert read(tmp_path / "table.txt", packed).rows() == ROWS
    assert read(tmp_path / f"plain.{suffix}", CLEAN).rows() == ROWS
    for broken in (packed[:-6], packed[:6] + b"\xff" * 24 + packed[30:]):
        with pytest.raises(DataError, match="cut short or damaged"):
            read(tmp_path / "broken", broken)


def test_rows_survive_the_edges_of_blocks_and_gzip_members(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 64)
    rows = [f"v{row}\t{row}\ty\r\n".encode() for row in range(200)]
    table = read(tmp_path / "table", b"".join(map(gzip.compress, [b"ID\tX\tY\r\n", *rows])))
    assert table["X"].to_list() == list(range(200))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("## only\n\n", "empty"),
        (CLEAN + "d\t1", "line 5 has 2 cells"),
        (CLEAN + "d\t1\t2\t3\ne\t1\n", "line 5 has 4 cells"),
        (CLEAN + "d\tten\tx\n", "'ten', which is not a number"),
        (CLEAN + 'd\t1\t"x\n', "never closed"),
        ("ID\tX\tY\na\t1,234\tb\n", "decimal comma or a thousands mark"),
        ("ID\tX\tY\tX\na\t1\tb\t2\n", "two columns named X"),
        (CLEAN + 'd"\n1"\t"\n"\t2\t3\n', "line 5 has"),
        (CLEAN + 'd\t1\t"x\ne\t2\ty\nf\t3\tz"\n', "line 5 is not closed on that line"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode() + b"x" * 2**24), "over the limit of 4 MB"),
    ],
    ids=range(12),
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path / "table", content)


def test_a_ragged_list_is_padded_and_cut(tmp_path):
    assert read(tmp_path / "list", "a b\nc\nd e f\n", ragged=True).rows() == [("a", "b"), ("c", None), ("d", "e")]


@pytest.mark.parametrize("text", ["1,234,567", "1.234.567", "1 234 567", "1\xa0234\xa0567", "1234567", "1.234567e+06"])
def test_thousands_marks_in_whole_numbers(tmp_path, text):
    (tmp_path / "table").write_text("a\n")
    with open_table(tmp_path / "table", no_header) as table:
        assert table.numbers(pl.Series([text, "12", None]), whole=True).to_list() == [1234567, 12, None]


def test_a_point_groups_thousands_where_commas_are_decimal(tmp_path):
    assert read(tmp_path / "table", "ID;X;Y\na;1.250;0,5\nb;980;0,25\n")["X"].to_list() == [1250, 980]
    assert read(tmp_path / "table", "ID;X;Y\na;1.250;1,2\nb;0.5;x\nc;0.25;x\n")["X"].to_list() == [1.25, 0.5, 0.25]


def test_columns_are_found_in_any_case():
    assert find_column(["#Chrom", "P-value"], "chr", "CHROM") == "#Chrom"
    assert find_column(["b", "B"], "B") == "B"
    assert find_column(["P-value"], "p") is None


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*'\t\t\n\n\r ,;"#1.é', "ID", "X", "x^", "1,5", "NA", '""']), max_size=30))
def test_any_text_gives_a_table_or_a_clear_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_text("".join(pieces))
    try:
        with open_table(path, lambda cells: "ID" in cells) as table:
            assert table.read(numbers=["X"]).columns == table.names
    except DataError as error:
        assert str(path) in str(error) and "\n" not in str(error)

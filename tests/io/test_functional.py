import pytest

from prstool.core.errors import DataError
from prstool.io.annotations.functional import read_functional_scores


@pytest.mark.parametrize(
    "text",
    [
        "007 2.5\nrs2 0\n",
        "SNP\tCADD\n007\t2.5\nrs2\t0\nrs3\tNA\n007\t2.5\n",
        "score;ID;gene\r\n2,5;007;A\r\n0;rs2;B\r\n",
    ],
)
def test_scores_are_read_with_or_without_a_header(tmp_path, text):
    (tmp_path / "scores").write_text(text)
    assert read_functional_scores(tmp_path / "scores").rows() == [("007", 2.5), ("rs2", 0)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("rs1 A 2\n", "no one column of scores"),
        ("rs1 2\nrs1 3\n", "two different scores"),
        ("rs1 2\nrs2 high\n", "not a number"),
        ("rs1 2\nrs2 inf\n", "infinite"),
    ],
)
def test_doubtful_scores_are_refused(tmp_path, text, words):
    (tmp_path / "scores").write_text(text)
    with pytest.raises(DataError, match=words):
        read_functional_scores(tmp_path / "scores")

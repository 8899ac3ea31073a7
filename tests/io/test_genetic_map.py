import numpy as np
import polars as pl
import pytest

from prstool.core.errors import DataError
from prstool.io.annotations.genetic_map import centimorgans, read_genetic_map
from tests.support import REFERENCE, needs_reference

LAYOUTS = {
    "shapeit": ("pos\tchr\tcM\n", "{pos}\t23\t{cm}\n"),
    "hapmap": ("Chromosome\tPosition(bp)\tRate(cM/Mb)\tMap(cM)\n", "chrX\t{pos}\t9\t{cm}\n"),
    "eagle": ("chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n", "23 {pos} 9 {cm}\n"),
    "impute": ("position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n", "{pos} 9 {cm}\n"),
    "plink": ("", "X . {cm} {pos}\n"),
    "bim": ("", "X\trs1\t{cm}\t{pos}\tA\tG\n"),
}


def distances(positions, cm, at):
    return centimorgans(pl.DataFrame({"CHR": 1, "POS": positions, "CM": np.array(cm, float)}), 1, np.array(at))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_interpolated_and_constant_beyond_its_ends(tmp_path, layout):
    header, row = LAYOUTS[layout]
    rows = [row.format(pos=pos, cm=cm) for pos, cm in [(1_000_000, 0), (2_000_000, 0.5), (3_000_000, 2.5)]]
    (tmp_path / "map.X.txt").write_text(header + "".join(rows))
    points = read_genetic_map(tmp_path / "map.{chr}.txt")
    assert centimorgans(points, 23, np.array([5, 1.5e6, 2.5e6, 9e6])).tolist() == [0, 0.25, 1.5, 2.5]
    assert centimorgans(points, 1, np.array([5])) is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("position Genetic_Map(cM)\n1 0\n", "no chromosome column"),
        ("chr pos rate\n1 1 0\n", "no columns of position and cM"),
        ("chr pos cM\n", "no row"),
        ("chr pos cM\n1 100 2.5\n1 200 0.3\n", "fall at 1:200"),
    ],
)
def test_what_is_no_map_is_refused(tmp_path, text, words):
    (tmp_path / "map").write_text(text)
    with pytest.raises(DataError, match=words):
        read_genetic_map(tmp_path / "map")


def test_a_panels_zeros_are_unknown_distances():
    assert distances([1e6, 2e6, 3e6], [1, 0, 3], [2e6]).tolist() == [2]
    assert distances([1e6, 2e6, 3e6], [0, 0, 0], [2e6]) is None


def test_a_bim_with_some_unknown_distances_is_a_map(tmp_path):
    (tmp_path / "map").write_text("1 a 1 1000000 A G\n1 b 0 2000000 A G\n1 c 3 3000000 A G\n")
    assert centimorgans(read_genetic_map(tmp_path / "map"), 1, np.array([2e6])).tolist() == [2]


def test_a_panels_morgans_are_converted_and_its_base_pairs_ignored():
    assert distances([1e6, 51e6], [0.01, 0.51], [26e6]) == pytest.approx([26])
    assert distances([1e6, 51e6], [1e6, 51e6], [26e6]) is None


@needs_reference
def test_a_real_map():
    points = read_genetic_map(REFERENCE / "data" / "shapeit4" / "chr20.b37.gmap.gz")
    assert centimorgans(points, 20, np.array([61795, 63231])).tolist() == [0, 0.001056]

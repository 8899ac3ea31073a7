from contextlib import suppress
from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose

from prstool.core.errors import DataError
from prstool.io.weights.files import read_weights, write_scoring_file, write_weights
from tests.cohorts import damage, damaged
from tests.support import REFERENCE, needs_reference

OURS = "ID A1 WEIGHT CHR POS A2 A1_FREQ\nrs1 A 0.5 1 100 G 0.25\nrs2 T 0 23 200 C NA\n".replace(" ", "\t")
CATALOG = """###PGS CATALOG SCORING FILE - see the web
#format_version=2.0
#pgs_id=PGS1
#HmPOS_build=GRCh38
rsID|chr_name|chr_position|effect_allele|effect_weight|locus_name|OR|hm_rsID|hm_chr|hm_pos|hm_inferOtherAllele
old|2|7|A|0.5|a gene, b|9|rs1|1|100|G
rs2|3|8|T|0||9||X|200|C/G
""".replace("|", "\t")
MODELS = """rsID,effect_allele,effect_weight,is_dominant,is_recessive,dosage_0_weight,dosage_1_weight,dosage_2_weight
rs1,A,0.5,True,False,,,
rs2,A,0.25,FALSE,TRUE,,,
rs3,A,2,,,,,
rs4,A,,,,-1,0,3
rs3,A,1,True,False,,,
"""
FULL = {"ID": ["rs1", "rs2"], "CHR": [1, 23], "POS": [100, 200], "A2": ["G", "C"]}
NAMED = {"ID": ["rs1", "rs2"], "CHR": [None, None], "POS": [None, None], "A2": [None, None]}
LAYOUTS = {
    "ours": (OURS, FULL | {"A1_FREQ": [0.25, None]}),
    "from a spreadsheet": (
        "\ufeffWeights;;;;;;\r\n" + OURS.replace("\t", ";").replace(".", ",").replace("\n", "\r\n"),
        FULL,
    ),
    "three columns": ("snp a1 beta\nrs1 A 0.5\nrs2 T 0\n", NAMED),
    "no header": ("rs1 A 0.5\nrs2 T 0\n", NAMED),
    "from R": ('"","ID","A1","mine"\n"1","rs1","A",0.5\n"2","rs2","T",0\n', NAMED),
    "from pandas, twice": ("Unnamed: 0,ID,A1,mine\n0,rs1,A,0.5\n1,rs2,T,0\n", NAMED),
    "Catalog format 1": (
        "rsID,chr_name,chr_position,effect_allele,reference_allele,effect_weight\nrs1,1,100,A,G,0.5\nrs2,X,200,T,C,0\n",
        FULL,
    ),
    "with statistics": ("SNP A1 BETA SE P OR gene\nrs1 A 0.5 1 1 2 x\nrs2 T 0 1 1 1 y\n", NAMED),
    "odds ratios": (f"SNP A1 OR P\nrs1 A {np.exp(0.5)} 1\nrs2 T 1 1\n", NAMED),
    "REF and ALT": ("#CHROM POS ID REF ALT A1 BETA\n1 100 rs1 A G A 0.5\nX 200 rs2 C T T 0\n", FULL),
    "PRS-CS": ("1\trs1\t100\tA\tG\t5.000000e-01\n23\trs2\t200\tT\tC\t0.0e+00\n", FULL),
    "BRIGHT": ("CHR BP A1 A2 Coef\n1.0 1e2 A G 0.5\nchrX 200 T C 0\n", FULL | {"ID": [None, None]}),
    "PGS Catalog": (CATALOG, FULL | {"A2": ["G", None]}),
}


@pytest.fixture
def read(tmp_path):
    def run(text):
        (tmp_path / "weights").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_weights(tmp_path / "weights")

    return run


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, read):
    text, expected = LAYOUTS[layout]
    weights = read(text)
    assert weights.variants.select("A1", *expected).to_dict(as_series=False) == {"A1": ["A", "T"], **expected}
    assert_allclose(weights.as_candidates().weights, [[0.5], [0]])


def test_many_scores_with_gaps(read, tmp_path):
    weights = read("ID A1 N P\nrs1 A 1 NA\nrs2 T NA NA\nrs3 C 3 4\n")
    assert weights.scores.to_dict(as_series=False) == {"N": [1, 3], "P": [0, 4]}
    assert weights.dropped.select("ID", "REASON").rows() == [("rs2", "no weight")]
    write_weights(weights, tmp_path / "again")
    assert read_weights(tmp_path / "again").scores.equals(weights.scores)


def test_files_for_each_chromosome(tmp_path):
    for chromosome in (2, 10):
        (tmp_path / f"chr{chromosome}.txt").write_text(f"{chromosome}\trs{chromosome}\t5\tA\tG\t0.5\n")
    assert read_weights(tmp_path / "chr{chr}.txt").variants["CHR"].to_list() == [2, 10]


def test_models_that_are_not_additive(read, tmp_path):
    weights = read(MODELS)
    expected = [[0, 0.5, 0.5], [0, 0, 0.25], [0, 3, 5], [-1, 0, 3]]
    assert_allclose(weights.coding * weights.scores.to_numpy(), expected)
    with pytest.raises(DataError, match="dominant"):
        weights.as_candidates()
    write_scoring_file(weights, tmp_path / "out", "mine")
    assert_allclose(read_weights(tmp_path / "out").coding, expected)


def test_a_scoring_file_is_written_and_read_back(read, tmp_path):
    weights = read(OURS)
    write_scoring_file(weights, tmp_path / "out", "two\nlines", "GRCh37")
    text, again = (tmp_path / "out").read_text(), read_weights(tmp_path / "out")
    assert all(line in text for line in ("#pgs_name=two lines\n", "#genome_build=GRCh37\n", "rs2\tX\t200\tT\tC\t"))
    assert again.variants.equals(weights.variants)
    assert again.scores.equals(weights.scores)


@pytest.mark.parametrize(("given", "used"), [((1.2, 0.9), (log(1.2), log(0.9))), ((0.2, 0.1), (0.2, 0.1))])
def test_a_weight_type_of_or_may_mean_the_ratio_or_its_logarithm(given, used, read):
    text = "#weight_type=OR\nrsID\teffect_allele\teffect_weight\nrs1\tA\t{}\nrs2\tA\t{}\n".format(*given)
    assert_allclose(read(text).scores.to_series(), used)


def test_a_column_of_odds_ratios_shows_that_the_weights_are_logarithms(read):
    text = "#weight_type=OR\nrsID,effect_allele,effect_weight,OR\nrs1,A,0.7,2.01\nrs2,A,0.9,2.46\n"
    assert_allclose(read(text).scores.to_series(), [0.7, 0.9])


def test_a_combined_table_names_each_rows_model(read):
    weights = read("rsID,effect_allele,effect_weight,effect_type\nrs1,A,2,is_dominant\nrs2,A,1,additive\n")
    assert_allclose(weights.coding * weights.scores.to_numpy(), [[0, 2, 2], [0, 1, 2]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ID A1 WEIGHT\n", "no weights"),
        ("SNP A1 Weight Zscore\nrs1 A 5000 1.5\n", "Weight is the sample size"),
        ("rsID,effect_allele,effect_weight,accession\nrs1,A,1,PGS1\nrs1,A,2,PGS2\n", "2 scores, one below another"),
        ("ID A1\nrs1 A\n", "0 columns of weights"),
        ("ID REF ALT WEIGHT\nrs1 A G 1\n", "not a weights file"),
        ("rs1 A G 1\n", "not a weights file"),
        ("POS A1 WEIGHT\n1 A 1\n", "neither ids nor chromosomes"),
        ("ID A1 OR\nrs1 A -0.1\n", "not ratios"),
        ("ID,A1,WEIGHT\nrs1,,1\n", "no effect allele"),
        ("ID A1 a b\nrs1 A 1 2\nrs2 A 1 oops\n", "'oops'"),
        (OURS.replace("0.5", "inf"), "infinite"),
        (OURS.replace("0.25", "25"), "frequency 25"),
        (OURS.replace("100", "1.5"), "not a position"),
        (OURS[:-8], "line 3"),
        (MODELS.replace("is_recessive", "is_interaction"), "1 of its 5 rows are interactions"),
        (MODELS.replace("FALSE", "maybe"), "'maybe'"),
        (MODELS.replace("FALSE", "TRUE"), "both dominant and recessive"),
    ],
)
def test_refusals_name_their_cause(text, cause, read):
    with pytest.raises(DataError, match=cause):
        read(text)


@pytest.mark.parametrize("text", [OURS, CATALOG, MODELS, LAYOUTS["PRS-CS"][0]], ids=["ours", "PGS", "models", "PRS-CS"])
def test_damage_gives_nothing_but_a_clear_error(text, read):
    @settings(max_examples=80)
    @given(damage)
    def check(edits):
        with suppress(DataError):
            weights = read(damaged(text.encode(), edits))
            assert np.isfinite(weights.scores.to_numpy()).all()
            assert weights.coding is None or np.isfinite(weights.coding).all()

    check()


@needs_reference
@pytest.mark.parametrize(
    ("name", "rows", "position", "first"),
    [
        ("PGS000001.txt.gz", 77, None, [0, 0.1622039, 0.3244078]),
        ("PGS000001_hmPOS_GRCh37.txt", 77, 69331418, [0, 0.1622039, 0.3244078]),
        ("PGS000001_hmPOS_GRCh37.txt.gz", 77, 69331418, [0, 0.1622039, 0.3244078]),
        ("PGS000001_hmPOS_GRCh38.txt.gz", 77, 69516650, [0, 0.1622039, 0.3244078]),
        ("PGS000802_hmPOS_GRCh37.txt", 19, 169492101, [0, 0.123, 0.123]),
        ("PGS001229_22.txt", 835, 17080378, [0, 0.01045457, 0.02090914]),
        ("PGS004255_hmPOS_GRCh38.txt.gz", 30, 32609603, [-0.0983381, 0.0893416, 0.4437184]),
    ],
)
def test_real_scoring_files(name, rows, position, first):
    weights = read_weights(REFERENCE / "data/pgscatalog" / name)
    assert (weights.variants.height, weights.variants["POS"][0]) == (rows, position)
    coding = np.arange(3) if weights.coding is None else weights.coding[0]
    assert_allclose(coding * weights.scores.item(0, 0), first, rtol=1e-6)


@needs_reference
def test_hla_diplotypes_are_refused_as_such():
    with pytest.raises(DataError, match="8 of its 33 rows are haplotypes and diplotypes"):
        read_weights(REFERENCE / "data/pgscatalog/complex_variants_PGS000021.txt")

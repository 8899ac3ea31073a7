from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal

from prstool.core.errors import DataError, PrstoolError, UsageError
from prstool.io.genotypes.samples import read_fam
from prstool.io.people.ids import find_people, people_fingerprint, read_keep
from prstool.io.people.phenotypes import read_phenotypes
from prstool.io.settings import TraitSettings
from tests.cohorts import damage, damaged
from tests.support import REFERENCE, needs_reference

IDS = ["007", "7", "NA", "d", "e", "f", "g", "h"]
COHORT = pl.DataFrame({"FID": "0", "IID": IDS})
Y = [0.5, -1.25, 2.5, 3.5, 4.5, 0.25, 1.5, 9.5]
AGE = [40, 51, 62, 43, 44, 58, 46, 70]
CLEAN = "FID\tIID\ty\tage\tsite\n" + "".join(
    f"x\t{name}\t{y}\t{age}\t{site}\n" for name, y, age, site in reversed([*zip(IDS, Y, AGE, "ABABCCAB", strict=True)])
)


@pytest.fixture
def read(tmp_path):
    def run(text, group=None, cohort=COHORT, **options):
        (tmp_path / "pheno").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_phenotypes(tmp_path / "pheno", cohort, TraitSettings(**{"trait": "y", **options}), group)

    return run


def table(**columns):
    return pl.DataFrame({"IID": IDS, **{name: cells.split() for name, cells in columns.items()}}).write_csv()


SAVED = {
    "clean": CLEAN,
    "plink2": "#" + CLEAN,
    "no FID": CLEAN.replace("FID\t", "#").replace("x\t", ""),
    "another name for the ids": CLEAN.replace("FID\tIID", "who").replace("x\t", ""),
    "windows": "\ufeff" + CLEAN.replace("\t", ",").replace("\n", "\r\n"),
    "decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "title and empty rows": "Cohort of 2024,,,,\n,,,,\n" + CLEAN.replace("\t", ",") + ",,,,\n",
    "upper case": CLEAN.replace("\ty\tage", "\tY\tAge").replace("IID", "iid"),
    "padded": CLEAN.replace("\t", "   "),
    "labels typed unevenly": CLEAN.replace("51\tB", "51\tb.").replace("40\tA", "40\tＡ"),
    "a row twice": CLEAN + CLEAN.splitlines()[1],
    "sample file": CLEAN.replace("FID\tIID", "ID_1\tID_2").replace("site\n", "site\n0\t0\tP\tC\tD\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(form, read):
    found = read(SAVED[form], covariates="age, site", group="site")
    assert found.people["IID"].to_list() == IDS
    assert found.people["GROUP"].to_list() == list("ABABCCAB")
    assert (found.family, found.trait.tolist()) == ("gaussian", Y)
    assert [name.lower() for name in found.covariate_names] == ["age", "site=b", "site=c"]
    assert_array_equal(found.covariates.T, [AGE, [0, 1, 0, 1, 0, 0, 0, 1], [0, 0, 0, 0, 1, 1, 0, 0]])


@pytest.mark.parametrize("row", ["{0} {0} {1}\n", "{0} {1}\n"])
def test_a_file_with_no_header_and_one_trait_needs_no_name(row, read):
    assert read("".join(row.format(*pair) for pair in zip(IDS, Y, strict=True)), trait=None).trait.tolist() == Y
    with pytest.raises(UsageError, match="y, age, site"):
        read(CLEAN, trait=None)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ("0 1 0 1 1 0 NA -9", {}),
        ("1 2 1 2 2 1 NA -9", {}),
        ("1.0 2.0 1.0 2.0 2.0 1.0 nan -9.0", {}),
        ("control Case control case case control NA -9", {}),
        ("FALSE TRUE FALSE TRUE TRUE FALSE NA NA", {}),
        ("1 2 1 2 2 1 0 0", {"case_code": 2}),
        ("0 1 0 1 1 0 2 2", {"case_code": 1}),
        ("2 1 2 1 1 2 NA NA", {"case_code": 1}),
    ],
)
def test_binary_codings(cells, options, read, caplog):
    caplog.set_level("INFO")
    found = read(table(y=cells), **options)
    assert (found.family, found.trait.tolist()) == ("bernoulli", [0, 1, 0, 1, 1, 0])
    assert found.dropped.select("ID", "REASON").rows() == [("g", "no value of y"), ("h", "no value of y")]
    assert "3 cases and 3 controls" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (table(y="0 1 2 1 2 1 0 0"), {}, "--case-code 2"),
        (table(y="0 2 2 0 2 0 0 0"), {}, "--case-code 2"),
        (table(y="1 1 1 1 1 1 NA -9"), {}, "one class"),
        (table(y="0 1 1 1 1 1 1 1").replace("007", "absent"), {}, "all cases"),
        (table(y="NA " * 8), {}, "no genotyped person"),
        (table(y="0 1 3 1 2 1 0 0"), {"family": "bernoulli"}, "more than two"),
        (table(y="0 1 2.5 1 2 1 0 0"), {"family": "poisson"}, "not counts"),
        (table(y="0 1 inf 1 2 1 0 0"), {}, "infinite"),
        (CLEAN.replace("9.5", ">9"), {}, "'>9'"),
        (CLEAN.replace("70", "old"), {"covariates": "age"}, "'old'"),
        (CLEAN, {"covariates": "weight"}, "no column weight"),
        (CLEAN + "x\td\t1\t1\tA\n", {}, "d is in it twice"),
        (table(y="1 2 3 4 5 6 7 8", note="a b c d e f g h"), {"covariates": "note"}, "text with 8 values"),
        ("IID y\nu 1\nv 2\n", {}, "its ids start u, v, and theirs 007"),
        ("IID y\n", {}, "no people"),
    ],
)
def test_refusals_name_their_cause(text, options, cause, read):
    with pytest.raises(DataError, match=cause):
        read(text, **options)


def test_three_codes_are_amounts_when_the_family_says_so(read):
    assert read(table(y="0 1 2 1 2 1 0 0"), family="poisson").trait.tolist() == [0, 1, 2, 1, 2, 1, 0, 0]


def test_minus_nine_among_measurements_is_missing_with_a_warning(read, caplog):
    assert len(read(table(y="1 2 3 4 5 6 -8 -9"))) == 7
    assert not caplog.text
    assert len(read(table(y="1 2 3 4 5 6 -10 -9"))) == 7
    assert "others lie below -9" in caplog.text


def test_constant_and_collinear_covariates_are_dropped_by_name(read, caplog):
    columns = {
        "PC1": "1 5 2 8 3 1 1 4",
        "PC2": "3 11 5 17 7 3 3 9",
        "PC3": "0.1 " * 8,
        "far": "1e9 " * 7 + "1000000001",
    }
    found = read(table(y="1 2 3 4 5 6 7 8", site="A " * 8, **columns), covariates="PC1-PC3,site,far")
    assert found.covariate_names == ["PC1", "far"]
    assert all(words in caplog.text for words in ("PC2 follows", "PC3 is constant", "site is constant"))


def test_a_covariate_file_is_joined_by_id(read, tmp_path):
    rows = [f"{name},{age}\n" for name, age in zip(IDS[1:], AGE[1:], strict=True)]
    (tmp_path / "covariates").write_text("".join(["IID,born\n", "stranger,1\n", *rows[3:], *rows[:3]]))
    found = read(CLEAN + "x\tother\t1\t1\tA\n", covariate_file=str(tmp_path / "covariates"))
    assert_array_equal(found.covariates[:, 0], AGE[1:])
    assert found.dropped.select("ID", "REASON").rows() == [
        ("007", "no value of born"),
        ("other", "not in the genotypes"),
    ]
    assert read(CLEAN, covariate_file=str(tmp_path / "covariates"), covariates="site,born").covariates.shape == (7, 3)
    (tmp_path / "covariates").write_text("".join(rows))
    assert read(CLEAN, covariate_file=str(tmp_path / "covariates")).covariate_names == ["COVAR1"]
    with pytest.raises(UsageError, match="among the covariates"):
        read(CLEAN, covariates="Y")


def test_fid_tells_apart_only_those_who_share_an_iid():
    cohort = pl.DataFrame({"FID": ["a", "b", "c", "d"], "IID": ["1", "1", "2", "3"]})
    listed = pl.DataFrame({"FID": ["b", "z", "z", "d", "e"], "IID": ["1", "1", "2", "3", "3"]})
    assert find_people(listed, cohort, "list").tolist() == [1, -1, 2, 3, -1]
    with pytest.raises(DataError, match="Add a column FID"):
        find_people(listed.drop("FID"), cohort, "list")
    assert find_people(listed, pl.DataFrame({"FID": "0", "IID": ["x", "d_3"]}), "list").tolist() == [-1, -1, -1, 1, -1]


@pytest.mark.parametrize("text", ["e\n007\n", "x e\nx 007\nx nobody\n", "#IID\ne\n007\ne", "pop,IID\nA,e\nA,007\n"])
def test_lists_of_people(text, tmp_path):
    (tmp_path / "keep").write_text(text)
    assert read_keep(tmp_path / "keep", COHORT).tolist() == [0, 4]


def test_zeros_lost_in_a_spreadsheet_are_pointed_out(caplog):
    assert find_people(pl.DataFrame({"IID": ["7", "d"]}), COHORT.filter(pl.col("IID") != "7"), "list")[0] == -1
    assert "7 for 007" in caplog.text


def test_a_fingerprint_is_of_the_set():
    assert people_fingerprint(COHORT) == people_fingerprint(COHORT.reverse()) != people_fingerprint(COHORT[1:])


def test_damage_gives_nothing_but_a_clear_error(read):
    @settings(max_examples=150)
    @given(damage)
    def check(edits):
        with suppress(PrstoolError):
            found = read(damaged(CLEAN.encode(), edits), covariates="age,site")
            assert np.isfinite(np.column_stack([found.trait, found.covariates])).all()

    check()


@needs_reference
def test_real_phenotype_files():
    for path in (REFERENCE / "data/bridgeprs").glob("pop_*/phenotypes/*.dat"):
        plain = pl.read_csv(path, separator=" ", null_values="NA")
        cohort = read_fam(path.parents[1] / "genotypes/chr1.fam")
        for trait, family in (("y", "gaussian"), ("y.binary", "bernoulli")):
            found = read_phenotypes(path, cohort, TraitSettings(trait=trait, covariates="PC1,PC2"))
            expected = found.people.join(plain, on="IID", maintain_order="left")
            assert (found.family, len(found)) == (family, plain.drop_nulls().join(cohort, on="IID").height)
            assert_allclose(np.column_stack([found.trait, found.covariates]), expected.select(trait, "PC1", "PC2"))
    path = REFERENCE / "data/gwas_excerpts/bolt_EUR_subset.pheno.covars"
    rows = [line.split() for line in path.read_text().splitlines()[1:]]
    cohort = pl.DataFrame([row[:2] for row in rows], ["FID", "IID"], orient="row")
    found = read_phenotypes(path, cohort, TraitSettings(trait="PHENO", covariates="QCOV1,QCOV2,CAT_COV"))
    assert found.trait.tolist() == [float(row[2]) for row in rows if not {"NA", "-9"} & set(row[2:])]
    assert found.covariate_names == ["QCOV1", "QCOV2", "CAT_COV=B"]


def test_another_code_for_missing_is_refused_unless_it_could_be_a_measurement(read):
    with pytest.raises(DataError, match="age has the value -999"):
        read(CLEAN.replace("\t51\t", "\t-999\t"), covariates="age")
    assert 999 in read(table(y="850 999 1200 640 1010 770 1500 910")).trait


def test_a_data_frame_serves_as_a_file(read):
    frame = pl.DataFrame({"IID": IDS, "y": Y, "age": AGE}).reverse()
    found, expected = (
        read_phenotypes(frame, COHORT, TraitSettings(trait="y", covariates=["age"])),
        read(CLEAN, covariates="age"),
    )
    assert_array_equal(found.trait, expected.trait)
    assert_array_equal(found.covariates, expected.covariates)

import gzip
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

from prstool.core.errors import DataError, UsageError
from prstool.core.resources import resources
from prstool.io.genotypes import cohort
from prstool.io.genotypes.arrays import genotypes_from_array, genotypes_from_pandas_plink
from prstool.io.genotypes.formats import genotype_files, open_genotypes
from prstool.io.genotypes.vcf import VcfReader
from tests.cohorts import damage, damaged, names, simulate, write_bgen, write_pgen, write_records, write_vcf
from tests.support import REFERENCE, mean_imputed, needs_plink, needs_reference, plink, read_bed, read_tsv, write_bed

NAN = np.nan
COLUMNS = ["CHR", "POS", "ID", "A1", "A2"]


def write(form, prefix, variants, dosages):
    if form == "bed":
        return Path(f"{write_bed(prefix, dosages, variants)}.bed")
    if form == "pgen":
        return write_pgen(prefix, variants, dosages)
    pytest.importorskip({"vcf": "cyvcf2", "bgen": "bgen"}[form])
    return {"vcf": write_vcf, "bgen": write_bgen}[form](f"{prefix}.{form}", variants, dosages)


def everything(genotypes):
    return genotypes.dosages(np.arange(genotypes.variants.height))


FORMS = [("bed", False), *((form, fractional) for form in ("pgen", "vcf", "bgen", "array") for fractional in (0, 1))]


@pytest.mark.parametrize(("form", "fractional"), FORMS)
def test_every_format_gives_what_was_written(form, fractional, tmp_path, monkeypatch):
    monkeypatch.setattr(cohort, "MOST_CHUNK_ROWS", 32)
    variants, dosages = simulate(fractional=fractional)
    if form == "array":
        genotypes = genotypes_from_array(dosages, variants, pl.DataFrame({"IID": names(61)}))
    else:
        genotypes = open_genotypes(write(form, tmp_path / "a.b", variants, dosages))
    assert genotypes.hard_calls == (not fractional and form != "bgen")
    assert genotypes.variants.select(COLUMNS).rows() == variants.select(COLUMNS).rows()
    assert genotypes.people["IID"].to_list() == names(61)
    rows, people = np.array([69, 3, 4, 3, 40]), np.array([60, 2, 7, 8, 31])
    assert_allclose(genotypes.keep(people).dosages(rows), dosages[rows][:, people], atol=1e-4)
    assert genotypes.dosages(rows[:0]).shape == (0, 61)
    with resources(threads=2):
        frequency, sd = genotypes.moments(np.arange(70))
    assert_allclose(frequency, np.nanmean(dosages, axis=1) / 2, atol=1e-4)
    assert_allclose(sd, mean_imputed(dosages).std(axis=1), atol=1e-4)
    assert_allclose(everything(genotypes), dosages, atol=1e-4)


def test_chromosome_files_may_mix_calls_and_dosages(tmp_path):
    variants, dosages = simulate(fractional=True)
    dosages[:35] = dosages[:35].round()
    write_pgen(tmp_path / "chr1", variants[:35], dosages[:35])
    write_pgen(tmp_path / "chr2", variants[35:], dosages[35:])
    assert_allclose(everything(open_genotypes(tmp_path / "chr{chr}")), dosages, atol=1e-4)
    assert open_genotypes(tmp_path / "chr{chr}.pvar", chromosomes=[1]).hard_calls
    assert len(genotype_files(tmp_path / "chr{chr}")) == 6
    write_pgen(tmp_path / "chr2", variants[35:], dosages[35:, 1:])
    with pytest.raises(DataError, match="not those of"):
        open_genotypes(tmp_path / "chr{chr}")


def test_a_dosage_beyond_the_first_block_of_a_pgen_index_is_seen(tmp_path):
    variants, dosages = simulate(variants=66_000, people=3)
    dosages[-2, 1] = 0.5
    assert open_genotypes(write_pgen(tmp_path / "a", variants, dosages)).dosages(np.array([65_998]))[0, 1] == 0.5


MULTI = ["1 10 a A G,T GT 0/1 1/2 2|2 ./.", "1 20 b C CA GT 0/0 0/1 1/1 0/0", "1 30 c G . GT 0/0 0/0 0/0 0/0"]
SPLIT = [[1, 1, 0, NAN], [0, 1, 2, NAN], [0, 1, 2, 0], [0, 0, 0, 0]]


@needs_plink
@pytest.mark.parametrize("making", [["--make-pgen", "vzs"], ["--export", "bcf"], ["--export", "vcf", "bgz"]], ids=str)
def test_a_multi_allelic_site_is_a_variant_for_each_alternative(making, tmp_path):
    pytest.importorskip("cyvcf2")
    plink("plink2", "--vcf", write_records(tmp_path / "in.vcf", "abcd", MULTI, False), *making, "--out", tmp_path / "a")
    genotypes = open_genotypes(tmp_path / "a")
    assert genotypes.hard_calls
    assert genotypes.variants.select("A1", "A2").rows() == [("G", "A"), ("T", "A"), ("CA", "C"), (".", "G")]
    assert_array_equal(everything(genotypes), SPLIT)


@needs_plink
def test_phase_is_not_taken_for_dosages_nor_a_bim_for_a_bad_pvar(tmp_path):
    variants, dosages = simulate()
    vcf = write_vcf(tmp_path / "in.vcf", variants, dosages)
    vcf.write_text(vcf.read_text().replace("0/1", "1|0"))
    plink("plink2", "--vcf", vcf, "--make-pgen", "--out", tmp_path / "a")
    write_bed(tmp_path / "b", dosages, variants)
    for theirs, ours in (("b.bim", "a.pvar"), ("b.fam", "a.psam")):
        (tmp_path / theirs).replace(tmp_path / ours)
    genotypes = open_genotypes(tmp_path / "a", "pfile")
    assert genotypes.hard_calls
    assert_array_equal(everything(genotypes), dosages)


def test_bgen_with_phase_haploids_and_three_alleles(tmp_path):
    bgen = pytest.importorskip("bgen")
    with bgen.BgenWriter(str(tmp_path / "a.bgen"), 3, samples=list("abc")) as file:
        unphased = np.array([[0, 0, 0, 0, 1, 0], [0, 0, 1, 0, 0, 0], [0, 0, 1, NAN, NAN, NAN]])
        file.add_variant("a", "a", "X", 1, ["A", "G", "T"], unphased, ploidy=np.array([2, 2, 1]))
        phased = np.array([[1, 0, 0, 0, 0, 1], [0, 1, 0, 0, 1, 0], [NAN] * 6])
        file.add_variant("b", "b", "X", 2, ["A", "G", "T"], phased, phased=True)
        phased = np.array([[1, 0, 0, 1], [0, 1, 0, 1], [0.2, 0.8, NAN, NAN]])
        file.add_variant("c", "c", "X", 3, ["A", "G"], phased, ploidy=np.array([2, 2, 1]), phased=True)
    expected = [[1, 2, 0], [1, 0, 2], [0, 2, NAN], [1, 0, NAN], [1, 2, 1.6]]
    assert_allclose(everything(open_genotypes(tmp_path / "a.bgen")), expected, atol=1e-6)
    (tmp_path / "a.bgen.bgi").unlink()
    assert_allclose(everything(open_genotypes(tmp_path / "a.bgen")), expected, atol=1e-6)


def test_bgen_people_come_from_the_sample_file(tmp_path):
    pytest.importorskip("bgen")
    path = write_bgen(tmp_path / "a.bgen", *simulate(people=2), named=False)
    with pytest.raises(DataError, match="does not name its people"):
        open_genotypes(path)
    (tmp_path / "a_s2.sample").write_text("ID_1 ID_2 missing sex\n0 0 0 D\nf 007 0 1\nf NA 0 NA\n")
    assert open_genotypes(path).people.rows() == [("f", "007", 1), ("f", "NA", 0)]
    (tmp_path / "a.sample").write_text("ID\n0\nperson1\nperson0\n")
    with pytest.raises(DataError, match="another order"):
        open_genotypes(write_bgen(path, *simulate(people=2)))
    with pytest.raises(DataError, match="it has 2 people"):
        open_genotypes(write_bgen(path, *simulate(people=3)))


def test_bgen_people_that_plink_named_by_both_ids_keep_their_order(tmp_path):
    bgen = pytest.importorskip("bgen")
    with bgen.BgenWriter(str(tmp_path / "a.bgen"), 2, samples=["f_a", "f_b"]) as file:
        file.add_variant("v", "v", "1", 1, ["A", "G"], np.array([[1.0, 0, 0], [0, 0, 1]]))
    (tmp_path / "a.sample").write_text("FID IID missing sex\n0 0 0 D\nf a 0 1.0\nf b 0 2.0\n")
    assert open_genotypes(tmp_path / "a.bgen").people.rows() == [("f", "a", 1), ("f", "b", 2)]
    (tmp_path / "a.sample").write_text("ID_1 ID_2 missing\n0 0 0\nf b 0\nf a 0\n")
    with pytest.raises(DataError, match="another order"):
        open_genotypes(tmp_path / "a.bgen")


def test_a_bgen_index_of_other_alleles_or_a_damaged_one_is_refused(tmp_path):
    variants, dosages = simulate()
    swapped = write("bgen", tmp_path / "b", variants.with_columns(A1="A2", A2="A1"), dosages)
    path = write("bgen", tmp_path / "a", variants, dosages)
    for index in (Path(f"{swapped}.bgi").read_bytes(), b"not a database" * 99):
        Path(f"{path}.bgi").write_bytes(index)
        with pytest.raises(DataError, match=r"remake any \.bgi"):
            everything(open_genotypes(path))


def test_a_bim_may_lack_cm_and_serve_a_pgen(tmp_path):
    variants, dosages = simulate()
    write_bed(tmp_path / "a", dosages, variants)
    variants.select("CHR", "ID", "POS", "A1", "A2").write_csv(tmp_path / "a.bim", separator=" ", include_header=False)
    assert open_genotypes(tmp_path / "a").variants.select(COLUMNS).rows() == variants.select(COLUMNS).rows()
    write_pgen(tmp_path / "a", variants, dosages)
    for ending in ("bed", "pvar", "psam"):
        (tmp_path / f"a.{ending}").unlink()
    genotypes = open_genotypes(tmp_path / "a", "pfile")
    assert genotypes.variants.select(COLUMNS).rows() == variants.select(COLUMNS).rows()
    assert_array_equal(everything(genotypes), dosages)


def test_dosages_that_a_vcfs_header_does_not_declare_are_not_lost_silently(tmp_path):
    pytest.importorskip("cyvcf2")
    with pytest.raises(DataError, match="does not declare"):
        everything(open_genotypes(write_records(tmp_path / "a.vcf", "a", ["1 1 a A G GT:DS 0/1:0.7"], dosages=False)))


def test_vcf_falls_back_on_calls_and_doubles_haploids(tmp_path):
    pytest.importorskip("cyvcf2")
    records = [
        "1 1 a A G GT:DS 0/1:0.75 1/1 ./.:0.5 ./1",
        "1 2 b A G,T GT:DS 0/1:1,0.25 0/2:. 0/0 .:0.5,0",
        "X 3 c A G GT:DS 1:0.75 .:0.25 0/1:1.25 1",
        "MT 4 d A G GT 1 0 . 1",
        "2 5 e A G GT:DS 1:0.75 0/1:1 0:0 .:1",
    ]
    expected = [[0.75, 2, 0.5, NAN], [1, 0, 0, 0.5], [0.25, 1, 0, 0], [1.5, 0.5, 1.25, 2], [2, 0, NAN, 2]]
    expected.append([1.5, 1, 0, 1])
    assert_array_equal(everything(open_genotypes(write_records(tmp_path / "a.vcf", "abcd", records))), expected)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("1 1 a A G GT:DS 0/1:3", "outside 0 to 2"),
        ("X 1 a A G GT:DS 1:2", "haploid"),
        ("X 1 a A G DS 1", "no GT"),
        ("1 1 a A G GT 0/1/1", "more than two"),
        ("1 1 a A G,T GT:DS 0/1:1", "each ALT"),
        ("1 1 a A G GT:DS 0/1:1,0", "each ALT"),
        ("1 1 a A G GT 0/2", "does not list"),
    ],
)
def test_vcf_records_that_have_no_one_meaning_are_refused(record, cause, tmp_path):
    pytest.importorskip("cyvcf2")
    with pytest.raises(DataError, match=cause):
        everything(open_genotypes(write_records(tmp_path / "a.vcf", "a", [record])))


@pytest.mark.parametrize("line", ["\n", "1\n", "1\t5\tb\n", "1\t5\tb\tA\n", "1\t.\t.\t.\tGT\t0/1\n"])
@pytest.mark.parametrize("first", [False, True])
def test_a_short_line_in_a_vcf_is_an_error_and_no_crash(line, first, tmp_path):
    pytest.importorskip("cyvcf2")
    path = write_records(tmp_path / "a.vcf", "a", ["1 1 a A G GT 0/1"])
    *header, record = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*header, line, record] if first else [*header, record, line]))
    with pytest.raises(DataError, match=r"damaged|neither GT"):
        everything(open_genotypes(path))


def test_contigs_need_not_be_declared_in_a_vcf(tmp_path):
    pytest.importorskip("cyvcf2")
    assert everything(open_genotypes(write_records(tmp_path / "a.vcf", "a", ["chr7 1 a A G GT 0/1"]))) == [[1]]
    with pytest.raises(DataError, match="damaged"):
        everything(open_genotypes(write_records(tmp_path / "a.vcf", "ab", ["chr7 1 a A G GT:DS ^:1 0/1:1"])))


def test_a_vcf_is_not_read_again_for_each_chunk(tmp_path, monkeypatch):
    variants, dosages = simulate()
    genotypes = open_genotypes(write("vcf", tmp_path / "a", variants, dosages))
    passes, decode = [], VcfReader._decode
    monkeypatch.setattr(VcfReader, "_decode", lambda self, rows: passes.append(len(rows)) or decode(self, rows))
    monkeypatch.setattr(cohort, "MOST_CHUNK_ROWS", 32)
    genotypes.moments(np.arange(10, 60))
    for row in range(70):
        assert_array_equal(genotypes.dosages(np.array([row]))[0], dosages[row])
    assert passes == [50, 1, 19]


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
@pytest.mark.parametrize("form", ["bed", "pgen", "bgen", "unindexed bgen", "vcf", "gzipped vcf"])
def test_a_file_cut_short_is_refused_when_it_is_opened(form, kept, tmp_path):
    path = write(form.split()[-1], tmp_path / "a", *simulate())
    content = gzip.compress(path.read_bytes()) if "gzipped" in form else path.read_bytes()
    path.write_bytes(content[: int(kept * len(content))])
    if "unindexed" in form:
        Path(f"{path}.bgi").unlink()
    with pytest.raises(DataError, match=path.name):
        open_genotypes(path)


def test_mistaken_files_are_named(tmp_path):
    variants, dosages = simulate()
    write_pgen(tmp_path / "a", variants, dosages)
    with pytest.raises(DataError, match="Give it with --pfile"):
        open_genotypes(tmp_path / "a", "bfile")
    with pytest.raises(DataError, match=r"b\.bed: no such file"):
        open_genotypes(tmp_path / "b", "bfile")
    (tmp_path / "a.psam").write_text("#IID\nx\n")
    with pytest.raises(DataError, match="belong with it"):
        open_genotypes(tmp_path / "a")
    with pytest.raises(DataError, match="x x is in it twice"):
        open_genotypes(write_bed(tmp_path / "b", dosages[:, :2], variants, ["x", "x"]))


@pytest.mark.parametrize("ending", ["bim", "fam", "pvar", "psam", "vcf"])
def test_damaged_text_gives_nothing_but_a_clear_error(ending, tmp_path):
    form = {"bim": "bed", "fam": "bed", "pvar": "pgen", "psam": "pgen"}.get(ending, ending)
    main = write(form, tmp_path / "a", *simulate(variants=6, people=5))
    content = main.with_suffix(f".{ending}").read_bytes()

    @given(damage)
    def check(edits):
        main.with_suffix(f".{ending}").write_bytes(damaged(content, edits))
        with suppress(DataError):
            assert not (np.abs(everything(open_genotypes(main)) - 1) > 1).any()

    check()


def test_arrays_are_checked():
    variants, dosages = simulate()
    with pytest.raises(UsageError, match="70 variants down"):
        genotypes_from_array(dosages.T, variants)
    with pytest.raises(DataError, match="NaN for missing"):
        genotypes_from_array(np.nan_to_num(dosages, nan=-9), variants)


def test_pandas_plink_agrees_with_our_reader_on_the_counted_allele(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        pandas_plink = pytest.importorskip("pandas_plink")
        variants, dosages = simulate()
        prefix = str(write_bed(tmp_path / "a", dosages, variants, ["007", *names(60)]))
        arrays = {ref: pandas_plink.read_plink1_bin(f"{prefix}.bed", ref=ref, verbose=False) for ref in ("a0", "a1")}
        bim, fam, bed = pandas_plink.read_plink(prefix, verbose=False)
    ours = open_genotypes(prefix)
    assert_array_equal(arrays["a1"].values.T, 2 - everything(ours))
    for source, ref in [(arrays["a0"], "a0"), (arrays["a1"], "a1"), ((bim, fam, bed), "a1")]:
        theirs = genotypes_from_pandas_plink(source, ref)
        assert theirs.variants.equals(ours.variants)
        assert theirs.people.equals(ours.people)
        assert_array_equal(theirs.packed(np.arange(70)), ours.packed(np.arange(70)))
    filtered = genotypes_from_pandas_plink((bim[bim.chrom == "2"], fam[3:], bed))
    assert_array_equal(everything(filtered), dosages[35:, 3:])


@pytest.mark.parametrize("form", ["pgen", "vcf", "bgen"])
def test_any_format_makes_the_same_ld_and_serves_as_extract(form, prstool, tmp_path):
    variants, dosages = simulate()
    write_bed(tmp_path / "bed", dosages, variants)
    whole, part = write(form, tmp_path / "a", variants, dosages), write(form, tmp_path / "b", variants[5:], dosages[5:])
    prstool("ld", "--bfile", "bed", "--extract", part, "--out", "one")
    prstool("ld", f"--{form.replace('pgen', 'pfile')}", whole, "--extract", part, "--out", "other")
    assert read_tsv("other.ld/variants.tsv")["ID"].equals(variants["ID"][5:])
    assert_allclose(np.load("other.ld/chr1.npy"), np.load("one.ld/chr1.npy"), atol=1e-5)


@needs_reference
@needs_plink
@pytest.mark.parametrize("name", ["reference", "unphased"])
def test_real_vcfs_agree_with_plink(name, tmp_path):
    pytest.importorskip("cyvcf2")
    path = REFERENCE / f"data/shapeit4/{name}.vcf.gz"
    plink("plink2", "--vcf", path, "--make-bed", "--out", tmp_path / "a")
    bim, dosages = read_bed(tmp_path / "a")
    genotypes = open_genotypes(path)
    assert genotypes.variants.select(COLUMNS).rows() == bim.select(COLUMNS).rows()
    assert_array_equal(genotypes.dosages(np.arange(0, bim.height, 7)), dosages[::7])


@needs_reference
def test_every_real_fileset_is_read():
    files = sorted((REFERENCE / "data").rglob("*.fam"))
    assert len(files) > 80
    cohorts = {fam: open_genotypes(fam) for fam in files}
    for fam in (fam for fam in files if fam.stem == "chr22" or not fam.stem.startswith("chr")):
        bim, dosages = read_bed(fam.with_suffix(""))
        genotypes = cohorts[fam]
        assert genotypes.variants.select(COLUMNS).rows() == bim.select(COLUMNS).rows()
        assert np.array_equal(genotypes.dosages(np.arange(0, bim.height, 9)), dosages[::9], equal_nan=True)

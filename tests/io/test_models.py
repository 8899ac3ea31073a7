import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from prstool.core.candidates import Candidates
from prstool.core.errors import DataError
from prstool.io.models import Recipe, read_models, write_models
from tests.support import study_flags


@pytest.mark.parametrize("encode", [np.asarray, csr_array])
def test_candidates_come_back_as_they_were_written(tmp_path, encode):
    variants = pl.DataFrame(
        {"CHR": 1, "POS": [1, 2], "ID": ["007", "NA"], "A1": "T", "A2": ["", 'a"b'], "A1_FREQ": [0.1 + 0.2, None]}
    )
    weights = np.array([[0, 1.5], [-2, 0]], np.float32)
    written = Candidates("method", variants, encode(weights), pl.DataFrame({"phi": [1e-300, 2.0]}), facts={"n": 3})
    write_models(tmp_path / "a.models", written, Recipe())
    (model,) = read_models([tmp_path / "a.models"])
    assert model.candidates.variants.equals(variants)
    assert model.candidates.table.equals(written.table)
    assert (model.name, model.candidates.facts) == ("a", {"n": 3})
    np.testing.assert_array_equal(model.candidates.dense(slice(None)), weights)
    np.testing.assert_array_equal(model.candidates.combine(np.array([[2.0], [1.0]])), [[1.5], [-4]])


@pytest.mark.parametrize("file", ["variants.tsv", "candidates.tsv", "weights.npy", "manifest.json"])
@pytest.mark.parametrize("harm", ["changed", "cut", "lost"])
def test_a_folder_that_is_not_as_it_was_written_is_refused(tmp_path, file, harm):
    variants = pl.DataFrame({"CHR": 1, "POS": [7], "ID": "a", "A1": "T", "A2": "G", "A1_FREQ": 0.5})
    written = Candidates("method", variants, np.frombuffer(b"7777", "f4")[None], pl.DataFrame({"phi": [7.0]}))
    write_models(tmp_path / "a.models", written, Recipe({"kb": 77777}))
    path = tmp_path / "a.models" / file
    content = path.read_bytes()
    path.unlink()
    if harm != "lost":
        path.write_bytes(content.replace(b"7", b"8") if harm == "changed" else content[:-3])
    with pytest.raises(DataError, match=rf"a\.models: .*{file}"):
        read_models([tmp_path / "a.models"])


def test_shards_gather_to_the_whole_and_a_bad_set_is_refused(prstool, tmp_path):
    fit = ["bridge-stage1", *study_flags("EUR")]
    prstool(*fit, "--out", "whole", "--threads", 2)
    for name, chromosomes in {"chr1": "1", "chr2": "2", "chr3": "3-4", "again": "2,3"}.items():
        prstool(*fit, "--chr", chromosomes, "--out", f"part.{name}", "--threads", 1)
    prstool(*fit, "--chr", 1, "--r2", 0.5, "--out", "other")
    one, two, rest, again = (tmp_path / f"part.{name}.models" for name in ("chr1", "chr2", "chr3", "again"))
    (whole,), (gathered,) = read_models([tmp_path / "whole.models"]), read_models([rest, one, two])
    assert (gathered.name, gathered.fit) == ("part", whole.fit)
    assert gathered.candidates.table.equals(whole.candidates.table)
    np.testing.assert_array_equal(gathered.candidates.dense(slice(None)), whole.candidates.dense(slice(None)))
    np.testing.assert_array_equal(gathered.candidates.arrays["covariance"], whole.candidates.arrays["covariance"])
    assert len(read_models([one, two], [1, 2])) == 1
    for paths, cause in (
        ([one, two], "lacks chromosome 3, 4"),
        ([one, two, rest, again], "chromosome 2 of one fit is given twice"),
        ([tmp_path / "other.models", two, rest], r"they differ in r2 \(parameters\)"),
    ):
        with pytest.raises(DataError, match=cause):
            read_models(paths)

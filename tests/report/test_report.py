import re
from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

from prstool.evaluate.pool import Pool
from prstool.evaluate.results import Validation, metrics_table
from prstool.evaluate.settings import ValidateSettings
from prstool.report.grid import Grid
from prstool.report.headline import Estimate, closing_table
from prstool.report.page import write_report
from tests.evaluate.simulated import model_of
from tests.support import EXAMPLE, example_gwas, read_tsv, study_flags

TUNE, TEST = EXAMPLE / "pheno/AFR_tune.tsv", EXAMPLE / "pheno/AFR_test.tsv"


class Page(HTMLParser):
    """A report's tags, its text, and the text of each figure in it."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.figures = set(), "", []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, link in attributes:
            if name in ("src", "href"):
                kind, _, data = link.partition(",")
                assert kind == "data:image/svg+xml;base64"
                self.figures.append(" ".join(ElementTree.fromstring(b64decode(data)).itertext()))

    def handle_data(self, data):
        self.text += data


def figure_names(prefix):
    return {path.stem for path in Path(f"{prefix}.figures").glob("*.svg")}


def test_a_binary_trait_with_bright_gets_every_figure_and_no_ones_id(prstool):
    prior = ["--prior", example_gwas("EUR", "disease"), "--prior-ld", EXAMPLE / "panel/EUR"]
    prstool("brights", *study_flags("AFR", "disease"), *prior, "--out", "bright")
    prstool("clump", *study_flags("EUR", "disease"), "--out", "ct")
    named = read_tsv("bright.weights.tsv")["ID"][0]
    read_tsv(TEST).with_columns(pl.col("age").replace(41, None)).write_csv("test.tsv", separator="\t", null_value="NA")
    people = ["--bfile", EXAMPLE / "cohort/AFR", "--tune", TUNE, "--test", "test.tsv", "--trait", "disease"]
    options = ["--covariates", "age", "--prevalence", "0.1", "--group", "sex", "--highlight", named]
    printed = prstool("validate", "bright.models", "ct.models", *people, *options, "--out", "final")
    page = Page("final.report.html")
    bright = {f"{kind}-1-brights" for kind in ("tuning", "aic", "contour", "paths")}
    expected = {"comparison", "groups", "quantiles", "roc", "density", "stack", "tuning-2-clump", *bright}
    assert figure_names("final") == expected
    assert len(page.figures) == len(expected)
    assert any(named in figure for figure in page.figures)
    auc = read_tsv("final.metrics.tsv").filter(MODEL="final", SET="test", METRIC="auc").row(0, named=True)
    for text in (page.text, printed.err):
        assert f"{auc['LOW']:.3f} to {auc['HIGH']:.3f}" in text
    for words in ("Liability-scale R²", "BRIGHTs [1]", "Lee SH", "linear-mix", "sex=2", "Tuning and testing"):
        assert words in page.text
    assert "AFR500" in read_tsv("final.dropped.tsv")["ID"]
    assert not re.search(r"AFR\d", page.text + "".join(page.figures))


def test_names_full_of_html_stay_text_and_nested_accuracy_is_the_headline(prstool):
    trait, name = "<script>$x^$&", "<iframe>$_$"
    prstool("clump", *study_flags("EUR"), "--out", name)
    read_tsv(TUNE).rename({"height": trait}).write_csv("<video>.tsv", separator="\t")
    people = ["--bfile", EXAMPLE / "cohort/AFR", "--tune", "<video>.tsv", "--trait", trait]
    for out, threads in (("one", 1), ("two", 2)):
        prstool("validate", f"{name}.models", *people, "--select", "best", "--threads", threads, "--out", f"{out}/x")
    page = Page("one/x.report.html")
    assert not page.tags & {"script", "iframe", "video"}
    for words in (trait, name):
        assert words in page.text
        assert any(words in figure for figure in page.figures)
    r2 = dict(read_tsv("one/x.metrics.tsv").filter(METRIC="r2", MODEL="final").select("SET", "VALUE").iter_rows())
    assert "nested cross-validation" in page.text
    assert f"R²{r2['cv']:.3f}" in page.text
    assert f"R²{r2['tune']:.3f}" not in page.text
    assert Path("one/x.report.html").read_bytes() == Path("two/x.report.html").read_bytes()


def test_a_tuning_set_figure_is_never_shown_as_accuracy(tmp_path):
    pool, weights = Pool.of([model_of("grid", 3)]), pl.DataFrame({"WEIGHT": [1.0]})
    values = pl.Series([0.1, 0.3, 0.2]).to_numpy()
    metrics = metrics_table([("final", "tune", "r2", 0.777, None, None, 100)])
    dropped = pool.models[0].candidates.dropped
    validation = Validation(
        pool.models, pool.tuning_table("correlation", values, values), metrics, dropped, {"final": weights}
    )
    write_report(validation, ValidateSettings(), tmp_path / "page.html", tmp_path / "figures")
    text = Page(tmp_path / "page.html").text
    assert "was not measured" in text
    assert "0.777" not in text
    assert closing_table(validation) == ""


def test_a_tuning_curve_follows_parameters_that_move_together():
    model = model_of("s4", 6, step=[1, 1, 1, 5, 5, 5], phi=[2, 4, 6, 3, 5, 7], tail=[-3, -2, -1] * 2)
    values = pl.Series([0.1, 0.5, 0.2, 0.3, 0.4, 0.1]).to_numpy()
    grid = Grid(model, Pool.of([model]).tuning_table("correlation", values, values))
    assert grid.along("phi")["CANDIDATE"].to_list() == [0, 1, 2]
    assert grid.along("step")["CANDIDATE"].to_list() == [1, 4]


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(0.05051, 0.0237, 0.0756), "0.051 (0.024 to 0.076)"),
        (Estimate(2.1e-4, -1e-4, 5.2e-4), "0.00021 (-0.00010 to 0.00052)"),
        (Estimate(12345.6), "12,346"),
        (Estimate(-1e-17), "0.000"),
        (Estimate(5e-8, has_units=False), "0.000000"),
        (Estimate(3.4e-4, has_units=False), "0.00034"),
        (Estimate(None), "NA"),
    ],
)
def test_estimates_keep_their_leading_digits_in_any_units(estimate, text):
    assert str(estimate) == text

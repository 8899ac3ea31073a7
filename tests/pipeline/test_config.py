import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prstool.core.errors import PrstoolError
from prstool.pipeline.config import read_config
from prstool.pipeline.example import write_example
from prstool.pipeline.plan import make_plan


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return write_example(tmp_path_factory.mktemp("a folder"))


def commands(example, text):
    path = example.with_name("edited.toml")
    path.write_bytes(text.encode())
    return {step.name: step.argv for step in make_plan(read_config(path))}


def test_a_config_saved_on_windows_in_other_case_gives_the_same_plan(example):
    text = example.read_text()
    saved = "\ufeff" + text.replace("sumstats", "SumStats").replace('t = "AFR"', 't = "afr"').replace("\n", "\r\n\r\n")
    assert commands(example, saved.replace("[trait]", "[Trait]")) == commands(example, text)


def test_options_reach_the_steps_that_take_them(example):
    (example.parent / "list.txt").write_text("rs1\n")
    text = (
        'seed = 5\nextract = "list.txt"\n' + example.read_text() + "lambda = [1, 2.5]\n[s4]\neffect-grouping = true\n"
    )
    plan = {
        name: " ".join(argv)
        for name, argv in commands(example, text.replace("[population.EAS]", "[population.EAS]\nfst = 0.2")).items()
    }
    assert "--lambda 1,2.5" in plan["bridge.AFR"]
    assert "--fst 0.15" in plan["bridge.EUR-AFR"]
    assert "--fst 0.2" in plan["bridge.EAS-AFR"]
    assert "--effect-grouping" in plan["s4"]
    assert all("--seed 5" in plan[name] for name in ("s4", "joint", "final"))
    assert f"--extract {example.parent}/list.txt --extract {example.parent}/cohort/AFR" in plan["joint"]
    assert "EUR_tune" in plan["bridge.EUR.prior"]
    assert "AFR_tune" in plan["bridge.EAS.prior"]


def test_shared_options_reach_the_bridge_prior_and_brighti(example):
    text = example.read_text().replace('test = "pheno/AFR_test', 'train = "pheno/AFR_test')
    top = 'methods = ["bridge", "brighti"]\nmatch_by = "id"\ncheck_ld = false\neffect = "linear"\n'
    plan = commands(example, top + text + '[brighti]\nprior_scale = "standardised"\n')
    assert "--match-by" in plan["bridge.EUR.prior"]
    assert {"--no-check-ld", "--prior-effect", "--prior-scale"} <= set(plan["brighti"])
    untunable = text.replace('tune = "pheno/AFR', "# ").replace('sumstats = "gwas/height.AFR', "# ")
    with pytest.raises(PrstoolError, match="neither tuning people nor a GWAS"):
        commands(example, top + untunable)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sumstats =", "sumstat =", r"in \[population.EUR\], sumstat is not a setting. Perhaps you mean sumstats"),
        ("fst = 0.15", 'fst = "0,15"', r"in \[bridge\], fst is '0,15'. Give a number"),
        ("fst = 0.15", "fst = 0,15", "not valid TOML.*line"),
        ('target = "AFR"', 'target = "SAS"', "'SAS' is not a population"),
        ('target = "AFR"', 'target = "AFR"\nmethods = ["ldpred"]', "ldpred is not a method"),
        ('ld = "panel/EAS"', "", "the GWAS has no LD"),
        ('bfile = "cohort/AFR"', "", "the people need genotypes"),
        ('target = "AFR"', 'target = "AFR"\nn = 5000', "n is given for all GWAS"),
        ('target = "AFR"', 'target = "AFR"\nsweeps = 50', "It belongs under"),
        ("[population.AFR]", "[population.AFR]\nfst = 0.1", "the target has an fst"),
        ("fst = 0.15", "n = 1000", r"in \[bridge\], n cannot be set. Move it under"),
        ("fst = 0.15", '[joint]\ntarget = "EUR"', "target cannot be set"),
        ('name = "height"', 'trait = "height"', "Perhaps you mean name"),
        ('name = "height"', "", "the trait has no name"),
        ("panel/EAS", "panel/ESA", "panel/ESA: no such file"),
    ],
)
def test_a_mistake_is_named(example, old, new, message):
    with pytest.raises(PrstoolError, match=message):
        commands(example, example.read_text().replace(old, new))


@settings(max_examples=200)
@given(
    line=st.integers(0, 29),
    value=st.sampled_from(
        ["1", "-1.5", "true", '""', "[]", "[1]", '["a", 2]', "{}", "{a = 1}", "2027-01-01", '"\\u0000"']
    ),
)
def test_any_value_gives_a_plan_or_a_clear_error(example, line, value):
    lines = example.read_text().splitlines()
    line %= len(lines)
    lines[line] = f"{lines[line].split('=')[0].strip('[]# ') or 'methods'} = {value}"
    try:
        assert "final" in commands(example, "\n".join(lines))
    except PrstoolError as error:
        assert "\n" not in str(error)

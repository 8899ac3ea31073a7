import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from prstool.cli.app import execute
from prstool.io.reuse import reusing_inputs
from prstool.ld.settings import StudySettings
from prstool.ld.study import load_study
from prstool.pipeline.example import write_example
from tests.support import REFERENCE, ROOT, needs_plink, needs_reference, plink, read_bed, read_tsv, write_bed

METHODS = ("bridge", "s4", "brights", "joint", "clump")
QUICK = "\n[validate]\nreport = false\n"
ON_PATH = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}


def example(folder, methods=METHODS, more=QUICK):
    config = write_example(folder)
    config.write_text(f"methods = {list(methods)}\n{config.read_text()}{more}")
    return config


def all_weights(config):
    return {path.name: path.read_bytes() for path in (config.parent / "results").glob("*.weights.tsv")}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    config = example(tmp_path_factory.mktemp("run"))
    assert execute(["run", str(config), "--threads", "1", "--quiet"]) == 0
    return config


def test_each_method_and_the_stack_predict_the_test_people(finished):
    assert set(all_weights(finished)) == {f"{name}.weights.tsv" for name in (*METHODS, "final")}
    bim, dosages = read_bed(finished.parent / "cohort" / "AFR")
    test = read_tsv(finished.parent / "pheno" / "AFR_test.tsv")
    for name in all_weights(finished):
        weights = read_tsv(finished.parent / "results" / name).join(bim.with_row_index(), on="ID")
        signed = np.where(weights["A1"] == weights["A1_right"], 1, -1) * weights["WEIGHT"].to_numpy()
        assert np.corrcoef(signed @ dosages[weights["index"], 500:], test["height"])[0, 1] > 0.25, name


def test_threads_and_shards_change_no_weight(finished, prstool, tmp_path):
    config = example(tmp_path)
    prstool("run", config, "--threads", 2, "--shards")
    assert (tmp_path / "results" / "steps" / "s4.chr4.models").is_dir()
    assert all_weights(config) == all_weights(finished)


def test_the_printed_plan_is_a_script_with_the_same_result(prstool, tmp_path):
    config = example(tmp_path / "it's $here", ["clump"])
    script = prstool("run", config, "--dry-run").out
    assert not (config.parent / "results").exists()
    subprocess.run(["sh"], input=script, text=True, env=ON_PATH, check=True)
    by_script = all_weights(config)
    prstool("run", config)
    assert by_script == all_weights(config) != {}


@pytest.mark.skipif(not shutil.which("snakemake", path=ON_PATH["PATH"]), reason="needs snakemake")
def test_snakemake_gives_the_same_weights(prstool, tmp_path):
    configs = [example(tmp_path / way, ["bridge", "clump"], QUICK) for way in ("direct", "workflow")]
    for config in configs:
        config.write_text("chr = [1, 2]\n" + config.read_text())
    prstool("run", configs[0])
    workflow = ["--snakefile", ROOT / "configs" / "Snakefile", "--config", f"config={configs[1]}", "--cores", "2"]
    subprocess.run(["snakemake", *workflow], env=ON_PATH, check=True)
    assert all_weights(configs[0]) == all_weights(configs[1]) != {}


def test_only_the_steps_whose_inputs_changed_are_redone(prstool, tmp_path):
    config = example(tmp_path, ["bridge", "clump"])

    def redone():
        titles = (line.split("] ")[1] for line in prstool("run", config).err.splitlines() if line.startswith("["))
        return [title for title in titles if not title.endswith("up to date")]

    assert len(redone()) == 9
    (tmp_path / "panel" / "EUR.bed").touch()
    assert redone() == []
    config.write_text(config.read_text().replace("fst = 0.15", "fst = 0.3"))
    assert redone() == ["bridge.EUR-AFR", "bridge.EAS-AFR", "final"]
    gwas = tmp_path / "gwas" / "height.EAS.glm.linear.gz"
    gwas.write_text(read_tsv(gwas)[::2].write_csv(separator="\t"))
    assert redone() == ["bridge.EAS", "bridge.EAS.prior", "bridge.EAS-AFR", "clump", "final"]
    (tmp_path / "results" / "steps" / "clump.models" / "weights.npy").write_bytes(b"damaged")
    assert redone() == ["clump"]


def test_a_method_that_leaves_the_config_leaves_no_weights_behind(prstool, tmp_path):
    config = example(tmp_path, ["joint", "clump"])
    prstool("run", config)
    (tmp_path / "results" / "mine.weights.tsv").write_text("mine")
    config.write_text(config.read_text().replace("'joint', ", ""))
    prstool("run", config)
    assert set(all_weights(config)) == {f"{name}.weights.tsv" for name in ("clump", "final", "mine")}


def test_a_run_killed_at_any_moment_resumes_to_the_same_result(prstool, tmp_path):
    def start(config):
        """A run in its own process, from the moment of its first step."""
        command = [sys.executable, "-m", "prstool", "run", config, "--threads", "1"]
        process = subprocess.Popen(command, env=ON_PATH, stderr=subprocess.PIPE)
        next(line for line in process.stderr if line.startswith(b"[1/"))
        return process

    config = example(tmp_path, ["bridge", "clump"])
    prstool("run", config)  # compiles
    expected, results = all_weights(config), tmp_path / "results"
    shutil.rmtree(results)
    process, began = start(config), time.monotonic()
    process.communicate()
    duration, moments, killed = time.monotonic() - began, random.Random(1), 0
    for attempt in range(60):
        if attempt % 2:  # from nothing, or over the results of an earlier run
            shutil.rmtree(results)
        for receipt in results.glob("steps/*.done"):
            receipt.unlink()
        process = start(config)
        time.sleep(moments.uniform(0, duration))
        process.kill()
        process.communicate()
        killed += process.returncode == -signal.SIGKILL
        assert all_weights(config).items() <= expected.items()
        prstool("run", config)
        assert all_weights(config) == expected
        if killed == 20:
            break
    assert killed == 20


def test_people_with_two_roles_are_refused_before_any_fit(prstool, tmp_path):
    config = example(tmp_path)
    config.write_text(config.read_text().replace("AFR_test", "AFR_tune"))
    assert "500 of its people, such as" in prstool("run", config, exits=1).err
    assert not (tmp_path / "results").exists()


def test_a_bad_option_of_the_last_method_stops_the_run_at_once(prstool, tmp_path):
    assert "--r2 is 2" in prstool("run", example(tmp_path, more="[clump]\nr2 = 2\n"), exits=2).err
    assert not (tmp_path / "results").exists()


def test_a_target_without_a_gwas_gets_the_bases_scores(prstool, tmp_path):
    config = example(tmp_path, ["bridge", "joint"])
    config.write_text(config.read_text().replace('sumstats = "gwas/height.AFR', "# "))
    prstool("run", config)
    tuned = read_tsv(tmp_path / "results" / "final.tuning.tsv")
    assert set(tuned["MODEL"]) == {"bridge.EUR", "bridge.EAS", "joint"}


@needs_plink
def test_an_array_cohort_with_other_ids_is_scored_on_every_final_weight(prstool, tmp_path):
    config = example(tmp_path)
    bim, dosages = read_bed(tmp_path / "cohort" / "AFR")
    bim = bim.gather_every(5).with_columns(ID=pl.format("{}:{}", "CHR", "POS"))
    write_bed(tmp_path / "cohort" / "AFR", dosages[::5], bim, [f"AFR{number}" for number in range(1000)])
    prstool("run", config)
    for folder in (tmp_path / "results" / "steps").glob("*.models"):
        assert read_tsv(folder / "variants.tsv").join(bim, on=["CHR", "POS"], how="anti").is_empty()
    weights = tmp_path / "results" / "final.weights.tsv"
    plink("plink1.9", "--bfile", "cohort/AFR", "--score", weights, "header", "sum", "--out", "scored")
    assert f"{read_tsv(weights).height} valid predictors" in Path("scored.log").read_text()


@needs_reference
def test_bridgeprs_on_its_authors_example(prstool, tmp_path):
    data, golden = REFERENCE / "data" / "bridgeprs", REFERENCE / "golden" / "bridge"
    text = 'target = "AFR"\nmethods = ["bridge"]\n[trait]\nname = "y"\n[bridge]\nfst = 0.15\n'
    for name in ("EUR", "AFR"):
        text += f"""[population.{name}]
            sumstats = "{data}/pop_{name}/sumstats/{name}.chr{{chr}}.glm.linear.gz"
            ld = "{data}/1000G_sample/chr{{chr}}"
            ld_keep = "{data}/1000G_sample/{name}_IDs.txt"
            bfile = "{data}/pop_{name}/genotypes/chr{{chr}}"
            tune = "{data}/pop_{name}/phenotypes/{name}_test.dat"\n"""
    Path("authors.toml").write_text(f'{text}test = "{data}/pop_AFR/phenotypes/AFR_valid.dat"')
    prstool("run", "authors.toml")
    r2 = read_tsv("results/final.metrics.tsv").filter(MODEL="final", SET="test", METRIC="r2")
    assert r2["VALUE"][0] >= 0.049
    prstool(
        "score", "--weights", "results/final.weights.tsv", "--bfile", data / "pop_AFR/genotypes/chr{chr}", "--out", "n"
    )
    scores = read_tsv("n.scores.tsv").join(read_tsv(golden / "valid_scores.tsv.gz"), left_on="IID", right_on="iid")
    assert np.corrcoef(scores[:, 2], scores["weighted"])[0, 1] >= 0.99


def test_a_file_that_changes_during_a_run_is_read_again(tmp_path):
    write_example(tmp_path)
    gwas, panel = tmp_path / "gwas" / "height.AFR.glm.linear.gz", tmp_path / "panel" / "AFR"
    with reusing_inputs():
        first = load_study(gwas, panel)
        assert load_study(gwas, panel).ld is first.ld
        assert load_study(gwas, panel, StudySettings(maf=0.2)).genome.height < first.genome.height
        shutil.copy(gwas.with_name("disease.AFR.glm.logistic.gz"), gwas)
        assert (first.binary, load_study(gwas, panel).binary) == (False, True)

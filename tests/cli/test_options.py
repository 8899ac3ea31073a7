import subprocess
import sys
import threading

import pytest

from prstool.cli.app import COMMANDS
from prstool.core import resources
from prstool.core.parallel import in_parallel
from tests.support import EXAMPLE, ROOT, example_gwas, study_flags

NAMES = [name for group in COMMANDS.values() for name in group]


@pytest.mark.parametrize("name", NAMES)
def test_each_help_has_an_example(prstool, name):
    assert f"Example: prstool {name}" in prstool(name, "--help").out


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from prstool.cli.app import execute\n"
        f"for name in {NAMES}: execute([name, '--help'])\n"
        "sys.exit(' '.join({'numpy', 'polars', 'numba'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--r2", "1.5"], "--r2 is 1.5; it must be at least 0 and at most 1"),
        (["--kb", "nan"], "--kb is nan"),
        (["--thresholds", "0.1,low"], "--thresholds has the value low"),
        (["--thresholds", ",".join(str(1 / n) for n in range(1, 300))], "give at most 200"),
        (["--chr", "5-1"], "not a chromosome or a rising range"),
        (["--chr", "1", "--chr", "2"], "--chr is given twice. Give it once, with commas"),
        (["--kb", "1", "--kb", "2"], "--kb is given twice. Give it once."),
        ([*study_flags("AFR", named=True), "--n", "2000"], "as in --n EUR=2000"),
        (["--ld-keep", "EAS=people.txt"], "names the population EAS"),
        (["--sumstats", "other.gz"], "Give each --sumstats its own population"),
        (["--sumstats", "AFR=other.gz"], "Population AFR has no --ld"),
    ],
)
def test_bad_usage_exits_2_and_names_the_flag(prstool, tmp_path, more, message):
    assert message in prstool("clump", *study_flags("EUR", named=True), *more, "--out", "n", exits=2).err
    assert not list(tmp_path.iterdir())


def test_bad_data_exits_1_and_leaves_only_the_log(prstool, tmp_path):
    printed = prstool("clump", "--sumstats", "[chr1].gz", "--ld", EXAMPLE / "panel/EUR", "--out", "n", exits=1)
    assert printed.err == "Error: [chr1].gz: no such file. Check the path.\n"
    assert [path.name for path in tmp_path.iterdir()] == ["n.log"]
    assert "no such file" in (tmp_path / "n.log").read_text()


def test_a_path_with_an_equals_sign_is_no_population(prstool, tmp_path):
    (tmp_path / "trait=height").symlink_to(EXAMPLE / "gwas")
    gwas = f"trait=height/{example_gwas('EUR').name}"
    printed = prstool("clump", "--sumstats", gwas, "--ld", EXAMPLE / "panel/EUR", "--out", "-", "--quiet")
    assert printed.out.startswith("CHR\tPOS\tID\tP\t")
    assert printed.err == ""
    assert [path.name for path in tmp_path.iterdir()] == ["trait=height"]


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "prstool", "clump", *study_flags("EUR"), "--out", "-", "--quiet"]
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_threads_follow_the_flag_then_the_scheduler(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "7")
    assert resources.threads() == 7
    with resources.resources(threads=3):
        assert resources.threads() == 3
        assert set(in_parallel(lambda _: resources.threads(), range(9), "")) == {1}


def test_a_memory_limit_lowers_the_number_of_pieces_at_work():
    with resources.resources(threads=4, memory_mb=300):
        workers = set(in_parallel(lambda _: threading.get_ident(), range(20), "", piece_bytes=2**27))
    assert workers == {threading.get_ident()}


def test_a_folder_is_no_output_prefix(prstool, tmp_path):
    assert "such as results/height" in prstool("clump", *study_flags("EUR"), "--out", "results/", exits=2).err
    assert not list(tmp_path.iterdir())


def test_a_folder_named_without_its_ending_is_suggested(prstool):
    prstool("ld", "--bfile", EXAMPLE / "panel/EUR", "--chr", 1, "--out", "EUR")
    printed = prstool("clump", "--sumstats", example_gwas("EUR"), "--ld", "EUR", "--out", "n", exits=1)
    assert "Perhaps you mean EUR.ld" in printed.err


def test_a_gwas_given_as_weights_is_one_score_of_its_effects(prstool):
    printed = prstool("score", "--weights", example_gwas("AFR"), "--bfile", EXAMPLE / "cohort/AFR", "--out", "-")
    assert printed.out.startswith("FID\tIID\tSCORE\n")


def test_no_command_overwrites_what_it_reads(prstool, tmp_path):
    score = ["score", "--weights", "w.weights.tsv", "--bfile", EXAMPLE / "cohort/AFR", "--write-weights"]
    prstool("joint", *study_flags("AFR"), "--out", "w")
    before = (tmp_path / "w.weights.tsv").read_bytes()
    assert "would overwrite" in prstool(*score, "--out", "w", exits=2).err
    tuning = ["--bfile", EXAMPLE / "cohort/AFR", "--tune", EXAMPLE / "pheno/AFR_tune.tsv", "--trait", "height"]
    assert "would overwrite" in prstool("validate", "w.weights.tsv", *tuning, "--no-report", "--out", "w", exits=2).err
    assert (tmp_path / "w.weights.tsv").read_bytes() == before


def test_a_command_of_one_gwas_takes_its_population_too(prstool, tmp_path):
    prstool("bridge-stage1", *study_flags("EUR", named=True), "--out", "named")
    prstool("bridge-stage1", *study_flags("EUR"), "--out", "plain")
    assert (tmp_path / "named.models/weights.npy").read_bytes() == (tmp_path / "plain.models/weights.npy").read_bytes()


def test_candidates_given_as_weights_are_sent_to_validate(prstool):
    prstool("clump", *study_flags("AFR"), "--out", "n")
    printed = prstool("score", "--weights", "n.models", "--bfile", EXAMPLE / "cohort/AFR", "--out", "s", exits=1)
    assert "prstool validate" in printed.err


def test_a_role_has_one_column_but_a_populations_own_overrides_the_shared(prstool):
    check = ["check", *study_flags("EUR", named=True), "--column", "se=absent", "--column"]
    assert "names two columns" in prstool(*check, "SE=SE", exits=2).err
    prstool(*check, "EUR=se=SE")


def test_the_log_does_not_overwrite_an_input(prstool, tmp_path):
    (tmp_path / "n.log").write_text("rs1 A 1\n")
    printed = prstool("score", "--weights", "n.log", "--bfile", EXAMPLE / "cohort/AFR", "--out", "n", exits=2)
    assert "would overwrite n.log" in printed.err and (tmp_path / "n.log").read_text() == "rs1 A 1\n"

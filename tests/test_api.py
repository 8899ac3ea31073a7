import numpy as np
import pytest

from prstool import api
from tests.support import EXAMPLE, example_gwas, read_tsv, study_flags


@pytest.mark.parametrize("method", ["joint", "brights"])
def test_an_untuned_score_is_that_of_the_command_line(prstool, method):
    settings = api.JointStudySettings() if method == "joint" else None
    study = api.load_study(example_gwas("AFR"), EXAMPLE / "panel/AFR", settings)
    weights = api.chosen_weights(api.fit_joint(study) if method == "joint" else api.fit_brights(study))
    prstool(method, *study_flags("AFR"), "--out", "n")
    prstool("score", "--weights", "n.weights.tsv", "--bfile", EXAMPLE / "cohort/AFR", "--out", "n")
    cohort = api.open_genotypes(EXAMPLE / "cohort/AFR")
    for given in (weights, "n.weights.tsv"):
        np.testing.assert_allclose(
            api.apply_weights(given, cohort).sums[:, 0], read_tsv("n.scores.tsv")[:, 2], atol=1e-4
        )


def test_candidates_are_not_taken_for_a_score():
    study = api.load_study(example_gwas("AFR"), EXAMPLE / "panel/AFR")
    candidates = api.fit_s4(study, api.S4Settings(phi=[1e-4, 1e-3], b=1))  # a list or one number serves for a grid
    assert len(candidates) == 2
    with pytest.raises(api.UsageError, match="no choice of its own"):
        api.chosen_weights(candidates)
    with pytest.raises(api.UsageError, match="chosen_weights"):
        api.apply_weights(candidates, api.open_genotypes(EXAMPLE / "cohort/AFR"))


def test_a_fit_made_in_python_cannot_be_tuned_on_its_own_gwas():
    study = api.load_study(example_gwas("AFR"), EXAMPLE / "panel/AFR")
    with pytest.raises(api.DataError, match="was fitted on this GWAS"):
        api.validate([api.Model("clump", api.fit_clump(study)[0])], study)


def test_a_table_of_weights_serves_as_a_prior():
    afr, eur = (api.load_study(example_gwas(name), EXAMPLE / "panel" / name) for name in ("AFR", "EUR"))
    prior = api.Prior(api.chosen_weights(api.fit_joint(eur)))
    assert api.fit_brights(afr, {"EUR": prior}).facts["kappa"]["EUR"] > 0


def test_no_setting_is_silently_lost(tmp_path):
    cohort = api.open_genotypes(EXAMPLE / "cohort/AFR")
    with pytest.raises(api.UsageError, match="ld_keep applies"):
        api.load_study(example_gwas("AFR"), cohort, api.StudySettings(ld_keep="people"))
    with pytest.raises(api.DataError, match="absent"):
        api.load_study(example_gwas("AFR"), EXAMPLE / "panel/AFR", api.S4StudySettings(ld_keep_x=f"{tmp_path}/absent"))
    people = api.read_phenotypes(EXAMPLE / "pheno/AFR_tune.tsv", cohort.people, api.TraitSettings(trait="height"))
    with pytest.raises(api.UsageError, match="give it to read_phenotypes"):
        api.validate([], people, genotypes=cohort, settings=api.ValidateSettings(group="sex"))

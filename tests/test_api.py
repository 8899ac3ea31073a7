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

from dataclasses import dataclass

from prstool.cli.shared import Out, StudyFiles
from prstool.methods.joint.settings import JointSettings, JointStudySettings


@dataclass(frozen=True, kw_only=True)
class JointFiles(JointStudySettings, StudyFiles):
    """As `StudyFiles`, with the defaults of joint."""


def command(out: Out, inputs: dict[str, JointFiles], settings: JointSettings) -> None:
    """Fit one Bayesian model to the GWAS of one to five populations. It learns its own parameters, and writes the
    target's weights to NAME.weights.tsv and every population's, for `validate`, to NAME.models.

    Example: prstool joint --sumstats EUR=gwas/height.EUR.glm.linear.gz --ld EUR=panel/EUR \
--sumstats AFR=gwas/height.AFR.glm.linear.gz --ld AFR=panel/AFR --target AFR --out joint
    """
    from prstool.cli.fitting import write_fit
    from prstool.io.outputs import staged_outputs
    from prstool.io.weights.files import write_weights
    from prstool.methods.joint.fit import fit_joint

    populations = settings.target_first(list(inputs))
    with staged_outputs(out, "weights.tsv") as outputs:
        studies = {population: inputs[population].load() for population in populations}
        candidates = fit_joint(studies, settings)
        learned_on = str(sorted(inputs[populations[0]].chr))  # runs on other chromosomes are no shards of this one
        write_fit(outputs, candidates, studies, settings, {"--chr": learned_on})
        write_weights(candidates.weights_of(0), outputs.path("weights.tsv"))

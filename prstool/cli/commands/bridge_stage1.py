from prstool.cli.shared import Out, StudyFiles
from prstool.methods.bridge.settings import Stage1Settings


def command(out: Out, files: StudyFiles, settings: Stage1Settings) -> None:
    """BridgePRS stage 1: candidate models from one population's GWAS, in NAME.models.

    Example: prstool bridge-stage1 --sumstats gwas/height.EUR.glm.linear.gz --ld panel/EUR --role base --out EUR
    """
    from prstool.cli.fitting import write_fit
    from prstool.io.outputs import staged_outputs
    from prstool.methods.bridge.stage1 import fit_bridge_stage1

    with staged_outputs(out) as outputs:
        study = files.load()
        write_fit(outputs, fit_bridge_stage1(study, settings), study, settings)

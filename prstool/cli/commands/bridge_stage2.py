from typing import Annotated

import typer

from prstool.cli.shared import Out, StudyFiles
from prstool.methods.bridge.settings import Stage2Settings


def command(
    base: Annotated[list[str], typer.Option(help="The base's stage-1 models, or each shard.", metavar="FOLDER")],
    base_tuning: Annotated[str, typer.Option(help="What validate wrote for them: NAME.tuning.tsv.", metavar="FILE")],
    out: Out,
    files: StudyFiles,
    settings: Stage2Settings,
) -> None:
    """BridgePRS stage 2: candidate models for the target, with the base's posterior as prior, in NAME.models.

    Example: prstool bridge-stage2 --base EUR.models --base-tuning prior.tuning.tsv
    --sumstats gwas/height.AFR.glm.linear.gz --ld panel/AFR --fst 0.15 --out EUR-AFR
    """
    from prstool.cli.fitting import write_fit
    from prstool.core.errors import UsageError
    from prstool.io.models import read_models
    from prstool.io.outputs import staged_outputs
    from prstool.io.tuning import best_candidate
    from prstool.methods.bridge.stage2 import fit_bridge_stage2

    with staged_outputs(out) as outputs:
        model, *others = read_models(base, files.chr)
        if others:
            raise UsageError("--base takes one fit. Run bridge-stage2 once for each base, and validate them together.")
        prior = best_candidate(base_tuning, model)
        study = files.load()
        candidates = fit_bridge_stage2(model, prior, study, settings)
        write_fit(outputs, candidates, study, settings, {"base fit": model.fit, "base candidate": str(prior)})

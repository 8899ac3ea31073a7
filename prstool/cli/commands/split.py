from prstool.cli.shared import Out, StudyFiles
from prstool.evaluate.summary.settings import SplitSettings


def command(out: Out, files: StudyFiles, settings: SplitSettings) -> None:
    """Split a GWAS into NAME.train.tsv, to fit models on, and NAME.tune.tsv, for validate --tune-sumstats.

    Example: prstool split --sumstats gwas/height.AFR.glm.linear.gz --ld panel/AFR --out AFR
    """
    from prstool.evaluate.summary.files import write_split
    from prstool.evaluate.summary.split import split_study
    from prstool.io.outputs import staged_outputs

    with staged_outputs(out) as outputs:
        study = files.load()
        write_split(outputs, study, *split_study(study, settings))
        outputs.dropped(study.dropped)

from dataclasses import dataclass

from prstool.cli.shared import Out, StudyFiles
from prstool.methods.s4.settings import S4Settings, S4StudySettings


@dataclass(frozen=True, kw_only=True)
class S4Files(S4StudySettings, StudyFiles):
    """As `StudyFiles`, with the options and defaults of S4."""


def command(out: Out, inputs: dict[str, S4Files], settings: S4Settings) -> None:
    """Select variants and shrink their effects over a grid of priors, and write NAME.models for `validate`.

    Repeat --sumstats POP=FILE and --ld POP=PATH for S4-Multi, which fits their meta-analysis.

    Example: prstool s4 --sumstats gwas/height.EUR.glm.linear.gz --ld panel/EUR --out s4
    """
    from prstool.cli.fitting import write_fit
    from prstool.io.outputs import staged_outputs
    from prstool.methods.s4.fit import fit_s4

    with staged_outputs(out) as outputs:
        studies = {population: files.load() for population, files in inputs.items()}
        write_fit(outputs, fit_s4(studies, settings), studies, settings)

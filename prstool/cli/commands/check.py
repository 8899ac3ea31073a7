from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated

import typer

from prstool.core.errors import UsageError
from prstool.core.settings import Settings, like
from prstool.io.paths import STANDARD_STREAM
from prstool.ld.settings import StudyInputs, StudySettings


@dataclass(frozen=True, kw_only=True)
class _OptionalInputs(Settings):
    """Inputs"""

    sumstats: str = like(StudyInputs, "sumstats", default="")
    ld: str = like(StudyInputs, "ld", default="")


@dataclass(frozen=True, kw_only=True)
class CheckedFiles(StudySettings, _OptionalInputs):
    """A study whose files are optional, as a config may name them instead."""


def command(
    inputs: dict[str, CheckedFiles],
    config: Annotated[str | None, typer.Argument(help="The config of a run, in place of --sumstats and --ld.")] = None,
    out: Annotated[str | None, typer.Option(help="Also write NAME.dropped.tsv and NAME.log.", metavar="NAME")] = None,
) -> None:
    """Read the inputs as a fit would, and print what was understood, what is left out and what a run will need.

    Example: prstool check --sumstats gwas/height.AFR.glm.linear.gz --ld panel/AFR
    """
    if bool(config) == bool(inputs) or not all(files.ld for files in inputs.values()):
        raise UsageError("Give either a config, or --sumstats and --ld.")

    from prstool.cli.app import check_command_lines
    from prstool.io.outputs import staged_outputs
    from prstool.pipeline.check import Inputs, check_config, check_studies
    from prstool.pipeline.config import read_config
    from prstool.pipeline.plan import make_plan

    run = read_config(config) if config else None
    check_command_lines(step.argv for step in (make_plan(run) if run else ()))
    given = {name: Inputs(files.sumstats, files.ld, files) for name, files in inputs.items()}
    with staged_outputs(out) if out and out != STANDARD_STREAM else nullcontext() as outputs:
        for section in check_config(run) if run else check_studies(given):
            print(section, flush=True)
            if outputs and section.dropped is not None:
                outputs.table("dropped.tsv", section.dropped)

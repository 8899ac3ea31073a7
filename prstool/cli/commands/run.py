import json
from typing import Annotated

import typer


def command(
    config: Annotated[str, typer.Argument(help="TOML file that names the populations and their files.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan as a shell script, and stop.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the plan as JSON, and stop.")] = False,
    shards: Annotated[bool, typer.Option("--shards", help="Cut each fit that allows it by chromosome.")] = False,
) -> None:
    """Fit every method of a config, tune and combine them, and write the final weights and a report.

    A step whose inputs and options have not changed since the last run is skipped.

    Example: prstool run example.toml
    """
    from prstool.cli.app import check_command_lines, execute
    from prstool.cli.console import messages
    from prstool.core.progress import log
    from prstool.io.reuse import reusing_inputs
    from prstool.pipeline.config import read_config
    from prstool.pipeline.plan import check_people, describe_plan, make_plan, plan_as_shell
    from prstool.pipeline.runner import run_plan

    with reusing_inputs():
        settings = read_config(config)
        steps = make_plan(settings, shards)
        check_command_lines(step.argv for step in steps)
        check_people(settings)
        if as_json:
            print(json.dumps(list(describe_plan(settings, steps)), indent=1))
        elif dry_run:
            print(plan_as_shell(settings, steps))
        else:
            with messages(settings.out / "run.log", quiet=False):
                if code := run_plan(steps, settings.out / "steps", execute):
                    raise typer.Exit(code)
                log.info(f"The final weights are in {settings.out / 'final.weights.tsv'}")

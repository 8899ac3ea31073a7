"""The `prstool` command: finds the subcommand, runs it under its limits and log, and sets the exit code."""

import ctypes
import gc
import inspect
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from prstool import __version__
from prstool.cli.console import messages
from prstool.cli.options import arguments, named_paths, refuse_repeats, typer_parameters
from prstool.cli.shared import Running
from prstool.core import resources
from prstool.core.errors import PrstoolError, UsageError
from prstool.core.progress import log
from prstool.io.paths import STANDARD_STREAM, inputs_in_use, refuse_overwriting

# Each command is the function `command` in the module of its name under cli/commands.
COMMANDS = {
    "Start here": {
        "example": "Write a small data set and a config that runs it.",
        "check": "Catch a bad input in seconds, before the long run.",
        "run": "Go from a config to final weights and a report.",
    },
    "Prepare": {
        "ld": "Make an LD cache from a genotype panel.",
        "split": "Split a GWAS in two, to tune without individuals.",
    },
    "Fit": {
        "joint": "One Bayesian model for all ancestries; needs no tuning.",
        "bridge-stage1": "BridgePRS in one population.",
        "bridge-stage2": "BridgePRS from a base population to the target.",
        "s4": "S4 and S4-Multi: select and shrink.",
        "brights": "BRIGHT and lassosum from summary statistics.",
        "brighti": "BRIGHT from individuals' genotypes.",
        "clump": "LD clumps, and clump-and-threshold models.",
    },
    "Tune and apply": {
        "validate": "Tune and combine models, and measure their accuracy.",
        "score": "Score people with a weights file.",
    },
}
_LIBRARY_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS")


def main() -> None:
    _tune_process()
    code = execute(sys.argv[1:])
    gc.freeze()  # spares the exit a last search of every object
    sys.exit(code)


def _tune_process() -> None:
    """Two defaults that cost a short command a fifth of its time. They are the process's, so the API leaves them."""
    gc.set_threshold(200_000)  # imports make many objects and few cycles
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):  # reuse freed buffers, in place of new pages
        trim_threshold, mmap_threshold = -1, -3
        set_option(trim_threshold, 2**27)
        set_option(mmap_threshold, 2**25)


def execute(argv: Sequence[str], *, parse_only: bool = False) -> int:
    """Run one command line in this process and return its exit code."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_root)
    for panel, commands in COMMANDS.items():
        for name, summary in commands.items():
            # Only the command asked for is loaded, which keeps the start fast.
            function = _entry_point(name, argv, parse_only) if name in argv[:1] else lambda: None
            app.command(name, short_help=summary, rich_help_panel=panel, no_args_is_help=True)(function)
    try:
        app(list(argv), prog_name="prstool")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def check_command_lines(lines: Iterable[Sequence[str]]) -> None:
    """Stop at the first bad option, so that a late step's does not wait for the early steps."""
    for argv in lines:
        if code := execute(argv, parse_only=True):
            raise typer.Exit(code)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"prstool {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Polygenic scores that work across ancestries, from GWAS summary statistics."""


def _running(running: Running) -> None:
    """The options that every command has."""


def _entry_point(name: str, argv: Sequence[str], parse_only: bool) -> Callable[..., None]:
    command = import_module(f"prstool.cli.commands.{name.replace('-', '_')}").command

    def entry_point(**given: Any) -> None:
        try:
            refuse_repeats(argv, parameters)
            running: Running = arguments(_running, given)["running"]
            settings = arguments(command, given)
            if (out := given.get("out")) is not None and (out.endswith("/") or Path(out).name in ("", "..")):
                raise UsageError(f"--out is the start of the output files' names, such as {Path(out) / 'height'}.")
            if not parse_only:
                _run(lambda: command(**settings), argv, running, out, named_paths(given))
        except (PrstoolError, OSError) as error:  # raised before there was a log
            print(f"Error: {_describe(error)}", file=sys.stderr)
            raise typer.Exit(getattr(error, "exit_code", 1)) from None

    parameters = [*typer_parameters(command), *typer_parameters(_running)]
    entry_point.__doc__ = command.__doc__
    entry_point.__dict__["__signature__"] = inspect.Signature(parameters)
    entry_point.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return entry_point


def _run(
    command: Callable[[], None], argv: Sequence[str], running: Running, out: str | None, inputs: frozenset[Path]
) -> None:
    log_file = Path(f"{out}.log") if out not in (None, STANDARD_STREAM) else None
    if log_file:
        refuse_overwriting(log_file, inputs)
    with resources.resources(running.threads, running.memory), messages(log_file, running.quiet):
        # Libraries read these when they are first imported. All our parallel work runs on our own pool.
        os.environ.update(dict.fromkeys(_LIBRARY_THREADS, "1"), POLARS_MAX_THREADS=str(resources.threads()))
        log.debug(f"prstool {__version__}, {time.strftime('%Y-%m-%d %H:%M:%S')}, {resources.threads()} threads")
        log.debug(shlex.join(["prstool", *argv]))
        started, cpu = time.monotonic(), time.process_time()
        before = inputs_in_use.set(inputs)
        try:
            command()
        except BrokenPipeError:  # the reader, such as head, has all it wants
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (PrstoolError, OSError, MemoryError) as error:
            log.error(_describe(error))
            raise typer.Exit(getattr(error, "exit_code", 1)) from None
        finally:
            inputs_in_use.reset(before)
        log.debug(f"Finished in {time.monotonic() - started:.1f} s, using {time.process_time() - cpu:.1f} s of CPU")


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Ask for more, use fewer --threads, or run one chromosome at a time with --chr."
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return f"{where}{error.strerror or error}. Check the path, its permissions and the free space."
    return str(error)

"""Messages and progress: bars on a terminal, plain lines elsewhere, and everything in NAME.log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from prstool.core.progress import STATUS, log, progress_bar

PLAIN_PROGRESS_SECONDS = 30


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        label = f"{record.levelname.capitalize()}: " if record.levelno >= logging.WARNING else ""
        return label + record.getMessage()


class _Stderr(logging.Handler):
    """Looks stderr up at each message, as a progress bar redirects it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


@contextmanager
def messages(log_file: Path | None, quiet: bool) -> Iterator[None]:
    """Show and record the messages of one command. A step of `run` adds only its own log file."""
    with ExitStack() as undo:
        handlers: list[logging.Handler] = []
        if shown := next((handler for handler in log.handlers if isinstance(handler, _Stderr)), None):
            undo.callback(shown.setLevel, shown.level)
            shown.setLevel(max(shown.level, STATUS if quiet else logging.INFO))
        else:
            handlers.append(_Stderr(logging.WARNING if quiet else logging.INFO))
            bar = _terminal_bar if sys.stderr.isatty() and not quiet else _plain_bar
            undo.callback(progress_bar.reset, progress_bar.set(bar))
        if log_file:
            log_file.parent.mkdir(parents=True, exist_ok=True)
            handlers.append(logging.FileHandler(log_file, "w", encoding="utf-8", errors="replace"))
        undo.callback(log.setLevel, log.level)
        undo.callback(setattr, log, "propagate", log.propagate)
        log.propagate = False  # the bgen package gives the root logger a handler, which would repeat every message
        log.setLevel(logging.DEBUG)
        for handler in handlers:
            handler.setFormatter(_Formatter())
            log.addHandler(handler)
            undo.callback(handler.close)
            undo.callback(log.removeHandler, handler)
        yield


@contextmanager
def _terminal_bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    console = Console(stderr=True, markup=False, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=total)
        yield lambda: progress.advance(task)


@contextmanager
def _plain_bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    done, shown = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, shown
        done += 1
        if time.monotonic() - shown > PLAIN_PROGRESS_SECONDS:
            shown = time.monotonic()
            log.log(STATUS, f"{label}: {done / total:.0%}")

    yield advance

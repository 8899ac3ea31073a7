"""Options that several commands share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from prstool.core.settings import Settings, option
from prstool.ld.settings import StudyInputs, StudySettings

if TYPE_CHECKING:
    from prstool.ld.study import Study

Out = Annotated[
    str,
    typer.Option(
        "--out", metavar="NAME", help="Prefix of the output files; - sends the main table, if any, to stdout."
    ),
]


@dataclass(frozen=True, kw_only=True)
class Running(Settings):
    """Running"""

    threads: int | None = option(None, "Default: the scheduler's grant, else at most 4.", low=1, high=1024)
    memory: int | None = option(None, "Memory to stay within, in MB.", low=256, metavar="MB")
    quiet: bool = option(False, "Show only warnings and errors.")


@dataclass(frozen=True, kw_only=True)
class StudyFiles(StudySettings, StudyInputs):
    """A GWAS, its LD, and how to read them."""

    def load(self) -> "Study":
        from prstool.ld.study import load_study

        return load_study(self.sumstats, self.ld, self)

"""The methods that a config may name, and what a plan has to know of each."""

from dataclasses import dataclass
from typing import Literal

from prstool.core.settings import Settings
from prstool.evaluate.settings import ValidateSettings
from prstool.io.settings import MatchSettings
from prstool.ld.settings import CheckSettings, StudySettings, VariantSettings
from prstool.methods.bridge.settings import Stage1Settings, Stage2Settings
from prstool.methods.bright.settings import BrightiSettings, BrightsSettings, GroupFile, PriorScale
from prstool.methods.joint.settings import JointSettings, JointStudySettings
from prstool.methods.s4.settings import S4Settings, S4StudySettings
from prstool.methods.threshold.settings import ClumpSettings


@dataclass(frozen=True)
class Method:
    """`settings` are the classes that its table in a config takes. With `shards` it can be cut by chromosome.

    `reads` says how it takes its data: all the populations' GWAS alike; the target's GWAS or training people, with the
    other GWAS as priors; or one GWAS at a time, in BridgePRS's stages.
    """

    settings: tuple[type[Settings], ...]
    reads: Literal["every GWAS", "target GWAS", "target people", "in stages"] = "every GWAS"
    shards: bool = False


METHODS = {
    "bridge": Method((Stage1Settings, Stage2Settings, StudySettings), "in stages", shards=True),
    "s4": Method((S4Settings, S4StudySettings), shards=True),
    "brights": Method((BrightsSettings, GroupFile, PriorScale, StudySettings), "target GWAS"),
    "brighti": Method(
        (BrightiSettings, GroupFile, PriorScale, VariantSettings, MatchSettings, CheckSettings), "target people"
    ),
    "joint": Method((JointSettings, JointStudySettings)),
    "clump": Method((ClumpSettings, StudySettings), shards=True),
}
DEFAULT_METHODS = ("bridge", "s4", "brights", "joint", "clump")
VALIDATE_SETTINGS = (ValidateSettings, MatchSettings)
OPTION_TABLES = {name: method.settings for name, method in METHODS.items()} | {"validate": VALIDATE_SETTINGS}

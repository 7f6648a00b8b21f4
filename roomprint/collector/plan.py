"""The survey's channel plan: every WiFi channel on which a visit has heard something."""

import re
from collections.abc import Collection

from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.core.folder import PLAN_FILE, SurveyFolder

FREQUENCY = re.compile("[1-9][0-9]{2,4}")
HEADING = "# WiFi channels that every visit scans, in MHz. `collect` adds those that it finds in use.\n"


def load_plan(folder: SurveyFolder) -> set[int]:
    path = folder.path / PLAN_FILE
    if not path.is_file():
        return set()
    words = re.findall(r"[^\s,;]+", re.sub("#.*", "", path.read_text("utf-8-sig", errors="replace")))
    for word in words:
        if not FREQUENCY.fullmatch(word):
            raise RoomprintError(
                f"{path}: {word[:40]!r} is not a frequency in MHz, such as 2412. Mend or delete the file."
            )
    return set(map(int, words))


def extend_plan(folder: SurveyFolder, channels: Collection[int | None]) -> None:
    """Add to the plan as it is now, which another collector may have extended too."""
    plan = load_plan(folder)
    if new := {mhz for mhz in channels if mhz and FREQUENCY.fullmatch(str(mhz))} - plan:
        with replacing(folder.path / PLAN_FILE) as draft:
            draft.write_text(HEADING + "".join(f"{mhz}\n" for mhz in sorted(plan | new)), "utf-8")

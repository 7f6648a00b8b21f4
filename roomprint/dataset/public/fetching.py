"""Turning a public data set into a survey."""

import os
from dataclasses import replace

from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.core.folder import CREDIT_NAME, SurveyFolder
from roomprint.dataset.importing.identity import unseen, with_ids
from roomprint.dataset.importing.importer import Imported
from roomprint.dataset.importing.options import ImportOptions
from roomprint.dataset.public.catalogue import DATA_SETS, PARTS, DataSet
from roomprint.dataset.public.download import obtain
from roomprint.dataset.public.recipes import RECIPES, Converted
from roomprint.labeling.site_file import save_site


def credit(data_set: DataSet) -> str:
    return f"{data_set.name}: {data_set.about}\nCredit: {data_set.credit}\nLicence: {data_set.licence}"


def _check_own_folder(folder: SurveyFolder, name: str) -> None:
    """Another building's readings must not slip into someone's own survey."""
    mark = folder.path / CREDIT_NAME
    if (folder.session_files() or folder.site_file.exists()) and not (
        mark.is_file() and mark.read_bytes().startswith(f"{name}:".encode())
    ):
        raise RoomprintError(f"{folder.path} holds another survey. Name a new folder, as in --survey {name}.")


def _write_site(folder: SurveyFolder, converted: Converted) -> None:
    plans = tuple(replace(plan, picture=folder.path / plan.picture) for plan in converted.site.plans)
    for plan in plans:
        with replacing(plan.picture) as draft:
            draft.write_bytes(converted.picture)
    save_site(folder.site_file, replace(converted.site, plans=plans))


def fetch(
    name: str,
    survey: str | os.PathLike[str],
    source: str | os.PathLike[str] | None = None,
    part: str | None = None,
) -> Imported:
    """Make a survey of a public data set, or of its `train` or `test` part.

    `source` stands in for the publisher: a folder, an archive, or an archive's address.
    """
    if name not in DATA_SETS:
        raise RoomprintError(f"There is no data set {name!r}. Choose from: {', '.join(DATA_SETS)}.")
    if part not in (None, *PARTS):
        raise RoomprintError(f"There is no part {part!r}. Choose from: {', '.join(PARTS)}.")
    folder, data_set = SurveyFolder(survey), DATA_SETS[name]
    folder.check_can_hold_sessions()
    _check_own_folder(folder, name)
    files = obtain(data_set, os.fspath(source) if source else None)
    converted = RECIPES[name](files, [part] if part else PARTS)
    offered = [with_ids(reads, ImportOptions()) for reads, _ in converted.tables if reads]
    added = unseen([(name, reads) for reads in offered], folder)
    with folder.adding(added):
        if added:
            with replacing(folder.path / CREDIT_NAME) as draft:
                draft.write_text(f"{credit(data_set)}\nConverted from {data_set.url}\n", "utf-8")
        if not folder.site_file.exists():
            _write_site(folder, converted)
    return Imported.count(offered, added, sum(dropped for _, dropped in converted.tables))

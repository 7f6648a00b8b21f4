"""Exporting a survey, as it is labelled now."""

import gzip
import os
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from roomprint.core.errors import RoomprintError
from roomprint.core.files import AnyPath, check_distinct, replacing
from roomprint.core.folder import KEY_NAME
from roomprint.core.text import counted
from roomprint.dataset.exporting.long_table import anchor_table, long_table
from roomprint.dataset.exporting.pseudonyms import Pseudonyms
from roomprint.dataset.exporting.tensors import write_tensors
from roomprint.dataset.windows import DEFAULT_READS, make_windows
from roomprint.labeling.survey import check_outside, load_survey

SUFFIXES = (".csv", ".csv.gz", ".npz")
GZIP_LEVEL = 4


def export_survey(
    survey: AnyPath,
    output: AnyPath | BinaryIO,
    *,
    transmitters: AnyPath | None = None,
    anonymize: bool = False,
    key: AnyPath | None = None,
    reads: int = DEFAULT_READS,
    stride: int = 1,
) -> str:
    """Write the long table (`.csv`, `.csv.gz` or an open file) or windows (`.npz`), and say what it holds.

    `transmitters` also writes the site's transmitter positions. A `key` file implies `anonymize`.
    """
    name = Path(output).name.lower() if isinstance(output, str | os.PathLike) else ".csv"
    if not name.endswith(SUFFIXES):
        raise RoomprintError(
            f"Cannot tell what to write to {output}. End its name in {' or '.join(SUFFIXES)}."
        )
    key_file = Path(key) if key else Path(survey, KEY_NAME)
    output_file = output if isinstance(output, str | os.PathLike) else None
    check_distinct(output_file, transmitters, key_file)
    check_outside(survey, output_file, transmitters)
    loaded = load_survey(survey)
    table, anchors = loaded.reads, loaded.site.transmitters
    if transmitters and not anchors:
        raise RoomprintError(f"{survey} has no transmitter positions. Leave out --transmitters.")
    if anonymize or key:
        if not key and not Path(survey).is_dir():
            raise RoomprintError("To anonymize a single session, name its survey's key file with --key.")
        pseudonyms = Pseudonyms(key_file)
        table, anchors = pseudonyms.of_reads(table), pseudonyms.of_anchors(anchors)
    with ExitStack() as stack:
        if transmitters:
            stack.enter_context(replacing(Path(transmitters))).write_bytes(anchor_table(anchors))
        if isinstance(output, str | os.PathLike):
            draft = stack.enter_context(replacing(Path(output)))
            if name.endswith(".npz"):
                write_tensors(windows := make_windows(table, reads, stride), draft)
                return (
                    f"{len(windows):,} windows of {reads} reads and {len(table.transmitters):,} transmitters"
                )
            output = stack.enter_context(draft.open("wb"))
        packed = name.endswith(".gz") and stack.enter_context(
            gzip.GzipFile("", "wb", GZIP_LEVEL, output, mtime=0)
        )
        (packed or output).writelines(long_table(table))
    return f"{counted(len(table.dbm), 'reading')} of {counted(len(table.sessions), 'session')}"

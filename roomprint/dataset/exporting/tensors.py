"""Writing windows as dense tensors in an `.npz` file, a batch at a time."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_UNPACKED_BYTES
from roomprint.core.reads import LABEL_COLUMNS
from roomprint.dataset.windows import Columns, Windows

DENSE = {"dbm": np.dtype(np.float32), "heard": np.dtype(bool), "scanned": np.dtype(bool)}


def _descriptions(windows: Windows, columns: Columns) -> dict[str, Any]:
    reads, ends = windows.reads, windows.ends
    arrays = {name: getattr(reads, name)[ends] for name in ("time", *LABEL_COLUMNS)}
    for name, field in (("session", "id"), ("device", "device"), ("origin", "origin")):
        arrays[name] = np.array([getattr(each, field) or "" for each in reads.sessions])[reads.session[ends]]
    arrays["present"] = np.arange(windows.length, 0, -1) <= windows.sizes[:, None]
    arrays["transmitters"] = np.array([each.id for each in columns.transmitters])
    return {name: array.astype(str) if array.dtype == object else array for name, array in arrays.items()}


def write_tensors(windows: Windows, path: Path) -> None:
    columns = Columns(sorted(windows.reads.transmitters, key=lambda each: each.id))
    shape = len(windows), windows.length, len(columns)
    size = shape[0] * shape[1] * shape[2] * sum(kind.itemsize for kind in DENSE.values())
    if size > MAX_UNPACKED_BYTES:
        raise RoomprintError(
            f"{shape[0]} windows of {shape[1]} reads and {shape[2]} transmitters take {size / 2**30:.1f} "
            f"GiB, and the limit is {MAX_UNPACKED_BYTES / 2**30:g} GiB. Raise --stride or lower --reads."
        )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in _descriptions(windows, columns).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)
        for name, kind in DENSE.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(
                    member, {"descr": kind.str, "fortran_order": False, "shape": shape}
                )
                for part in windows.chunks(columns):
                    member.write(getattr(part.batch(columns), name).astype(kind, copy=False).tobytes())

"""Indoor localization from WiFi and BLE signal strength. docs/api.md describes the names here.

Each loads on first use, so that importing roomprint costs nothing.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "core.errors": ("RoomprintError",),
    "core.records": ("Labels", "Read", "Reading", "Transmitter"),
    "core.reads": ("Reads",),
    "labeling.survey": ("Survey", "load_survey"),
    "collector.visit": ("record_visit",),
    "collector.replay": ("replay_visit",),
    "collector.clock": ("live_reads",),
    "dataset.importing.importer": ("import_files",),
    "dataset.importing.options": ("ImportOptions",),
    "dataset.exporting.exporter": ("export_survey",),
    "dataset.public.fetching": ("fetch",),
    "dataset.windows": ("Columns", "make_windows"),
    "dataset.twin": ("fit_twin",),
    "models.base": ("Settings",),
    "models.training": ("train",),
    "models.files": ("load_model", "save_model"),
    "models.onnx_export": ("export_onnx",),
    "locate.estimate": ("Estimate",),
    "locate.tracker": ("Tracker",),
    "locate.sources": ("locate_live", "locate_replay"),
    "benchmark.advice": ("advise",),
    "benchmark.options": ("Options",),
    "benchmark.run": ("run_benchmark",),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}

__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'roomprint' has no attribute {name!r}")
    return getattr(import_module(f"roomprint.{_HOME_OF[name]}"), name)

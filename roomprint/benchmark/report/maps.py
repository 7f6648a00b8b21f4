"""Coverage and error maps, on the floor plan where there is one."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Polygon
from PIL import Image

from roomprint.benchmark.report.drawing import FAINT, INK, Picture, finish, new_axes, shortened
from roomprint.benchmark.results import Results
from roomprint.core.text import printable

MAX_NAMES = 24
MAX_VECTOR_SPOTS = 300


def _building(floor: dict[str, Any]) -> Axes:
    axes = new_axes(xlabel="metres", aspect="equal")
    if plan := floor["plan"]:
        picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(plan["png"])), formats=["PNG"]))
        axes.imshow(picture, "gray", vmin=0, vmax=255, extent=plan["extent"], alpha=0.6)
    for name, outline in floor["rooms"]:
        axes.add_patch(Polygon(outline, fill=False, ec=FAINT, lw=0.8))
        if len(floor["rooms"]) <= MAX_NAMES:
            top = np.mean(outline, axis=0)[0], np.max(outline, axis=0)[1]
            label = shortened(printable(name))
            axes.annotate(
                label, top, (0, -4), textcoords="offset points", ha="center", va="top", size=9, zorder=5
            )
    axes.add_collection(
        LineCollection(
            floor["walls"], colors="#5b6673", linewidths=1.2 if len(floor["rooms"]) <= MAX_NAMES else 0.3
        )
    )
    return axes


def _map(floor: dict[str, Any], layer: str, unit: str, caption: str, **colours: Any) -> Picture:
    axes = _building(floor)
    x, y, value = np.array(floor[layer]).T
    size = np.clip(6000 / len(x), 14, 90)
    many = len(x) > MAX_VECTOR_SPOTS
    spots = axes.scatter(
        x, y, size, value, edgecolors=INK, linewidths=0.3, zorder=3, rasterized=many, **colours
    )
    if layer == "coverage" and len(floor["transmitters"]) <= MAX_NAMES:
        for alias, *at in floor["transmitters"]:
            axes.plot(*at, "^", c=INK, mec="white", ms=8, zorder=4)
            axes.annotate(alias, at, (5, 4), textcoords="offset points", size=9, zorder=5)
    axes.autoscale_view()
    shape = abs(np.ptp(axes.get_ylim()) / np.ptp(axes.get_xlim()))
    figure: Any = axes.figure
    figure.set_figheight(1.4 + 4.2 * min(shape, 1.1))
    axes.set_adjustable("datalim" if not floor["plan"] and shape < 0.2 else "box")
    figure.colorbar(spots, label=unit, location="bottom", aspect=40, shrink=0.8, pad=0.02)
    return finish(axes, caption if floor["number"] is None else f"Floor {floor['number']}. {caption}")


def floor_maps(results: Results) -> list[Picture]:
    floors, pictures = results.details["floors"], []
    levels = [level for floor in floors for *_, level in floor["coverage"]]
    errors = [error for floor in floors for *_, error in floor["error"]]
    for floor in floors:
        caption = "Coverage at the surveyed spots." + " Triangles are transmitters." * (
            0 < len(floor["transmitters"]) <= MAX_NAMES
        )
        unit = "mean of the three strongest levels, dBm"
        pictures.append(
            _map(floor, "coverage", unit, caption, cmap="viridis", vmin=min(levels), vmax=max(levels))
        )
        if floor["error"]:
            caption = f"Where {results.best['model']} goes wrong."
            top = max(0.1, float(np.quantile(errors, 0.97)))
            pictures.append(_map(floor, "error", "mean error, m", caption, cmap="YlOrRd", vmin=0, vmax=top))
    return pictures

"""What all figures share. Each is narrow enough for a phone, and is embedded as an inert image."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

OWN, TWIN, WRONG, FAINT, INK = "#1f6fb2", "#d9730d", "#c4262e", "#b8c0c9", "#1c2630"
WIDTH_IN = 4.8
STYLE: dict[str, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "roomprint",
    "font.size": 10.5,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#7a8694",
    "axes.axisbelow": True,
    "grid.color": "#e6eaee",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


class Picture(NamedTuple):
    caption: str
    uri: str


@contextmanager
def report_style() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        yield


def new_axes(height_in: float = 3.3, **settings: Any) -> Axes:
    return Figure((WIDTH_IN, height_in)).add_subplot(**settings)


def finish(axes: Axes, caption: str) -> Picture:
    figure = axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(svg := io.BytesIO(), format="svg", dpi=160, metadata={"Date": None})
    return Picture(caption, "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode())


def shortened(name: str, most: int = 16) -> str:
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-(most // 2 - 1) :]}"

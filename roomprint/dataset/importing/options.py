"""What a file cannot say about itself. Free of pandas, so that `--help` is instant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from roomprint.core.errors import RoomprintError
from roomprint.core.records import DEFAULT_INTERVAL_S
from roomprint.core.text import check_storable

FORMATS = ("long", "wide", "find3", "whereami", "pcap")

SCALES = {
    "dbm": (1.0, 0.0),
    "percent": (0.5, -100.0),
    "nmcli": (0.6, -100.0),
    "iwlist": (1.0, -110.0),
    "unsigned": (-1.0, 0.0),
}
"""dBm = slope * value + offset."""

SCALE_HELP = (
    "--scale percent (Windows and macOS: q/2 - 100), nmcli (0.6 q - 100), iwlist (q - 110) "
    "or unsigned (dBm without the minus sign)"
)

SECONDS_PER = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
TIME_UNITS = (*SECONDS_PER, "excel")


@dataclass(frozen=True)
class ImportOptions:
    """Each field is the `roomprint import` flag of that name. None leaves a choice to the file."""

    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's name for one of ours, as in {"rssi": "Strength"}."""
    ignore: Sequence[str] = ()
    """Columns to leave out; `*` matches anything."""
    header: Sequence[str] = ()
    """Column names for a table that has none."""
    sheet: str | None = None
    encoding: str | None = None
    scale: str | None = None
    unheard: float | None = None
    """The value that stands for no reading. NaN says that none does."""
    time_unit: str | None = None
    time_format: str | None = None
    room: str | None = None
    device: str | None = None
    prefix: str = ""
    interval: float = DEFAULT_INTERVAL_S

    def __post_init__(self) -> None:
        if isinstance(self.ignore, str):  # or each of its letters would name a column
            object.__setattr__(self, "ignore", [self.ignore])
        if isinstance(self.header, str):
            object.__setattr__(self, "header", self.header.split(",") if self.header else ())
        if isinstance(self.unheard, str):
            try:
                object.__setattr__(self, "unheard", float(self.unheard.lower().replace("none", "nan")))
            except ValueError:
                raise RoomprintError(
                    f"The unheard level is a number or none, not {self.unheard!r}."
                ) from None
        for name, choices in (("format", FORMATS), ("scale", SCALES), ("time_unit", TIME_UNITS)):
            if (value := getattr(self, name)) not in (None, *choices):
                raise RoomprintError(f"There is no {name} {value!r}. Choose from: {', '.join(choices)}.")
        if not 0.001 <= self.interval <= 3600:
            raise RoomprintError(f"The interval is 0.001 to 3600 seconds, not {self.interval}.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError) as error:
            raise RoomprintError(f"There is no encoding {self.encoding!r}. Try cp1252 or utf-16.") from error
        check_storable(self.device, "device")
        check_storable(self.prefix, "session")

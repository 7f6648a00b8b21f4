"""What a radio back end owes the scan clock."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from enum import Enum
from typing import ClassVar

from roomprint.core.errors import RoomprintError
from roomprint.core.records import Channels, Origin, Radio, Read


class Reason(Enum):
    NO_RADIO = "no radio"
    OFF = "switched off"
    DENIED = "not permitted"
    NOT_INSTALLED = "not installed"
    UNSUPPORTED = "not on this system"
    SILENT = "silent"


class RadioUnavailableError(RoomprintError):
    def __init__(self, reason: Reason, cause: str, remedy: str) -> None:
        super().__init__(reason, cause, remedy)
        self.reason, self.cause, self.remedy = reason, cause, remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


NOTHING_YET = Read((), channels=())


def all_covered(channel_sets: Iterable[Channels]) -> Channels:
    covered: set[int] = set()
    for channels in channel_sets:
        if channels is None:
            return None
        covered.update(channels)
    return tuple(sorted(covered))


class Backend(ABC):
    """A source of fresh readings. Its library is imported only once it is chosen."""

    name: ClassVar[str]
    radio: ClassVar[Radio]
    origin: Origin = "recorded"

    def focus(self, channels: Collection[int], interval: float, sweep: bool) -> None:  # noqa: B027
        """Before `start`: the channels known to be busy (MHz), the tick, and whether to look for more first.

        Only back ends that can choose their channels need it.
        """

    @abstractmethod
    def start(self) -> None:
        """Open the radio, or raise `RadioUnavailableError`."""

    @abstractmethod
    def poll(self, deadline: float) -> Read:
        """The readings heard since the last poll, each given once, by `time.monotonic()` of `deadline`.

        A scan slower than a tick stays in flight, and the polls meanwhile return `Read((), channels=())`,
        as BLE always does for its channels. Raises `RadioUnavailableError` if the radio goes away.
        """

    @abstractmethod
    def stop(self) -> None:
        """Release the radio. Safe to call after a failed `start`."""

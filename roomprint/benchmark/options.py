"""What a benchmark compares, and within which bounds."""

from dataclasses import dataclass, field

from roomprint.core.errors import RoomprintError
from roomprint.dataset.splits import DEFAULT_FOLDS, SPLITS
from roomprint.models.base import Settings
from roomprint.models.registry import MODELS

DEFAULT_MAX_READINGS = 600_000


@dataclass(frozen=True)
class Options:
    models: tuple[str, ...] = tuple(MODELS)
    splits: tuple[str, ...] = ()
    """The first gives the headline, unless there is a test survey. Default: by visit, or that survey."""
    folds: int = DEFAULT_FOLDS
    stride: int = 1
    """Reads between one training window and the next."""
    max_readings: int = DEFAULT_MAX_READINGS
    """A larger survey's sessions are thinned to about this many readings in all; 0 keeps every one."""
    twin: bool = True
    show_addresses: bool = False
    settings: Settings = field(default_factory=Settings)

    def __post_init__(self) -> None:
        for name in ("models", "splits"):
            given = getattr(self, name)
            text = given if isinstance(given, str) else ",".join(given)
            object.__setattr__(self, name, tuple(text.lower().replace(",", " ").split()))
        for kind, names, known in (("model", self.models or ("",), MODELS), ("split", self.splits, SPLITS)):
            if unknown := [name for name in names if name not in known]:
                raise RoomprintError(f"There is no {kind} {unknown[0]!r}. Choose from: {', '.join(known)}.")

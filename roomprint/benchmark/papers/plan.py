"""What a reproduction is asked to do, and what it hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from roomprint.labeling.survey import Survey

type Row = dict[str, Any]


@dataclass(frozen=True)
class Request:
    quick: bool = False
    epochs: int | None = None
    """Train every network this long, instead of as long as the paper's page in the docs says."""
    surveys: Mapping[str, Survey] = field(default_factory=dict)
    seed: int = 0
    device: str = "cpu"


def matching(rows: list[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row.get(key) == value for key, value in wanted.items())]

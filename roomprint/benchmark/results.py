"""A finished benchmark: the rows of results.json, and the details that the report draws."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing

type Row = dict[str, Any]

FORMAT_VERSION = 1
ROWS_FILE, DETAILS_FILE = "results.json", "details.json"


def origin_word(origins: Iterable[str]) -> str:
    """What to call data of these origins. Only what was measured in a building is real."""
    kinds = {origin if origin in ("emulated", "simulated") else "real" for origin in origins}
    made_up = " and ".join(sorted(kinds - {"real"}))
    return f"partly {made_up}" if made_up and "real" in kinds else made_up or "real"


@dataclass(frozen=True, eq=False)
class Results:
    rows: list[Row]
    """Exactly one for each model, data and split."""
    details: dict[str, Any]

    @property
    def split(self) -> str:
        """The split that gives the headline."""
        return str(self.details["split"])

    @property
    def origin(self) -> str:
        return origin_word(self.details["survey"]["origins"])

    @property
    def by_position(self) -> bool:
        """Whether the survey has only positions, so that metres count and grid cells do not."""
        return bool(self.details["survey"]["cell_size"])

    def row(self, model: str, data: str = "recorded", split: str | None = None) -> Row | None:
        wanted = model, data, split or self.split
        return next((row for row in self.rows if (row["model"], row["data"], row["split"]) == wanted), None)

    @property
    def ranking(self) -> list[Row]:
        """The headline split's rows for the survey's own data, the best model first."""

        def merit(row: Row) -> tuple[float, float]:
            error = float("inf") if row["mean_error_m"] is None else row["mean_error_m"]
            return (error, -row["accuracy"]) if self.by_position else (-row["accuracy"], error)

        rows = (row for row in self.rows if (row["data"], row["split"]) == ("recorded", self.split))
        return sorted(rows, key=merit)

    @property
    def best(self) -> Row:
        return self.ranking[0]

    def save(self, folder: Path) -> None:
        details = orjson.dumps({"version": FORMAT_VERSION} | self.details, option=orjson.OPT_SERIALIZE_NUMPY)
        rows = orjson.dumps(self.rows, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
        with replacing(folder / ROWS_FILE) as rows_draft, replacing(folder / DETAILS_FILE) as details_draft:
            rows_draft.write_bytes(rows)
            details_draft.write_bytes(details)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Results:
        contents = []
        for file in (Path(folder) / ROWS_FILE, Path(folder) / DETAILS_FILE):
            try:
                contents.append(orjson.loads(file.read_bytes()))
            except (OSError, orjson.JSONDecodeError) as error:
                raise RoomprintError(
                    f"{file} is missing or damaged. Make it with `roomprint benchmark --out {folder}`."
                ) from error
        rows, details = contents
        if not isinstance(details, dict) or details.pop("version", None) != FORMAT_VERSION:
            raise RoomprintError(f"{folder} is from another version of roomprint. Run the benchmark again.")
        return cls(rows, details)

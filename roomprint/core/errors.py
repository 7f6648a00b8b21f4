"""Errors that a user can act on."""

from pathlib import Path


class RoomprintError(Exception):
    """A problem with the input or the machine. The message names the cause and the remedy."""


class DamagedSessionError(RoomprintError):
    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(path, line, cause)
        self.path, self.line, self.cause = path, line, cause

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {self.cause}. Mend or delete that line to use the session."


class UnsuitableSurveyError(RoomprintError):
    """The survey lacks what a model or a split needs. A benchmark skips that cell and quotes the message."""

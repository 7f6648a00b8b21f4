"""Text as people type it and as it is shown to them."""

import re

from roomprint.core.errors import RoomprintError


def check_storable(text: str | None, kind: str) -> None:
    """Arguments and file names may hold bytes that are not UTF-8, which no file of ours can."""
    if text and re.search("[\ud800-\udfff]", text):
        raise RoomprintError(f"{text!r} cannot name a {kind}. Give some text in UTF-8.")


def printable(text: str) -> str:
    """Spell out control characters, so that a room name or SSID cannot drive the terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def counted(number: int, noun: str, digits: str = ",") -> str:
    return f"{number:{digits}} {noun}{'s' * (number != 1)}"


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, or in the kind and number of spaces between words."""
    return " ".join(name.casefold().split())

"""Text in a spreadsheet cell: tidied on the way in, and kept from running as a formula on the way out."""

import unicodedata

FORMULA_STARTS = ("=", "+", "-", "@")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip("\0").strip())


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    return bare.startswith(FORMULA_STARTS) or text != tidy(text) or bare != tidy(bare)


def to_cell(text: str) -> str:
    """A leading apostrophe marks text that a spreadsheet would run, or that `from_cell` would tidy."""
    return f"'{text}" if _needs_guard(text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else tidy(cell)

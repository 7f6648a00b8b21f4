"""The lines of a JSON file that grows by appending, and that people mend in an editor."""

import codecs

import orjson

from roomprint.core.limits import MAX_LINE_BYTES


def is_json(line: bytes) -> bool:
    try:
        orjson.loads(line)
    except orjson.JSONDecodeError:
        return False
    return True


def without_mark(start: bytes) -> bytes:
    """Notepad puts a byte-order mark before the first line."""
    return start.removeprefix(codecs.BOM_UTF8)


def whole_lines(text: bytes) -> list[bytes]:
    *lines, last = text.split(b"\n")
    # A crash tears the last line. An editor may only have dropped its newline.
    return [*lines, last] if len(last) > MAX_LINE_BYTES or (last and is_json(last)) else lines

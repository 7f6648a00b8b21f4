"""One spelling for hardware addresses, so that imported and collected readings agree."""

import re

# Only colons may drop leading zeros. nmcli escapes them in its terse output.
_COLONS = re.compile(r"[0-9a-f]{1,2}(\\?:[0-9a-f]{1,2}){5}:?")
_GROUPED = re.compile(
    r"[0-9a-f]{2}([-._ ][0-9a-f]{2}){5}|[0-9a-f]{4}([-.]?[0-9a-f]{4}){2}|[0-9a-f]{6}-[0-9a-f]{6}"
)
_INVISIBLE = "\u200b\u200e\u200f\u202a\u202c\ufeff"
"""Marks that come along with an address copied from a web page or a Windows dialog."""


def mac_address(text: str) -> str | None:
    """In lower case with colons, if the text is one."""
    text = text.strip(_INVISIBLE).lower()
    if _COLONS.fullmatch(text):
        return ":".join(octet.zfill(2) for octet in re.findall(r"\w+", text))
    if _GROUPED.fullmatch(text):
        return bytes.fromhex(re.sub("[-._ ]", "", text)).hex(":")
    return None


def normal_id(text: str) -> str:
    """A MAC address in its one spelling; any other transmitter id as it is."""
    return mac_address(text) or text

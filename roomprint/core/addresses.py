"""One spelling for hardware addresses, so that imported and collected readings agree."""

import re

_SEPARATED = re.compile(r"[0-9a-f]{1,2}(:[0-9a-f]{1,2}){5}:?|[0-9a-f]{2}(-[0-9a-f]{2}){5}", re.IGNORECASE)
_PACKED = re.compile(r"[0-9a-f]{4}(\.?[0-9a-f]{4}){2}", re.IGNORECASE)


def normal_id(text: str) -> str:
    """A MAC address in lower case with colons; any other transmitter id as it is."""
    if _SEPARATED.fullmatch(text):
        return ":".join(octet.zfill(2) for octet in re.findall(r"\w+", text.lower()))
    if _PACKED.fullmatch(text):
        return bytes.fromhex(text.replace(".", "")).hex(":")
    return text

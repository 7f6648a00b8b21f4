"""Users' text, made harmless where it is shown."""


def printable(text: str) -> str:
    """Spell out control characters, so that a room name or SSID cannot drive the terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)

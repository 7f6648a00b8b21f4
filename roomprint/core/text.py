"""Text as it is shown to people."""


def printable(text: str) -> str:
    """Spell out control characters, so that a room name or SSID cannot drive the terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def counted(number: int, noun: str, digits: str = ",") -> str:
    return f"{number:{digits}} {noun}{'s' * (number != 1)}"

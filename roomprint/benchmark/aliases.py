"""Names for transmitters that give no address or SSID away: either can be looked up on a map."""

import re

import numpy as np

from roomprint.benchmark.advice import address_and_name
from roomprint.core.reads import Reads
from roomprint.core.records import Transmitter

# Also as it appears inside a session id that an import made from a device's address.
HARDWARE_ADDRESS = r"(?:[0-9a-f]{2}[:_-]){5}[0-9a-f]{2}|(?=\d*[a-f])[0-9a-f]{12}"
ADDRESS = re.compile(rf"(?<![0-9a-z])(?:{HARDWARE_ADDRESS})(?![0-9a-z])", re.IGNORECASE)
WORD = re.compile(r"\w+(?:[:./-]\w+)*")


class Aliases:
    """T1 is the transmitter heard most often, T2 the next, and so on."""

    def __init__(self, reads: Reads, show_addresses: bool = False) -> None:
        order = np.argsort(-np.bincount(reads.transmitter), kind="stable")
        self.commonest = [reads.transmitters[each] for each in order]
        self._alias = {each.id: f"T{rank}" for rank, each in enumerate(self.commonest, 1)}
        self._show = show_addresses

    def of(self, transmitter_id: str) -> str:
        return self._alias.get(transmitter_id, "unheard")

    def name(self, transmitter: Transmitter) -> str:
        """The alias, and with it the address and SSID if those were asked for."""
        alias = self.of(transmitter.id)
        return f"{alias} = {address_and_name(transmitter)}" if self._show else alias

    def hide_in(self, text: str, stand_in: str | None = None) -> str:
        """A sentence written elsewhere, with each transmitter's id replaced by its alias or `stand_in`."""

        def hidden(word: re.Match[str]) -> str:
            named = word[0] in self._alias and not word[0].isdigit()
            return stand_in or self._alias[word[0]] if named else word[0]

        return text if self._show else self.hide_addresses(WORD.sub(hidden, text))

    def hide_addresses(self, text: str) -> str:
        return text if self._show else ADDRESS.sub("(address)", text)

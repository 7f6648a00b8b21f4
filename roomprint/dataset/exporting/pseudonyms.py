"""Keyed pseudonyms. Without the key, trying every MAC address or known SSID reveals nothing."""

import hmac
import logging
import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.core.reads import Reads
from roomprint.labeling.site import Anchor

log = logging.getLogger(__name__)

KEY_BYTES = 32
SHORTEST_KEY_BYTES = 16


class Pseudonyms:
    def __init__(self, key_file: Path) -> None:
        """Makes the key on first use, so that later exports agree with this one."""
        if not key_file.exists():
            try:
                with replacing(key_file) as draft:
                    draft.write_text(secrets.token_hex(KEY_BYTES) + "\n")
            except OSError as error:
                raise RoomprintError(
                    f"Cannot make {key_file}: {error.strerror}. Name another with --key."
                ) from error
            log.info("Made the key %s. Keep it to yourself; later exports use it too.", key_file)
        self._key = key_file.read_bytes().strip()
        if len(self._key) < SHORTEST_KEY_BYTES:
            raise RoomprintError(
                f"The key in {key_file} is short enough to guess. Delete it to get a new one."
            )

    def _name(self, kind: str, text: str) -> str:
        return f"{kind}-{hmac.digest(self._key, f'{kind}:{text}'.encode(), 'sha256')[:8].hex()}"

    def of_reads(self, reads: Reads) -> Reads:
        """Session ids go too, since they often hold a device's or a person's name."""
        sessions = (
            replace(
                each,
                id=self._name("session", each.id),
                device=each.device and self._name("device", each.device),
            )
            for each in reads.sessions
        )
        transmitters = (
            each._replace(id=self._name("tx", each.id), name=each.name and self._name("ssid", each.name))
            for each in reads.transmitters
        )
        return replace(reads, sessions=tuple(sessions), transmitters=tuple(transmitters))

    def of_anchors(self, anchors: Mapping[str, Anchor]) -> dict[str, Anchor]:
        return {self._name("tx", name): anchor for name, anchor in anchors.items()}

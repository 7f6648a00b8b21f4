"""The URL of an MQTT broker. No message here quotes it, since it may hold a password."""

import os
import re
import socket
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from roomprint.core.errors import RoomprintError

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
PASSWORD_VARIABLE = "ROOMPRINT_MQTT_PASSWORD"
TLS_OPTIONS = ("ca", "cert", "key")
FORM = "mqtt://[USER[:PASSWORD]@]HOST[:PORT][/DEVICE], or mqtts:// for TLS"


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    device: str
    """What is being located, in the letters that Home Assistant allows in a topic."""
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)
    discovery: str = "homeassistant"
    ca: str | None = None
    cert: str | None = None
    key: str | None = None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_broker(url: str) -> Broker:
    prefix = re.match(r"([a-zA-Z]+)://", url := url.strip())
    scheme, rest = (prefix[1].lower(), url[prefix.end() :]) if prefix else ("mqtt", url)
    # Split at the last @ first: in a password, a bare / ? or # would make part of it pass for the host.
    credentials, _, address = rest.rpartition("@")
    user, _, password = map(unquote, credentials.partition(":"))
    try:
        parts = urlsplit(f"//{address}")
        port, options = parts.port, dict(parse_qsl(parts.query, strict_parsing=True))
        host = (parts.hostname or "").encode("idna").decode()
        (user + password).encode()
    except ValueError:
        host = ""
    if not host or scheme not in DEFAULT_PORTS:
        raise RoomprintError(f"The MQTT URL cannot be read. Its form is {FORM}.")
    if not options.keys() <= {"discovery", *(TLS_OPTIONS if scheme == "mqtts" else ())}:
        raise RoomprintError("The MQTT URL takes the option discovery, and with mqtts:// ca, cert and key.")
    if not re.fullmatch(r"[\w-]+(/[\w-]+)*", options.get("discovery", Broker.discovery)):
        raise RoomprintError("The discovery prefix may hold only letters, digits, _, - and /.")
    device = unquote(parts.path).strip("/") or socket.gethostname().partition(".")[0]
    return Broker(
        host,
        port or DEFAULT_PORTS[scheme],
        tls=scheme == "mqtts",
        device=re.sub(r"[^A-Za-z0-9_-]+", "_", device),
        user=user or None,
        password=password or os.environ.get(PASSWORD_VARIABLE),
        **options,
    )

"""Estimates published to an MQTT broker, announced so that Home Assistant makes sensors of them."""

import logging
import secrets
import ssl
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import orjson

from roomprint.core.errors import RoomprintError
from roomprint.locate.broker_url import PASSWORD_VARIABLE, Broker, parse_broker
from roomprint.locate.estimate import Estimate

log = logging.getLogger(__name__)

TIMEOUT_S = 5.0
KEEPALIVE_S = 30
RETRY_S = (1, 8)
REFRESH_S = 15.0
EXPIRE_S = 120
"""Home Assistant calls a sensor unavailable after this long without news, as when the radio is silent."""
BACKLOG = 1000

_OPTIONAL = {"enabled_by_default": False}
_METRES = {"unit_of_measurement": "m", "suggested_display_precision": 1} | _OPTIONAL
ESTIMATE_SENSORS: dict[str, dict[str, Any]] = {
    "confidence": {"unit_of_measurement": "%", "value_template": "{{ (value_json.confidence * 100) | int }}"},
    "x": {"value_template": "{{ value_json.x }}"} | _METRES,
    "y": {"value_template": "{{ value_json.y }}"} | _METRES,
    "floor": {"value_template": "{{ value_json.floor }}"} | _OPTIONAL,
}


def _topic(broker: Broker, leaf: str) -> str:
    return f"roomprint/{broker.device}/{leaf}"


def _discovery_messages(broker: Broker, once: bool) -> dict[str, bytes]:
    """The room has a topic of its own, so that automations on it fire only when it changes."""
    node = f"roomprint_{broker.device}"
    sensors: dict[str, dict[str, Any]] = {
        "room": {"state_topic": _topic(broker, "room"), "icon": "mdi:floor-plan"}
    }
    sensors |= {
        key: {"state_topic": _topic(broker, "estimate")} | own for key, own in ESTIMATE_SENSORS.items()
    }
    shared = {
        "availability_topic": _topic(broker, "availability"),
        **({} if once else {"expire_after": EXPIRE_S}),
        "device": {"identifiers": [node], "name": broker.device, "model": "roomprint"},
    }
    return {
        f"{broker.discovery}/sensor/{node}/{key}/config": orjson.dumps(
            {"name": key.capitalize(), "unique_id": f"{node}_{key}"} | own | shared
        )
        for key, own in sensors.items()
    }


def _tls_context(broker: Broker) -> ssl.SSLContext:
    ca, cert, key = (each and Path(each).expanduser() for each in (broker.ca, broker.cert, broker.key))
    try:
        context = ssl.create_default_context(cafile=ca)
        if cert:
            context.load_cert_chain(cert, key)
    except OSError as error:
        raise RoomprintError(
            f"The ca, cert or key file in the MQTT URL cannot be used: {error.strerror}. Name PEM files."
        ) from error
    return context


class MqttPublisher:
    """`with MqttPublisher(url) as mqtt: mqtt.publish(estimate)`. docs/mqtt.md has the URL and topics.

    Entering fails if the broker cannot be reached. Later outages are bridged: estimates made meanwhile are
    dropped, and the newest goes out on reconnecting. Hence QoS 0, since a resent room would be a stale one.

    With `once`, the answer stays valid after leaving, until a later run replaces it or fails.
    """

    def __init__(self, url: str, once: bool = False) -> None:
        try:
            from paho.mqtt import client, enums
        except ImportError as error:
            raise RoomprintError("MQTT needs an extra: pip install 'roomprint[mqtt]'") from error

        self._broker = broker = parse_broker(url)
        self._once = once
        self._client = client.Client(enums.CallbackAPIVersion.VERSION2, f"roomprint{secrets.token_hex(6)}")
        self._client.on_connect, self._client.on_disconnect = self._on_connect, self._on_disconnect
        self._client.on_message = self._on_home_assistant_status
        self._client.connect_timeout = TIMEOUT_S
        self._client.reconnect_delay_set(*RETRY_S)
        self._client.will_set(_topic(broker, "availability"), "offline", qos=1, retain=True)
        if broker.user:
            self._client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            self._client.tls_set_context(_tls_context(broker))
        self._lock = threading.Lock()
        self._answered = threading.Event()
        self._refusal: str | None = None
        self._connected = False
        self._latest: Estimate | None = None
        self._room_sent_at = 0.0
        self._count = 0

    def __enter__(self) -> Self:
        try:
            self._client.connect(self._broker.host, self._broker.port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise RoomprintError(
                f"The certificate of {self._broker} is not trusted: {error.verify_message}. "
                "For a private authority, add ?ca=FILE to the URL."
            ) from error
        except OSError as error:
            raise self._unreachable(error.strerror or str(error)) from error
        self._client.loop_start()
        self._answered.wait(TIMEOUT_S)
        if self._connected:
            log.info("Publishing to %s under %s.", self._broker, _topic(self._broker, ""))
            return self
        self.__exit__()
        if self._refusal:
            raise RoomprintError(
                f"The MQTT broker at {self._broker} refused us: {self._refusal}. "
                f"Check the user, and the password in the URL or in {PASSWORD_VARIABLE}."
            )
        raise self._unreachable("it did not accept the connection")

    def __exit__(self, *_: object) -> None:
        with self._lock:
            stays = self._once and self._latest is not None
            was_connected, self._connected, self._latest = self._connected, False, None
        # The broker's receipt for this last message covers all before it.
        delivered = was_connected and self._wait(
            self._client.publish(
                _topic(self._broker, "availability"), "online" if stays else "offline", 1, retain=True
            )
        )
        self._client.disconnect()
        self._client.loop_stop()
        if stays and not delivered:
            raise RoomprintError(f"The MQTT broker at {self._broker} went away before it had the answer.")

    def publish(self, estimate: Estimate) -> None:
        with self._lock:
            moved = self._latest is None or self._latest.word != estimate.word
            self._latest = estimate
            if not self._connected:
                return
            sent = self._send_estimate(estimate)
            if moved or time.monotonic() - self._room_sent_at > REFRESH_S:
                self._send_room(estimate)
        self._count += 1
        if self._count % BACKLOG == 0:  # a replay outruns the network
            self._wait(sent)

    @staticmethod
    def _wait(sent: Any) -> bool:
        with suppress(RuntimeError, ValueError):  # the connection has just gone, which its callback reports
            sent.wait_for_publish(TIMEOUT_S)
            return bool(sent.is_published())
        return False

    def _unreachable(self, cause: str) -> RoomprintError:
        return RoomprintError(
            f"No MQTT broker answers at {self._broker}: {cause}. "
            "Check the host and port, and whether it wants mqtt:// or mqtts://."
        )

    def _send_estimate(self, estimate: Estimate) -> Any:
        """A lone one is retained, since Home Assistant subscribes only after it has seen the announcement."""
        return self._client.publish(_topic(self._broker, "estimate"), estimate.to_json(), retain=self._once)

    def _send_room(self, estimate: Estimate) -> None:
        """Online only after the room, or the last run's retained room would pass for the present one."""
        self._client.publish(_topic(self._broker, "room"), estimate.word, retain=True)
        self._client.publish(_topic(self._broker, "availability"), "online", retain=True)
        self._room_sent_at = time.monotonic()

    def _announce(self) -> None:
        for topic, payload in _discovery_messages(self._broker, self._once).items():
            self._client.publish(topic, payload, retain=True)
        if self._latest:
            if self._once:
                self._send_estimate(self._latest)
            self._send_room(self._latest)

    def _on_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            if self._answered.is_set() and self._refusal != str(reason):
                log.warning("The MQTT broker at %s now refuses us: %s.", self._broker, reason)
            self._refusal = str(reason)
        else:
            if self._answered.is_set():
                log.info("The MQTT broker at %s is back.", self._broker)
            client.subscribe(f"{self._broker.discovery}/status")
            with self._lock:
                self._connected, self._refusal = True, None
                self._announce()
        self._answered.set()

    def _on_disconnect(self, *_: Any) -> None:
        if self._connected:
            log.warning("Lost the MQTT broker at %s. Trying again.", self._broker)
        self._connected = False
        self._answered.set()

    def _on_home_assistant_status(self, _client: Any, _data: Any, message: Any) -> None:
        if message.payload == b"online":
            with self._lock:
                self._announce()

"""Publishing to a real mosquitto on loopback."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from jinja2 import StrictUndefined, Template
from paho.mqtt.client import CallbackAPIVersion, Client

from roomprint.core.errors import RoomprintError
from roomprint.core.folder import SurveyFolder
from roomprint.locate.broker_url import parse_broker
from roomprint.locate.estimate import Estimate
from roomprint.locate.mqtt import MqttPublisher
from tests.scenes import small_home

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ.get('PATH')}{os.pathsep}/usr/sbin")
ROOM, ESTIMATE, AVAILABILITY = (f"roomprint/laptop/{leaf}" for leaf in ("room", "estimate", "availability"))
CONFIG = "homeassistant/sensor/roomprint_laptop/room/config"
PASSWORD = "s3cr/et#p@ss:?"


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Broker:
    """One port is open to all, for the test's own subscriber. Another takes the settings under test."""

    def __init__(self, folder):
        self.folder, self.open_port, self.port, self.process = folder, free_port(), free_port(), None
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"mqtt://{self.address}/laptop"

    def start(self, settings="allow_anonymous true"):
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
            f"listener {self.open_port} 127.0.0.1\nallow_anonymous true\n"
        )
        self.process = subprocess.Popen([MOSQUITTO, "-c", config], stderr=subprocess.DEVNULL)
        wait_for(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.open_port)) == 0

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @contextmanager
    def watching(self):
        """A client whose `heard` maps each topic to its payloads."""
        client = Client(CallbackAPIVersion.VERSION2)
        client.heard, subscribed = {}, []
        client.last = lambda topic: client.heard.get(topic, [None])[-1]
        client.on_message = lambda *call: client.heard.setdefault(call[2].topic, []).append(
            call[2].payload.decode()
        )
        client.on_subscribe = lambda *call: subscribed.append(True)
        client.connect("127.0.0.1", self.open_port)
        client.subscribe("#")
        client.loop_start()
        wait_for(lambda: subscribed)
        yield client
        client.disconnect()
        client.loop_stop()


@pytest.fixture
def broker(tmp_path):
    if not MOSQUITTO:
        pytest.skip("needs mosquitto")
    server = Broker(tmp_path)
    yield server
    server.kill()


@pytest.fixture(scope="module")
def locate(cli, tmp_path_factory):
    """The arguments that replay a survey whose room names would be wildcards in a topic."""
    folder = tmp_path_factory.mktemp("mqtt")
    SurveyFolder(folder / "survey").add(small_home(visits=2, rooms={"Küche/#": (2, 2), "+": (8, 8)}))
    cli("train", "--survey", folder / "survey", "--model", "knn", "-o", folder / "model")
    return ["locate", str(folder / "model"), "--replay", str(folder / "survey"), "--json"]


def estimate(room, known=True):
    return Estimate("live", time.time(), room, None, 0.9, known, None, None, None)


def test_locate_publishes_what_it_prints_and_announces_its_sensors(cli, locate, broker):
    broker.start()
    with broker.watching() as client:
        printed = cli(*locate, "--mqtt", broker.url).stdout.splitlines()
        wait_for(lambda: client.last(AVAILABILITY) == "offline")
    assert client.heard[ESTIMATE] == printed
    assert set(client.heard[ROOM]) >= {"Küche/#", "+"} and len(client.heard[ROOM]) < len(printed) / 4
    assert client.heard[AVAILABILITY][0] == "online"

    configs = {topic: json.loads(client.last(topic)) for topic in client.heard if topic.endswith("/config")}
    assert client.heard.keys() == {ROOM, ESTIMATE, AVAILABILITY, *configs}
    assert configs[CONFIG]["state_topic"] == ROOM
    assert len({each["unique_id"] for each in configs.values()}) == len(configs)
    for each in configs.values():
        assert each["availability_topic"] == AVAILABILITY and each["device"]["identifiers"]
        assert each["state_topic"] in (ROOM, ESTIMATE)

    templates = [each["value_template"] for each in configs.values() if "value_template" in each]
    last = json.loads(printed[-1])
    states = [Template(each, undefined=StrictUndefined).render(value_json=last) for each in templates]
    assert states == [str(int(last["confidence"] * 100)), str(last["x"]), str(last["y"]), "None"]


def retained(broker):
    """What a Home Assistant that subscribes only now is told."""
    with broker.watching() as client:
        client.publish("end", "")
        wait_for(lambda: "end" in client.heard)
    return {topic: client.last(topic) for topic in client.heard}


def test_the_answer_of_once_stays_until_a_run_fails(cli, locate, broker, tmp_path):
    broker.start()
    cli(*locate, "--mqtt", broker.url)
    before = retained(broker)
    assert ESTIMATE not in before and json.loads(before[CONFIG])["expire_after"] == 120

    printed = cli(*locate, "--once", "--mqtt", broker.url).stdout.strip()
    state = retained(broker)
    assert (state[AVAILABILITY], state[ESTIMATE]) == ("online", printed)
    assert state[ROOM] == json.loads(printed)["room"]
    assert not any("expire_after" in payload for payload in state.values())

    cli(*locate[:2], "--replay", tmp_path / "none", "--once", "--mqtt", broker.url, status=1)
    assert retained(broker)[AVAILABILITY] == "offline"


def test_a_lone_answer_that_is_lost_is_an_error(broker):
    broker.start()
    with pytest.raises(RoomprintError, match="went away"), MqttPublisher(broker.url, once=True) as mqtt:
        broker.kill()
        mqtt.publish(estimate("Hall"))


def test_a_restarted_broker_gets_everything_again_but_no_stale_rooms(broker):
    broker.start()
    with MqttPublisher(broker.url) as mqtt:
        mqtt.publish(estimate("Hall"))
        broker.kill()
        for room in ("Attic", "Kitchen"):
            mqtt.publish(estimate(room))
        broker.start()
        with broker.watching() as client:
            wait_for(
                lambda: client.last(AVAILABILITY) == "online" and client.last(CONFIG) and client.last(ROOM)
            )
            assert client.heard[ROOM] == ["Kitchen"]
            mqtt.publish(estimate("Kitchen", known=False))
            wait_for(lambda: client.last(ROOM) == "unknown")
            client.publish("homeassistant/status", "online")
            wait_for(lambda: len(client.heard[CONFIG]) == 2)


def test_leaving_while_the_broker_is_down_is_quiet(broker):
    broker.start()
    with MqttPublisher(broker.url) as mqtt:
        broker.kill()
        for _ in range(2000):
            mqtt.publish(estimate("Hall"))
    broker.start()
    with broker.watching() as client:
        time.sleep(1.5)  # a client left running would be back after a second
    assert not client.heard


def test_the_last_will_marks_a_killed_process_offline(broker):
    broker.start()
    script = f"""
from roomprint.locate.mqtt import Estimate, MqttPublisher
with MqttPublisher({broker.url!r}) as mqtt:
    mqtt.publish(Estimate("live", 0, "Hall", None, 1, True, None, None, None))
    input()
"""
    with (
        broker.watching() as client,
        subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as process,
    ):
        wait_for(lambda: client.last(AVAILABILITY) == "online")
        process.kill()
        wait_for(lambda: client.last(AVAILABILITY) == "offline")


def test_a_password_works_and_is_never_shown(cli, locate, broker, tmp_path, monkeypatch):
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "me", PASSWORD], check=True)
    broker.start(f"password_file {tmp_path / 'users'}")
    outputs = [cli(*locate, "--mqtt", f"mqtt://me:{PASSWORD}@{broker.address}").output]
    for url, cause in {
        f"mqtt://me:{PASSWORD}x@{broker.address}": "refused",
        f"mqtts://me:{PASSWORD}@{broker.address}": "mqtt:// or mqtts://",
        f"mqtt://me:{PASSWORD}@127.0.0.1:{free_port()}": "No MQTT broker",
        f"http://me:{PASSWORD}@{broker.address}": "cannot be read",
        "mqtt://me:s3cr": "cannot be read",
        f"mqtt://{broker.address}?password=s3cr": "takes the option",
    }.items():
        outputs.append(cli(*locate, "--mqtt", url, status=1).output)
        assert cause in outputs[-1]
    monkeypatch.setenv("ROOMPRINT_MQTT_PASSWORD", PASSWORD)
    outputs.append(cli(*locate, "--mqtt", f"mqtt://me@{broker.address}").output)
    assert not any("s3cr" in output for output in outputs)


def test_tls_checks_the_certificate(broker, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", *request.split(), *names, "-keyout", key, "-out", certificate], check=True)
    broker.start(f"allow_anonymous true\ncertfile {certificate}\nkeyfile {key}")
    with (
        broker.watching() as client,
        MqttPublisher(f"mqtts://{broker.address}/laptop?ca={certificate}") as mqtt,
    ):
        mqtt.publish(estimate("Hall"))
        wait_for(lambda: client.last(ROOM) == "Hall")
    for url, cause in {
        f"mqtts://{broker.address}": "not trusted",
        f"mqtts://localhost:{broker.port}?ca={certificate}": "not trusted",
        f"mqtts://{broker.address}?ca={tmp_path}/none": "cannot be used",
        f"mqtt://{broker.address}": "mqtt:// or mqtts://",
    }.items():
        with pytest.raises(RoomprintError, match=cause), MqttPublisher(url):
            pass


def test_urls():
    broker = parse_broker("MQTTS://a%40b:p%25w@[::1]/Ann's laptop/%23?discovery=ha/x")
    assert (broker.host, broker.port, broker.user, broker.password) == ("::1", 8883, "a@b", "p%w")
    assert (broker.device, broker.discovery) == ("Ann_s_laptop_", "ha/x") and "p%w" not in repr(broker)
    assert parse_broker("hub.local").port == 1883
    for url in (
        "",
        "mqtt://",
        "mqtt://a..b",
        "mqtt://hub:99999",
        "mqtt://hub?ca=x",
        "mqtt://hub?discovery=%23",
    ):
        with pytest.raises(RoomprintError):
            parse_broker(url)


def test_no_room_passes_for_a_state_of_home_assistant(broker):
    broker.start()
    with broker.watching() as client, MqttPublisher(broker.url) as mqtt:
        for each in (estimate("None"), estimate("unknown"), estimate("unknown", known=False)):
            mqtt.publish(each)
        wait_for(lambda: client.last(ROOM) == "unknown")
    assert client.heard[ROOM] == ["None (room)", "unknown (room)", "unknown"]

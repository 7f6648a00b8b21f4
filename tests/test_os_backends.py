"""The Windows and macOS back ends against doubles of the documented interfaces. No hardware is involved."""

import contextlib
import ctypes
import itertools
import logging
import struct
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.backends import macos, wlanapi
from roomprint.collector.backends.ble_identity import Identities
from roomprint.collector.backends.pywifi_ import WindowsPywifi
from roomprint.collector.backends.windows import Windows
from roomprint.collector.clock import live_reads
from roomprint.collector.visit import record_visit
from roomprint.core.beacons import EDDYSTONE_SERVICE
from roomprint.core.records import Transmitter
from roomprint.labeling.survey import load_survey

GUID, OTHER_GUID = bytes(range(16)), bytes(range(1, 17))
AP1, AP2, AP3 = (f"0a:00:00:00:00:0{number}" for number in (1, 2, 3))


def heard(backend, count):
    with live_reads(backend=backend, interval=0.05, patience=5) as live:
        readings = (reading for read in live for reading in read.readings)
        return list(itertools.islice(readings, count))


def refusal(backend):
    with pytest.raises(RadioUnavailableError) as caught:
        heard(backend, 1000)
    return caught.value


class WlanDouble:
    """wlanapi.dll, with memory laid out by the byte offsets of wlanapi.h and not by our structures."""

    def __init__(self, scans=()):
        self.scans, self.table = iter(scans), {}
        self.errors, self.allocated, self.open = {}, {}, False
        self.adapters = {OTHER_GUID: "USB stick", GUID: "Intel(R) Wi-Fi 6"}
        self.scanned_on = set()

    def hear(self, bssid, dbm, ssid=b"home", khz=2_412_000, age=0.0):
        entry = bytearray(360)
        struct.pack_into("<I32s", entry, 0, len(ssid), ssid)
        struct.pack_into("6s", entry, 40, bytes.fromhex(bssid.replace(":", "")))
        struct.pack_into("<iI", entry, 56, dbm, 99)
        struct.pack_into(
            "<Q", entry, 80, 0 if age is None else int((time.time() - age + 11_644_473_600) * 1e7) + 10
        )
        struct.pack_into("<I", entry, 92, khz)
        self.table[bssid] = bytes(entry)

    def _give(self, content, out):
        memory = ctypes.create_string_buffer(content)
        self.allocated[ctypes.addressof(memory)] = memory
        out[0] = ctypes.addressof(memory)
        return 0

    def WlanOpenHandle(self, version, reserved, negotiated, handle):
        self.open = "open" not in self.errors
        return self.errors.get("open", 0)

    def WlanCloseHandle(self, handle, reserved):
        self.open = False

    def WlanFreeMemory(self, memory):
        del self.allocated[memory.value]

    def WlanEnumInterfaces(self, handle, reserved, out):
        items = [
            struct.pack("<16s512sI", guid, name.encode("utf-16-le"), 1)
            for guid, name in self.adapters.items()
        ]
        return self._give(struct.pack("<II", len(items), 0) + b"".join(items), out)

    def WlanRegisterNotification(
        self, handle, source, ignore_duplicates, callback, context, reserved, before
    ):
        self.callback = callback
        return 0

    def WlanScan(self, handle, guid, ssid, elements, reserved):
        self.scanned_on.add(bytes(guid.contents))
        scan = next(self.scans, [])
        if isinstance(scan, int):
            return ctypes.c_int32(scan).value
        for fields in scan:
            self.hear(*fields)
        event = ctypes.create_string_buffer(struct.pack("II16sIP", 8, 7, bytes(guid.contents), 0, 0))
        self.callback(ctypes.cast(event, self.callback.argtypes[0]), None)
        return 0

    def WlanGetNetworkBssList(self, handle, guid, ssid, kind, secured, reserved, out):
        entries = b"".join(self.table.values())
        return self.errors.get("list") or self._give(
            struct.pack("<II", 8 + len(entries), len(self.table)) + entries, out
        )


@pytest.fixture
def wlan(monkeypatch):
    double = WlanDouble()
    monkeypatch.setattr(wlanapi, "load_library", lambda: double)
    yield double
    assert not double.allocated and not double.open


SCANS = [[(AP1, -50, "Küche\0".encode()), (AP2, -70, b"", 5_180_000)], 170, [], [(AP1, -51)], [(AP2, -70)]]


def test_windows_gives_each_reading_once_and_none_from_its_cache(wlan):
    wlan.hear(AP3, -40, age=1)
    wlan.scans = iter(SCANS)
    began = time.time()
    readings = heard(Windows("intel"), 4)
    assert [(each.transmitter.id, each.dbm) for each in readings] == [
        (AP1, -50),
        (AP2, -70),
        (AP1, -51),
        (AP2, -70),
    ]
    assert [each.transmitter for each in readings[:2]] == [
        (AP1, "wifi", 2412, "Küche\0"),
        (AP2, "wifi", 5180, None),
    ]
    assert all(began < each.time < time.time() for each in readings)
    assert wlan.scanned_on == {GUID}


@pytest.mark.parametrize(
    ("errors", "scans", "reason", "remedy"),
    [
        ({"list": 5}, [], Reason.DENIED, "ms-settings:privacy-location"),
        ({}, [5], Reason.DENIED, "ms-settings:privacy-location"),
        ({}, [[("00:00:00:00:00:00", -50)]], Reason.DENIED, "ms-settings:privacy-location"),
        ({}, [[(AP1, -50)], 0x80342002], Reason.OFF, "Switch it on"),
        ({"open": 1062}, [], Reason.NOT_INSTALLED, "wlansvc"),
        ({}, [[(AP1, -50, b"", 2_412_000, None)]], Reason.UNSUPPORTED, "driver"),
    ],
)
def test_windows_stops_with_the_setting_to_change(wlan, errors, scans, reason, remedy):
    wlan.errors, wlan.scans = errors, iter(scans)
    error = refusal(Windows())
    assert error.reason == reason and remedy in error.remedy


def test_windows_names_its_adapters(wlan):
    assert "USB stick, Intel(R) Wi-Fi 6" in refusal(Windows("Realtek")).remedy
    wlan.adapters = {}
    assert refusal(Windows()).reason == Reason.NO_RADIO


def test_consent_withdrawn_in_a_visit_keeps_what_was_heard(wlan, tmp_path):
    wlan.scans = iter([[(AP1, -50)], [(AP1, -52)], 5])
    with pytest.raises(RadioUnavailableError, match="consent"):
        record_visit(tmp_path, "Hall", backend=Windows(), interval=0.05)
    assert list(load_survey(tmp_path).reads.dbm) == [-50, -52]


def test_pywifi_on_windows_scans_the_adapter_chosen(wlan, monkeypatch):
    def interface(guid):
        pointer = ctypes.pointer(ctypes.create_string_buffer(guid, 16))
        return SimpleNamespace(
            name=lambda: wlan.adapters[guid], scan=lambda: wlan.WlanScan(None, pointer, None, None, None)
        )

    listing = SimpleNamespace(interfaces=lambda: list(map(interface, wlan.adapters)))
    monkeypatch.setitem(sys.modules, "pywifi", SimpleNamespace(PyWiFi=lambda: listing))
    wlan.hear(AP3, -40, age=1)
    wlan.scans = iter([SCANS[0], [], [(AP1, -51)]])
    assert [each.dbm for each in heard(WindowsPywifi("Intel"), 3)] == [-50, -70, -51]
    assert wlan.scanned_on == {GUID}


def test_pywifi_leaves_logging_alone():
    script = """
import logging
from roomprint.collector.backends.pywifi_ import _import_pywifi
_import_pywifi()
assert not logging.getLogger().handlers
logging.basicConfig(level=logging.INFO)
assert not logging.getLogger("pywifi").isEnabledFor(logging.ERROR)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def network(bssid, dbm, number=6, band=1):
    channel = SimpleNamespace(channelNumber=lambda: number, channelBand=lambda: band)
    return SimpleNamespace(
        bssid=lambda: bssid,
        rssiValue=lambda: dbm,
        ssidData=lambda: bssid and b"home",
        wlanChannel=lambda: channel,
    )


@pytest.fixture
def mac(monkeypatch):
    """CoreWLAN and CoreLocation as PyObjC presents them. A scan is a list of networks, or an error code."""
    state = SimpleNamespace(scans=iter(()), cache=None, on=True, consent=3, answer=3)

    def scan(name, hidden, error):
        result = next(state.scans, 16)
        result = result() if callable(result) else result
        return (None, SimpleNamespace(code=lambda: result)) if isinstance(result, int) else (result, None)

    interface = SimpleNamespace(
        powerOn=lambda: state.on,
        cachedScanResults=lambda: state.cache,
        scanForNetworksWithName_includeHidden_error_=scan,
    )
    client = SimpleNamespace(interface=lambda: interface, interfaceWithName_=lambda name: None)
    manager = SimpleNamespace(
        requestWhenInUseAuthorization=list, startUpdatingLocation=list, stopUpdatingLocation=list
    )
    managers = SimpleNamespace(
        alloc=lambda: SimpleNamespace(init=lambda: manager), authorizationStatus=lambda: state.consent
    )
    loop = SimpleNamespace(runUntilDate_=lambda date: setattr(state, "consent", state.answer))
    modules = {
        "CoreWLAN": {"CWWiFiClient": SimpleNamespace(sharedWiFiClient=lambda: client)},
        "CoreLocation": {"CLLocationManager": managers},
        "Foundation": {
            "NSDate": SimpleNamespace(dateWithTimeIntervalSinceNow_=float),
            "NSRunLoop": SimpleNamespace(currentRunLoop=lambda: loop),
        },
        "objc": {"autorelease_pool": contextlib.nullcontext},
    }
    for name, members in modules.items():
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(**members))
    monkeypatch.setattr(macos, "RETRY_S", 0.01)
    return state


def test_macos_drops_results_that_repeat_the_cache(mac):
    mac.consent, mac.cache = 0, [network(AP3, -40)]
    first = [network("a:0:0:0:0:1", -50), network(AP2, -70, 36, 2), network(AP3, -80, 5, 3)]
    mac.scans = iter([mac.cache, first, first[::-1], 16, [], first, [network(AP1, -51)]])
    readings = heard(macos.MacOS(), 4)
    assert [(each.transmitter.id, each.transmitter.mhz, each.dbm) for each in readings] == [
        (AP1, 2437, -50),
        (AP2, 5180, -70),
        (AP3, 5975, -80),
        (AP1, 2437, -51),
    ]


@pytest.mark.parametrize(
    "state",
    [
        {"consent": 2},
        {"consent": 0, "answer": 2},
        {"scans": [[network(None, -50), network(None, -60)]]},
        {"scans": [[network(AP1, -50)], [network("00:00:00:00:00:00", -50)]]},
        {"scans": [-3930]},
    ],
)
def test_macos_without_consent_names_the_setting_and_leaves_no_blank_rows(mac, state, tmp_path):
    vars(mac).update(state | {"scans": iter(state.get("scans", ()))})
    with pytest.raises(RadioUnavailableError, match="Privacy & Security > Location Services"):
        record_visit(tmp_path, "Hall", backend=macos.MacOS(), interval=0.05)
    if any(tmp_path.glob("sessions/*")):
        assert [each.id for each in load_survey(tmp_path).reads.transmitters] == [AP1]


def test_macos_notices_a_missing_or_switched_off_radio(mac):
    assert refusal(macos.MacOS("en9")).reason == Reason.NO_RADIO
    mac.scans = iter([[network(AP1, -50)], lambda: setattr(mac, "on", False) or 82])
    assert refusal(macos.MacOS()).reason == Reason.OFF


IBEACON = {0x4C: bytes.fromhex("0215" + "11" * 16 + "00010002c5")}
UID, TELEMETRY = ({EDDYSTONE_SERVICE: bytes([kind]) + bytes(17)} for kind in (0x00, 0x20))


def advertisement(platform, maker=None, service=None):
    return SimpleNamespace(
        manufacturer_data=maker or {},
        service_data=service or {},
        local_name=None,
        platform_data=(None, platform),
    )


def windows_event(address_type):
    return SimpleNamespace(adv=None, scan=SimpleNamespace(bluetooth_address_type=address_type))


@pytest.mark.parametrize(
    ("address", "platform", "kept"),
    [
        ("40:00:00:00:00:01", windows_event(0), True),
        ("C0:00:00:00:00:01", windows_event(1), True),
        ("40:00:00:00:00:01", windows_event(1), False),
        ("C0:00:00:00:00:01", windows_event(2), False),
        ("C2C56DB5-DFFB-48D2-B060-D0F5A71096E0", {"kCBAdvDataIsConnectable": 0}, False),
    ],
)
def test_ble_keeps_lasting_addresses_and_any_beacon(address, platform, kept):
    expected = Transmitter(address.lower(), "ble") if kept else None
    assert Identities().transmitter(address, advertisement(platform), 0) == expected
    assert Identities().transmitter(address, advertisement(platform, IBEACON), 0).id.endswith(":1:2")


def test_ble_identity_outlasts_other_frames():
    identities, platform = Identities(), windows_event(0)
    frames = [
        {"service": TELEMETRY},
        {"service": UID},
        {"service": TELEMETRY},
        {"maker": IBEACON},
        {"service": UID},
    ]
    found = [identities.transmitter(AP1, advertisement(platform, **frame), 0) for frame in frames]
    assert [each and each.id[:4] for each in found] == [None, "eddy", "eddy", "ibea", "ibea"]
    later = [identities.transmitter(AP2, advertisement(platform, service=TELEMETRY), now) for now in (0, 4)]
    assert later == [None, Transmitter(AP2, "ble")]


def test_ble_does_not_take_a_new_name_for_a_new_reading():
    identities = Identities()
    properties = {"Address": AP1, "AddressType": "public", "RSSI": -50, "ManufacturerData": {1: b"x"}}
    changes = [{}, {"Name": "lamp"}, {"ManufacturerData": {1: b"x"}}, {"Connected": True}, {"RSSI": -51}]
    news = [
        bool(identities.transmitter(AP1, advertisement(properties.update(change) or properties), 0))
        for change in changes
    ]
    assert news == [True, False, True, False, True]


def test_ble_warns_once_of_two_beacons_with_one_identity(caplog):
    identities = Identities()
    with caplog.at_level(logging.WARNING):
        for address in [AP1, AP2] * 3:
            identities.transmitter(address, advertisement(windows_event(0), IBEACON), 0)
    assert caplog.text.count("Several beacons") == 1

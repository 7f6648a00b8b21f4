import gzip
import struct
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.layers.dot11 import Dot11, Dot11Elt, RadioTap
from scapy.packet import raw
from scapy.utils import rdpcap

from roomprint.core.beacons import EDDYSTONE_SERVICE, eddystone_id, ibeacon_id
from roomprint.core.capture import capture_reads, is_capture
from roomprint.core.errors import RoomprintError
from roomprint.core.radio_frames import read_frame
from roomprint.labeling.survey import load_survey
from tests.captures import START, beacon, management, radiotap, with_fcs, write_capture

OPTIONAL_FIELDS = ["TSFT", "Rate", "dBm_AntNoise", "Lock_Quality", "Antenna", "RXFlags", "MCS", "A_MPDU"]
WALK = [
    (0.1 * step, beacon(-40 - step, (2412, 5180)[step % 2], bssid=f"02:00:00:00:00:0{step % 2}"))
    for step in range(30)
]


def readings(path, interval=0.4):
    return [reading for read in capture_reads(path, interval) for reading in read.readings]


@given(
    dbm=st.integers(-126, -1),
    mhz=st.sampled_from([2412, 2484, 5180, 5955]),
    bssid=st.binary(min_size=6, max_size=6),
    ssid=st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8),
    others=st.sets(st.sampled_from(OPTIONAL_FIELDS)),
    fcs=st.booleans(),
    probe_response=st.booleans(),
)
def test_fields_agree_with_scapy(dbm, mhz, bssid, ssid, others, fcs, probe_response):
    body = management(bssid.hex(":"), ssid.encode(), probe_response=probe_response)
    frame = radiotap(dbm, mhz, "FCS" if fcs else 0, others) + (with_fcs(body) if fcs else body)
    theirs = RadioTap(frame)
    transmitter, level, tuned = read_frame(frame)
    assert (transmitter.id, transmitter.name) == (theirs.addr3, theirs[Dot11Elt].info.decode())
    assert (level, tuned) == (theirs.dBm_AntSignal, theirs.ChannelFrequency) == (dbm, mhz)


@pytest.mark.parametrize("how", [{}, {"endianness": ">"}, {"nano": True}, {"kind": "pcapng"}], ids=str)
def test_files_agree_with_scapy(tmp_path, how):
    path = write_capture(tmp_path / "any name", WALK, **how)
    assert is_capture(path)
    theirs = rdpcap(str(path))
    ours = readings(path)
    assert [(each.transmitter.id, each.dbm) for each in ours] == [(p.addr3, p.dBm_AntSignal) for p in theirs]
    assert [each.time for each in ours] == pytest.approx([float(p.time) for p in theirs], rel=0, abs=1e-5)
    assert len(ours) == len(WALK)


def test_pcapng_interfaces_keep_their_own_link_type_and_clock(tmp_path):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack(">II", kind, len(body) + 12) + body + struct.pack(">I", len(body) + 12)

    def packet(interface, ticks, frame):
        return block(6, struct.pack(">IQII", interface, ticks, len(frame), len(frame)) + frame)

    clock = struct.pack(">HHB3xHHqI", 9, 1, 0x8A, 14, 8, START, 0)
    path = tmp_path / "two.pcapng"
    path.write_bytes(
        block(0x0A0D0D0A, struct.pack(">IHHq", 0x1A2B3C4D, 1, 0, -1))
        + block(1, struct.pack(">HHI", 1, 0, 0))
        + block(1, struct.pack(">HHI", 127, 0, 0) + clock)
        + packet(0, 5, beacon(-30))
        + block(5, bytes(12))
        + packet(1, 1536, beacon(-70))
    )
    assert [each[1:] for each in readings(path)] == [(-70, START + 1.5)]


def test_only_intact_beacons_with_a_level_count():
    flipped = bytearray(beacon())
    flipped[-20] ^= 1
    data = raw(Dot11(type=2, addr3="02:00:00:00:00:01")) + bytes(40)
    probe_request = raw(Dot11(type=0, subtype=4)) + bytes(40)
    for frame in (
        bytes(flipped),
        radiotap(flags="badFCS") + management(),
        radiotap(flags="FCS+badFCS") + with_fcs(management()),
        radiotap() + data,
        radiotap() + probe_request,
        radiotap(others=["TXFlags"]) + management(),
        raw(RadioTap(present="Flags")) + management(),
        *(beacon(dbm) for dbm in (0, 127, -127, -128)),
    ):
        assert read_frame(frame) is None


def test_headers_that_scapy_misreads():
    hopping = struct.pack("<BBHIBBb", 0, 0, 11, 0b110000, 1, 1, -60)
    assert read_frame(hopping + management())[1] == -60
    per_antenna = struct.pack("<BBHIIHHbB", 0, 0, 18, 0xA0000008, 0x820, 2437, 0, -55, 0)
    assert read_frame(per_antenna + management())[1:] == (-55, 2437)


def test_a_frame_cut_by_the_snap_length_still_counts():
    assert read_frame(beacon(padding=5)[:64], whole=False)[0].name == "home"


def test_a_neighbouring_channel_keeps_its_own_number():
    transmitter, _, tuned = read_frame(beacon(mhz=2417, channel=1))
    assert (transmitter.mhz, tuned) == (2412, 2417)


@pytest.mark.parametrize(
    ("ssid", "name"),
    [(b"", None), (b"\0\0", None), (b"\xff\x1b[2J", "\\xff\x1b[2J"), ("Küche".encode(), "Küche")],
)
def test_any_ssid_is_text(ssid, name):
    assert read_frame(beacon(ssid=ssid))[0].name == name


def test_reads_follow_the_clock_and_name_their_channels(tmp_path):
    frames = [(0, beacon()), (0.5, beacon(mhz=5180)), (0.3, beacon(-61)), (60.1, beacon(-62))]
    reads = list(capture_reads(write_capture(tmp_path / "a.pcap", frames)))
    assert [[each.dbm for each in read.readings] for read in reads] == [[-60, -61], [-60], [-62]]
    assert [read.channels for read in reads] == [(2412,), (5180,), (2412,)]


@pytest.mark.parametrize("kind", ["pcap", "pcapng"])
def test_a_cut_or_gzipped_capture_gives_its_packets(tmp_path, kind, caplog):
    content = write_capture(tmp_path / "whole", WALK, kind).read_bytes()
    (tmp_path / "cut").write_bytes(content[:-9])
    assert len(readings(tmp_path / "cut")) == len(WALK) - 1
    assert "ends in the middle" in caplog.text
    (tmp_path / "a.gz").write_bytes(gzip.compress(content))
    assert is_capture(tmp_path / "a.gz") and readings(tmp_path / "a.gz") == readings(tmp_path / "whole")


@pytest.mark.parametrize(
    ("frames", "link_type", "cause"),
    [
        (WALK, 1, "no WiFi frame with a radiotap header"),
        ([], 127, "no WiFi frame"),
        ([(0, beacon(0))], 127, "no intact beacon"),
        ([(100, beacon()), (0, beacon())], 127, "backwards at packet 2"),
    ],
)
def test_useless_captures_say_why(tmp_path, frames, link_type, cause):
    with pytest.raises(RoomprintError, match=cause):
        readings(write_capture(tmp_path / "a.pcap", frames, link_type=link_type))


def test_other_files_are_no_captures(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"\n\r\r\ntime,transmitter,rssi\n")
    (tmp_path / "b.gz").write_bytes(b"not gzip")
    assert not any(map(is_capture, (tmp_path / "a.csv", tmp_path / "b.gz", tmp_path / "none", tmp_path)))


@pytest.mark.parametrize("command", [["import"], ["collect", "--replay"]], ids=" ".join)
def test_commands_take_a_capture_without_loading_scapy(tmp_path, command):
    path = write_capture(tmp_path / "walk.pcapng", WALK, "pcapng")
    script = "import sys; sys.modules['scapy'] = None; from roomprint.cli import main; main()"
    arguments = [*command, path, "--room", "Hall", "--survey", tmp_path / "survey"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    reads = load_survey(tmp_path / "survey").reads
    assert sorted(reads.dbm) == list(range(-69, -39)) and set(reads.room) == {"Hall"}


def test_beacon_identities():
    ibeacon = bytes.fromhex("0215e2c56db5dffb48d2b060d0f5a71096e00102ff00c5")
    assert ibeacon_id({0x4C: ibeacon}) == "ibeacon:e2c56db5-dffb-48d2-b060-d0f5a71096e0:258:65280"
    assert not any(
        map(ibeacon_id, ({}, {0x59: ibeacon}, {0x4C: ibeacon[:-1]}, {0x4C: b"\x10" + ibeacon[1:]}))
    )
    uid = bytes.fromhex("00ee" + "0123456789abcdef0123" + "00000000002a")
    for frame in (uid, uid + bytes(2)):
        assert eddystone_id({EDDYSTONE_SERVICE: frame}) == "eddystone:0123456789abcdef0123:00000000002a"
    assert not any(eddystone_id({EDDYSTONE_SERVICE: frame}) for frame in (b"", uid[:-1], b"\x10" + uid[1:]))

"""Frames and capture files, made by scapy so that our readers are checked against another's writers."""

import struct
import zlib

from scapy.layers.dot11 import Dot11, Dot11Beacon, Dot11Elt, Dot11ProbeResp, RadioTap
from scapy.packet import raw
from scapy.utils import PcapNgWriter, PcapWriter

START = 1_700_000_000


def management(bssid="02:00:00:00:00:01", ssid=b"home", channel=None, probe_response=False, padding=0):
    frame = Dot11(
        type=0, subtype=5 if probe_response else 8, addr1="ff:" * 5 + "ff", addr2=bssid, addr3=bssid
    )
    frame /= Dot11ProbeResp() if probe_response else Dot11Beacon()
    elements = [(0, ssid), (1, b"\x82\x84\x8b\x96")] + ([(3, bytes([channel]))] if channel else [])
    elements += [(221, bytes([0, 0x10, 0x18, number]) + bytes(10)) for number in range(padding)]
    return raw(frame) + b"".join(raw(Dot11Elt(ID=kind, len=len(info), info=info)) for kind, info in elements)


def with_fcs(body):
    return body + struct.pack("<I", zlib.crc32(body))


def radiotap(dbm=-60, mhz=2412, flags=0, others=()):
    present = "+".join(["Flags", "Channel", "dBm_AntSignal", *others])
    return raw(RadioTap(present=present, Flags=flags, ChannelFrequency=mhz, dBm_AntSignal=dbm))


def beacon(dbm=-60, mhz=2412, **fields):
    return radiotap(dbm, mhz, flags="FCS") + with_fcs(management(**fields))


def write_capture(path, frames, kind="pcap", link_type=127, **options):
    """`frames` are (seconds after START, bytes)."""
    writer = PcapNgWriter(str(path)) if kind == "pcapng" else PcapWriter(str(path), **options)
    writer.linktype = link_type
    with writer:
        writer.write_header(None)
        for seconds, frame in frames:
            fraction = round(seconds % 1 * (1e9 if options.get("nano") else 1e6))
            if kind == "pcapng":
                writer.write_packet(frame, sec=START + seconds)
            else:
                writer.write_packet(frame, sec=START + int(seconds // 1), usec=fraction)
    return path

"""Session files. Whatever is accepted loads alike by both routes, makes windows, and can be written again."""

import tempfile
from pathlib import Path

from roomprint.core.reads import Reads
from roomprint.core.session_reader import load_session, load_sessions
from roomprint.core.session_writer import session_texts
from roomprint.dataset.exporting.long_table import long_table
from roomprint.dataset.windows import Columns, make_windows

_folder = tempfile.TemporaryDirectory()
SESSION = Path(_folder.name, "session.jsonl")


def seeds() -> list[bytes]:
    return [
        b'{"format":"roomprint-session","version":1,"id":"s","origin":"recorded","labels":{"room":"C1"},'
        b'"device":"laptop","backend":"nl80211","interval":0.4,"real_times":true,"real_visit":true}\n'
        b'{"transmitter":{"id":"a","radio":"wifi","mhz":2412,"name":"home"}}\n'
        b'{"t":1700000000.4,"id":["a","b"],"dbm":[-50,-71.5],"age_ms":[0,120],"mhz":[2412,2437]}\n'
        b'{"t":1700000000.8,"id":["b"],"dbm":[-70],"labels":{"room":"C2","region":"r","x":1,"y":2.5,"floor":3}}\n'
        b'{"t":1700000009.2,"id":["a","a"],"dbm":[-52,-55],"mhz":[]}\n'
    ]


def run(data: bytes) -> None:
    SESSION.write_bytes(data)
    together = list(load_sessions([SESSION]))
    reads = load_session(SESSION)
    if not len(reads):
        assert not together
        return
    records = list(reads.records())
    assert list(Reads.concat(together).records()) == records
    make_windows(reads).batch(Columns(reads.transmitters))
    b"".join(long_table(reads))
    SESSION.write_bytes(b"".join(text for _, text in session_texts(reads)))
    assert [len(each) for each in load_sessions([SESSION])] == [len(reads)]

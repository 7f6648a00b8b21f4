"""Tables and JSON lines. Whatever is imported opens again, and importing it again adds nothing."""

import tempfile
from pathlib import Path

from roomprint.core.errors import RoomprintError
from roomprint.dataset.importing.importer import import_files
from roomprint.labeling.survey import load_survey


def seeds() -> list[bytes]:
    return [
        b"session,time,transmitter,rssi,room,x,y,floor,device,read,scanned_mhz,mhz,session_interval\n"
        b"s,1700000000.1,a,-50,C1,1,2,0,pc,0,2412 2437,2412,0.4\ns,1700000001,b,-60.5,C1,1,2,0,pc,1,,,0.4\n",
        b"Survey\n\nDate;Time;BSSID;RSSI (dBm)\n31.01.2024;10:00:00;a;-50,5\n31.01.2024;10:00:03;a;-51\n",
        b"time,room,a,b,c\n2024-01-31T10:00:00Z,C1,-50,,-100\n2024-01-31T10:00:03Z,C2,-55,-60,100\n",
        b"-64\t-56\t1\n-68\t-57\t1\n-63\t-60\t2\n",
        b'{"t":1439596533831,"d":"pc","l":"C1","s":{"wifi":{"a":-82},"bluetooth":{"b":-70}}}\n' * 2,
    ]


def run(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file, survey = Path(folder, "table.csv"), Path(folder, "survey")
        file.write_bytes(data)
        imported = import_files(file, survey)
        try:
            assert len(load_survey(survey).reads.dbm) == imported.readings
            assert import_files(file, survey).sessions == 0
        except RoomprintError as error:
            raise AssertionError("refused what it had accepted") from error

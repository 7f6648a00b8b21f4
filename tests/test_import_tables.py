"""Tables as people save them give the same survey as a clean one, or a message that names the cause."""

import gzip
import io
import lzma

import pandas as pd
import pytest

from roomprint.labeling.survey import load_survey
from tests.tables import content, importer, scans

LONG = """\
session,time,transmitter,rssi,room,x,y
v1,2024-03-14T10:00:00,aa:bb:cc:00:00:01,-54.5,Küche,4.25,3.5
v1,2024-03-14T10:00:00,007,-60,Küche,4.25,3.5
v1,2024-03-14T10:00:03,aa:bb:cc:00:00:01,-55,Küche,4.25,3.5
v2,2024-03-14T11:00:00,007,-74,NA,1.5,13.25
v2,2024-03-14T11:00:03,007,-48,NA,1.5,13.25
"""
T = 1710410400
SCANS = [
    (T, "Küche", {"aa:bb:cc:00:00:01": -54.5, "007": -60}),
    (T + 3, "Küche", {"aa:bb:cc:00:00:01": -55}),
    (T + 3600, "NA", {"007": -74}),
    (T + 3603, "NA", {"007": -48}),
]
WIDE = f"""\
time,room,AA-BB-CC-00-00-01,007
{T},Küche,-54.5,-60
{T + 3},Küche,-55,
{T + 3600},NA,,-74
{T + 3603},NA,,-48
"""
HEADER, BODY = LONG.split("\n", 1)


@pytest.fixture
def run(cli, tmp_path):
    return importer(cli, tmp_path)


def with_times(spell, header="time"):
    table = pd.read_csv(io.StringIO(LONG), dtype=str, keep_default_na=False)
    table["time"] = pd.to_datetime(table["time"]).map(spell)
    return table.rename(columns={"time": header}).to_csv(index=False)


def workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for name, sheet in sheets.items():
            sheet.to_excel(writer, sheet_name=name, index=False)
    return file.getvalue()


SAME_AS_LONG = {
    "plain": LONG,
    "excel utf-8": LONG.replace("\n", "\r\n").encode("utf-8-sig"),
    "excel unicode text": LONG.replace(",", "\t").encode("utf-16"),
    "german excel": "sep=;\n" + LONG.replace(",", ";").replace(".", ","),
    "old mac": LONG.replace("\n", "\r"),
    "old mac, aligned": "".join(f"  {line.replace(',', '  ')}\r" for line in LONG.splitlines()),
    "padded": LONG.replace(",", " , "),
    "title": f"Survey, second floor\nRows:,5\n\n{LONG}\n,,,,,,\n",
    "group names": f",,Signal,,Location,,\n{LONG}",
    "far to the right": "".join(f"{',' * 9}{line}\n" for line in LONG.splitlines()),
    "numpy": "# " + LONG.replace(",", " "),
    "units": f"{HEADER}\n,,,dBm,,m,m\n{BODY}",
    "totals": f"{LONG}Total,,,-291.5,,,\n",
    "extremes": f"{LONG}Min,,,-74,,,\nMax,,,-48,,,\n",
    "joined with cat": LONG.replace("v2,", f"{HEADER}\nv2,", 1),
    "other names": f"Visit,Timestamp,BSSID,Signal strength (dBm),Location,X (m),Y (m)\n{BODY}",
    "shuffled": "\n".join([HEADER, *BODY.splitlines()[::-1]]),
    "typed levels": LONG.replace("-54.5", "\u221254.5 dBm"),
    "torn by a crash": f"{LONG}v2,2024-03-14T11:00:06,007,-4",
    "no last line end": LONG.strip(),
    "fixed width": LONG.replace("007", "007\0\0"),
    "decomposed": LONG.replace("ü", "u\u0308", 1),
    "room in two cases": LONG.replace("-55,Küche", "-55,KÜCHE"),
    "addresses": LONG.replace("aa:bb:cc:00:00:01", "AABB.CC00.0001", 1).replace(":00:00:01", ":0:0:1"),
    **{
        f"address {address!a}": LONG.replace("aa:bb:cc:00:00:01", address, 1)
        for address in (
            "AA BB CC 00 00 01",
            "aa.bb.cc.00.00.01",
            "aa_bb_cc_00_00_01",
            "aabb-cc00-0001",
            "aabbcc-000001",
            r"AA\:BB\:CC\:00\:00\:01",
            "\u200eaa:bb:cc:00:00:01\u200b",
        )
    },
    "centimetres": LONG.replace(",x,", ",x_cm,").replace("4.25", "425").replace("1.5,", "150,"),
    "seconds": with_times(lambda moment: moment.timestamp()),
    "milliseconds": with_times(lambda moment: moment.timestamp() * 1000),
    "nanoseconds": with_times(lambda moment: moment.value),
    "excel days": with_times(lambda moment: moment.timestamp() / 86400 + 25569),
    "zone": with_times(lambda moment: moment.tz_localize("UTC").tz_convert("+01:00").isoformat()),
    "day first": with_times(lambda moment: f"{moment:%d/%m/%Y %H:%M:%S}"),
    "month first": with_times(lambda moment: f"{moment:%m/%d/%Y %I:%M:%S %p}"),
    "digits": with_times(lambda moment: f"{moment:%Y%m%d%H%M%S}"),
    "date and time": LONG.replace("time,", "date,time,").replace("2024-03-14T", "14.03.2024,"),
}


@pytest.mark.parametrize("kind", SAME_AS_LONG)
def test_long_table_as_people_save_it(run, kind):
    run(SAME_AS_LONG[kind])
    assert scans(run.survey) == SCANS
    reads = load_survey(run.survey).reads
    assert [header.id for header in reads.sessions] == ["v1", "v2"]
    assert reads.position.tolist() == [[4.25, 3.5]] * 2 + [[1.5, 13.25]] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_padding_that_begins_late_in_a_file(run, encoding):
    rows = "".join(f"{T + tick},a,-50,Hall 1\n" for tick in range(500))
    run(f'time,transmitter,rssi,room\n{rows}{T + 500}, a, -50, "Hall 1"\n'.encode(encoding))
    assert [room for _, room, _ in scans(run.survey)] == ["Hall 1"] * 501


@pytest.mark.parametrize(
    "spelt",
    [
        "3/14/2024 1:05:00 PM",
        "3/14/24 1:05\u202fpm",
        "14.03.24 13:05:00",
        "14-MAR-24 1:05PM",
        "2024-03-14 01:05:00 PM",
        "2024-03-14 13:05:00 UTC",
        "2024-03-14;13:05",
        "3/14/2024;1:05:00 PM",
    ],
)
def test_an_afternoon_as_spreadsheets_spell_it(run, spelt):
    run(f"{'date;' * (';' in spelt)}time;transmitter;rssi\n{spelt};a;-50\n")
    assert scans(run.survey) == [(T + 3 * 3600 + 300, None, {"a": -50})]


@pytest.mark.parametrize(
    "text",
    [
        "Floor,-1\n\nroom,aa:bb:cc:00:00:01,b\nK,-50,-60\n",
        "room,AA-BB-CC-00-00-01 (dBm),b\nK,-50,-60\n",
        "# aa:bb:cc:00:00:01,b,room\n-50,-60,K\n",
        "# aa:bb:cc:00:00:01 b room\n-50 -60 K\n",
        "# aa:bb:cc:00:00:01 b room\n1 -50 -60 K\n",
    ],
)
def test_wide_header_as_people_write_it(run, text):
    run(text)
    assert scans(run.survey) == [(0, "K", {"aa:bb:cc:00:00:01": -50, "b": -60})]


def test_separators_at_the_end_of_late_rows(run):
    text = "My title\ntime,transmitter,rssi\n" + "".join(f"{tick},a,-50\n" for tick in range(300))
    assert "row 303, column 4: '5'" in run(f"{text}300,a,-50,5\n", status=1)
    assert "row 303 has 23 cells, not 3" in run(f"{text}300,a,-50{',5' * 20}\n", status=1)
    run(f"{text}300,a,-50,,\n")
    assert len(scans(run.survey)) == 301


def test_the_first_row_under_given_names_is_data(run):
    text = "2024-03-14 10:00:00,phone,a,60\n2024-03-14 10:00:01,phone,a,50\n"
    run(text, "--header", "time,device,transmitter,rssi", "--scale", "percent")
    assert scans(run.survey) == [(T, None, {"a": -70}), (T + 1, None, {"a": -75})]


def test_another_spelling_of_a_place_ends_neither_a_read_nor_a_visit(run):
    rows = "1,a,-50,Big hall,Door\n1,b,-60,big  Hall,door\n2,a,-51,Big\xa0hall,DOOR\n"
    assert "to be the room 'Big hall'" in run(f"time,transmitter,rssi,room,region\n{rows}")
    reads = load_survey(run.survey).reads
    assert (len(reads.sessions), reads.counts.tolist()) == (1, [2, 1])
    assert {labels[:2] for labels in reads.labels()} == {("Big hall", "Door")}


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("time,transmitter,rssi\n1,AP1,-50\n2,ap1,-50\n", "letter case, and are kept apart: 'AP1', 'ap1'"),
        ("room,a,b\nK,-50,-60\n,-51,-61\n", "no room in 1 of 2 rows, from row 3"),
        ('time,transmitter,rssi,ssid\n1,a,-50,"Al\n2,b,-60,x\n3,a,-50,"Al\n', "row 2: the ssid runs on"),
        ('time,transmitter,rssi,ssid\r1,a,-50,"Al\r2,b,-60,x\r3,a,-50,"Al\r', "row 2: the ssid runs on"),
    ],
)
def test_a_likely_slip_is_pointed_out(run, text, remark):
    assert remark in run(text)


@pytest.mark.parametrize("unheard", ["\u2014", "-inf"])
def test_a_transmitter_that_is_seldom_heard_is_kept(run, unheard):
    run("room,a,b\n" + f"K,-50,{unheard}\n" * 9 + "K,-50,-90\n")
    assert [levels.get("b") for _, _, levels in scans(run.survey)] == [None] * 9 + [-90]


def test_flags_say_what_a_file_cannot(run):
    text = with_times(lambda moment: f"{moment:%y|%j|%H%M%S}", "when").replace("rssi", "power")
    flags = "--column", "time=When", "--column", "rssi=power", "--time-format", "%y|%j|%H%M%S"
    run(text.encode("cp1252"), *flags, "--encoding", "cp1252", "--device", "phone")
    assert scans(run.survey) == SCANS
    assert {header.device for header in load_survey(run.survey).reads.sessions} == {"phone"}


def test_headerless_long_table(run):
    assert "--header" in run(BODY, status=1)
    run(BODY, "--header", HEADER)
    assert scans(run.survey) == SCANS


@pytest.mark.parametrize(("name", "pack"), [("T.CSV.GZ", gzip.compress), ("t.csv.xz", lzma.compress)])
def test_compressed(run, name, pack):
    assert "copied whole" in run(pack(LONG.encode())[:-20], name=name, status=1)
    run(pack(LONG.encode()), name=name)
    assert scans(run.survey) == SCANS


def test_workbook(run):
    table = pd.read_csv(
        io.StringIO(LONG), dtype={"transmitter": str}, keep_default_na=False, parse_dates=["time"]
    )
    assert "--sheet" in run(workbook(a=table, b=table), name="t.xlsx", status=1)
    assert "no readable Excel" in run(LONG, name="t.xlsx", status=1)
    run(workbook(notes=pd.DataFrame({"by": ["me"]}), data=table), name="t.xlsx")
    assert scans(run.survey) == SCANS
    assert "already had 2" in run(workbook(a=table[:1], b=table), "--sheet", "B", name="t.xlsx")


REFUSED = {
    "percent": (LONG.replace(",-", ","), "--scale"),
    "percent signs": ("room,a,b\nC1,64%,56%\n", "--scale"),
    "dBm and percent": (LONG + BODY * 9 + BODY.replace(",-", ",") * 5, "mixes dBm"),
    "percent, wide": (WIDE.replace(",-", ","), "--scale"),
    "relative milliseconds": (with_times(lambda moment: (moment.timestamp() - T) * 1000), "--time-unit"),
    "mixed units": (f"time,transmitter,rssi\n{T},a,-50\n{T}000,b,-50\n", "--time-unit"),
    "two stated units": ("time,time_unit,a,b\n1,s,-50,-60\n2000,ms,-50,-60\n", "a second unit"),
    "day or month": (with_times(lambda moment: f"01/02/2024 {moment:%X}"), "day or the month"),
    "day or year": ("time,a,b\n14/03/24 10:00,-50,-60\n", "or the year"),
    "clock with dots": ("time,a,b\n10.05.30,-50,-60\n", "not a time that can be read"),
    "address rounded by excel": (LONG.replace("007", "1.12233E+11"), "a spreadsheet has rounded"),
    "own mark for unheard": ("a,b,c\n" + "-50,-60,x\n" * 3 + "-50,-60,-70\n", "column 'c': 'x'"),
    "rounded by excel": ("time,transmitter,rssi\n" + "1.71E+09,a,-50\n" * 20, "too coarse"),
    "word in a number": (LONG.replace("-55", "about -55"), "row 4, column 'rssi': 'about -55'"),
    "word in a wide table": (WIDE.replace("-74", "#REF!"), "row 4, column '007': '#REF!'"),
    "accountant's minus": ("room,a,b\nC1,(54),(60)\n", "'(54)' is not a plain number"),
    "thousands or decimals": (LONG.replace("13.25", '"13,250"'), "'13,250' may be 13.25 or 13250"),
    "unquoted decimal comma": (LONG.replace("-55", "-55,5"), "row 4"),
    "no time": (LONG.replace("2024-03-14T11:00:03", ""), "row 6, column 'time'"),
    "no session": (LONG.replace("v2", "", 1), "row 5, column 'session'"),
    "no transmitter": (LONG.replace("007", "", 1), "row 3, column 'transmitter'"),
    "x alone": (LONG.replace(",13.25", ",", 1), "no y beside it"),
    "pixels": (LONG.replace(",x,", ",x (px),"), "not in m"),
    "lettered floor": ("time,transmitter,rssi,floor\n1,a,-50,G\n", "not a floor number"),
    "unknown names": (LONG.replace("transmitter,rssi", "who,power"), "--column transmitter="),
    "unknown time": (LONG.replace("time", "when"), "--column time="),
    "two candidates": ("time,sensor,beacon,rssi\n1,a,b,-50\n", "could each be the transmitter"),
    "one transmitter twice": ("room,a,a\nC1,-50,-60\n", "two columns named 'a'"),
    "row numbers or rooms": ("1,-50,-60\n2,-51,-61\n3,-52,-62\n", "--header"),
    "legacy encoding": (LONG.encode("cp1252"), "--encoding cp1252"),
    "empty": ("", "empty"),
    "one endless read": ("read,transmitter,rssi\n" + f"1,{'a' * 1000},-50\n" * 5000, "tell the scans apart"),
    "header only": (HEADER, "no readings"),
    "endless line": ("a" * (5 * 2**20), "limit of 4 MiB"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_cause(run, kind):
    data, cause = REFUSED[kind]
    assert cause in run(data, status=1)
    assert not run.survey.exists()


@pytest.mark.parametrize(("header", "flags"), [("time", ["--time-unit", "ms"]), ("Time (ms)", [])])
def test_relative_milliseconds(run, header, flags):
    run(with_times(lambda moment: (moment.timestamp() - T) * 1000, header), *flags)
    assert [time for time, _, _ in scans(run.survey)] == [0, 3, 3600, 3603]


@pytest.mark.parametrize(
    ("scale", "dbm"), [("percent", -70), ("nmcli", -64), ("iwlist", -50), ("unsigned", -60)]
)
def test_scales(run, scale, dbm):
    assert "dBm already" in run(LONG, "--scale", scale, status=1)
    run("time,room,a,b\n1,C1,60,0\n2,C1,0,60\n", "--scale", scale)
    assert scans(run.survey) == [(1, "C1", {"a": dbm}), (2, "C1", {"b": dbm})]


def test_impossible_levels_are_dropped_and_counted(run):
    rows = "".join(
        f"v1,2024-03-14T10:00:00,z,{dbm},Küche,4.25,3.5\n" for dbm in (0, 127, -127, 3, -0.001, "", "n/a")
    )
    assert "Dropped 5 impossible levels" in run(LONG + rows)
    assert scans(run.survey) == SCANS


@pytest.mark.parametrize("unheard", ["", "100", "0", "-100", "-110", "-200", "NaN", "#N/A ", "NA "])
def test_wide_table_with_any_mark_for_unheard(run, unheard):
    text = WIDE.replace(",,", f",{unheard},").replace(",\n", f",{unheard}\n")
    assert "impossible" not in run(text)
    assert scans(run.survey) == SCANS


def test_times_of_day_run_past_midnight(run):
    run("time,transmitter,rssi\n23:59:58,a,-50\n00:00:01.5,a,-51\n")
    assert [time for time, _, _ in scans(run.survey)] == [86_398, 86_401.5]


def test_unheard_flag(run):
    run("time,a,b\n1,-50,-95\n2,-95,-100\n", "--unheard", "-95")
    assert scans(run.survey) == [(1, None, {"a": -50}), (2, None, {"b": -100})]


@pytest.mark.parametrize("name", ["Avg", "Mean RSSI", "rssi_max", "Grand Total", "posX"])
def test_a_summary_or_a_coordinate_is_no_transmitter(run, name):
    assert f"leaving out the columns {name!r}" in run(f"a,b,{name}\n-50,-60,-55\n")
    assert scans(run.survey) == [(0, None, {"a": -50, "b": -60})]


def test_wide_table_leaves_out_what_is_no_level(run):
    text = ",time,note,accel_x,heading,skip_me,a,b\n0,1,hi,-9.8,-45,-50,-51,-61\n1,2,,0.3,-90,-50,-52,-62\n"
    assert "leaving out the columns 'note', 'accel_x', 'heading'" in run(text, "--ignore", "SKIP*")
    assert scans(run.survey) == [(1, None, {"a": -51, "b": -61}), (2, None, {"a": -52, "b": -62})]


@pytest.mark.parametrize(("header", "end"), [("", "\n"), ("0\t1\t2\n", "\n"), ("", "\t\n")])
def test_table_without_names_times_or_visits_is_marked(run, header, end):
    run(f"{header}-64\t-56\t1{end}-63\t-60\t2{end}-68\t-57\t1{end}", name="wifi.txt")
    reads = load_survey(run.survey).reads
    assert [(each.labels.room, each.real_times, each.real_visit) for each in reads.sessions] == [
        ("1", False, False),
        ("2", False, False),
    ]
    assert [levels for _, room, levels in scans(run.survey) if room == "1"] == [
        {"ap1": -64, "ap2": -56},
        {"ap1": -68, "ap2": -57},
    ]


def test_room_for_an_unlabelled_file(run):
    assert "names its own rooms" in run(WIDE, "--room", "hall", status=1)
    run("a,b\n-50,-60\n-70,-40\n", "--room", "Hall")
    assert "other labels" in run("a,b\n-50,-60\n-70,-40\n", "--room", "Attic", status=1)
    run("a,b\n-51,-61\n", "--room", "hall")
    assert [each.labels.room for each in load_survey(run.survey).reads.sessions] == ["Hall", "Hall"]


def test_ujiindoorloc_layout(run):
    run(
        "WAP001,WAP002,WAP003,LONGITUDE,LATITUDE,FLOOR,BUILDINGID,SPACEID,RELATIVEPOSITION,USERID,PHONEID,TIMESTAMP\n"
        "-70,100,100,-7500.5,4864900.5,2,1,106,2,2,23,1371713733\n"
        "-71,-104,100,-7500.5,4864900.5,2,1,106,2,2,23,1371713733\n"
        "100,100,100,-7500.5,4864900.5,2,1,106,2,2,23,1371713734\n"
        "100,-60,100,-7400.5,4864800.5,0,2,0,0,0,13,1381713733\n"
    )
    (first, reads), (second, [(labels, _, _)]) = content(load_survey(run.survey).reads).values()
    assert (first["device"], second["device"]) == ("23", "13")
    assert [(read[0], len(read[2])) for read in reads] == [
        (("B1F2S106", None, -7500.5, 4864900.5, 2), n) for n in (1, 2)
    ]
    assert labels == (None, None, -7400.5, 4864800.5, 0)


def test_limits(run, monkeypatch):
    monkeypatch.setattr("roomprint.dataset.importing.readings.MAX_TRANSMITTERS", 1)
    assert "the limit is 1" in run(LONG, status=1)
    monkeypatch.setattr("roomprint.dataset.importing.text_files.MAX_UNPACKED_BYTES", 2**20)
    assert "unpacks to more" in run(gzip.compress(b"\n" * 2**22), name="bomb.csv.gz", status=1)


def test_rooms_numbered_with_a_point_stay_apart_without_a_header(run):
    run("-50 -60 1.1\n-51 -61 1.1\n-70 -40 1.10\n-71 -41 1.10\n")
    assert [room for _, room, _ in scans(run.survey)] == ["1.1", "1.1", "1.10", "1.10"]


@pytest.mark.parametrize("labels", [["Average"], ["{} Total"], ["Min", "Max"], ["Mean", "Maximum"]])
def test_rows_that_sum_up_each_room_are_no_rooms(run, labels):
    rooms = ["Hall"] * 9, ["Total"] * 2 + ["Bath"] * 2, ["Max", "Den"]
    rows = [room for part in rooms for room in (*part, *(label.format(part[-1]) for label in labels))]
    rows.insert(rows.index("Den") - 1, "Den")
    assert "sums up the others" in run("room,a,b\n" + "".join(f"{room},-50,-60\n" for room in rows))
    assert {room for _, room, _ in scans(run.survey)} == {"Hall", "Total", "Bath", "Max", "Den"}


def test_empty_rows_do_not_hide_the_level_that_means_unheard(run):
    run("room,a,b\n" + "Hall,-50,-100\n,,\nDen,-100,-60\n,,\n" * 5)
    assert {level for _, _, levels in scans(run.survey) for level in levels.values()} == {-50, -60}


def test_a_room_named_like_a_summary_keeps_its_rows_among_those_of_others(run):
    rooms = ["Hall", "Sum", "Hall", "Sum", "Den", "Den"]
    run("room,a,b\n" + "".join(f"{room},-50,-60\n" for room in rooms))
    assert sorted(room for _, room, _ in scans(run.survey)) == sorted(rooms)

import json
from itertools import groupby

import numpy as np

from tests.lab.surveying import SURVEY, start_collect

ROOMS = {"Kitchen": [-45, -68, -80], "Study": [-72, -50, -63]}


def test_collect_two_rooms_train_walk_and_see_the_room_change(guest, cli, tmp_path):
    rng = np.random.default_rng(0)

    def stay(room, seconds):
        levels = ROOMS[room] + rng.normal(0, 1.5, 3) + rng.normal(0, 2, (round(seconds / 0.4), 3))
        return guest.wifi.walk(levels.round().astype(int).tolist(), 0.4)[0][1]

    guest.wifi.start_routers(ROOMS["Kitchen"])
    for room, levels in ROOMS.items():
        guest.wifi.set_levels(levels)
        pid = start_collect(guest, f"--room {room} --duration 8")
        stay(room, 8)
        guest.shell.finish(pid)
    cli("train", "--survey", guest.fetch(SURVEY), "-o", tmp_path / "home.model")
    model = guest.send(tmp_path / "home.model")

    guest.wifi.set_levels(ROOMS["Kitchen"])
    pid = guest.shell.start(["roomprint", "locate", model, "--json"])
    guest.shell.wait_for_text(pid, '"room"')
    stay("Kitchen", 4)
    moved = stay("Study", 8)
    guest.shell.send_signal(pid, "SIGINT")
    estimates = list(map(json.loads, guest.shell.finish(pid)["stdout"].splitlines()))

    assert [room for room, _ in groupby(each["room"] for each in estimates)] == ["Kitchen", "Study"]
    assert 0 < next(each["time"] for each in estimates if each["room"] == "Study") - moved < 5
    assert len(estimates) >= 0.9 * 12 / 0.4
    assert guest.shell.run(["roomprint", "locate", model, "--once"])["stdout"] == "Study\n"

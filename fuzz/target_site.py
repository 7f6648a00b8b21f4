"""`site.toml`. Whatever is accepted can be saved, extended and read again."""

import tempfile
from pathlib import Path

from roomprint.labeling.site import Anchor
from roomprint.labeling.site_file import add_transmitters, load_site, save_site

_folder = tempfile.TemporaryDirectory()
SITE = Path(_folder.name, "site.toml")


def seeds() -> list[bytes]:
    return [
        b'name = "Flat"\ncell_size = 2\nwalls = [{start = [0, 0], end = [1, 2], loss_db = 3}]\n'
        b'[[rooms]]\nname = "C1"\nfloor = 1\noutline = [[0, 0], [4, 0], [4, 3]]\nregions = ["a"]\n'
        b'[transmitters."AA-BB-CC-00-00-01"]\nx = 1\ny = 2.5\ndbm_at_1m = -40\n'
        b'[[plans]]\npicture = "site.toml"\nextent = [0, 4, 0, 3]\n',
        b"transmitters = {a = {x = 1, y = 2}}\n",
        b"transmitters.a.x = 1\ntransmitters.a.y = 2\n",
    ]


def run(data: bytes) -> None:
    SITE.write_bytes(data)
    site = load_site(SITE)
    add_transmitters(SITE, {"a": Anchor(7, 8), "new": Anchor(5, 6)})
    try:
        extended = load_site(SITE).transmitters
        save_site(SITE, site)
        assert (extended["a"].x, extended["new"].x, load_site(SITE)) == (7, 5, site)
    except Exception as error:
        raise AssertionError("does not read back") from error

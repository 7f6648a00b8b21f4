from pathlib import Path

import pytest

from roomprint import load_survey
from roomprint.core.errors import RoomprintError
from roomprint.core.folder import SurveyFolder
from roomprint.labeling.site import Anchor, FloorPlan, Room, Site, Wall
from roomprint.labeling.site_file import load_site, save_site
from tests.scenes import small_home, walk


def test_a_saved_site_reads_back_after_its_folder_moves(tmp_path):
    def site(folder):
        return Site(
            'The "flat"\\',
            2.5,
            (Room("Küche", 0, ((0, 0), (4, 0), (4, 3)), ("sink",)), Room("Hall")),
            {"a.b c": Anchor(1, 2, 3, -1, -40), "aa:bb:cc:00:00:01": Anchor(0, 0)},
            (Wall((0, 0), (1, 1), 0, 2),),
            (FloorPlan(folder / "plan.png", (0, 4, 0, 3), 0),),
        )

    save_site(tmp_path / "old" / "site.toml", site(tmp_path / "old"))
    (tmp_path / "old" / "plan.png").touch()
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert load_site(moved / "site.toml") == site(moved)


def test_site_as_people_type_it(tmp_path, caplog):
    text = (
        "[[Rooms]]\r\nName = 101\r\nfloor = 1.0\r\n[transmitters]\r\nAA-BB-CC-00-00-01 = {X = 1, Y = 2}\r\n"
    )
    (path := tmp_path / "site.toml").write_text(
        f'{text}[[plans]]\npicture = "x.png"\nextent = [0, 1, 0, 1]', "utf-8-sig", newline=""
    )
    assert load_site(path) == Site(rooms=(Room("101", 1),), transmitters={"aa:bb:cc:00:00:01": Anchor(1, 2)})
    assert "x.png, which is missing" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cellsize = 2", "Did you mean 'cell_size'"),
        ("[[room]]\nname = 'a'", "Did you mean 'rooms'"),
        ("[rooms]\nname = 'a'", "one [[rooms]] table for each"),
        ("[[rooms]]\nfloor = 1", "rooms 1 lacks name"),
        ("[[rooms]]\nname = 'a'\n[[rooms]]\nname = 'a'", "'a' twice"),
        ("[[rooms]]\nname = 'a'\nfloor = 1.5", "rooms 1: floor must be a whole number"),
        ("[[rooms]]\nname = 'a'\noutline = [[0, 0], [4, 3]]", "three or more corners"),
        ("[[rooms]]\nname = 'a'\nregions = 'desk'", "a list such as"),
        ("[[rooms]]\nname = 'a'\ncell_size = 2", "rooms 1 has an unknown key 'cell_size'"),
        ("cell_size = 0", "at least 0.01"),
        ("cell_size = 2,5", "line 1"),
        ("[transmitters.a]\nx = '1'\ny = 2", "transmitter 'a': x must be a number of metres without quotes"),
        ("[transmitters.a]\nx = nan\ny = 2", "must be a number"),
        ("[transmitters.a]\nx = true\ny = 2", "must be a number"),
        ("[transmitters.a]\nx = 1\ny = 2\ndbm_at_1m = 40", "a level in dBm"),
        ("[transmitters]\naabbcc000001 = {x=1, y=2}\nAA-BB-CC-00-00-01 = {x=1, y=2}", "twice"),
        ("[[walls]]\nstart = [0, 0]\nend = [1, 2, 3]", "walls 1: end must be a point"),
        ("[[walls]]\nstart = [0, 0]\nend = [1, 2]\nloss_db = -5", "0 dB or more"),
        ('[[plans]]\npicture = "plans\\top.png"\nextent = [0, 1, 0, 1]', "forward slashes"),
        ("[[plans]]\npicture = 'a.png'\nextent = [0, 0, 4, 3]", "[left, right, bottom, top]"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_mistakes_name_the_file_and_the_entry(tmp_path, text, cause):
    (path := tmp_path / "site.toml").write_text(text)
    with pytest.raises(RoomprintError) as error:
        load_site(path)
    assert str(path) in str(error.value) and cause in str(error.value)


def test_the_documented_example_is_valid(tmp_path):
    page = (Path(__file__).parent.parent / "docs" / "formats.md").read_text("utf-8")
    (tmp_path / "site.toml").write_text(page.split("```toml\n")[1].split("```")[0], "utf-8")
    (tmp_path / "ground.png").touch()
    assert all(vars(load_site(tmp_path / "site.toml")).values())


def test_a_position_fits_an_address_that_a_session_spells_otherwise(tmp_path):
    SurveyFolder(tmp_path).add(walk([(1, 1)] * 3, routers={"AA_BB_CC_00_00_01": (0, 0)}))
    (tmp_path / "site.toml").write_text("[transmitters.AA_BB_CC_00_00_01]\nx = 1\ny = 2\n")
    assert load_survey(tmp_path).site.transmitters == {"AA_BB_CC_00_00_01": Anchor(1, 2)}


def test_names_in_another_letter_case_than_the_sessions_apply_to_them(cli, tmp_path):
    first, *_ = SurveyFolder(tmp_path).add(small_home())
    text = "[[rooms]]\nname = 'C1'\nfloor = 2\n[transmitters.ap0]\nx = 1\ny = 2\n"
    (tmp_path / "site.toml").write_text(text)
    clean = load_survey(tmp_path).site
    (tmp_path / "site.toml").write_text(text.swapcase())
    assert load_survey(tmp_path).site == clean
    assert "two rooms" in cli("collect", "--replay", first, "--room", "c1", "--survey", tmp_path).stderr


def test_a_name_that_could_mean_two_rooms_is_pointed_out(cli, tmp_path):
    SurveyFolder(tmp_path).add(small_home(rooms={"Hall": (2, 2), "hall": (8, 8)}))
    (tmp_path / "site.toml").write_text("[[rooms]]\nname = 'HALL'\n")
    for command in (["sessions"], ["train", "--model", "knn", "-o", tmp_path / "model"]):
        assert "'HALL', and the sessions 'Hall' and 'hall'" in cli(*command, "--survey", tmp_path).stderr


def test_a_picture_whose_name_no_file_can_have_is_missing(tmp_path, caplog):
    (path := tmp_path / "site.toml").write_text(f"[[plans]]\npicture = '{'a' * 300}'\nextent = [0, 1, 0, 1]")
    assert load_site(path) == Site()
    assert "which is missing" in caplog.text

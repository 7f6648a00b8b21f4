"""The Python API takes its arguments in the forms that a program has at hand."""

import numpy as np
import pytest

import roomprint
from roomprint import ImportOptions, Labels, RoomprintError, import_files, load_survey, replay_visit
from roomprint.core.folder import SurveyFolder
from roomprint.labeling.editor import LabelEditor
from roomprint.labeling.site import Site
from roomprint.labeling.site_file import load_site, save_site
from tests.scenes import small_home
from tests.tables import content, scans


@pytest.fixture
def file(tmp_path):
    """The only session of a survey, with 30 reads 0.4 s apart."""
    return SurveyFolder(tmp_path).add(small_home(visits=1, rooms={"C1": (2, 2)}))[0]


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("Hall", ("Hall", None, 1, 2, None)),
        (np.str_("Hall"), ("Hall", None, 1, 2, None)),
        (Labels(101, 7), ("101", "7", 1, 2, None)),
        (Labels(x=np.float32(3), y=np.int64(4), floor=np.float64(1)), ("C1", None, 3, 4, 1)),
    ],
)
def test_a_relabel_takes_the_labels_that_a_visit_takes(tmp_path, file, given, stored):
    LabelEditor(tmp_path).relabel("last", Labels(x=1, y=2))
    replay_visit(tmp_path / "copy", file, given)
    LabelEditor(tmp_path).relabel("last", given)
    for survey in (tmp_path, tmp_path / "copy"):
        assert set(load_survey(survey).reads.labels()) == {stored}


def test_edits_take_paths_numpy_seconds_and_one_label_to_clear(tmp_path, file):
    editor = LabelEditor(tmp_path)
    editor.trim(file, first=np.float64(2), last=np.int64(2))
    editor.relabel([file], clear="room", start=np.float32(4))
    assert load_survey(tmp_path).reads.room.tolist() == ["C1"] * 5 + [""] * 15


@pytest.mark.parametrize(
    "rows", [[0, 2], [-2, 0], np.array([0, -2]), range(0, 4, 2), slice(None, None, 2), []]
)
def test_reads_are_taken_as_numpy_indexes(rows):
    reads = small_home(visits=1, reads=2, missing=0.3, rooms={"C1": (2, 2), "C2": (8, 8)})
    mask = np.zeros(4, bool)
    mask[rows] = True
    assert content(reads.take(rows)) == content(reads.take(mask))


def test_a_mask_of_another_table_is_refused():
    with pytest.raises(IndexError):
        small_home().take(np.ones(3, bool))


def test_the_unheard_level_may_be_written_as_for_its_flag(tmp_path):
    (table := tmp_path / "t.csv").write_text("a,b\n-50,-95\n")
    import_files(table, tmp_path, options=ImportOptions(unheard="-95"))
    assert scans(tmp_path) == [(0, None, {"a": -50})]
    with pytest.raises(RoomprintError, match="a number or none"):
        ImportOptions(unheard="weak")


def test_a_site_file_may_be_named_by_a_string(tmp_path):
    save_site(path := str(tmp_path / "site.toml"), Site(name="Flat"))
    assert load_site(path).name == "Flat"


def test_a_survey_may_be_a_path_a_survey_or_its_reads_and_a_model_may_be_its_file(tmp_path):
    SurveyFolder(tmp_path).add(small_home(visits=1))
    survey = load_survey(tmp_path)
    roomprint.save_model(model := roomprint.train(survey, "knn"), file := tmp_path / "model")
    expected = list(roomprint.locate_replay(model, survey.reads))
    twin = roomprint.fit_twin(survey).simulate_like(survey.reads, np.random.default_rng(0))
    for given in (str(tmp_path), survey, survey.reads):
        assert list(roomprint.locate_replay(file, given)) == expected
        assert list(roomprint.locate_replay(roomprint.train(given, "knn"), survey)) == expected
        assert "revisit" in [each.kind for each in roomprint.advise(given)]
        again = roomprint.fit_twin(given).simulate_like(survey.reads, np.random.default_rng(0))
        assert np.array_equal(again.dbm, twin.dbm)
    assert roomprint.Tracker(str(file)).update(next(survey.reads.records())).room == expected[0].room


def test_models_and_splits_may_be_written_as_for_their_flags():
    options = roomprint.Options(models="KNN, forest", splits="place")
    assert (options.models, options.splits) == (("knn", "forest"), ("place",))

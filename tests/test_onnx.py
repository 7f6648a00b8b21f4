import json

import numpy as np
import onnxruntime
import pytest

import roomprint
from roomprint.core.errors import RoomprintError
from roomprint.dataset.windows import Columns, make_windows
from roomprint.models.base import Settings
from roomprint.models.onnx_export import EXPORTABLE, export_onnx
from roomprint.models.registry import MODELS, create_model
from tests.scenes import small_home


@pytest.mark.parametrize("name", EXPORTABLE)
def test_onnxruntime_gives_torchs_probabilities_from_raw_levels(name, tmp_path):
    settings = Settings(max_steps=4 if name == "mlp" else 20, max_transmitters=3, reads=7)
    locator = create_model(name, settings).fit(make_windows(small_home(missing=0.2)))
    export_onnx(locator, tmp_path / "model.onnx")

    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    about = session.get_modelmeta().custom_metadata_map
    by_id = {each.id: each for each in locator.columns.transmitters}
    windows = make_windows(small_home(visits=1, seed=1, missing=0.2), 7, stride=5)
    windows = windows.take(windows.sizes == 7)
    dbm = windows.batch(Columns([by_id[each] for each in json.loads(about["transmitters"])])).dbm
    expected = locator.predict(windows).probabilities
    assert np.isnan(dbm).any()
    assert expected.std(axis=0).min() > 1e-3
    assert json.loads(about["places"]) == ["C1", "C2", "C3", "C4"]
    for count in (1, len(dbm)):
        np.testing.assert_allclose(session.run(None, {"dbm": dbm[:count]})[0], expected[:count], atol=1e-5)
    assert roomprint.__path__[0].encode() not in (tmp_path / "model.onnx").read_bytes()


@pytest.mark.parametrize("name", sorted(set(MODELS) - set(EXPORTABLE)))
def test_other_models_are_refused_with_the_choices(name, tmp_path):
    with pytest.raises(RoomprintError, match="cnn2d-kurtosis"):
        export_onnx(create_model(name), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())

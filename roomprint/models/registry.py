"""Every locator by name. A model's module, and so torch, loads only once that model is chosen."""

from importlib import import_module
from typing import TYPE_CHECKING

from roomprint.core.errors import RoomprintError

if TYPE_CHECKING:
    from roomprint.models.base import Locator, Settings

DEFAULT_MODEL = "auto"

MODELS = {
    "auto": "auto.locator:Auto",
    "forest": "forest:Forest",
    "knn": "knn:NearestNeighbours",
    "trilateration": "trilateration:Trilateration",
    "convnet1d": "networks.locators:ConvNet1D",
    "cnn2d": "networks.locators:Cnn2D",
    "cnn2d-kurtosis": "networks.locators:Cnn2DKurtosis",
    "mlp": "networks.locators:Mlp",
    "mlp2": "networks.locators:Mlp2",
    "gru": "networks.locators:Gru",
    "autoencoder": "networks.locators:Autoencoder",
}


def create_model(name: str = DEFAULT_MODEL, settings: Settings | None = None) -> Locator:
    if name not in MODELS:
        raise RoomprintError(f"There is no model {name!r}. Choose from: {', '.join(MODELS)}.")
    module, _, class_name = MODELS[name].partition(":")
    return getattr(import_module(f"roomprint.models.{module}"), class_name)(settings)

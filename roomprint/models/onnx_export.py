"""A trained network as one ONNX file, from levels in dBm to probabilities."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

import orjson

from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing

if TYPE_CHECKING:
    from roomprint.models.base import Locator
    from roomprint.models.networks.locators import NetworkLocator

EXPORTABLE = ("convnet1d", "cnn2d", "cnn2d-kurtosis", "mlp", "mlp2", "gru", "autoencoder")
OPSET = 18


def check_exportable(name: str) -> None:
    if name not in EXPORTABLE:
        raise RoomprintError(
            f"Only networks export to ONNX, and {name} is not one. "
            f"Choose with --model from: {', '.join(EXPORTABLE)}."
        )


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """torch warns of its own deprecations and of a missing torchvision, which a user can do nothing about."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)


def export_onnx(locator: Locator | str | os.PathLike[str], path: str | os.PathLike[str]) -> None:
    """Write a graph from `dbm` [window, read, transmitter], NaN where unheard, to `probabilities`.

    Scaling and the kurtosis plane are inside. The metadata keys `transmitters` and `places` hold the order
    of the input's last axis and of the output's, as JSON lists.
    """
    from roomprint.models.files import as_model

    locator = as_model(locator)
    check_exportable(locator.name)
    import torch

    network = cast("NetworkLocator", locator)
    with _quiet_exporter():
        program = torch.onnx.export(
            network.pipeline.eval(),
            (torch.full((2, network.reads, len(network.used)), -60.0),),
            input_names=["dbm"],
            output_names=["probabilities"],
            dynamic_shapes=({0: torch.export.Dim("window")},),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    program.model.metadata_props.update(
        model=locator.name,
        transmitters=orjson.dumps([each.id for each in network.used.transmitters]).decode(),
        places=orjson.dumps(locator.places.names).decode(),
    )
    with replacing(Path(path)) as draft:
        draft.write_bytes(program.model_proto.SerializeToString())

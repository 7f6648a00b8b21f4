"""A benchmark's cell: fit one model and record its answers."""

import time
from dataclasses import replace
from typing import Any

from roomprint.benchmark.aliases import Aliases
from roomprint.core.errors import UnsuitableSurveyError
from roomprint.dataset.places import Scheme
from roomprint.dataset.windows import Windows
from roomprint.labeling.site import Site
from roomprint.models.base import Settings
from roomprint.models.registry import create_model


def fit_and_answer(
    model: str, settings: Settings, site: Site, scheme: Scheme, training: Windows, tests: dict[str, Windows]
) -> dict[str, Any]:
    # A cell has one thread, so processor time is its running time, less whatever else loaded the machine.
    clock = time.process_time if settings.device == "cpu" else time.perf_counter
    hide = Aliases(training.reads).hide_in
    locator = create_model(model, settings)
    started = clock()
    try:
        locator.fit(training, site, scheme)
    except UnsuitableSurveyError as error:
        return {"skipped": hide(str(error), "a transmitter")}
    fitted = clock()
    predictions = {data: locator.predict(windows) for data, windows in tests.items()}
    return {
        "train_s": fitted - started,
        "predict_ms": 1000 * (clock() - fitted) / max(1, sum(map(len, tests.values()))),
        "reads": locator.reads,
        "notes": [hide(note, "a transmitter") for note in locator.notes],
        # Without their landmarks, which are addresses.
        "places": replace(locator.places, landmarks=((),) * len(locator.places)).to_json(),
        "answers": {
            data: {"place": each.place, "position": each.position.round(3), "floor": each.floor}
            for data, each in predictions.items()
        },
    }

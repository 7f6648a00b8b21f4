"""Training a model on a whole survey."""

from roomprint.dataset.windows import make_windows
from roomprint.labeling.survey import AnySurvey, as_survey
from roomprint.models.base import Locator, Settings
from roomprint.models.registry import DEFAULT_MODEL, create_model


def train(survey: AnySurvey, model: str = DEFAULT_MODEL, settings: Settings | None = None) -> Locator:
    """Fit the named model to every labelled read. Its `notes` say what training chose or cut."""
    locator, survey = create_model(model, settings), as_survey(survey)
    return locator.fit(make_windows(survey.reads), survey.site)

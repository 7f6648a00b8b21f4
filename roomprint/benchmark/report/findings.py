"""A benchmark's findings in plain words, for the terminal and the report's first screen."""

from statistics import median
from typing import NamedTuple

from roomprint.benchmark.results import Results, Row
from roomprint.core.text import counted
from roomprint.models.registry import DEFAULT_MODEL

CLOSE_ACCURACY, CLOSE_ERROR_SHARE = 0.05, 0.1
ROUGH_TIMES_CLOSE = 3
MIN_MODELS_RANKED = 4
SAME_ORDER, SOME_ORDER = 0.8, 0.5

OCCASION = {
    "visit": "on a new visit",
    "test": "on the test survey",
    "place": "at a spot that was not surveyed",
    "device": "with another device",
    "time": "later in the survey",
    "shuffled": "on shuffled windows",
}
CAVEAT = {
    "time": "This is optimistic: a new visit will most likely be worse.",
    "shuffled": "This is optimistic: the test windows overlap the training ones.",
}


class Finding(NamedTuple):
    topic: str
    figure: str
    sentence: str


def percent(share: float) -> str:
    """Whole percent, but never a perfect or a hopeless score by rounding."""
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def points(gap: float) -> str:
    size = abs(100 * gap)
    text = f"{size:.1f}" if 0.05 <= size < 9.95 else f"{size:.0f}"
    return f"{text} points"


def noun(results: Results) -> str:
    return "grid cell" if results.by_position else str(results.details["survey"]["target"])


def origin_warning(results: Results) -> str | None:
    if results.origin == "real":
        return None
    return f"This survey is {results.origin}, so its figures are not those of a real building."


def notes_heading(results: Results) -> str:
    """A model's notes speak of what it was trained on, which the user would take for the whole survey."""
    return "Notes from training:" if results.split == "test" else "Notes from training on part of the survey:"


def verdict(results: Results) -> str:
    best = results.best
    feat = f"names the right {noun(results)} {percent(best['accuracy'])} of the time"
    if results.by_position:
        feat = f"is {best['mean_error_m']:.1f} m off on average"
    return f"The {best['model']} model {feat} {OCCASION[results.split]}."


def _best_model(results: Results) -> Finding:
    best, *rest = results.ranking
    close = [row["model"] for row in rest if row["accuracy"] >= best["accuracy_low"]]
    if not rest:
        sentence = "The only one tested."
    elif results.by_position:
        sentence = f"It has the least position error of {len(rest) + 1} models."
    elif close:
        rivals = f"{close[0]} lies" if len(close) == 1 else f"{len(close)} others lie"
        sentence = f"First of {len(rest) + 1} models, though {rivals} within its interval."
    else:
        sentence = f"First of {len(rest) + 1} models, and no other reaches its interval."
    return Finding("Best model", best["model"], sentence)


def _accuracy(results: Results) -> Finding:
    best = results.best
    visits = counted(best["visits"], "visit")
    sentences = [
        f"Likely {percent(best['accuracy_low'])} to {percent(best['accuracy_high'])} "
        f"(95% interval, {visits})."
    ]
    if results.by_position:
        sentences.insert(0, f"The right {results.details['survey']['cell_size']:g} m grid cell.")
    elif best["mean_error_m"] is not None:
        sentences.append(f"Mean error {best['mean_error_m']:.1f} m.")
    sentences += filter(None, [CAVEAT.get(results.split)])
    return Finding(f"Accuracy {OCCASION[results.split]}", percent(best["accuracy"]), " ".join(sentences))


def _score(results: Results, row: Row) -> float:
    """Higher is better: accuracy, or where only positions count, the mean error with its sign turned."""
    return float(-row["mean_error_m"] if results.by_position else row["accuracy"])


def _gap(results: Results, gap: float) -> str:
    return f"{abs(gap):.1f} m" if results.by_position else points(gap)


def _shuffling(results: Results) -> Finding | None:
    shuffled = results.row(results.best["model"], split="shuffled")
    if not shuffled or results.split == "shuffled":
        return None
    score = _score(results, shuffled)
    gap = score - _score(results, results.best)
    figure = f"an error of {_gap(results, score)}" if results.by_position else percent(score)
    claim = f"A shuffled split, as in the papers, gives {figure}"
    least = 0.05 if results.by_position else 0.0005
    sentence = f"{claim}: it tests on visits that it trained on." if gap >= least else f"{claim}."
    others = [(row, results.row(row["model"], split="shuffled")) for row in results.ranking]
    usual = median(
        _score(results, flattered) - _score(results, row) for row, flattered in others if flattered
    )
    if gap < least <= usual:
        sentence += f" It flatters a typical model by {_gap(results, usual)}."
    return Finding("Shuffling overstates it by", _gap(results, gap) if gap >= least else "nothing", sentence)


def model_to_train(results: Results) -> str:
    """The default, unless another is ahead by more than luck."""
    default, best = results.row(DEFAULT_MODEL), results.best
    if not default:
        return str(best["model"])
    keeps_up = default["accuracy"] >= best["accuracy_low"]
    if results.by_position:
        keeps_up = default["mean_error_m"] <= (1 + CLOSE_ERROR_SHARE) * best["mean_error_m"]
    return DEFAULT_MODEL if keeps_up else str(best["model"])


def twin_pairs(results: Results) -> list[tuple[Row, Row]]:
    """Each model's row on the survey, and on the twin."""
    return [(row, twin) for row in results.ranking if (twin := results.row(row["model"], "simulated"))]


def rank_agreement(results: Results) -> float | None:
    """Spearman's correlation of the models' scores on the survey and on its twin."""
    from scipy.stats import spearmanr

    sides = [[_score(results, row) for row in side] for side in zip(*twin_pairs(results), strict=True)]
    if not sides or len(sides[0]) < MIN_MODELS_RANKED or min(len(set(side)) for side in sides) < 2:
        return None
    return float(spearmanr(*sides).statistic)


def _order(results: Results) -> str | None:
    if (agreement := rank_agreement(results)) is None:
        return None
    agreement = round(agreement, 2)  # so that the words fit the figure shown
    if agreement >= SAME_ORDER:
        words = "It ranks the models alike"
    elif not results.by_position and results.ranking[-1]["accuracy"] >= results.best["accuracy_low"]:
        words = "The models are too close to rank"
    else:
        words = f"It ranks the models {'loosely alike' if agreement >= SOME_ORDER else 'differently'}"
    return f"{words} (correlation {agreement:.2f})."


def twin_advice(results: Results) -> str | None:
    if not results.details.get("twin_guesses_rooms"):
        return None
    return (
        f"The twin learnt from one visit to most {noun(results)}s, so it had to guess how visits differ, "
        "and can be 10 points off or more. With three visits to each, it measures that."
    )


def _twin(results: Results) -> Finding | None:
    if not (pairs := twin_pairs(results)):
        return None
    gaps = [_score(results, twin) - _score(results, row) for row, twin in pairs]
    size = median(map(abs, gaps))
    close = (
        CLOSE_ERROR_SHARE * median(row["mean_error_m"] for row, _ in pairs)
        if results.by_position
        else CLOSE_ACCURACY
    )
    lean = "too hopeful" if median(gaps) > 0 else "too gloomy"
    trust = f"{lean}: " + ("a rough guide" if size <= ROUGH_TIMES_CLOSE * close else "do not rely on it")
    sentence = f"For a typical model the simulation is {'close' if size <= close else trust}."
    within = [row["accuracy_low"] <= twin["accuracy"] <= row["accuracy_high"] for row, twin in pairs]
    if size > close and not results.by_position and 2 * sum(within) > len(within):
        sentence += " That may be the luck of few visits."
    if results.split == "time":
        sentence = "That says little: the twin makes new visits, and none was held out to check it against."
    if order := _order(results):
        sentence += f" {order}"
    against = "reality" if results.origin == "real" else "the survey"
    return Finding(f"The twin differs from {against} by", _gap(results, size), sentence)


def findings(results: Results) -> list[Finding]:
    return [each for find in (_best_model, _accuracy, _shuffling, _twin) if (each := find(results))]

"""The report's tables and findings, for a terminal."""

from roomprint.benchmark.report import findings, tables
from roomprint.benchmark.results import Results
from roomprint.core.text import printable


def _notes(results: Results) -> list[str]:
    models_of: dict[str, list[str]] = {}
    for model, notes in results.details["model_notes"].items():
        for note in notes:
            models_of.setdefault(note, []).append(model)
    skipped = [f"Skipped {model}. {why}" for model, why in results.details["skipped"].items()]
    notes = [f"  {', '.join(models)}: {note}" for note, models in models_of.items()]
    return [*([findings.notes_heading(results), *notes] if notes else ()), *skipped]


def summary(results: Results) -> str:
    """Ends with the findings, which are then what stays on the screen."""
    shown = (tables.models_table(results), tables.training_table(results), tables.radios_table(results))
    found = [f"{each.topic}: {each.figure}. {each.sentence}" for each in findings.findings(results)]
    paragraphs = (
        _notes(results),
        *(str(table).split("\n") for table in shown if table),
        [
            *filter(None, [findings.origin_warning(results)]),
            *found,
            *filter(None, [findings.twin_advice(results)]),
        ],
    )
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)

"""How well does a twin predict real accuracy? Needs ROOMPRINT_DATA, the folder of public recordings.

For each task, a twin is fitted to the whole training part. Each model is then scored at the moments that the
task's answers name: on the real test part, and on simulated visits with the same labels and lengths. The
paper's simulator (the same fitted path loss, and 2 dB of independent noise) is scored in the same way.

"sim-trained" trains the model on a simulated survey too, as `roomprint benchmark` does. "real-trained" scores
the one that was trained on the real survey. Both are means over several twins.
"""

import json
from contextlib import suppress
from dataclasses import replace

import click
import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from benchmarks.tasks import Task, last_reads, task_folders
from roomprint.core.errors import UnsuitableSurveyError
from roomprint.dataset.twin import fit_twin
from roomprint.dataset.twin.occasions import Occasions
from roomprint.dataset.twin.paper import SIGMA_DB
from roomprint.dataset.twin.parameters import Change, Fading, Receiver, power_above_mean
from roomprint.dataset.twin.shadowing import Roughness, Shadowing
from roomprint.dataset.windows import Windows, make_windows
from roomprint.models.base import Settings
from roomprint.models.registry import MODELS, create_model

TASKS = ("minho-months", "tetam-points", "tetam-walks")
TESTS = 3
"""Simulated test parts of each twin."""
TRAINING_WINDOWS = 4000
RESAMPLES = 500


def as_the_paper_would(twin):
    """Nothing but path loss and noise. The floor stays: else every transmitter would be heard everywhere."""
    loss, count = twin.path_loss, len(twin.transmitters)
    lift = power_above_mean(SIGMA_DB) - power_above_mean(np.mean(twin.fading.db))
    return replace(
        twin,
        radio=np.arange(count),
        depth=np.ones(count),
        duty=np.ones(count),
        path_loss=replace(loss, dbm_at_1m=loss.dbm_at_1m + lift),
        shadowing=Shadowing.draw(Roughness(0, 1, 0), count, np.random.default_rng(0)),
        fading=Fading((SIGMA_DB,), unevenness=0, skew=0, seconds=0),
        receiver=Receiver(0, -1000, floor_dbm=twin.receiver.floor_dbm, step_db=0.01),
        change=Change(0, 0, 0, 0),
        occasions=Occasions(),
        shadows=None,
    )


def trained(model, reads, site, max_steps, seed=0):
    windows = make_windows(reads, stride=len(reads) // TRAINING_WINDOWS + 1)
    return create_model(model, Settings(max_steps=max_steps, seed=seed)).fit(windows, site)


def own_agreement(task, models, max_steps):
    """Rank correlations of the real figures with themselves: trained anew, on resampled places or walks."""
    test, asked = task.labelled_test(), last_reads(task.test, task.truth)
    truth = task.truth
    still = truth.groupby("session").x.transform("nunique") == 1
    group = pd.factorize(truth.session.where(~still, truth.x.astype(str) + "," + truth.y.astype(str)))[0]
    right = []
    for model in models:
        with suppress(UnsuitableSurveyError):
            pair = [trained(model, task.survey.reads, task.survey.site, max_steps, seed) for seed in (0, 1)]
            right.append(
                [each.predict(Windows(test, asked)).place == each.places.of(test)[asked] for each in pair]
            )
    first, second = np.swapaxes(right, 0, 1)
    groups = group.max() + 1
    draws = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)
    return [spearmanr(first.sum(axis=1), second @ draw[group]).statistic for draw in draws]


def measure(task, models, twins, max_steps):
    """Each model's accuracy in percent, in each setting."""
    survey, test, asked = task.survey, task.labelled_test(), last_reads(task.test, task.truth)
    rng = np.random.default_rng(0)
    fitted = [fit_twin(survey, seed) for seed in range(twins)]
    simulators = {"twin": fitted, "paper": [as_the_paper_would(fitted[0])]}
    simulated = {
        name: [[each.simulate_like(reads, rng) for reads in (survey.reads, *[test] * TESTS)] for each in many]
        for name, many in simulators.items()
    }

    def accuracy(locator, tests):
        right = locator.places.of(test)[asked]
        return 100 * np.mean([locator.predict(Windows(reads, asked)).place == right for reads in tests])

    for model in models:
        try:
            locator = trained(model, survey.reads, survey.site, max_steps)
        except UnsuitableSurveyError as error:
            click.echo(f"Skipping {model} on {task.name}: {error}", err=True)
            continue
        row = {"task": task.name, "model": model, "real": accuracy(locator, [test])}
        for name, draws in simulated.items():
            row[f"{name}, sim-trained"] = np.mean(
                [
                    accuracy(trained(model, training, survey.site, max_steps), tests)
                    for training, *tests in draws
                ]
            )
            row[f"{name}, real-trained"] = np.mean([accuracy(locator, tests) for _, *tests in draws])
        click.echo(json.dumps(row), err=True)
        yield row


def markdown(task, rows):
    table = pd.DataFrame(rows).drop(columns="task").set_index("model")
    simulated = table.drop(columns="real")
    gaps = simulated.sub(table.real, axis=0).abs().median()
    ranks = [spearmanr(table.real, column).statistic for _, column in simulated.items()]
    lines = [
        [f"`{task}`", *table.columns],
        ["---"] * (1 + len(table.columns)),
        *([model, *(f"{each:.1f}" for each in row)] for model, row in table.iterrows()),
        ["**median gap**", "", *(f"**{gap:.1f}**" for gap in gaps)],
        ["**rank correlation**", "", *(f"**{rank:.2f}**" for rank in ranks)],
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


@click.command(help=__doc__)
@click.option("--tasks", default=",".join(TASKS), show_default=True)
@click.option("--models", default=",".join(MODELS), show_default=True)
@click.option("--twins", default=5, show_default=True, help="How many are drawn for each task.")
@click.option("--max-steps", type=int, help="Training steps of each network, in place of its own bound.")
def main(tasks, models, twins, max_steps):
    for task in map(Task.load, task_folders(tasks.split(","))):
        click.echo(markdown(task.name, list(measure(task, models.split(","), twins, max_steps))))
        low, middle, high = np.percentile(own_agreement(task, models.split(","), max_steps), [5, 50, 95])
        click.echo(f"The real ranking agrees with itself by {middle:.2f} ({low:.2f} to {high:.2f}).\n")


if __name__ == "__main__":
    main()

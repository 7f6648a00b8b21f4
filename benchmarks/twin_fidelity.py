"""How well does a twin predict real accuracy? Needs ROOMPRINT_DATA, the folder of public recordings.

For each task, a twin is fitted to the whole training part. Each model is then scored at the moments that the
task's answers name: on the real test part, and on simulated visits with the same labels and lengths. The
paper's simulator (the same fitted path loss, and 2 dB of independent noise) is scored in the same way.

"sim-trained" trains the model on a simulated survey too, as `roomprint benchmark` does. "real-trained" scores
the one that was trained on the real survey. Every figure is a mean over seeds, and each seed has its own
twin: one network's luck is as large as the differences between models.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, replace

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
PAPER_SEEDS = 2
"""The paper's simulator has no building to draw, and is far enough off that its luck hardly matters."""
TRAINING_WINDOWS = 4000
RESAMPLES = 1000
SURE = 0.975
"""The real data tells two models apart where this share of resamples puts the same one first."""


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


def trained(model, reads, site, max_steps, seed):
    windows = make_windows(reads, stride=len(reads) // TRAINING_WINDOWS + 1)
    return create_model(model, Settings(max_steps=max_steps, seed=seed)).fit(windows, site)


@dataclass(frozen=True)
class Measured:
    model: str
    right: np.ndarray
    """[seed, answer], on the real test part."""
    simulated: dict[str, float]
    """Accuracy in percent, by setting."""

    def row(self):
        return {"model": self.model, "real": 100 * self.right.mean(), **self.simulated}


def simulations(survey, test, seeds):
    """For each simulator and seed, a simulated training part and then some test parts."""
    rng = np.random.default_rng(0)
    twins = [fit_twin(survey, seed) for seed in range(seeds)]
    simulators = {"twin": twins, "paper": [*map(as_the_paper_would, twins[:PAPER_SEEDS])]}
    return {
        name: [[each.simulate_like(reads, rng) for reads in (survey.reads, *[test] * TESTS)] for each in many]
        for name, many in simulators.items()
    }


def measure(survey, test, asked, models, seeds, max_steps):
    """How each model does at the reads `asked` of the labelled `test`, and on simulations of it."""
    simulated = simulations(survey, test, seeds)

    def right(locator, reads):
        return locator.predict(Windows(reads, asked)).place == locator.places.of(test)[asked]

    for model in models:
        real, settings = [], defaultdict(list)
        try:
            for seed in range(seeds):
                on_real = trained(model, survey.reads, survey.site, max_steps, seed)
                real.append(right(on_real, test))
                for name, draws in simulated.items():
                    if seed < len(draws):
                        training, *tests = draws[seed]
                        on_simulated = trained(model, training, survey.site, max_steps, seed)
                        settings[f"{name}, sim-trained"] += [right(on_simulated, each) for each in tests]
                        settings[f"{name}, real-trained"] += [right(on_real, each) for each in tests]
        except UnsuitableSurveyError as error:
            click.echo(f"Skipping {model}: {error}", err=True)
            continue
        found = Measured(
            model, np.array(real), {name: 100 * np.mean(each) for name, each in settings.items()}
        )
        click.echo(json.dumps(found.row()), err=True)
        yield found


def independent_groups(truth):
    """[answer], its point or its walk. The answers of one are right or wrong together."""
    still = truth.groupby("session").x.transform("nunique") == 1
    return pd.factorize(truth.session.where(~still, truth.x.astype(str) + "," + truth.y.astype(str)))[0]


def resampled(measured, group):
    """[resample, model], real accuracy with other luck: points or walks, and seeds, drawn anew."""
    rng, groups = np.random.default_rng(0), group.max() + 1
    answers = rng.multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)[:, group]
    accuracies = []
    for each in measured:
        by_seed = answers @ each.right.T / answers.sum(axis=1, keepdims=True)
        picked = rng.integers(len(each.right), size=by_seed.shape)
        accuracies.append(np.take_along_axis(by_seed, picked, axis=1).mean(axis=1))
    return np.transpose(accuracies)


def markdown(task, measured, resamples):
    table = pd.DataFrame([each.row() for each in measured]).set_index("model")
    simulated = table.drop(columns="real")
    gaps = simulated.sub(table.real, axis=0).abs().median()
    ranks = [spearmanr(table.real, column).statistic for _, column in simulated.items()]
    better, worse = np.nonzero((resamples[:, :, None] > resamples[:, None]).mean(axis=0) >= SURE)
    in_order = (simulated.to_numpy()[better] > simulated.to_numpy()[worse]).sum(axis=0)
    low, own, high = np.percentile([spearmanr(table.real, each).statistic for each in resamples], [5, 50, 95])
    lines = [
        [f"`{task}`", *table.columns],
        ["---"] + ["--:"] * len(table.columns),
        *([model, *(f"{each:.1f}" for each in row)] for model, row in table.iterrows()),
        ["**median gap**", "", *(f"**{gap:.1f}**" for gap in gaps)],
        ["**rank correlation**", f"{own:.2f} ({low:.2f}-{high:.2f})", *(f"**{rank:.2f}**" for rank in ranks)],
        ["**clear pairs in order**", f"{len(better)}", *(f"**{count}**" for count in in_order)],
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


@click.command(help=__doc__)
@click.option("--tasks", default=",".join(TASKS), show_default=True)
@click.option("--models", default=",".join(MODELS), show_default=True)
@click.option("--seeds", default=5, show_default=True, help="Trainings and twins of each model.")
@click.option("--max-steps", type=int, help="Training steps of each network, in place of its own bound.")
def main(tasks, models, seeds, max_steps):
    for task in map(Task.load, task_folders(tasks.split(","))):
        test, asked = task.labelled_test(), last_reads(task.test, task.truth)
        measured = list(measure(task.survey, test, asked, models.split(","), seeds, max_steps))
        click.echo(markdown(task.name, measured, resampled(measured, independent_groups(task.truth))))


if __name__ == "__main__":
    main()

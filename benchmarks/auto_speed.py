"""`auto` beside whereami, in one run: `python -m benchmarks.auto_speed --whereami PATH`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import click
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.pipeline import make_pipeline

from benchmarks.tasks import Task, task_folders
from roomprint import Tracker, load_survey, save_model, train

FIXTURES = Path(__file__).parent.parent / "fixtures" / "four-rooms"
ROOMPRINT = Path(sys.executable).with_name("roomprint")
SESSIONS = 60


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def scan(read):
    return {reading.transmitter.id: 2 * (reading.dbm + 100) for reading in read.readings}


def one_estimate():
    """Both start from one read as a back end gives it. whereami's recipe is 100 balanced trees on a scan."""
    task = Task.load(task_folders(["minho-months"])[0])
    forest = make_pipeline(DictVectorizer(sparse=False), RandomForestClassifier(100, class_weight="balanced"))
    forest.fit(list(map(scan, task.survey.reads.records())), task.survey.reads.room)
    tracker, ours, theirs = Tracker(train(task.survey)), [], []
    for session in task.test.take(task.test.session < SESSIONS).by_session():
        tracker.start(session.sessions[0].id)
        ours += [timed(tracker.update, read) for read in session.records()]
        theirs += [timed(forest.predict, [scan(read)]) for read in session.records()]
    return median(ours), median(theirs)


def cold_start(whereami):
    with tempfile.TemporaryDirectory() as scratch:
        model, session = Path(scratch, "model"), next(FIXTURES.glob("sessions/*.jsonl"))
        save_model(train(load_survey(FIXTURES)), model)
        locate = (ROOMPRINT, "locate", model, "--once", "--replay", session)
        times = [(timed(run, *locate), timed(run, whereami, "--help")) for _ in range(9)]
        training = median(timed(run, ROOMPRINT, "train", "--survey", FIXTURES, "-o", model) for _ in range(3))
    return *map(median, zip(*times, strict=True)), training


def compare(what, ours, theirs, unit):
    print(f"| {what} | {ours:.2f} {unit} | {theirs:.2f} {unit} | {theirs / ours:.1f} |")


@click.command(help=__doc__)
@click.option("--whereami", default="whereami", help="The command, from a venv of its own.")
def main(whereami):
    print("| | roomprint | whereami | ratio |\n|---|---|---|---|")
    ours, theirs = one_estimate()
    compare("one tracked estimate on `minho-months`", 1e3 * ours, 1e3 * theirs, "ms")
    ours, theirs, training = cold_start(whereami)
    compare("`locate --once --replay` from cold, beside `whereami --help`", ours, theirs, "s")
    print(f"| `train` on the fixtures | {training:.1f} s | | |")


if __name__ == "__main__":
    main()

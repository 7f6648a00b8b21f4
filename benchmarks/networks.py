"""Training and prediction speed of the papers' networks, beside plain float32 PyTorch loops.

    python benchmarks/networks.py

Both sides get the same layers, data, batches and number of steps, on one thread, and are timed in CPU
seconds. ONEDNN_MAX_CPU_ISA=AVX2 with --no-bf16 stands in for a CPU without bf16.
"""

import argparse
import time

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from roomprint.benchmark.papers import convnet_plan
from roomprint.benchmark.papers.kurtosis_cells import DESIGNS, Scene, simulate
from roomprint.dataset.twin.scenes import four_rooms
from roomprint.dataset.windows import make_windows
from roomprint.models.base import Settings
from roomprint.models.networks import bank, training
from roomprint.models.networks.architectures import CONVNET_DROPOUT, DROPOUT, Cnn, SeriesNet, Shape
from roomprint.models.networks.image import RadioImage
from roomprint.models.registry import create_model


def timed(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def plainly_initialised(layers):
    for parameter in layers.parameters():
        nn.init.xavier_uniform_(parameter) if parameter.dim() > 1 else nn.init.zeros_(parameter)
    return layers


def plain_loop(network, optimiser, images, places, batch, epochs):
    network.train()
    for _ in range(epochs):
        for rows in torch.randperm(len(places))[: len(places) // batch * batch].split(batch):
            optimiser.zero_grad()
            functional.cross_entropy(network(images[rows]), places[rows]).backward()
            optimiser.step()
    network.eval()


@torch.no_grad()
def percent(scorer, images, places):
    return 100 * (scorer(images).argmax(dim=-1) == places).double().mean().item()


def show(name, plain_s, our_s, plain_percent, our_percent):
    cells = f"{plain_s:.1f} | {our_s:.1f} | {plain_s / our_s:.1f} | {plain_percent:.1f} | {our_percent:.1f}"
    print(f"| {name} | {cells} |", flush=True)


def cnn(method, epochs, batch=300):
    _, learnt, tests = simulate(Scene())
    design, dbm, cells = DESIGNS[method], *map(torch.from_numpy, learnt)
    image = RadioImage(10, design.kurtosis).fit(dbm)
    images, test = image(dbm).contiguous(), (image(torch.from_numpy(tests["same"].dbm)), tests["same"].cell)
    first, second = design.widths
    plain = nn.Sequential(
        *(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(image.planes, first, 2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(first, second, 2), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(50 * second, 120), nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(120, 100)),
    )
    adam = torch.optim.Adam(plainly_initialised(plain).parameters(), 0.0005, (0.9, 0.8), 1e-7)
    ours = Cnn(Shape(image.planes, 10, 20, 100), design.widths).initialise(0)
    trainer = training.Trainer(ours, images, cells, training.Recipe(batch), seed=0)
    seconds = np.zeros(2)
    for _ in range(epochs):  # in turns, so that other work on the machine slows both alike
        seconds[0] += timed(plain_loop, plain, adam, images, cells, batch, 1)
        seconds[1] += timed(trainer.advance, len(cells) // batch)
    marks = (percent(scorer, test[0], torch.from_numpy(test[1])) for scorer in (plain, trainer.scores))
    show(f"{method}, {epochs} epochs", *seconds, *marks)


def sweep(topologies, epochs):
    _, (learnt, test) = convnet_plan.series_data(four_rooms(np.random.default_rng(0)), "shuffled", 0, 0)
    seconds, plain_marks, our_marks = np.zeros(2), [], []
    for topology in topologies:
        first, second, dense = topology
        for _ in range(convnet_plan.RUNS):
            plain = nn.Sequential(
                *(nn.Flatten(2), nn.Conv1d(1, first, 3), nn.ReLU(), nn.MaxPool1d(2)),
                *(nn.Conv1d(first, second, 3), nn.ReLU(), nn.MaxPool1d(2), nn.Flatten()),
                *(nn.Linear(6 * second, dense), nn.ReLU(), nn.Dropout(CONVNET_DROPOUT)),
                *(nn.Linear(dense, dense), nn.ReLU(), nn.Linear(dense, 4)),
            )
            weights = plainly_initialised(plain).parameters()
            sgd = torch.optim.SGD(weights, bank.RATE, bank.MOMENTUM, nesterov=True)
            seconds[0] += timed(plain_loop, plain, sgd, *learnt, convnet_plan.BATCH, epochs)
            plain_marks.append(percent(plain, *test))
        seeds = len(plain_marks) + np.arange(convnet_plan.RUNS)
        runs = bank.SeriesBank([SeriesNet(Shape(1, 3, 10, 4), topology).initialise(int(s)) for s in seeds], 0)
        seconds[1] += timed(runs.train, *learnt, convnet_plan.BATCH, epochs)
        our_marks.append(percent(runs.scores, *test))
    name = f"1D sweep, {len(topologies)} x 10 runs, {epochs} epoch{'s' * (epochs > 1)}"
    show(name, *seconds, np.mean(plain_marks), np.mean(our_marks))


def prediction():
    """Through `Locator.predict`, so windowing, scaling and kurtosis are included."""
    layout, _, _ = simulate(Scene())
    windows = make_windows(layout.survey(np.random.default_rng(0), realisations=10).reads, 20, stride=20)
    print("\n| model | ms a window in a batch | ms for one window |\n|---|---|---|")
    for name in ("cnn2d", "cnn2d-kurtosis", "mlp", "mlp2"):
        locator = create_model(name, Settings(max_steps=1)).fit(windows)
        locator.predict(windows)
        batch = timed(locator.predict, windows) / len(windows)
        single = np.median([timed(locator.predict, windows.take(slice(n, n + 1))) for n in range(200)])
        print(f"| `{name}` | {1000 * batch:.3f} | {1000 * single:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-bf16", action="store_true", help="time only the 2D CNNs, without bf16")
    parser.add_argument("--epochs", type=int, default=6, help="of the 2D CNNs")
    choices = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    if choices.no_bf16:
        training.has_bf16 = lambda device: False
    print("bf16:", training.has_bf16(torch.device("cpu")))
    print("\n| training | plain, s | ours, s | times faster | plain, % right | ours, % right |")
    print("|---" * 6 + "|")
    for method in ("CNNLocWoC", "CNNLocWC"):
        cnn(method, choices.epochs)
    if not choices.no_bf16:
        sweep(convnet_plan.TOPOLOGIES, epochs=1)
        sweep([convnet_plan.Topology()], epochs=40)  # long enough to compare accuracy
        prediction()


if __name__ == "__main__":
    main()

"""The collector's rates and times, each beside a peer where there is one.

python -m benchmarks.collector rates                      in the lab (run lab/setup.sh first)
python -m benchmarks.collector start --whereami PATH      PATH: whereami, from a venv of its own
python -m benchmarks.collector replay
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from lab.machine import Guest, boot
from roomprint.core.folder import SurveyFolder
from roomprint.core.records import Labels, Read, Reading, SessionHeader, Transmitter
from roomprint.core.session_writer import SessionEncoder
from roomprint.labeling.survey import load_survey

COLLECT = str(Path(sys.executable).with_name("collect"))
LEVELS = [-50, -60, -70]


def measure(guest: Guest, title: str, seconds: int = 20, role: str = "root") -> float:
    """Print a table row, and give the fresh reads a second."""
    survey = "/tmp/work/survey"
    command = f"collect --room C1 --duration {seconds} --survey {survey}"
    ((fresh, ticks),) = re.findall(
        r"(\d+) fresh reads? in (\d+)", guest.shell.run(command, role=role)["stdout"]
    )
    reads = load_survey(guest.fetch(survey)).reads
    guest.shell.run(["rm", "-r", survey])
    # The opening sweep is left out of the rates.
    rate = (len(reads) - 2) / (reads.time[-1] - reads.time[1])
    times = [
        np.unique(reads.time[reads.read_of_reading[reads.transmitter == each]])[1:]
        for each in range(len(reads.transmitters))
    ]
    gap = median((each[-1] - each[0]) / (len(each) - 1) for each in times)
    print(
        f"| {title} | {reads.sessions[0].backend} | {fresh} of {ticks} | {rate:.2f} | {gap:.2f} |", flush=True
    )
    return rate


def rates() -> None:
    print("| scene | back end | fresh ticks | fresh reads a second | seconds between a transmitter's reads |")
    print("|---|---|---|---|---|")
    with boot() as guest:

        def three_routers() -> None:
            guest.system.reset()
            guest.wifi.start_routers(LEVELS)

        three_routers()
        wifi = measure(guest, "3 channels, root", seconds=60)
        guest.wifi.start_supplicant()
        measure(guest, "3 channels, user", role="netdev")
        pywifi = guest.peers.pywifi_fresh_per_second(24)
        three_routers()
        guest.wifi.start_supplicant(join="R1")
        measure(guest, "3 channels, user, connected", role="netdev")
        for daemon in (guest.wifi.start_network_manager, guest.wifi.start_iwd):
            three_routers()
            daemon()
            measure(guest, "3 channels, user", seconds=30, role="netdev")
        guest.system.reset()
        guest.wifi.start_routers([-60] * 8, (1, 2, 3, 5, 6, 8, 9, 11))
        measure(guest, "8 channels, root")
        guest.system.reset()
        for router, channel in enumerate((1, 6, 11), 1):
            guest.wifi.start_router(router, channel, -60, networks=40)
        measure(guest, "120 access points on 3 channels, root", seconds=10)
        dump = guest.peers.dump_seconds()
    ours, theirs = dump["roomprint"] * 1000, dump["pyroute2"] * 1000
    print("\n| task | roomprint | peer | ratio |\n|---|---|---|---|")
    print(f"| fresh reads a second | {wifi:.2f} | pywifi's own loop: {pywifi:.3f} | {wifi / pywifi:.1f} |")
    print(f"| fetching 120 scan results | {ours:.1f} ms | pyroute2: {theirs:.0f} ms | {theirs / ours:.0f} |")


def run(command: list[str]) -> tuple[float, float]:
    """Wall seconds and CPU seconds."""
    before, began = os.times(), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])


def start(whereami: str) -> None:
    times = [(run([COLLECT, "--help"])[0], run([whereami, "--help"])[0]) for _ in range(9)]
    ours, theirs = map(median, zip(*times, strict=True))
    print("| `collect --help` | `whereami --help` | ratio |\n|---|---|---|")
    print(f"| {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f} |")


def replay() -> None:
    senders = [Transmitter(f"02:00:00:00:00:{number:02x}", "wifi", 2412, "R") for number in range(30)]
    with_peak = (
        "import sys; from roomprint.cli.collect import command; command(sys.argv[2:], standalone_mode=False);"
        "open(sys.argv[1], 'w').write(open('/proc/self/status').read())"
    )
    print("| session | readings | CPU time | peak memory |\n|---|---|---|---|")
    for hours in (0.8, 8):
        with tempfile.TemporaryDirectory() as folder:
            encoder = SessionEncoder(SessionHeader("long", "simulated", Labels("C1")))
            levels = np.random.default_rng(0).integers(-90, -40, (round(hours * 9000), len(senders)))
            reads = (
                Read(
                    tuple(
                        Reading(each, dbm, 1.7e9 + 0.4 * tick)
                        for each, dbm in zip(senders, row.tolist(), strict=True)
                    )
                )
                for tick, row in enumerate(levels)
            )
            source = SurveyFolder(folder).create_session(
                "long", [encoder.header(), *map(encoder.read, reads)]
            )
            status = Path(folder, "status")
            arguments = [str(status), "--replay", str(source), "--survey", f"{folder}/copy"]
            _, cpu = run([sys.executable, "-c", with_peak, *arguments])
            (peak_kb,) = re.findall(r"VmHWM:\s*(\d+)", status.read_text())
            print(f"| {hours} h | {levels.size:,} | {cpu:.1f} s | {int(peak_kb) / 1024:.0f} MB |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["rates", "start", "replay"])
    parser.add_argument("--whereami", default="whereami")
    arguments = parser.parse_args()
    {"rates": rates, "start": lambda: start(arguments.whereami), "replay": replay}[arguments.part]()

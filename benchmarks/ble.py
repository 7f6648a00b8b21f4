"""Fresh BLE readings in the virtual radio lab: `collect --radio ble` beside a plain bleak scanner.

Run from the repository's root: python -m benchmarks.ble
"""

import json
from collections import defaultdict

from lab.beacons import ibeacon
from lab.machine import Guest, boot
from roomprint.labeling.survey import load_survey

SECONDS, TICK_S, BEACONS = 22, 0.4, 5
SURVEY = "/tmp/work/survey"
PLAIN_BLEAK = f"""
import asyncio, json, time, bleak
heard = []
def note(device, data):
    if data.rssi > -127:
        heard.append((device.address, time.time()))
async def scan():
    async with bleak.BleakScanner(note):
        await asyncio.sleep({SECONDS})
asyncio.run(scan())
print(json.dumps(heard))
"""
SETUPS = {
    "controller filters duplicates": (True, False),
    "controller filters duplicates, bluetoothd -E": (True, True),
    "controller does not filter": (False, False),
}

Heard = list[tuple[str, float]]


def plain_bleak(guest: Guest) -> Heard:
    return json.loads(guest.shell.run(["python", "-c", PLAIN_BLEAK])["stdout"])


def collect(guest: Guest) -> Heard:
    guest.shell.run(["collect", "--room", "C1", "--radio", "ble", "--duration", SECONDS, "--survey", SURVEY])
    reads = load_survey(guest.fetch(SURVEY)).reads.records()
    return [(each.transmitter.id, each.time) for read in reads for each in read.readings]


def summary(heard: Heard) -> str:
    began, ticks = min(time for _, time in heard), round(SECONDS / TICK_S)
    fresh = defaultdict(set)
    for beacon, time in heard:
        fresh[beacon].add(min(int((time - began) / TICK_S), ticks - 1))
    share = sum(map(len, fresh.values())) / BEACONS / ticks
    return f"{share:.0%} of ticks, {len(heard) / BEACONS / SECONDS:.2f} readings a second"


def main() -> None:
    print(f"{BEACONS} beacons advertising every 100 ms for {SECONDS} s; figures are for each beacon")
    with boot() as guest:
        for title, (obeys_filter, monitors) in SETUPS.items():
            for listen in (plain_bleak, collect):
                guest.system.reset(radios=0)
                guest.ble.start([ibeacon(minor, -60) for minor in range(BEACONS)], obeys_filter, monitors)
                print(f"{title}, {listen.__name__}: {summary(listen(guest))}", flush=True)


if __name__ == "__main__":
    main()

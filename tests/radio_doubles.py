"""A clock that tests can move, and back ends that follow a script on it."""

import time

from roomprint.collector.backend import NOTHING_YET, Backend
from roomprint.core.records import Read, Reading, Transmitter

ROUTER = Transmitter("02:00:00:00:01:00", "wifi", 2412, "R1")
BEACON = Transmitter("beacon", "ble")


class FakeTime:
    """Stands in for the `time` module. Like Linux's, its monotonic clock stops while the computer sleeps."""

    CLOCK_BOOTTIME = CLOCK_MONOTONIC = time.CLOCK_MONOTONIC

    def __init__(self):
        self.awake, self.slept, self.set_by = 100.0, 0.0, 0.0

    def monotonic(self):
        return self.awake

    def clock_gettime(self, _):
        return self.awake + self.slept

    def time(self):
        return 1.8e9 + self.awake + self.slept + self.set_by

    def sleep(self, seconds):
        self.awake += seconds


class Scripted(Backend):
    """Each poll takes a while, then gives `script(number)`: a Read, a level heard just now, or None."""

    name, radio = "scripted", "wifi"

    def __init__(self, clock, script=lambda _: -50, sender=ROUTER, takes=0.13):
        self.clock, self.script, self.sender, self.takes = clock, script, sender, takes
        self.radio = sender.radio
        self.polls, self.running = 0, False

    def focus(self, channels, interval, sweep):
        self.focused_on = (set(channels), sweep)

    def start(self):
        self.running = True

    def stop(self):
        self.running = False

    def poll(self, deadline):
        self.clock.sleep(self.takes)
        self.polls += 1
        heard = self.script(self.polls)
        if heard is None or isinstance(heard, Read):
            return heard or NOTHING_YET
        return Read(
            (Reading(self.sender, heard, self.clock.time()),), (self.sender.mhz,) if self.sender.mhz else ()
        )

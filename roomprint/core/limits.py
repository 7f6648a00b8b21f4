"""Sizes past which input is refused, each well above real use."""

MAX_LINE_BYTES = 4 * 2**20
MAX_TRANSMITTERS = 100_000
MAX_WINDOW_READS = 1_000
MAX_UNPACKED_BYTES = 8 * 2**30

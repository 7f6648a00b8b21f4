"""Sizes past which input is refused, each well above real use."""

MAX_LINE_BYTES = 4 * 2**20
MAX_TRANSMITTERS = 100_000
MAX_WINDOW_READS = 1_000
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_SITE_BYTES = 16 * 2**20

MAX_UNIX_SECONDS = 1e11
"""Times are nearer zero than this. Milliseconds since 1973 are not."""
MAX_METRES = 1e9
MAX_FLOOR = 10_000

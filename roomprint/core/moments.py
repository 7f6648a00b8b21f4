"""Unix times as dates, over the whole range that a session may hold and on any system."""

from datetime import UTC, datetime, timedelta

PLAUSIBLE_UNIX_SECONDS = 1e9, 4.2e9
"""2001 to 2103. A thousand times as much cannot be seconds, and so on."""
EPOCH = datetime.fromtimestamp(0, UTC)


def utc_moment(unix_time: float) -> datetime:
    return EPOCH + timedelta(seconds=max(0.0, unix_time))


def id_stamp(unix_time: float) -> str:
    """How the id of a session begun at this time starts."""
    return f"{utc_moment(unix_time):%Y%m%d-%H%M%S}"

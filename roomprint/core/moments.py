"""Unix times as dates, over the whole range that a session may hold and on any system."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime.fromtimestamp(0, UTC)


def utc_moment(unix_time: float) -> datetime:
    return EPOCH + timedelta(seconds=max(0.0, unix_time))


def id_stamp(unix_time: float) -> str:
    """How the id of a session begun at this time starts."""
    return f"{utc_moment(unix_time):%Y%m%d-%H%M%S}"

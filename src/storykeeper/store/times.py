"""Times are stored as seconds since 1970."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(seconds: float) -> datetime:
    """Unlike `fromtimestamp`, it takes a story set before 1970 on Windows too."""
    return _EPOCH + timedelta(0, seconds)

"""Parses times and durations in the forms that loggers write."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from compactview.history.text import whole_words
from compactview.history.values import BadRecord, as_count

_YEAR_2200 = 7_258_118_400


def parse_duration(value: object) -> int | None:
    """Milliseconds, which loggers also write as text."""
    with suppress(ValueError):
        return as_count(float(value) if isinstance(value, str) else value)
    return None


def time_or_none(value: object) -> datetime | None:
    """For lines that are archived already, and so can no longer be refused."""
    with suppress(BadRecord):
        return parse_time(value)
    return None


def parse_time(value: object) -> datetime | None:
    """ISO 8601, an HTTP date, or Unix time from seconds to nanoseconds. A time without a zone is UTC."""
    if value is None or value == "":
        return None
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            text = value.strip().removesuffix(" UTC")
            moment = datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(value)
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            seconds = next(float(value) / unit for unit in (1, 1e3, 1e6, 1e9) if float(value) / unit < _YEAR_2200)
            moment = datetime.fromtimestamp(seconds, UTC)
        else:
            raise ValueError
        if not 1970 <= moment.year < 2200:
            raise ValueError
    except (ValueError, OverflowError, OSError, StopIteration):
        raise BadRecord(f"the time {whole_words(str(value), 40)!r} is neither ISO 8601 nor Unix time") from None
    return moment

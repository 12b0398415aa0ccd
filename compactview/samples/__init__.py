"""Generates the sample project: a month of a small team's agent calls, as exchange-log records.

`stories` holds what was said, `simulation` turns it into API calls, and `schedule` says what ran when.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

from compactview.samples.schedule import SCHEDULE

PROJECT = "samples"


def exchanges(now: datetime) -> Iterator[dict[str, Any]]:
    """Yield the calls of the thirty days before `now`, oldest first. Only their times depend on `now`."""
    now = now.astimezone(UTC)
    calls = [call for plan in SCHEDULE for call in plan.dated_calls(now)]
    for started_at, record in sorted(calls, key=itemgetter(0)):
        yield {"project": PROJECT, "started_at": started_at.isoformat(timespec="milliseconds"), **record}

"""A month of a small team's agents, scripted and simulated, as exchange-log records."""

from collections.abc import Iterator
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

from compactview.samples.month import MONTH

PROJECT = "samples"


def exchanges(now: datetime) -> Iterator[dict[str, Any]]:
    """Yield the calls of the thirty days before `now`, oldest first. Only their times depend on `now`."""
    now = now.astimezone(UTC)
    calls = [call for plan in MONTH for call in plan.dated_calls(now)]
    for started_at, record in sorted(calls, key=itemgetter(0)):
        yield {"project": PROJECT, "started_at": started_at.isoformat(timespec="milliseconds"), **record}

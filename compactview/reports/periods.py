"""Handles the date ranges and time zones of reports."""

from calendar import monthrange
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from django.db.models import Case, F, IntegerField, Value, When
from django.db.models.expressions import Combinable
from django.utils import timezone

from compactview.store.models.derived import SLOT_SECONDS

FIRST_DAY, LAST_DAY = date(1970, 1, 2), date(2200, 1, 1)
_EPOCH = date(1970, 1, 1)
_SLOTS_A_DAY = 86_400 // SLOT_SECONDS


class Period(NamedTuple):
    """A range of days that includes both `since` and `until`."""

    since: date
    until: date

    @classmethod
    def month_of(cls, day: date) -> "Period":
        return cls(day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1]))

    @property
    def months(self) -> int:
        """The number of calendar months in the period, or 0 unless it consists of whole months."""
        whole = self.since.day == 1 and self.until == self.month_of(self.until).until
        return (self.until.year - self.since.year) * 12 + self.until.month - self.since.month + 1 if whole else 0

    def before(self) -> "Period":
        """Return the preceding period of the same length, in calendar months if possible and otherwise in days."""
        until = self.since - timedelta(days=1)
        if not self.months:
            return Period(until - (self.until - self.since), until)
        year, month = divmod(self.since.year * 12 + self.since.month - 1 - self.months, 12)
        return Period(date(year, month + 1, 1), until)

    def __str__(self) -> str:
        if self.months:
            return f"{self.since:%B %Y}" if self.months == 1 else f"{self.since:%b %Y} to {self.until:%b %Y}"
        return " to ".join(map(day_name, dict.fromkeys(self)))


def day_name(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def moment(value: datetime | None) -> str:
    """Return the time in the current time zone, which it names."""
    if value is None:
        return "undated"
    local = timezone.localtime(value)
    # A zone that has no abbreviation gives its offset, such as +04.
    zone = f"{local:%Z}"
    return f"{day_name(local)}, {local:%H:%M} {zone if zone[0].isalpha() else f'UTC{zone}'}"


@cache
def zone_names() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


def zone_named(name: str) -> ZoneInfo:
    if name not in zone_names():
        raise ValueError("No time zone has this name. Use one such as Europe/Berlin.")
    return ZoneInfo(name)


def day_number(zone: tzinfo, first_slot: int, last_slot: int) -> Combinable:
    """Return an SQL expression for the local day of a row's `slot`, counted in days since 1970.

    A slot is a time in units of `SLOT_SECONDS`. SQLite and PostgreSQL share no time zone function, so the zone's
    changes of offset between the two slots are found here and written into a CASE.
    """

    def offset(slot: int) -> int:
        from_utc = datetime.fromtimestamp(slot * SLOT_SECONDS, zone).utcoffset() or timedelta()
        return from_utc // timedelta(seconds=SLOT_SECONDS)

    changes, current = [], offset(first_slot)
    for start in range(first_slot, last_slot + 1, _SLOTS_A_DAY):
        if (coming := offset(start + _SLOTS_A_DAY)) != current:
            change = next(slot for slot in range(start, start + _SLOTS_A_DAY + 1) if offset(slot) != current)
            changes.append(When(slot__lt=change, then=Value(current)))
            current = coming
    return (F("slot") + Case(*changes, default=Value(current), output_field=IntegerField())) / _SLOTS_A_DAY


def numbered_day(number: int) -> date:
    """Return the date for a value of `day_number`."""
    return _EPOCH + timedelta(days=number)

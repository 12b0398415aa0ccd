"""What people add to a project, in the form in which it travels in an export."""

from datetime import datetime
from typing import NamedTuple

# What a person can mark a finding as. A project's mute gives it a further status.
STATUSES = {"open": "Open", "confirmed": "Confirmed", "fixed": "Fixed", "false-alarm": "False alarm"}
MUTED = "muted"
OPEN = ("open", "confirmed")
MAX_NOTE_LENGTH = 2000


class Mark(NamedTuple):
    project: str
    finding: str
    call: str
    status: str
    note: str
    by: str
    at: datetime


class Mute(NamedTuple):
    project: str
    code: str
    note: str
    by: str
    at: datetime


class Pin(NamedTuple):
    project: str
    phrase: str
    at: datetime


Casework = Mark | Mute | Pin

"""What people add to a project, in the form in which it travels in an export."""

from datetime import datetime
from typing import NamedTuple

# The statuses that a person can give a finding. A finding whose code the project has muted shows as muted instead.
STATUSES = {"open": "Open", "confirmed": "Confirmed", "fixed": "Fixed", "false-alarm": "False alarm"}
MUTED = "muted"
STATUS_NAMES = STATUSES | {MUTED: "Muted"}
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


class Trial(NamedTuple):
    project: str
    id: str
    compaction: str
    call: str
    started_at: datetime
    heard_at: datetime
    model: str
    max_tokens: int
    instructions: str
    cut: int
    summary_as_text: bool
    outcome: str
    summary: str
    stop_reason: str
    refusal_category: str
    error_status: int | None
    error_type: str
    error_code: str
    error_message: str
    input: int | None
    output: int | None
    cost: int | None
    text_cleared: bool


Annotation = Mark | Mute | Pin | Trial

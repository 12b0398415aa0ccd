"""What the tests send: part of the samples in two projects, and a few transcripts."""

import json
from datetime import UTC, datetime

from compactview import samples
from tests.transcripts import Session

LISTS = ["/", "/conversations/", "/compactions/", "/findings/", "/costs/", "/costs/csv/", "/search/?q=and", "/imports/"]
# For a conversation `c` and its compaction `k`.
DETAILS = [
    *(f"/conversations/{{c}}/{page}" for page in ("", "incident/", "resume/")),
    *(f"/compactions/{{k}}/{page}" for page in ("", "lineage/", "?show=lost", "instructions/")),
    *("/calls/{c}/", "/api/v1/conversations/{c}/messages", "/api/v1/compactions/{k}"),
]


def _exchanges():
    records = list(samples.exchanges(datetime(2026, 6, 30, tzinfo=UTC)))[-320:]
    users = sorted({record["user"] for record in records})
    return [json.dumps(r | {"project": ("north", "south")[users.index(r["user"]) % 2]}) + "\n" for r in records]


def _transcript():
    session = Session().talk(6)
    session.compact(keep=session.lines[-2:])
    session.turn("And now?")
    return "".join(json.dumps(line) + "\n" for line in session.lines)


EXCHANGES = _exchanges()
TRANSCRIPTS = [_transcript() for _ in range(3)]


def write_logs(store):
    store.write("logs/1.jsonl", TRANSCRIPTS[0])
    store.write("logs/2.jsonl", "".join([*EXCHANGES[:20], "{torn\n", *EXCHANGES[20:60]]))
    store.write("logs/3.jsonl", "".join(EXCHANGES[50:]))
    store.write("logs/4.jsonl", "".join(TRANSCRIPTS[1:]))
    return "logs"


def batches(lines, size):
    return [lines[start : start + size] for start in range(0, len(lines), size)]

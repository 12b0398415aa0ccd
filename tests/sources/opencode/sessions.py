"""Writes an OpenCode session, as an export or into a database."""

import json
import sqlite3
from copy import deepcopy

MODEL = "claude-sonnet-4-5"
START = 1_780_000_000_000
SUMMARY = "## Goal\nMove the invoices to the new schema.\n\n## Progress\n- The columns are mapped."
PICTURE = {"type": "file", "mime": "image/png", "filename": "chart.png", "url": "data:image/png;base64,aW1hZ2U="}
_ROW = "id TEXT PRIMARY KEY, time_created INTEGER, time_updated INTEGER"
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    CREATE TABLE session ({_ROW}, parent_id TEXT, directory TEXT, title TEXT, version TEXT, share_url TEXT);
    CREATE TABLE message ({_ROW}, session_id TEXT, data TEXT);
    CREATE TABLE part ({_ROW}, session_id TEXT, message_id TEXT, data TEXT);
    CREATE INDEX by_session ON message (session_id, time_created, id);
    CREATE INDEX by_message ON part (message_id, id);
    CREATE TABLE credential (value TEXT);
    INSERT INTO credential VALUES ('refresh-walrus');
"""


def tokens(input=10, output=50, reasoning=0, read=0, write=0, **more):
    return {"input": input, "output": output, "reasoning": reasoning, "cache": {"read": read, "write": write}} | more


def text(words, **fields):
    return {"type": "text", "text": words} | fields


def tool(id, output, name="read", given=None, **state):
    state = {"status": "completed", "input": given or {}, "output": output, "time": {"start": 1}} | state
    return {"type": "tool", "tool": name, "callID": id, "state": state}


def api_error(message, status=400):
    headers = {"set-cookie": "id=cookie-walrus"}
    return {"name": "APIError", "data": {"message": message, "statusCode": status, "responseHeaders": headers}}


class Session:
    """Each method appends a message, and returns it."""

    def __init__(self, id="ses_a", start=START, **info):
        self.now, self.messages = start, []
        self.info = {"id": id, "directory": "/home/ada/shop", "title": "Invoices", "version": "1.19.5"} | info
        self.info |= {"time": {"created": start, "updated": start}, "share": {"url": "https://example.com/s/walrus"}}

    @property
    def export(self):
        return deepcopy({"info": self.info, "messages": self.messages})

    def add(self, role, parts, **info):
        self.now += 2000
        id = f"msg_{self.now}{self.info['id']}"
        parts = [text(part) if isinstance(part, str) else part for part in parts]
        time = {"created": self.now} | ({"completed": self.now + 1000} if role == "assistant" else {})
        self.messages.append({"info": {"id": id, "role": role, "time": time} | info, "parts": parts})
        return self.messages[-1]

    def user(self, *parts):
        return self.add("user", parts)

    def assistant(self, *parts, **info):
        asked = [each["info"]["id"] for each in self.messages if each["info"]["role"] == "user"]
        defaults = {"parentID": asked[-1], "providerID": "anthropic", "modelID": MODEL, "tokens": tokens(0, 0)}
        return self.add("assistant", parts, **defaults | info)

    def reply(self, *parts, used=None, **info):
        end = {"type": "step-finish", "tokens": used or tokens()}
        return self.assistant({"type": "step-start"}, *parts, end, tokens=end["tokens"], finish="stop", **info)

    def turn(self, *parts, **info):
        """Returns the prompt."""
        prompt = self.user(*parts)
        self.reply(f"Answer {self.now}.", **info)
        return prompt

    def ask_for_summary(self, tail=None, **request):
        cut = {"tail_start_id": tail["info"]["id"]} if tail else {}
        return self.user({"type": "compaction", "auto": True} | cut | request)

    def compact(self, tail=None, summary=SUMMARY, used=None, **request):
        self.ask_for_summary(tail, **request)
        return self.reply(summary, used=used, summary=True, mode="compaction")

    def fork(self, id):
        fork = Session(id, start=self.now + 60_000)
        fork.messages = json.loads(json.dumps(self.messages).replace(self.info["id"], id))
        return fork


class Database:
    """Stays open, as OpenCode's does, so that what is saved is only in the write-ahead log."""

    def __init__(self, path):
        self.path, self.now = path, START
        self.connection = sqlite3.connect(path)
        self.connection.executescript(_SCHEMA)

    def save(self, *sessions):
        """Stamps only the rows that have changed, and deletes the messages that are gone."""
        self.now = max(self.now + 1, *(session.now for session in sessions))
        for session in sessions:
            info, id = session.info, session.info["id"]
            stated = info.get("parentID"), info["directory"], info["title"], info["version"], info["share"]["url"]
            self._put("session", id, info["time"]["created"], *stated)
            for message in session.messages:
                name, created = message["info"]["id"], message["info"]["time"]["created"]
                self._put("message", name, created, id, json.dumps(message["info"]))
                for index, part in enumerate(message["parts"]):
                    self._put("part", f"prt_{name}{index:03}", created, id, name, json.dumps(part))
            held = json.dumps([message["info"]["id"] for message in session.messages])
            gone = "DELETE FROM message WHERE session_id = ? AND id NOT IN (SELECT value FROM json_each(?))"
            self.connection.execute(gone, [id, held])
        self.connection.commit()

    def _put(self, table, id, created, *values):
        stored = self.connection.execute(f"SELECT * FROM {table} WHERE id = ?", [id]).fetchone()
        if stored is None or stored[3:] != values:
            marks = ", ".join("?" * (3 + len(values)))
            self.connection.execute(f"REPLACE INTO {table} VALUES ({marks})", [id, created, self.now, *values])

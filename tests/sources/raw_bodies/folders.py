"""Writes a folder of raw bodies as Claude Code does, and the transcript of the same session."""

import json
import os
import uuid
from datetime import timedelta

from tests.builders import assistant, text, usage, user
from tests.transcripts import MODEL, Session

ASKS_FOR_SUMMARY = "Answer with a <summary> block that lets the work go on."


class Folder:
    def __init__(self, path, *, has_index=True):
        self.path, self.has_index = path, has_index
        self.session = Session(sessionId=str(uuid.uuid4()))
        self.messages = []
        self.written = []
        path.mkdir(parents=True)

    def request(self, *messages, **parameters):
        metadata = {"user_id": json.dumps({"session_id": self.session.fields["sessionId"]})}
        body = {"model": MODEL, "messages": list(messages), "metadata": metadata} | parameters
        return self._write(f"{uuid.uuid4()}.request.json", body)

    def respond(self, request, *content, source="repl_main_thread"):
        id = f"msg_{uuid.uuid4().hex}"
        body = {"id": id, "type": "message", "model": MODEL, "content": content, "stop_reason": "end_turn"}
        name = self._write(f"req_{id[4:]}.response.json", body | {"usage": usage()})
        if self.has_index:
            line = {"timestamp": self.session.now.isoformat(), "session_id": self.session.fields["sessionId"]}
            line |= {"query_source": source, "request_file": request, "response_file": name}
            with (self.path / "index.jsonl").open("a") as index:
                print(json.dumps(line), file=index)
        return id

    def turn(self, prompt):
        self.messages.append(user(prompt))
        self.session.say(prompt)
        reply = f"I have looked into this, and here is what I found about it: {prompt}"
        self.session.reply(reply, id=self.respond(self.request(*self.messages), text(reply)))
        self.messages.append(assistant(reply))
        return self

    def compact(self, subject):
        summary = " ".join(f"The {subject} for day {day} are planned, and nothing is open." for day in range(8))
        request = self.request(*self.messages, user(ASKS_FOR_SUMMARY))
        self.respond(request, text(f"<summary>\n{summary}\n</summary>"), source="compact")
        self.session.compact(summary)
        self.messages = [user(f"Summary:\n{summary}")]
        return self

    def copied(self):
        """Gives every file the time of a copy."""
        for file in self.path.iterdir():
            os.utime(file)
        return self

    def _write(self, name, body):
        self.session.now += timedelta(seconds=3)
        (self.path / name).write_text(json.dumps(body))
        os.utime(self.path / name, (self.session.now.timestamp(),) * 2)
        self.written.append(self.path / name)
        return name


def twice_compacted(path, **options):
    folder = Folder(path, **options).turn("Plan the loaves.").turn("Which oven?").compact("loaves")
    return folder.turn("Now the pastries.").compact("pastries").turn("Carry on.")

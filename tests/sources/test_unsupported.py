import json

import pytest

from tests.sources.logs import LINE, problem, read

CODEX = {"timestamp": "2026-06-01T09:00:00Z", "type": "session_meta", "payload": {"id": "a"}}


@pytest.mark.parametrize(
    ("first_line", "name"),
    [
        (CODEX, "a Codex rollout"),
        ({"id": "a", "timestamp": "2025-06-01T09:00:00Z", "instructions": None}, "a Codex rollout"),
        ({"sessionId": "a", "projectHash": "b", "messages": [{"type": "user", "content": "Hi"}]}, "a Gemini CLI"),
        ({"traceSchema": "openclaw-trajectory", "type": "session.started", "sessionId": "a"}, "an OpenClaw trajectory"),
        ({"id": "ses_a", "projectID": "b", "title": "Invoices"}, "OpenCode before 1.2"),
        ({"type": "text", "sessionID": "ses_a", "part": {}}, "`opencode run`"),
    ],
)
def test_other_agents_files_are_refused_by_name(first_line, name):
    assert name in problem(first_line)


def test_one_such_line_does_not_end_the_reading_of_a_log():
    records, reader = read(f"{LINE}{json.dumps(CODEX)}\n{LINE}")
    assert (len(records), len(reader.problems)) == (2, 1)

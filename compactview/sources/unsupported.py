"""Refuses by name what other agents write and no format reads, so that it is not reported as "not a log"."""

from compactview.history.values import Json, as_text
from compactview.sources.files.json_values import Value
from compactview.sources.files.limits import BadFile
from compactview.sources.interface import Format, Parser
from compactview.sources.reading import Reading

_CODEX_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


class Unsupported(Format):
    def parser(self, reading: Reading) -> Parser:
        return _Parser(reading)


class _Parser(Parser):
    def accepts(self, value: Value) -> bool:
        # One such line among the records of a log is only a bad line.
        if not self.reading.format and (refusal := _refusal(value.data)):
            raise BadFile(refusal)
        return False


def _refusal(line: Json) -> str:
    is_early_codex = line.keys() - {"git"} == {"id", "timestamp", "instructions"} or "record_type" in line
    if is_early_codex or ("payload" in line and line.get("type") in _CODEX_LINES):
        return "this is a Codex rollout, which cannot be read: Codex usually encrypts its summaries"
    if "sessionId" in line and "projectHash" in line:
        return "this is a Gemini CLI session, which cannot be read: Gemini CLI does not record its compactions"
    if as_text(line.get("traceSchema")).startswith("openclaw-trajectory"):
        return "this is an OpenClaw trajectory, which cannot be read; import the session's own JSONL file"
    if as_text(line.get("id")).startswith("ses_") and "projectID" in line:
        return "OpenCode before 1.2 keeps a session in many files, which cannot be read; import `opencode export`"
    if as_text(line.get("sessionID")).startswith("ses_") and "part" in line:
        return "this is the output of `opencode run`, which lacks the prompts; import `opencode export`"
    return ""


def refuse_database(tables: set[str]) -> None:
    """Returns only if the SQLite database is of no known agent."""
    if not tables.isdisjoint({"session_v2", "session_message"}):
        raise BadFile("this database has OpenCode 2's tables, which cannot be read yet; only those of OpenCode 1.x can")
    if "transcript_events" in tables:
        raise BadFile("this is OpenClaw's SQLite database, which cannot be read yet; only its JSONL sessions can")

"""Answers Claude Code's hook event after a compaction with what the user said earlier in the transcript."""

from pathlib import Path

from compactview.analysis.statements.extraction import extract
from compactview.history.values import Json
from compactview.repair.hook import EVENT, SOURCE, text
from compactview.sources.claude_code.skimming import main_thread


def answer(event: Json) -> Json | None:
    """Returns the output for the client, or None if there is nothing to add."""
    # A subagent's event names the main agent's transcript, and what the user said there was not said to the subagent.
    if (event.get("hook_event_name"), event.get("source")) != (EVENT, SOURCE) or event.get("agent_id"):
        return None
    path = Path(event["transcript_path"]).expanduser()
    if not path.is_file():
        return None
    with path.open("rb", buffering=2**20) as transcript:
        added = text.write(extract(enumerate(main_thread(transcript))), str(path))
    return {"hookSpecificOutput": {"hookEventName": EVENT, "additionalContext": added}} if added else None

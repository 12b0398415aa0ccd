"""The user's words on the Compaction and Resume pages, and the fix that Claude Code's users are given."""

import json

import pytest
from django.urls import reverse

from compactview.analysis.rules import lost_instruction
from compactview.history.calls import CLAUDE_CODE
from compactview.repair.hook.events import answer
from compactview.store.models import Compaction, Finding
from tests.builders import log
from tests.transcripts import Session

RULE = "Never push to the release branch."
SUMMARY = "The user said: Tidy the invoice module. The totals were sorted and the helpers were renamed."


@pytest.fixture
def compacted(command):
    """Imports a session whose summary drops the rule, and returns its compaction and the hook's text."""

    def run(*, with_hook):
        session, path = Session(), command.folder / "session.jsonl"
        session.turn(f"Tidy the invoice module. {RULE}")
        path.write_bytes(log(session.lines))
        output = answer({"hook_event_name": "SessionStart", "source": "compact", "transcript_path": str(path)})
        text = output["hookSpecificOutput"]["additionalContext"]
        session.compact(SUMMARY)
        if with_hook:
            session.attach("hook_additional_context", content=[text])
        session.turn("Go on.")
        path.write_bytes(log(session.lines))
        command("import", str(path))
        return Compaction.objects.get(), text

    return run


def test_without_the_hook_the_page_offers_its_text_and_the_command(client, compacted):
    compaction, text = compacted(with_hook=False)
    page = client.get(compaction.get_absolute_url())
    assert page.context["user_words"] == (text, False)
    assert "To have Claude Code add it" in page.text


def test_with_the_hook_the_rule_is_kept_and_raises_no_warning(client, compacted):
    compaction, _ = compacted(with_hook=True)
    page = client.get(compaction.get_absolute_url())
    assert "Your words were put back" in page.text
    assert "compactview hook install" not in page.text
    assert compaction.statements.values_list("fate", "is_restored").get(text=RULE) == ("kept", True)
    assert not Finding.objects.exists()


def test_the_fix_is_one_for_claude_code(client, compacted):
    compacted(with_hook=False)
    fix = lost_instruction.RULE.client_fixes[CLAUDE_CODE]
    assert Finding.objects.get().fix == fix
    assert "Run <code>compactview hook install</code> to have your words put back" in client.get("/findings/").text


def test_other_clients_get_other_fixes():
    assert "AGENTS.md" in lost_instruction.RULE.fix_for("OpenCode")
    assert lost_instruction.RULE.fix_for("") == lost_instruction.RULE.fix


def test_resume_adds_the_words_when_asked(client, command, compacted):
    conversation = compacted(with_hook=False)[0].conversation_id
    assert 'name="user_words"' in client.get(reverse("resume", args=[conversation])).text
    download = client.get(reverse("resume-download", args=[conversation]), {"user_words": "on"})
    assert json.loads(download.getvalue()) == json.loads(command("resume", conversation, "--user-words").stdout)
    assert f"1. Tidy the invoice module. {RULE}" in download.getvalue().decode()
    assert RULE not in command("resume", conversation).stdout

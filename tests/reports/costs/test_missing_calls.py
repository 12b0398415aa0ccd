"""What a transcript's total leaves out, as the report and the ledger say it."""

import pytest

from compactview.reports.conversations.originals import system_prompts
from compactview.reports.costs.ledger import Ledger
from compactview.reports.selection import Selection
from compactview.store.models import Call
from tests.builders import MODEL, log, usage
from tests.sources.claude_code.test_stated_usage import state
from tests.sources.claude_code.test_subagents import HAIKU, delegating
from tests.transcripts import Session


def totals(command, session):
    """The totals of the store, which are also those of `check`."""
    command("import", name := command.write(f"{session.fields['sessionId']}.jsonl", log(session.lines).decode()))
    stored = command.json("report")["totals"]
    assert stored == command.json("check", name)["totals"]
    return stored


def exclusions():
    return {each.code: (each.text, each.low) for each in Ledger(Selection()).exclusions}


def test_a_subagent_without_calls_is_named_and_no_model_passes_for_measured(command):
    session = delegating(reports=False)[0]
    session.turn("Thanks", model="claude-sonnet-4-5")
    assert totals(command, session)["unrecorded_subagents"] == 1
    assert exclusions() == {"subagents": ("1 subagent whose calls were not recorded", None)}
    assert [line.spend.status for line in Ledger(Selection()).breakdown("model")] == ["lower-bound"] * 2
    haiku = Ledger(Selection().narrowed(model=HAIKU))
    assert (haiku.total_text, haiku.totals.cost) == ("unknown", None)


def test_the_first_call_of_a_subagent_names_the_tool_call_that_started_it(command):
    assert totals(command, delegating()[0])["unrecorded_subagents"] == 0
    first = Call.objects.exclude(started_by_call="").get()
    assert (first.agent, first.started_by_tool) == ("scout", "start")
    assert first.started_by_call == Call.objects.get(step=1).id


def test_missing_output_is_estimated_at_the_measured_ratio_and_kept_apart(command):
    session, model = Session(), "claude-sonnet-4-5"
    session.say("Go")
    session.reply("OK", used=usage(1000, 1), model=model)
    session.say("x" * 4998)
    session.reply("y" * 2505, used=usage(3000, 2), stop_reason=None, model=model)
    found = totals(command, session)
    # 5,000 characters were 2,000 tokens. So the reply has 1,002, at $15 a million.
    assert (found["tokens"]["output"], found["estimated_missing_cost_usd"]) == (3, pytest.approx(0.015))
    assert exclusions() == {"lower-bound": ("1 call without a final output count: the rest, estimated", 15_000_000)}


def test_summaries_within_the_clients_total_are_not_said_to_be_left_out(command):
    session = Session().talk(1)
    for _ in range(2):
        session.compact(preTokens=1100)
        session.talk(1)
    state(session, 5400, 900, MODEL)
    assert (totals(command, session)["tokens"]["input"], exclusions()) == (5400, {})


def test_a_stored_call_has_the_system_prompt_of_its_transcript(command):
    session = Session()
    session.say("Go")
    session.attach("prompt_snapshot", systemPrompt=["Never deploy."])
    session.reply()
    totals(command, session)
    assert list(system_prompts(Call.objects.all()).values()) == ["Never deploy."]

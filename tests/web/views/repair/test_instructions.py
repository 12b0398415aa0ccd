import html
import re

import pytest

from compactview.store.annotations import pins
from compactview.store.models import Compaction, Finding, Mute, Project
from tests.builders import Client, store, system, user
from tests.transcripts import Session
from tests.web.pages import compacted

RULE = "Never run migrations against orders-prod."


def suggested(client, address):
    return html.unescape(re.search(r'id="suggestion">(.*?)</pre>', client.get(address).text, re.DOTALL)[1])


def of_compaction(page="instructions/"):
    return Compaction.objects.get().get_absolute_url() + page


def test_a_compactions_instructions_name_its_losses(client):
    store(compacted(f"{RULE} The bug is in src/cart.py.").records)
    text = suggested(client, of_compaction())
    assert all(words in text for words in (f"“{RULE}”", "“The bug is in src/cart.py.”"))
    assert client.get(of_compaction("corrected-request/")).status_code == 404


def test_a_summarys_instructions_need_no_analysis_of_the_whole_conversation(client, monkeypatch):
    store(compacted(RULE).records)
    monkeypatch.delattr("compactview.reports.repair.compactions.shared_review_of")
    assert RULE in suggested(client, of_compaction())


@pytest.mark.parametrize("goes_on_restating", [True, False])
def test_a_restated_system_message_is_named_only_if_later_requests_left_it_out(client, goes_on_restating):
    agent, notice = Client().talk(1), system("Never push to main.")
    agent.messages.append(notice)
    agent.swap(agent.talk(1).compact())
    agent.messages += [user("Go on."), notice]
    agent.answer()
    if not goes_on_restating:
        agent.messages.remove(notice)
    store(agent.talk(1).records)
    assert ("Never push to main." in suggested(client, of_compaction())) != goes_on_restating


def test_a_muted_kind_of_loss_is_left_out(client, attempt):
    assert "Images are removed" in suggested(client, of_compaction())
    Mute.objects.create(project=attempt.conversation.project, code="lost-image")
    assert "Images are removed" not in suggested(client, of_compaction())


def test_a_projects_instructions_quote_only_pins_and_what_several_of_its_conversations_lost(client):
    private = "Never mention the merger with Northwind."
    agents = [compacted(RULE, project="shop"), compacted(RULE, project="shop"), compacted(private, project="shop")]
    agents += [compacted(private, project="other"), compacted(project="other")]
    store([record for agent in agents for record in agent.records])
    pins.pin(Project.objects.get(name="shop"), "change freeze")
    assert Finding.objects.filter(code="lost-instruction").count() == 4
    text = suggested(client, "/findings/instructions/?project=shop")
    assert re.findall("“(.*)”", text) == [RULE, "change freeze"]
    assert "Images are removed" not in text
    assert "For which project?" in client.get("/findings/instructions/").text


def test_a_failed_attempt_has_its_corrected_request(client):
    agent = Client().talk(2)
    agent.compact(stop_reason="max_tokens")
    store(agent.records)
    assert "Corrected request" in client.get(of_compaction("")).text
    assert "raised from 4,096 to 16,000" in client.get(of_compaction()).text
    response = client.get(of_compaction("corrected-request/"))
    assert response.json() == agent.records[-1]["request"] | {"max_tokens": 16_000}
    assert response["Anthropic-Beta"] == "compact-2026-09-04"


def test_without_the_history_there_are_general_instructions_and_a_reason(client):
    agent = Client().talk(1)
    agent.compact(stop_reason="max_tokens")
    store([{"response": agent.records[-1]["response"]}])
    assert "Do not call any tool" in suggested(client, of_compaction())
    assert "not in the recording" in client.get(of_compaction()).text


def test_a_user_of_claude_code_is_told_where_the_instructions_go(client):
    session = Session()
    session.turn(RULE)
    session.compact()
    session.turn("Go on")
    store(session.lines)

    page = client.get(of_compaction()).text

    assert "Type them after <code>/compact</code>" in page
    assert "own summary prompt" not in page

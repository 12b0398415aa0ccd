import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from compactview.store.models import Compaction, Conversation, Entry
from compactview.web.display.transcript import OUTLINE_LENGTH, address_in_transcript
from tests.builders import Client, store
from tests.transcripts import Session


def worked(session, prompt, tools):
    session.say(prompt)
    for number in range(tools):
        session.call_tool(f"{prompt}-{number}", "Bash" if number % 3 else "Read", command=f"step {number}")
        session.result(f"{prompt}-{number}")
    session.reply(f"Finished {prompt}")


def long_session():
    session = Session()
    session.attach("hook_success", hookEvent="SessionStart", content="Loaded the project's notes. " * 300)
    for turn in range(20):
        worked(session, f"task{turn}", 3)
    return session


def opened(client, *files, **query):
    for number, lines in enumerate(files):
        store(lines, f"{number}.jsonl")
    return client.get(Conversation.objects.get().get_absolute_url(), query, follow=True)


def kinds(response):
    return [each.row.kind for each in response.context["rows"]]


def test_turns_and_answers_stand_out_and_the_rest_folds_into_a_line(client):
    response = opened(client, long_session().lines)
    assert kinds(response)[:7] == ["run", "turn", "run", "message", "turn", "run", "message"]
    notices, _, run = (each.run for each in response.context["rows"][:3])
    assert (notices.label, run.label, run.tool_names) == ("1 client notice", "3 tool calls", "Bash 2, Read 1")
    assert ([call.number for call in run.calls], run.cost) == ([1, 2, 3], 3 * 4_500_000)
    assert "Finished task0" in response.text
    assert "Result of" not in response.text
    assert response.text.count("Loaded the project") < 10


def test_a_run_loads_its_own_messages(client):
    address = opened(client, long_session().lines).context["conversation"].get_absolute_url()
    fragment = client.get(address, {"open": 3}, headers={"HX-Request": "true"}).text
    assert re.findall(r'id="m(\d+)"', fragment) == ["3", "4", "5", "6", "7", "8"]


def test_a_long_run_is_cut_between_a_result_and_the_next_call(client):
    session = Session()
    worked(session, "all", 70)
    runs = [each.run.label for each in opened(client, session.lines).context["rows"] if each.run]
    assert runs == ["30 tool calls", "30 tool calls", "10 tool calls"]


def test_words_sent_with_a_tools_result_are_a_turn(client):
    agent = Client()
    agent.turn("Look it up.", reply=[{"type": "tool_use", "id": "toolu_1", "name": "search", "input": {}}])
    agent.turn({"type": "tool_result", "tool_use_id": "toolu_1", "content": "None"}, "Never search the archive.")
    assert kinds(opened(client, agent.records)) == ["turn", "run", "turn", "message"]


def test_every_message_has_an_address_that_shows_it(client):
    session = long_session()
    helper = session.subagent("helper")
    helper.turn("Count the files.")
    opened(client, session.lines, helper.lines)
    entries = list(Entry.objects.order_by("position"))
    for entry in [*entries[::23], *entries[-2:]]:
        assert f'id="m{entry.position}"' in client.get(address_in_transcript(entry)).text
    assert client.get(entry.conversation.get_absolute_url(), {"message": entry.position}, follow=True).context["agent"]


@pytest.mark.parametrize("value", ["", "x", "-1", "99999", "9" * 40, "²"])
def test_a_message_that_is_not_there_opens_the_first_page(client, value):
    response = opened(client, Session().talk(2).lines, message=value, open=value)
    assert response.context["page"].number == 1


def test_the_outline_leads_to_turns_and_compactions_on_any_page(client):
    session = long_session()
    session.compact()
    session.talk(1)
    response = opened(client, session.lines)
    outline = response.text.partition('id="outline"')[2]
    assert re.search(r'href="#m2">task0<', outline)
    assert 'href="?page=2#c1">Compaction 1<' in outline
    assert 'id="c1"' in opened(client, page=2).text


def test_a_very_long_outline_ends_in_a_link_to_the_rest(client):
    items = opened(client, Session().talk(OUTLINE_LENGTH + 30).lines).context["outline"]
    assert (len(items), items[-1].more, items[-1].page) == (OUTLINE_LENGTH + 1, 30, 11)


def test_every_compaction_is_listed(client):
    session = Session()
    for _ in range(15):
        session.talk(1).compact()
    page = opened(client, session.talk(1).lines).text.partition('id="results"')[0]
    assert [each.get_absolute_url() in page for each in Compaction.objects.all()] == [True] * 15


def test_a_subagent_hangs_under_the_call_that_started_it(client):
    session = Session()
    session.say("Tidy up.")
    session.call_tool("start", "Agent", prompt="Count the files.")
    helper = session.subagent("helper")
    helper.turn("Count the files.")
    session.result("start", toolUseResult={"agentId": "helper"})
    session.call_tool("next")
    session.result("next")
    session.reply()
    assert kinds(opened(client, session.lines, helper.lines)) == ["turn", "run", "subagent", "run", "message"]
    assert "started by call 1" in opened(client, agent="helper").text


def test_a_call_that_failed_twice_is_shown_twice(client):
    agent = Client().talk(1)
    agent.messages.append({"role": "user", "content": "Again"})
    agent.fail()
    agent.fail()
    agent.answer()
    assert kinds(opened(client, agent.records)) == ["turn", "message", "turn", "failure", "failure", "message"]


def test_a_page_takes_no_more_queries_for_more_runs(client):
    def queries(session):
        store(session.lines, f"{session.fields['sessionId']}.jsonl")
        address = Conversation.objects.order_by("message_count").last().get_absolute_url()
        with CaptureQueriesContext(connection) as captured:
            client.get(address)
        return len(captured)

    short = Session()
    worked(short, "one", 25)
    assert queries(short) >= queries(long_session()) - 1


def summary_line(client):
    page = client.get(Entry.objects.filter(voice="summary").last().get_absolute_url()).text
    return " ".join(re.sub(r"<[^>]+>", "", page).split())


def test_a_clients_summary_names_the_call_that_first_sent_it(client):
    session = Session().talk(2)
    session.compact()
    store(session.talk(1).lines)
    assert "compaction 1, written in a call that was not recorded · first sent in call 3" in summary_line(client)


def test_a_summary_from_the_api_names_the_call_that_wrote_it(client):
    agent = Client().talk(2)
    agent.swap(agent.compact())
    store(agent.talk(1).records)
    assert "The summary of compaction 1, written in call 3 ·" in summary_line(client)


def test_a_last_prompt_without_a_reply_names_no_call(client):
    session = Session().talk(1)
    session.say("Are you there?")
    store(session.lines)
    assert "Not sent in a recorded call" in client.get(Entry.objects.latest("position").get_absolute_url()).text


def test_a_turn_shows_its_words_without_the_clients_notices_around_them(client):
    session = Session()
    session.turn(f"<system-reminder>{'The branch is clean. ' * 300}</system-reminder>\nRename the button.")
    response = opened(client, session.lines)
    (turn, _), *_ = response.context["rows"][0].messages
    assert [block.text.strip() for block in turn.blocks] == ["<p>Rename the button.</p>"]
    assert turn.is_folded
    assert "The branch is clean." in client.get(turn.entry.get_absolute_url()).text

import json
from datetime import UTC, datetime

import pytest
from hypothesis import settings

from compactview import samples
from compactview.repair.resume import CannotResume, Resumption
from tests.analysis import clients
from tests.builders import THRESHOLD, Client, assistant, document, findings, image, reviews, system, text, user
from tests.fake_api import ON_DEMAND
from tests.repair.resume.helpers import assert_valid
from tests.transcripts import Session


def resumed(client):
    (review,) = reviews(client.records)
    return Resumption(review)


def request(client, *arguments):
    built = resumed(client).request(*arguments)
    assert_valid(built)
    return built.body


def errors(records):
    return {finding["id"] for finding in findings(records) if finding["severity"] == "error"}


def test_every_sample_resumes():
    found = reviews(samples.exchanges(datetime(2026, 7, 1, tzinfo=UTC)))
    resumptions = [Resumption(review) for review in found]
    for resumption in resumptions:
        assert_valid(resumption.request())
        assert_valid(resumption.request("Go on.", [lost.id for lost in resumption.lost]))
    assert {"image", "document", "system-message"} <= {lost.kind for each in resumptions for lost in each.lost}


@pytest.mark.hypothesis
@pytest.mark.parametrize("mistake", [None, *clients.MISTAKES])
def test_whatever_the_client_did_sending_the_request_adds_no_error(mistake):
    examples = settings().max_examples
    for seed in range(max(1, examples // 16) if mistake else examples * 2 // 5):
        agent = clients.mistaken(seed, mistake) if mistake else clients.correct(seed)
        before = errors(agent.records)
        built = Resumption(reviews(agent.records)[0]).request("And now?")
        assert_valid(built)
        agent.send()
        agent.records[-1] |= {"request": built.body, "betas": built.betas}
        assert errors(agent.records) <= before, seed


def test_it_holds_the_block_the_tail_the_new_turn_and_then_the_system_messages():
    client = Client(betas=[ON_DEMAND, "context-1m-2025-08-07", "message-threads-2026-08-12"])
    client.parameters |= {"system": "Be brief.", "tools": [{"name": "search"}], "temperature": 0, "stream": True}
    client.messages += [user("Look.", image()), system("Staging only.")]
    client.answer()
    client.talk(2)
    block = client.compact(client.messages[:-2])
    client.swap(block, keep=2)
    client.turn()
    built = resumed(client).request("Ship it.")
    del client.parameters["stream"]
    assert built.body == client.parameters | {"messages": [*client.messages, user("Ship it."), system("Staging only.")]}
    assert built.betas == [ON_DEMAND, "context-1m-2025-08-07"]


def test_the_block_is_the_one_that_the_api_gave_byte_for_byte():
    client = Client().talk(2)
    block = client.compact(summary=" Zürich\u2028\ud83d \n")
    client.records[-1]["response"]["content"][0] |= {"encrypted_content": "ZW5j"}
    client.fail([assistant(block | {"content": "Zurich"}), user("Next.")], status=400)
    first, second = request(client)["messages"]
    assert json.dumps(first["content"]) == json.dumps(client.records[-2]["response"]["content"])
    assert second == user("Next.")


def test_a_summary_that_was_never_swapped_in_is_used_with_the_turns_since():
    client = Client().talk(3)
    block = client.compact(client.messages[:-2])
    assert request(client)["messages"] == [assistant(block), *client.messages[-2:], user("Continue.")]
    client.talk(1)
    assert request(client)["messages"] == [assistant(block), *client.messages[-4:], user("Continue.")]


def test_history_after_the_block_is_left_out():
    client = Client().talk(3)
    client.swap(block := client.compact(), keep=6)
    client.turn()
    assert request(client, "Next.")["messages"] == [assistant(block), *client.messages[-2:], user("Next.")]


def test_vanished_turns_are_put_back():
    client = Client().talk(2)
    block = client.compact()
    overwritten = client.talk(1).messages[-2:]
    client.swap(block)
    client.turn()
    assert request(client, "Next.")["messages"] == [assistant(block), *overwritten, *client.messages[1:], user("Next.")]


def test_a_history_that_was_cut_at_a_null_block_is_whole_again():
    client = Client().talk(2)
    client.threshold(failed=True)
    earlier = client.messages[:-1]
    client.messages = client.messages[-1:]
    client.turn()
    assert request(client)["messages"][: len(earlier)] == earlier


def test_a_threshold_block_opens_its_reply_and_the_edit_stays():
    client = Client().talk(2)
    client.threshold()
    built = resumed(client).request()
    assert built.body["messages"] == [client.messages[-1], user("Continue.")]
    assert (built.body["context_management"], built.betas) == (THRESHOLD, ["compact-2026-01-12"])


def test_parameters_that_a_signed_block_forbids_are_left_out():
    client = Client().talk(2)
    client.swap(client.compact())
    budget = {"type": "tokens", "total": 9000}
    client.messages.append(user("Next."))
    client.fail(status=400, context_management=THRESHOLD, output_config={"task_budget": budget | {"remaining": 5}})
    body = request(client)
    assert ("context_management" in body, body["output_config"]) == (False, {"task_budget": budget})


def test_an_open_tool_call_gets_an_error_result_before_the_new_message():
    client = Client()
    client.turn(reply=[{"type": "tool_use", "id": "toolu_1", "name": "deploy", "input": {}}], stop_reason="tool_use")
    *_, answer, new = request(client, "Did it work?")["messages"]
    assert [(block["tool_use_id"], block["is_error"]) for block in answer["content"]] == [("toolu_1", True)]
    assert new == user("Did it work?")


def test_a_paused_server_tool_call_is_left_out():
    client = Client()
    searching = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
    client.turn(reply=["Searching.", searching], stop_reason="pause_turn")
    assert request(client)["messages"][1] == assistant("Searching.")


def test_a_result_whose_call_was_summarised_becomes_text():
    client = Client()
    client.use_tool("42 rows")
    client.fail([assistant(client.compact()), client.messages[-2]], status=400)
    assert request(client)["messages"][1] == user("[The result of an earlier tool call]", "42 rows")


def test_an_unanswered_turn_needs_no_new_message():
    client = Client().talk(1)
    client.messages.append(user("And then?"))
    client.fail()
    assert request(client)["messages"] == client.messages


def test_a_thread_is_spelled_out_with_its_system_prompt():
    client = Client()
    first = client.turn(thread={"type": "create"}, system="Be brief.")["response"]["id"]
    last = client.send([user("More?")], thread={"type": "continue", "previous_message_id": first})["response"]
    body = request(client)
    assert body["system"] == "Be brief."
    assert body["messages"] == [*client.messages, user("More?"), assistant(*last["content"]), user("Continue.")]


def test_a_side_call_at_the_end_is_passed_over():
    client = Client().talk(2, system="You fix bugs.")
    client.send([*client.messages, user("Give this a title.")], system="You write titles.")
    body = request(client)
    assert (body["system"], body["messages"][:-1]) == ("You fix bugs.", client.messages)


def test_thinking_stays_only_after_an_unchanged_history():
    client = Client().talk(2)
    client.turn(reply=[{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, "The answer."])
    assert request(client)["messages"][:-1] == client.messages
    client.compact(client.messages[:-2])
    assert request(client)["messages"][-2] == assistant("The answer.")


def test_what_any_earlier_summary_lost_can_be_brought_back():
    client = Client()
    client.turn("Look.", image(), document())
    client.swap(client.compact())
    client.turn("Again.", document())
    client.use_tool(image("b3RoZXI="))
    client.swap(client.compact())
    client.turn("Still here.", document())
    lost = resumed(client).lost
    assert [each.body for each in lost if each.kind != "statement"] == [image(), image("b3RoZXI=")]
    assert request(client, "Compare.", [lost[1].id])["messages"][-1]["content"][1:] == [lost[1].body, text("Compare.")]


def test_a_lost_rule_can_be_said_again():
    client = Client()
    client.turn("Never run migrations against the production database.")
    client.talk(2)
    client.swap(client.compact())
    client.turn()
    (rule,) = resumed(client).lost
    assert "production database" not in str(request(client))
    restated = request(client, "Go on.", [rule.id])["messages"][-1]["content"][0]["text"]
    assert restated.endswith("\n- Never run migrations against the production database.")


def test_only_system_messages_that_would_still_apply_are_restated():
    client = Client()
    addition = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "deploy"}}
    for message in (
        system("This turn only.", clear_at="next_user_message"),
        system("Staging only.", output_config={"effort": "low"}),
        system([addition]),
    ):
        client.messages += [user("Next."), message]
        client.answer()
    client.swap(client.compact())
    client.messages += [user("Harder."), system("Think.", output_config={"effort": "max"})]
    client.answer()
    built = resumed(client).request()
    assert built.body["messages"][-3:] == [user("Continue."), system("Staging only."), system([addition])]
    assert built.betas == [
        ON_DEMAND,
        "mid-conversation-output-config-2026-07-01",
        "mid-conversation-tool-changes-2026-07-01",
    ]


def test_a_transcript_gives_its_summary_and_its_attachments_as_text():
    session = Session().talk(2)
    session.compact("So far, so good.", keep=session.lines[-2:])
    session.attach("file", filename="cart.py")
    session.say("Read both.")
    for tool in ("toolu_1", "toolu_2"):
        session.call_tool(tool, id="msg_both")
    session.result("toolu_1")
    session.result("toolu_2")
    session.reply()
    built = Resumption(reviews(session.lines)[0]).request()
    assert_valid(built)
    summary, question, _, attached, _, _, results, *_ = built.body["messages"]
    assert (summary, question["content"]) == ({"role": "user", "content": "So far, so good."}, "Q2")
    assert attached == user("[Attached by the client]\ncart.py")
    assert [block["tool_use_id"] for block in results["content"]] == ["toolu_1", "toolu_2"]
    assert built.betas == []


def test_an_sdk_stream_is_refused():
    with pytest.raises(CannotResume, match="partial"):
        Resumption(reviews(Session().talk(2).stream)[0])


def test_a_response_alone_is_refused():
    client = Client().talk(1)
    del client.records[0]["request"]
    with pytest.raises(CannotResume, match="request was not recorded"):
        resumed(client)


def test_a_thread_without_its_start_is_refused():
    client = Client()
    client.turn(thread={"type": "continue", "previous_message_id": "msg_unseen"})
    with pytest.raises(CannotResume, match="partial"):
        resumed(client)


def test_an_altered_block_whose_original_is_unknown_is_refused():
    client = Client()
    block = {"type": "compaction", "content": "Edited.", "signature": "c2ln"}
    client.fail([assistant(block), user("Next.")], status=400, code="compaction_content_mismatch")
    with pytest.raises(CannotResume, match="altered"):
        resumed(client)

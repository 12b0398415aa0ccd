import json
from functools import partial

import pytest

from compactview.history.usage import Tokens
from compactview.store.derive.pending import Analyst
from compactview.store.models import Compaction, Conversation
from tests.builders import Client, check, codes, compactions, image, log, text, usage
from tests.sources.litellm.payloads import (
    HEADER,
    KEY_HASH,
    chat_reply,
    of_old_release,
    passed_through,
    payload,
    redacted,
    row,
)
from tests.sources.logs import call, exported, problem, read
from tests.transcripts import Session
from tests.web.access.people import account, bearer

RULE = "Never push to the main branch without asking me."
FILLER = " ".join(f"Shelf {number} holds the rye for that day." for number in range(60))
SPELLINGS = {"payload": payload, "stream": partial(payload, stream=True), "passthrough": passed_through, "row": row}


def eventful():
    client = Client()
    client.turn(RULE, image(), used=usage(0, 100, cache_write=5000))
    client.use_tool("Flour is low.", arguments={"shelf": 3})
    client.fail(compaction={"type": "summarize"}, status=500, code="compaction_unavailable")
    client.compact(stop_reason="max_tokens")
    client.swap(client.compact(summary="The user and the assistant have been planning the week's baking of rye."))
    return client.talk(2).records


def outline(records):
    report = check(records)
    figures = ("kind", "outcome", "stop_reason", "messages_replaced", "tokens_before", "tokens_after", "cost_usd")
    return (
        report["totals"],
        [[each[name] for name in figures] for found in report["conversations"] for each in found["compactions"]],
        [[(each["code"], each["severity"]) for each in found["findings"]] for found in report["conversations"]],
    )


def one(**fields):
    return payload(Client().turn(), **fields)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_report_is_that_of_the_traffic_itself(spelling):
    records = eventful()
    assert {"lost-image", "lost-instruction", "no-summary", "compaction-rejected"} <= set(codes(records))
    assert outline(list(map(SPELLINGS[spelling], records))) == outline(records)


def test_payloads_and_rows_of_the_same_calls_count_once_and_the_fuller_stands():
    client = Client().talk(2)
    client.swap(client.compact(summary=f"{FILLER} {RULE} {FILLER}"))
    records = client.talk(1).records
    payloads, rows = list(map(payload, records)), list(map(row, records))
    assert outline(payloads + rows) == outline(rows + payloads) == outline(rows + records) == outline(records)


@pytest.mark.parametrize(
    "wrap",
    [
        json.dumps,
        lambda items: json.dumps({"data": items}, indent=1),
        lambda items: log([{"standard_logging_object": each} for each in items]),
    ],
)
def test_arrays_pages_and_a_callbacks_arguments(wrap):
    records, reader = read(wrap(list(map(payload, Client().talk(2).records))))
    assert (len(records), reader.format, reader.problems) == (2, "LiteLLM", [])


def test_a_streamed_threshold_summary_is_in_the_total_but_has_no_cost_of_its_own():
    client = Client().talk(2)
    client.threshold()
    client.messages[-1]["content"][0]["encrypted_content"] = "late"
    records = client.talk(1, context=700).records
    streamed = [payload(record, stream=True) for record in records]
    totals, (found,) = check(streamed)["totals"], compactions(streamed)
    assert totals["cost_usd"] == check(records)["totals"]["cost_usd"]
    assert (totals["unrecorded_summaries"], totals["lower_bound_calls"], codes(streamed)) == (0, 0, [])
    assert (found["outcome"], found["cost_usd"], found["tokens_after"]) == ("ok", None, 700)


@pytest.mark.parametrize("mechanism", ["threshold", "on demand"])
def test_a_summary_that_an_old_release_did_not_count_is_missing_from_the_total_and_not_free(mechanism):
    client = Client().talk(2)
    if mechanism == "threshold":
        client.threshold()
    else:
        client.swap(client.compact())
    logged = list(map(of_old_release, client.talk(1).records))
    totals, (found,) = check(logged)["totals"], compactions(logged)
    assert (found["outcome"], found["cost_usd"]) == ("ok", None)
    assert totals["lower_bound_calls"] == 1
    assert codes(logged) == []


def test_openai_messages_become_blocks_and_link_to_their_replies():
    client = Client()
    client.use_tool("Flour is low.")
    first, second = client.records
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,[base64_data truncated: 9KB]"}}
    opening = [{"role": "system", "content": "Bake."}, {"role": "user", "content": [text("Look."), picture]}]
    reply = chat_reply(first["response"])
    results = [{"role": "tool", "tool_call_id": each, "content": "Low"} for each in (reply["tool_calls"][0]["id"], "b")]
    later = [*opening, reply, *results, {"role": "developer", "content": "Be brief."}]
    logged = [payload(r, call_type="acompletion", messages=m) for r, m in ((first, opening), (second, later))]
    found = call(logged[1])
    kinds = [[block["type"] for block in message.blocks] for message in found.context.messages()]
    assert (kinds[0], kinds[1][-1], kinds[2]) == (["text", "image"], "tool_use", ["tool_result"] * 2)
    assert (found.system, len(check(logged)["conversations"])) == ("Bake.\nBe brief.", 1)


def test_a_call_to_the_responses_api_of_another_provider():
    used = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 600}, "output_tokens": 50}
    asked = {"type": "function_call", "call_id": "call_1", "name": "read", "arguments": '{"path": "a"}'}
    answered = {"type": "function_call_output", "call_id": "call_1", "output": "Rye"}
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It is rye."}]}
    logged = one(call_type="aresponses", model="gpt-5.2", custom_llm_provider="openai", metadata={})
    logged |= {"messages": [{"role": "user", "content": "Read."}, asked, answered]}
    found = call(logged | {"response": {"id": "resp_1", "output": [{"type": "reasoning"}, said], "usage": used}})
    assert (found.model, found.reply.text, found.usage.top_level) == (
        "openai/gpt-5.2",
        "It is rye.",
        Tokens(400, 50, 600),
    )
    assert [message.voice for message in found.context.messages()] == ["human", "assistant", "tool"]


@pytest.mark.parametrize("fields", [{"cache_hit": True}, {"call_type": "aembedding"}])
def test_what_called_no_chat_model_is_passed_over(fields):
    records, reader = read(one(**fields))
    assert (records, reader.passed_over, reader.problems) == ([], 1, [])


@pytest.mark.parametrize("spell", [partial(redacted, session_id="night shift"), partial(row, with_text=False)])
def test_without_text_the_cost_counts_and_nothing_is_said_to_be_lost(spell):
    records = eventful()
    logged = list(map(spell, records))
    assert check(logged)["totals"]["cost_usd"] == check(records)["totals"]["cost_usd"]
    assert set(codes(logged)) <= {"no-summary", "compaction-rejected"}
    assert "rye" not in json.dumps(exported(log(logged)))


def test_a_summary_whose_response_was_not_logged_has_not_failed():
    client = Client().talk(1)
    client.compact()
    logged = [payload(record, response={}) for record in client.records]
    assert ([each["outcome"] for each in compactions(logged)], codes(logged)) == (["unknown"], [])
    assert check(logged)["totals"]["cost_usd"] == check(client.records)["totals"]["cost_usd"]


def test_a_shortened_summary_is_not_judged_anywhere(command, client, tmp_path):
    agent = Client()
    agent.turn(RULE)
    agent.swap(agent.talk(1).compact(summary=f"{FILLER} {RULE} {FILLER} See /srv/rye/plan.md."))
    (tmp_path / "rows.jsonl").write_bytes(log(map(row, agent.talk(1).records)))
    command("import", "rows.jsonl")
    assert command.json("report")["conversations"][0]["findings"] == []
    assert command.json("trace", "main branch")["conversations"][0]["verdict"] == "not-logged"
    assert "only a part of it was logged" in client.get(Compaction.objects.get().get_absolute_url()).text
    assert "did not log all" in command("resume", Conversation.objects.get().id, status=2).stderr


def test_a_shortened_prompt_gives_no_statement_and_may_be_the_source_of_a_claim():
    agent = Client()
    agent.parameters["system"] = "Bake."
    agent.turn(f"Always {FILLER} The plan is in /srv/rye/plan.md. {FILLER}")
    agent.swap(agent.talk(1).compact(summary="The user is following the plan in /srv/rye/plan.md for the whole week."))
    assert codes(list(map(row, agent.talk(1).records))) == []


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_no_key_or_header_is_archived(spelling):
    client = Client().talk(1)
    client.fail(status=401, message=f"Received API Key = sk-...9876, Key Hash (Token) = {KEY_HASH}")
    stored = json.dumps(exported(log(map(SPELLINGS[spelling], client.records))))
    assert [secret for secret in (KEY_HASH, HEADER, "9876") if secret in stored] == []


@pytest.mark.parametrize("spell", [payload, redacted])
@pytest.mark.parametrize("step", [1, -1])
def test_claude_codes_calls_join_its_transcript(command, tmp_path, spell, step):
    session, record = (
        Session(sessionId="0a1b2c3d-0000-4000-8000-00000000abcd"),
        Client().turn("Hello", reply="Re Hello"),
    )
    session.turn("Hello", id=record["response"]["id"])
    logged = spell(record, end_user=json.dumps({"session_id": session.fields["sessionId"]}))
    for name, lines in [("a.jsonl", session.lines), ("b.jsonl", [logged])][::step]:
        (tmp_path / name).write_bytes(log(lines))
        command("import", name)
    (found,) = command.json("report")["conversations"]
    assert (found["project"], found["calls"], found["user"]) == ("shop", 1, "dev-7")
    assert command.json("trace", "Re Hello")["conversations"][0]["verdict"] == "in-context"


def test_the_callback_posts_with_a_write_token(db):
    sender = bearer(account("ada", admin=True), "write", "gateway")
    body = json.dumps([one(), one(startTime="soon")])
    answer = sender.post("/api/v1/exchanges", body, content_type="application/json").json()
    assert (answer["added"], len(answer["problems"])) == (1, 1)
    Analyst().settle()
    assert Conversation.objects.values_list("project__name", "user").get() == ("gateway", "dev-7")


def test_users_teams_and_sessions():
    found = call(one(session_id="night shift"))
    assert (found.user, found.tags, found.label) == ("dev-7", {"stage": "test", "team": "ovens"}, "night shift")
    assert call(one(metadata={"user_api_key_user_id": "default_user_id"}, end_user="customer 4")).user == "customer 4"


def test_a_message_that_is_no_object_is_a_problem():
    assert problem(one(messages=["Hello"])) == "a message is not an object"

"""A client's own summary is recognised in API traffic, however the client lays it out."""

import json

import pytest

from tests.builders import Client, assistant, check, codes, compaction, compactions, placeless, store, system, user

ASK = "Summarise this conversation."


def summary(name="first"):
    return " ".join(f"Step {n} of the {name} plan is done, and its result was checked twice." for n in range(8))


def as_lines(messages):
    names = {"user": "Human", "assistant": "AI"}
    return "\n".join(f"{names[message['role']]}: {message['content'][0]['text']}" for message in messages)


def as_xml(messages):
    return "".join(f'<message type="{m["role"]}">{m["content"][0]["text"]}</message>' for m in messages)


REQUESTS = {
    "messages": lambda history: [*history, user(ASK)],
    "lines": lambda history: [user(f"{ASK}\n{as_lines(history)}")],
    "trimmed": lambda history: [user(f"{ASK}\n{as_lines(history[2:-2])}")],
    "xml": lambda history: [user(as_xml(history), ASK)],
    "json": lambda history: [user(f"{json.dumps(history)}\n{ASK}")],
}
# Each gives the new history from the old one and the summary, with the number of messages that it keeps.
LAYOUTS = {
    "alone": (lambda old, text: [user(f"So far:\n{text}")], 0),
    "tail": (lambda old, text: [user(f"So far:\n{text}\nGo on."), *old[-2:]], 2),
    "bulk": (lambda old, text: [user(text[70:-70].replace(". ", ".\n", 1))], 0),
    "system message": (lambda old, text: [system(text), *old[-2:]], 2),
    "after the head": (lambda old, text: [*old[:2], user(f"So far:\n{text}"), *old[-2:]], 4),
    "as a reply": (lambda old, text: [user("Where were we?"), assistant(text)], 0),
    "last reply again": (lambda old, text: [user(text), {"role": "system", "content": []}, old[-1]], 1),
}


def compact(client, request="messages", layout="tail", name="first", shown=slice(None)):
    client.send(REQUESTS[request](client.messages[shown]), summary(name), system="Be thorough.")
    client.messages = LAYOUTS[layout][0](client.messages, summary(name))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("request_", REQUESTS)
def test_every_layout_gives_one_conversation_and_one_compaction(request_, layout):
    client = Client().talk(4, context=9000)
    compact(client, request_, layout)
    client.talk(2, context=700)
    (conversation,) = check(client.records)["conversations"]
    (found,) = conversation["compactions"]
    assert (found["kind"], found["tokens_before"], found["tokens_after"]) == ("client", 9100, 700)
    assert found["messages_kept"] == LAYOUTS[layout][1]
    assert conversation["findings"] == []


@pytest.mark.slow
@pytest.mark.django_db
@pytest.mark.parametrize("request_", ["messages", "lines"])
@pytest.mark.parametrize("layout", ["alone", "tail"])
def test_a_second_summary_follows_the_first_and_the_store_agrees(request_, layout):
    client = Client()
    for name in ("first", "second"):
        compact(client.talk(4), request_, layout, name)
    client.talk(2)
    assert len(compactions(client.records)) == 2
    assert codes(client.records) == []
    for record in client.records:
        stored = store([record])
    assert placeless(stored) == placeless(check(client.records))


def test_a_summary_that_follows_another_at_once_does_not_start_from_the_first_ones_size():
    client = Client().talk(4, context=9000)
    client.send([*client.messages, user(ASK)], summary())
    client.messages = [user(summary()), client.messages[-1]]
    client.send([*client.messages, user("Summarise it again.")], summary("second"), context=800)
    client.messages = [user(summary("second"))]
    assert [each["tokens_before"] for each in compactions(client.talk(1).records)] == [9100, 800]


def test_a_summary_in_the_system_prompt_stays_while_the_history_is_pruned():
    client = Client().talk(4, context=9000)
    client.send([*client.messages, user(ASK)], f"<analysis>All clear.</analysis><summary>{summary()}</summary>")
    client.parameters["system"] = f"You plan things.\nSo far: {summary()}"
    client.messages = client.messages[-2:]
    client.talk(2, context=700)
    del client.messages[:2]
    client.talk(1)
    found = compaction(client.records)
    assert (found["messages_replaced"], found["messages_kept"], found["tokens_after"]) == (6, 2, 700)
    assert codes(client.records) == []


@pytest.mark.parametrize("request_", ["messages", "lines"])
def test_an_earlier_summary_that_the_summariser_is_not_shown_has_vanished(request_):
    client = Client().talk(4)
    compact(client)
    compact(client.talk(4), request_, name="second", shown=slice(1, None))
    assert codes(client.talk(1).records) == ["messages-vanished"]


def test_an_earlier_summary_that_is_still_sent_has_not_vanished():
    client = Client().talk(4)
    compact(client)
    first = client.messages[0]
    compact(client.talk(4), name="second", shown=slice(1, None))
    client.messages.insert(0, first)
    assert len(compactions(client.talk(1).records)) == 2
    assert codes(client.records) == []


@pytest.mark.parametrize("head", [0, 1])
def test_a_window_that_slides_over_a_summary_for_the_user_is_no_compaction(head):
    client = Client().talk(3)
    client.turn("Summarise the plan for me.", reply=summary())
    for _ in range(4):
        client.messages = [*client.messages[:head], *client.messages[-3:]]
        client.talk(1)
    assert compactions(client.records) == []


def test_a_summary_of_a_document_is_no_compaction():
    client = Client()
    client.send([user("Summarise this report: sales rose in spring.")], summary())
    client.send([user(f"Translate this: {summary()}")])
    assert compactions(client.records) == []


def test_a_flattened_history_whose_summary_is_never_used_stays_apart():
    client = Client().talk(3)
    client.send(REQUESTS["lines"](client.messages), summary())
    report = check(client.talk(1).records)
    assert [(each["calls"], each["compactions"]) for each in report["conversations"]] == [(4, []), (1, [])]


def test_a_summary_that_repeats_most_of_the_one_before_is_a_compaction_of_its_own():
    client = Client()
    for name in ("first", "second"):
        text = f"This is the {name} summary. {summary()}"
        client.talk(2).send([*client.messages, user(ASK)], text)
        client.messages = [user(text), client.messages[-1]]
    assert len(compactions(client.talk(2).records)) == 2


def test_what_the_user_adds_to_the_message_with_the_summary_is_no_claim_of_the_summary():
    client = Client().talk(3)
    client.send([*client.messages, user(ASK)], summary())
    client.send([user(summary(), "Now read src/billing/invoices.py and https://example.com/spec/v2.")])
    assert codes(client.records) == []

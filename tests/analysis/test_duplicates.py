from copy import deepcopy
from itertools import permutations

import pytest

from tests.builders import Client, reviews, text, usage, user

REPLY = "The invoice goes out on Friday, once the totals have been checked."


def recorded(**options):
    return Client().send([user("When does the invoice go out?")], REPLY, **options)


def copy_of(record, content, **response):
    """It looks older and more complete than the record, which is what decides between honest copies."""
    copy = deepcopy(record) | {"started_at": "2020-01-01T00:00:00+00:00"}
    copy["response"] |= {"content": content, "usage": usage(iterations=[usage(type="message")] * 2), **response}
    return copy


def replies(records):
    calls = [step.call for review in reviews(records) for step in review.conversation.steps]
    return [call.reply and call.reply.text for call in calls]


@pytest.mark.parametrize("stop_reason", ["end_turn", None])
@pytest.mark.parametrize("content", [[], [text("")], [text("The")], [text("The invoice is cancelled.")]])
def test_a_later_copy_cannot_blank_or_replace_a_reply(content, stop_reason):
    record = recorded(stop_reason=stop_reason)

    found = replies([record, copy_of(record, content, stop_reason="end_turn")])

    # Two whole replies that differ are two calls, since a relay may repeat an id.
    other = [content[0]["text"]] if content and stop_reason else []
    assert found == [*other, REPLY]


def test_a_copy_with_another_request_leaves_the_call_whole():
    record = recorded()
    other = copy_of(record, [text("Never.")])
    other["request"]["messages"] = [user("Something else")]

    assert sorted(replies([record, other])) == ["Never.", REPLY]


def test_copies_that_were_cut_short_are_completed_in_any_order():
    record = recorded()
    short, longer = (copy_of(record, [text(REPLY[:length])], stop_reason=None) for length in (8, 30))

    assert [replies(order) for order in permutations([record, short, longer])] == [[REPLY]] * 6
    assert [replies(order) for order in permutations([short, longer])] == [[REPLY[:30]]] * 2


@pytest.mark.parametrize("words", ["", "The invoice is cancelled."])
def test_a_later_transcript_cannot_blank_or_replace_a_reply(words):
    record = recorded()
    line = {"sessionId": "other", "timestamp": "2020-01-01T00:00:00Z"}
    prompt = line | {"type": "user", "uuid": "u1", "parentUuid": None, "message": user("When?")}
    answer = record["response"] | {"content": [text(words)]}

    assert replies(
        [record, prompt, line | {"type": "assistant", "uuid": "u2", "parentUuid": "u1", "message": answer}]
    ) == [REPLY]

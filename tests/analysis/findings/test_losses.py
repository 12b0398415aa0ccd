import pytest

from tests.builders import Client, assistant, codes, document, findings, image, reviews, system, user

FETCHED = {
    "type": "web_fetch_tool_result",
    "tool_use_id": "srvtoolu_1",
    "content": {"type": "web_fetch_result", "url": "https://example.com/terms", "content": document("Terms")},
}
HOLDERS = {
    "lost-image": user("Look.", image()),
    "lost-document": user("Read.", document()),
    "lost-upload": user("Run.", {"type": "container_upload", "file_id": "file_1"}),
    "lost-url": assistant(FETCHED, "The terms allow it."),
    "lost-system-message": system("Never push to main."),
}
each_code = pytest.mark.parametrize("code", HOLDERS)


def holding(*messages):
    client = Client().talk(1)
    client.messages += messages
    return client.talk(1)


def swapped(client):
    client.swap(client.compact())
    return client


def verdicts(client):
    return [(finding["code"], finding["severity"]) for finding in findings(client.records)]


@each_code
def test_a_summarised_item_is_reported_once(code):
    assert verdicts(swapped(holding(HOLDERS[code])).talk(3)) == [(code, "warning")]


@each_code
def test_nothing_is_lost_before_the_swap(code):
    client = holding(HOLDERS[code])
    client.compact()
    assert verdicts(client.talk(1)) == []


@each_code
def test_a_rejected_request_is_no_swap(code):
    client = swapped(holding(HOLDERS[code]))
    client.fail([*client.messages, user("Go on.")])
    assert verdicts(client) == []


@each_code
def test_an_item_in_the_kept_tail_is_not_lost(code):
    client = holding(HOLDERS[code])
    client.swap(client.compact(client.messages[:2]), keep=3)
    assert verdicts(client.talk(1)) == []


@each_code
def test_an_item_sent_again_at_once_is_not_lost(code):
    client = swapped(holding(HOLDERS[code]))
    client.messages += [user("Go on."), HOLDERS[code]]
    assert verdicts(client.talk(2)) == []


@each_code
def test_an_item_that_comes_back_later_is_only_noted(code):
    client = swapped(holding(HOLDERS[code])).talk(1)
    client.messages += [user("Once more."), HOLDERS[code]]
    assert verdicts(client.talk(1)) == [(code, "info")]


@each_code
def test_what_precedes_a_threshold_block_is_lost_though_still_sent(code):
    client = holding(HOLDERS[code])
    client.threshold()
    assert verdicts(client.talk(1)) == [(code, "warning")]


@each_code
def test_a_failed_summary_loses_nothing(code):
    client = holding(HOLDERS[code])
    client.threshold(failed=True)
    assert codes(client.talk(1).records) == ["no-summary"]


@each_code
def test_a_second_compaction_does_not_lose_it_again(code):
    client = swapped(holding(HOLDERS[code])).talk(2)
    assert codes(swapped(client).talk(1).records) == [code]


def test_items_inside_tool_results_are_listed_together():
    client = Client()
    client.use_tool(image("b25l"), image("dHdv"), image("b25l"))
    (review,) = reviews(swapped(client).talk(1).records)
    (finding,) = review.findings()
    assert finding.message == "2 images are gone."
    assert [evidence_item["position"] for evidence_item in finding.evidence] == [3, 3]


def test_a_system_message_in_other_words_is_only_noted():
    client = swapped(holding(system("Never push to main.")))
    client.messages += [user("Go on."), system("Do not push to the main branch.")]
    assert verdicts(client.talk(1)) == [("lost-system-message", "info")]


def test_the_system_prompt_and_an_expired_message_are_not_lost():
    client = Client()
    client.parameters["system"] = "You are a careful engineer."
    client.messages += [user("Start."), system("Be brief this once.", clear_at="next_user_message")]
    client.answer()
    assert verdicts(swapped(client.talk(1)).talk(1)) == []

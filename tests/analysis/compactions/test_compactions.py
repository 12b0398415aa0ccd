import pytest

from tests.builders import Client, assistant, codes, compaction, compactions, text, usage, user


def figures(found):
    names = ("kind", "outcome", "messages_replaced", "messages_kept", "tokens_before", "tokens_after")
    return tuple(found[name] for name in names)


def test_on_demand_is_measured_by_the_ordinary_calls_around_it():
    client = Client().talk(3, context=9000)
    client.swap(client.compact(context=2000))
    client.turn(context=700)
    found = compaction(client.records)
    assert figures(found) == ("on-demand", "ok", 6, 0, 9100, 700)
    assert found["cost_usd"] == pytest.approx(2000 * 3e-6 + 200 * 15e-6)


def test_what_follows_a_summary_is_unknown_until_the_swap():
    client = Client().talk(3)
    client.compact()
    assert figures(compaction(client.records)) == ("on-demand", "ok", 6, None, 1100, None)


def test_a_kept_tail_refines_the_kind_and_keeps_the_id():
    client = Client().talk(4)
    block = client.compact(client.messages[:6])
    early = compaction(client.records)
    client.swap(block, keep=2)
    client.turn(context=800)
    found = compaction(client.records)
    assert figures(found) == ("keep-tail", "ok", 6, 2, 1100, 800)
    assert found["id"] == early["id"]


def test_background_counts_from_the_last_call_on_the_old_history():
    client = Client().talk(3)
    block = client.compact()
    client.talk(2, context=5000)
    client.swap(block, keep=4)
    client.turn(context=900)
    assert figures(compaction(client.records)) == ("background", "ok", 6, 4, 5100, 900)


def test_a_turn_that_first_failed_is_not_part_of_the_tail():
    client = Client().talk(2)
    client.swap(client.compact())
    client.messages.append(user("Go on."))
    client.fail()
    client.answer(context=600)
    assert figures(compaction(client.records)) == ("on-demand", "ok", 4, 0, 1100, 600)


def test_an_earlier_summary_counts_among_the_messages_replaced():
    client = Client().talk(3)
    for _ in range(2):
        client.swap(client.compact())
        client.talk(2)
    assert [found["messages_replaced"] for found in compactions(client.records)] == [6, 5]


def test_threshold_is_measured_inside_its_own_response():
    client = Client().talk(2, context=49_000)
    client.threshold(context=400)
    found = compaction(client.records)
    assert figures(found) == ("threshold", "ok", 5, 0, 49_100, 400)
    assert found["cost_usd"] == pytest.approx(60_000 * 3e-6 + 200 * 15e-6)


def test_a_paused_threshold_is_measured_by_the_call_that_resumes():
    client = Client().talk(2, context=49_000)
    client.swap(client.threshold(paused=True))
    client.answer(context=300)
    assert figures(compaction(client.records)) == ("threshold", "ok", 5, 0, 49_100, 300)
    assert codes(client.records) == []


def test_each_block_of_one_response_is_a_compaction():
    client = Client().talk(1, context=49_000)
    first, second = ({"type": "compaction", "content": words} for words in ("First summary.", "Second summary."))
    steps = [("compaction", 51_000), ("message", 400), ("message", 52_000), ("compaction", 53_000), ("message", 600)]
    used = usage(iterations=[usage(tokens, type=kind) for kind, tokens in steps])
    client.turn(reply=[first, text("Searching."), second, text("Done.")], used=used)
    found = compactions(client.records)
    assert [(c["tokens_before"], c["tokens_after"]) for c in found] == [(49_100, 400), (52_100, 600)]
    assert [c["cost_usd"] for c in found] == pytest.approx([0.1545, 0.1605])


def test_a_summary_written_for_the_client():
    client = Client().talk(3, context=8000)
    summary = "The user wants the invoices reconciled, and March is done. " * 6
    client.turn("Summarise our work.", reply=f"<summary>{summary}</summary>", context=8200)
    client.messages = []
    client.turn(f"Earlier work: {summary} Go on.", context=500)
    assert figures(compaction(client.records)) == ("client", "ok", 6, 0, 8100, 500)


def test_a_drop_in_tokens_alone_is_no_compaction():
    client = Client().talk(4, context=90_000)
    del client.messages[:6]
    client.turn(context=500)
    assert compactions(client.records) == []


def test_context_editing_counts_only_when_more_is_cleared():
    client = Client()
    for cleared in (0, 1, 1, 2):
        edit = {"type": "clear_tool_uses_20250919", "cleared_tool_uses": cleared}
        client.use_tool()
        for record in client.records[-2:]:
            record["response"]["context_management"] = {"applied_edits": [edit]}
    found = [(c["kind"], c["messages_replaced"], c["cost_usd"]) for c in compactions(client.records)]
    assert found == [("context-edit", 1, 0)] * 2


def test_an_http_error_is_a_rejected_attempt():
    client = Client().talk(2)
    client.fail(compaction={"type": "summarize"})
    client.compact()
    assert [found["outcome"] for found in compactions(client.records)] == ["rejected", "ok"]


def test_the_sdks_try_on_a_thread_is_no_attempt():
    client = Client().talk(2)
    client.fail(status=400, code="thread_unsupported_request", compaction={"type": "summarize"})
    client.compact()
    assert compaction(client.records)["outcome"] == "ok"


def test_a_request_without_a_response_has_an_unknown_outcome_and_cost():
    client = Client()
    client.compact([user("Hello."), assistant("Hello there.")])
    del client.records[0]["response"]
    found = compaction(client.records)
    assert (found["outcome"], found["cost_usd"], codes(client.records)) == ("unknown", None, [])

import pytest

from tests.builders import Client, codes, compaction, findings, usage


@pytest.mark.parametrize(
    ("reason", "cause", "fix"),
    [
        ("max_tokens", "cut off", "Raise max_tokens"),
        ("model_context_window_exceeded", "did not fit", "Compact earlier"),
        ("tool_use", "called a tool", "no tool may be called"),
        ("refusal", "declined", "declined again"),
        ("end_turn", "without any text", "after the next turn"),
        ("something_new", "held no summary", "try again"),
    ],
)
def test_each_stop_reason_has_its_cause_its_fix_and_its_bill(reason, cause, fix):
    client = Client().talk(2)
    client.compact(stop_reason=reason, context=100_000)
    (finding,) = findings(client.records)
    attempt = compaction(client.records)
    assert (finding["code"], finding["severity"], finding["line"]) == ("no-summary", "warning", 3)
    assert cause in finding["message"]
    assert reason in finding["message"]
    assert fix in finding["fix"]
    assert finding["cost_usd"] == pytest.approx(0.303)
    assert (attempt["id"], attempt["outcome"], attempt["stop_reason"]) == (finding["compaction"], "no-summary", reason)


def test_a_null_threshold_block_is_billed_without_the_reply():
    client = Client().talk(2)
    client.threshold(failed=True)
    (finding,) = findings(client.talk(2).records)
    assert "null content" in finding["message"]
    assert finding["cost_usd"] == pytest.approx(0.183)


def test_an_unknown_bill_is_not_called_free():
    client = Client().talk(1)
    client.compact(stop_reason="max_tokens", model="unheard-of")
    (finding,) = findings(client.records)
    assert finding["cost_usd"] is None
    assert "unknown" in finding["message"]


def test_an_attempt_that_used_nothing_was_not_billed():
    client = Client().talk(1)
    client.compact(stop_reason="model_context_window_exceeded")
    client.records[-1]["response"]["usage"] = usage(0, 0, iterations=[usage(0, 0, type="compaction")])
    assert "not billed" in findings(client.records)[0]["message"]


def test_a_pause_is_no_failure():
    client = Client().talk(2)
    client.threshold(paused=True)
    assert codes(client.records) == []

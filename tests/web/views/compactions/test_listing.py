from tests.builders import Client, store


def test_attempts_are_filtered_by_stop_reason(client, attempt):
    agent = Client().talk(2)
    agent.compact(stop_reason="max_tokens")
    store(agent.records, "failed.jsonl")
    page = client.get("/compactions/?stop_reason=max_tokens").context["page"]
    assert [found.outcome for found in page] == ["no-summary"]

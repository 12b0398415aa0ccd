from compactview.repair.resume import Resumption
from tests.builders import Client, reviews

REMARK = "the warehouse closes at noon on Fridays btw"
REFUSAL = "no, not that"


def test_missing_statements_are_offered_by_rank_and_restored_as_spoken():
    client = Client()
    client.turn(REMARK)
    client.turn("Why is the cart slow?", reply="An index is missing. Shall I rebuild the orders table?")
    client.turn(REFUSAL)
    client.turn("Run the linter.")
    client.swap(client.compact(summary="Latency is being studied."))
    client.turn("Go on.")
    resumed = Resumption(reviews(client.records)[0])
    refusal = f"{REFUSAL} (in reply to: Shall I rebuild the orders table?)"
    assert [lost.label for lost in resumed.lost] == [refusal, REMARK]
    (restored, _) = resumed.request(restore={lost.id for lost in resumed.lost}).body["messages"][-1]["content"]
    assert restored["text"].splitlines()[1:] == [f"- {REMARK}", f"- {refusal}"]

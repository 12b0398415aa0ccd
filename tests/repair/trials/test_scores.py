import pytest

from compactview.repair.trials.requests import TrialBuilder
from compactview.repair.trials.scores import compare, score
from tests.builders import Client, reviews, system

RULE = "Never run migrations against orders-prod."
REMARK = "the warehouse closes at noon on Fridays btw"
ERRANDS = ["Run the linter.", "Show me the slowest query."]
TASK = "Rotate the webhook signing key"
NOTICE = "Prices must include sales tax."


def scorer(client, pins=()):
    compaction = reviews(client.records)[0].conversation.compactions[-1]
    history = TrialBuilder(compaction).history
    return lambda summary, cut=None: score(compaction, summary, history[:cut], history[cut or len(history) :], pins)


def compacted(*turns, client=None):
    client = client or Client()
    for turn in turns:
        client.turn(turn)
    client.swap(client.compact(summary="The cart is slow."))
    client.turn("Go on.")
    return client


def test_an_empty_summary_scores_worst_and_a_good_one_better_than_a_poor_one():
    scored = scorer(compacted(RULE, REMARK, *ERRANDS))
    empty, poor = scored(""), scored(" ".join(ERRANDS))
    good = scored(f"The user said: {RULE} The warehouse closes at noon on Fridays.")
    perfect = scored("\n".join([RULE, REMARK, *ERRANDS]))
    assert poor.missing == good.missing == 2
    assert 0 == empty.percent < poor.percent < good.percent < perfect.percent == 100


def test_a_longer_tail_keeps_more():
    scored = scorer(compacted(REMARK, RULE))
    assert [result.fate for result in scored("", cut=2).results.values()] == ["missing", "kept"]


def test_with_nothing_to_carry_there_is_no_score():
    assert scorer(compacted("ok"))("").percent is None


def test_what_an_earlier_summary_dropped_counts_against_neither():
    scored = scorer(compacted(REMARK, client=compacted(RULE)))
    assert [item.wording for item in scored("").results] == [REMARK]


@pytest.mark.parametrize(("summary", "fate"), [("", "missing"), (f"{NOTICE} {TASK}. PAY-12.", "quoted")])
def test_pins_system_messages_and_tasks_count_too(summary, fate):
    client = Client()
    client.use_tool("PAY-12", name="TodoWrite", arguments={"todos": [{"content": TASK, "status": "pending"}]})
    client.messages.append(system(NOTICE))
    results = scorer(compacted("ok", client=client), ["PAY-12", "never said"])(summary).results
    fates = {item.wording: result.fate for item, result in results.items() if item.kind != "User"}
    assert fates == dict.fromkeys(["PAY-12", NOTICE, TASK], fate)


def test_the_comparison_lists_what_either_misses_with_rules_first():
    scored = scorer(compacted(REMARK, RULE, ERRANDS[0]))
    rows = compare(scored(f"{RULE} {ERRANDS[0]}"), scored(f"{REMARK}. {ERRANDS[0]}")).rows
    assert [(row.wording, row.old.fate, row.new.fate) for row in rows] == [
        (RULE, "quoted", "missing"),
        (REMARK, "missing", "quoted"),
    ]

import pytest

from compactview.analysis.summaries.untraced import Retelling
from compactview.analysis.text.identifiers import identifiers
from compactview.analysis.text.sentences import closest_sentence
from compactview.history.messages import Message
from tests.builders import assistant, user

RULE = "Never run the migration against the production database."


def retold(summary, *replaced, **rest):
    return Retelling(dict(enumerate(map(Message, replaced))), summary, **rest)


def call(name, **given):
    return assistant({"type": "tool_use", "id": "toolu_1", "name": name, "input": given})


@pytest.mark.parametrize(
    "summary",
    [
        RULE,
        "No prod DB migrations.",
        "## Constraints\n- Migrations: staging",
        "The user, who forbade production migrations, left.",
    ],
)
def test_other_words_are_a_trace(summary):
    assert retold(summary, user(RULE)).lost_rules == []


@pytest.mark.parametrize(
    "summary",
    ["The cart is slow.", "Ran the migration against the production database.", "The database has nine tables."],
)
def test_the_topic_alone_is_no_trace(summary):
    assert [item.wording for item in retold(summary, user(RULE)).lost_rules] == [RULE]


@pytest.mark.parametrize(("notice", "lost"), [(RULE, 0), ("Production migration: not started.", 1)])
def test_a_notice_of_the_client_has_to_repeat_a_rule(notice, lost):
    kept = [Message(user(f"<system-reminder>{notice}</system-reminder>"))]
    assert len(retold("The cart is slow.", user(RULE), kept=kept).lost_rules) == lost


def test_the_task_in_the_same_sentence_is_no_trace_of_the_rule():
    assert (
        len(
            retold(
                "The user wants the login bug fixed.", user("Fix the login bug, but never alter cookies.")
            ).lost_rules
        )
        == 1
    )


@pytest.mark.parametrize(
    ("turn", "summary", "reason"),
    [
        ("Lösche niemals die Tabellen.", "The user wants it kept.", "wrote in German and the summary is in English"),
        (RULE, "用户正在检查数据库。", "wrote in English and the summary is in another language"),
        ("Ne supprime jamais les tables.", "Les tables sont dans la base.", "only English and German are read"),
        (RULE, "The user asked… [4450 chars in the original]", "only the start of the summary"),
    ],
)
def test_it_says_why_no_comparison_was_made(turn, summary, reason):
    retelling = retold(summary, user(turn))
    assert reason in retelling.not_compared
    assert retelling.untraced() == []


def test_rules_come_first_then_tasks_and_values_by_weight():
    retelling = retold(
        "The cart is slow. See src/kept.py.",
        call("Read", file_path="/shop/src/unused.py"),
        call("Read", file_path="/shop/src/again.py"),
        call("Write", file_path="/shop/src/made.py"),
        call("Write", file_path="/shop/src/kept.py"),
        call("TodoWrite", todos=[{"content": "Rotate the signing key", "status": "pending"}]),
        user(f"Look at PAY-1234 from 2024, with `make seed` and 3.14 in mind. {RULE}"),
    )
    ranked = retelling.untraced([Message(call("Read", file_path="src/again.py"))])
    assert [(item.kind, item.wording, item.notes) for item in ranked] == [
        ("rule", RULE, ()),
        ("open task", "Rotate the signing key", ()),
        ("value", "PAY-1234", ("given by the user",)),
        ("value", "make seed", ("given by the user",)),
        ("value", "/shop/src/made.py", ("written",)),
        ("value", "/shop/src/again.py", ("needed later",)),
    ]


def test_identifiers_come_with_their_spans():
    text = "See src/cart.py, PAY-1234 and/or https://example.com/a?b=1. In 2024, 3.14, UTF-16, a1b2c3d and get_total()."
    assert [(text[found.start : found.end], found.kind) for found in identifiers(text)] == [
        ("src/cart.py", "path"),
        ("PAY-1234", "ticket"),
        ("https://example.com/a?b=1", "url"),
        ("a1b2c3d", "hash"),
        ("get_total", "name"),
    ]


def test_the_closest_sentence_shares_most_words():
    summary = "The cart is slow.\n- Migrations ran, e.g. on production.\n- Production is fine."
    assert closest_sentence(RULE, summary) == "Migrations ran, e.g. on production."
    assert closest_sentence("Reply in French", summary) is None

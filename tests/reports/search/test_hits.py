import pytest
from hypothesis import given
from hypothesis import strategies as st

from compactview.history.phrases import normalised
from compactview.reports.search.hits import BadQuery, Query, search, snippet
from compactview.reports.selection import Selection
from compactview.store.models import Compaction, Project
from tests.builders import Client, image, store, system, user

pytestmark = pytest.mark.django_db


def found(text, selection=None, **options):
    return search(selection or Selection(), Query(text, **options))[:100]


def marked(hit):
    return [piece.text for piece in hit.snippet if piece.is_match]


@pytest.mark.parametrize(
    ("said", "typed", "mark"),
    [
        ("Open src/auth/tokens.py now", "auth/tok", "auth/tok"),
        ("call refreshAccessToken()", "ACCESSTOK", "AccessTok"),
        ("if a->b != c {", "->b !=", "->b !="),
        ("请不要修改生产数据库", "生产数据", "生产数据"),
        ("Die Straße ist groß genug", "GROSS gen", "groß gen"),
        ("never\n\t  deploy", "never  deploy", "never deploy"),
        ("\x1b[31mFAILED\x1b[0m test_cart", "failed test_cart", "FAILED test_cart"),
        ('say "x" OR y* NEAR 100%_\\', '"x" OR y* NEAR 100%_\\', 'x" OR y* NEAR 100%_\\'),
        ("Keep it on my laptop!", "“keep it on my laptop”", "Keep it on my laptop"),
        ("Don’t push yet", "don't push", "Don’t push"),
        ("Don't push yet", "'don’t push'", "Don't push"),
        ("set the mode to 'quiet' first", 'to "quiet" first', "to 'quiet' first"),
        ('run " make " and `lint`\'s check', "run make and lint's", 'run " make " and `lint`\'s'),
        ("odd \ud800 and \x00 bytes", "bytes", "bytes"),
    ],
)
def test_any_part_of_a_message_is_found_and_marked(said, typed, mark):
    client = Client().talk(1)
    client.turn(said)
    store(client.records)
    (hit,) = found(typed)
    assert (hit.entry.position, marked(hit)) == (3, [mark])


@pytest.mark.parametrize("typed", ["%", "q_estion", "quest*", "question OR zebra", ".*", "aW1hZ2U", "? this is answer"])
def test_nothing_is_syntax_and_no_match_spans_messages_or_lies_in_an_image(typed):
    client = Client()
    client.turn("A question?", image())
    store(client.records)
    assert found(typed) == []


@pytest.mark.parametrize("typed", [" \n", "x" * 501, "“ ”"])
def test_an_empty_or_overlong_phrase_is_refused(typed):
    with pytest.raises(BadQuery):
        Query(typed)


def test_an_apostrophe_inside_a_word_counts():
    client = Client()
    client.turn("It will do")
    store(client.records)

    assert found("I'll do") == []


def test_every_voice_is_searched_and_can_be_chosen():
    client = Client()
    client.turn("zebra asked")
    client.messages.append(system("zebra ordered"))
    client.use_tool("zebra returned", arguments={"q": "zebra sought"})
    client.swap(client.compact(summary="zebra summed"))
    store(client.talk(1).records)
    assert [hit.entry.voice for hit in found("zebra")] == ["human", "system", "assistant", "tool", "summary"]
    assert [hit.text for hit in found("zebra", voice="tool")] == ["zebra returned"]


def test_words_in_any_order_must_share_a_message():
    client = Client()
    client.turn("staging is for migrations")
    client.turn("staging only")
    store(client.records)
    assert found("migration staging") == []
    assert [marked(hit) for hit in found("migration staging", any_order=True)] == [["staging", "migration"]]


def test_a_hit_says_whether_the_model_saw_it_at_the_end():
    client = Client()
    client.turn("zebra one")
    client.turn("zebra two")
    client.swap(client.compact(client.messages[:2]), keep=2)
    client.talk(1)
    client.fail([*client.messages, user("zebra three")])
    store(client.records)
    expected = [(False, Compaction.objects.get()), (True, None), (None, None)]
    assert [(hit.visible, hit.removed_by) for hit in found("zebra")] == expected


def test_hits_are_paged_across_passages_and_conversations():
    store(Client().talk(70).records + Client().talk(2).records)
    results = search(Selection(), Query("question"))
    assert len(results) == 72
    assert sorted(hit.entry.position for start in (0, 50) for hit in results[start : start + 50]) == sorted(
        [*range(1, 140, 2), 1, 3]
    )


@pytest.mark.parametrize("limit", ["visible", "readable"])
def test_only_what_the_viewer_may_read_is_searched(limit):
    store(Client(project="ours").talk(1).records + Client(project="theirs").talk(1).records)
    ours = Project.objects.get(name="ours")
    results = search(Selection(**{limit: frozenset({ours.pk})}), Query("question"))
    assert [hit.entry.conversation.project for hit in results[:9]] == [ours]
    assert len(results) == 1


@given(
    st.text("aßİ \nﬁ中'’“", max_size=400),
    st.text("aßİ \nﬁ中'’“", min_size=1, max_size=4).filter(normalised),
    st.text("ab ß"),
)
def test_a_snippet_marks_the_phrase(before, phrase, after):
    pieces = snippet([normalised(phrase)], before + phrase + after)
    assert normalised(phrase) in normalised(next(piece.text for piece in pieces if piece.is_match))

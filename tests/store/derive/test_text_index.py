from datetime import UTC, datetime

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from compactview.history.phrases import normalised
from compactview.reports.search.hits import Query, search
from compactview.reports.selection import Selection
from compactview.store.derive import search_index
from compactview.store.models import Conversation, Entry, Passage, Project, WordPairs
from compactview.store.purge import deleting, erasing, purging, retention
from tests.builders import Client, store

pytestmark = pytest.mark.django_db

TEXT = "Open src/auth/tokens.py: refreshAccessToken(OPS-4711) fails. 请不要修改生产数据库, größer \ud800x a->b"
TEXT += " so do it as we said, and never run the tests"


def index():
    while search_index.index_words():
        pass


def saying(text):
    client = Client()
    client.turn(text)
    return client


@pytest.fixture
def scanned(monkeypatch):
    passages, unpack = [], search_index.unpack
    monkeypatch.setattr(search_index, "unpack", lambda packed: passages.append(packed) or unpack(packed))
    return passages


def test_every_part_of_a_text_is_still_found():
    store(saying(TEXT).records)
    index()

    @given(st.lists(st.tuples(st.integers(0, len(TEXT)), st.integers(1, 25)), min_size=10, max_size=10))
    def check(spans):
        for phrase in filter(normalised, (TEXT[start : start + length] for start, length in spans)):
            assert search(Selection(), Query(phrase)).conversations, phrase

    check()


@pytest.mark.parametrize("phrase", ["accesstok", "auth/tokens", "ops-4711", "生产数据"])
def test_only_passages_that_may_hold_the_phrase_are_scanned(scanned, phrase):
    store(saying(TEXT).records + Client().talk(3).records)
    index()
    scanned.clear()

    assert len(search(Selection(), Query(phrase)).conversations) == 1
    assert len(scanned) == 1


@pytest.mark.parametrize("phrase", ["never run the tests", "ver run the tes", "никогда не трогай"])
def test_a_passage_with_the_words_in_another_order_is_not_scanned(scanned, phrase):
    right, wrong = "Never run the tests. Никогда не трогай.", "The tests never fail, so run them. Не трогай никогда."
    store(saying(right).records + saying(f"{wrong} Не надо.").records)
    index()
    scanned.clear()

    assert len(search(Selection(), Query(phrase)).conversations) == 1
    assert len(scanned) == 1
    assert len(search(Selection(), Query("tests never", any_order=True)).conversations) == 2


def test_the_scan_stops_at_the_limit(scanned):
    store([record for _ in range(5) for record in Client().talk(1).records])

    assert len(search(Selection(), Query("question"), limit=2).conversations) == 2
    assert len(scanned) == 2


def test_what_is_added_to_an_indexed_passage_is_found_at_once_and_later():
    client = saying(TEXT)
    store(client.records)
    index()
    store([client.turn("A zebra arrives")])

    assert search(Selection(), Query("zebra arrives")).conversations
    index()
    assert search(Selection(), Query("zebra arrives")).conversations
    assert not Passage.objects.filter(words=None).exists()


def expire(project):
    Project.objects.update(retention_days=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(retention, "_cutoff", lambda days: datetime(2100, 1, 1, tzinfo=UTC))
        retention.apply_everywhere()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL keeps old entries until it vacuums")
@pytest.mark.parametrize(
    "remove",
    [
        lambda project: deleting.delete_conversation(Conversation.objects.get()),
        deleting.delete_project,
        lambda project: purging.purge_message(Entry.objects.get(position=1)),
        lambda project: erasing.erase(project, "zqxzqx-4711", ""),
        expire,
    ],
)
def test_removed_text_leaves_no_trigram_or_word_pair_behind(remove):
    def stored():
        with connection.cursor() as cursor:
            tables = ("store_passage_fts_data", "store_searchablestatement_fts_data")
            blocks = [cursor.execute(f"SELECT block FROM {table}").fetchall() for table in tables]
        return [any(b"zqx" in block or b"qxz" in block for (block,) in rows) for rows in blocks]

    store(saying("The door opens with zqxzqx-4711 at night").talk(1).records)
    index()
    assert stored() == [True, True]
    assert WordPairs.objects.exists()

    remove(Project.objects.get())

    assert stored() == [False, False]
    assert not WordPairs.objects.exists()

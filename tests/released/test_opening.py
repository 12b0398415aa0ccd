"""What users stored with release 77c2968 opens whole. `make.py` made the files, and they are never made again."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

from tests.builders import Client, log
from tests.cli.databases import KINDS, Stores
from tests.released.reading import contents, items, page, serving, sign_in, visitor

FILES = Path(__file__).parent / "77c2968"
EXPECTED = json.loads((FILES / "expected.json").read_text(encoding="utf-8"))
# A transcript is stored as its lines, and a later release may read a better project, title or estimate from them.
TRANSCRIPT = "worktree-session"


@pytest.fixture
def stores(tmp_path):
    with closing(Stores(tmp_path)) as made:
        yield made


@pytest.fixture
def released_store(stores):
    command = stores.new("sqlite")
    command.home.mkdir()
    (command.home / "compactview.sqlite3").write_bytes(gzip.decompress((FILES / "compactview.sqlite3.gz").read_bytes()))
    return command


def shaped_like(expected, found):
    """`found` without the keys that later releases have added."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {key: shaped_like(value, found[key]) for key, value in expected.items() if key in found}
    return found


def assert_contents(browser, expected):
    found = contents(browser)
    assert found["triaged"] == expected["triaged"]
    assert found["conversations"].keys() == expected["conversations"].keys()
    for label, before in expected["conversations"].items():
        now = found["conversations"][label]
        if label == TRANSCRIPT:
            assert [body for body in before["originals"] if body not in now["originals"]] == []
            before = {key: before[key] for key in ("id", "summaries")}
        assert shaped_like(before, now) == before
        page(browser, now["url"])
        for compaction in now["summaries"]:
            page(browser, f"/compactions/{compaction['id']}/")
    assert items(browser, "search?q=900+ms")
    assert items(browser, "search?q=tangerine-walrus") == items(browser, "search?q=marzipan-otter") == []
    assert_pages(browser, EXPECTED["pages"])


def assert_pages(browser, pages):
    for address, phrases in pages.items():
        text = page(browser, address)
        assert [phrase for phrase in phrases if phrase not in text] == [], address


def assert_whole(command):
    # This finishes any analysis that the upgrade calls for, which a server would do in the background.
    command("report")
    with serving(command) as url:
        with visitor(url) as admin:
            sign_in(admin, "lead")
            assert_contents(admin, EXPECTED["store"])
            assert_pages(admin, EXPECTED["admin_pages"])
        for name, status in {"reviewer": 200, "finance": 403}.items():
            with visitor(url) as member:
                sign_in(member, name)
                page(member, "/costs/")
                assert member.get("/api/v1/conversations").status_code == status
        assert_tokens(url)


def assert_tokens(url):
    tokens = EXPECTED["tokens"]
    with visitor(url, tokens["read"]) as reader:
        assert {each["label"] for each in items(reader, "conversations")} == {"checkout", "refund"}
    with visitor(url, tokens["revoked"]) as revoked:
        assert revoked.get("/api/v1/conversations").status_code == 401
    with visitor(url, tokens["write"]) as writer:
        body, headers = log(Client().talk(1).records), {"Content-Type": "application/x-ndjson"}
        assert writer.post("/api/v1/exchanges", content=body, headers=headers).json()["added"] == 1


def test_the_store_opens(released_store):
    assert_whole(released_store)


def test_the_store_is_the_same_after_a_rebuild(released_store):
    released_store("rebuild")
    assert_whole(released_store)


@pytest.mark.parametrize("kind", KINDS)
def test_the_backup_is_restored(stores, kind):
    command = stores.new(kind)
    command("restore", str(FILES / "store.backup"))
    assert_whole(command)


def test_the_export_is_imported(stores):
    command = stores.new("sqlite")
    command("import", str(FILES / "export.jsonl"))
    with serving(command) as url, visitor(url) as browser:
        assert_contents(browser, EXPECTED["export"])

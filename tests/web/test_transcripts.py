import pytest

from compactview.store.models import Compaction, Conversation, Entry
from tests.builders import store
from tests.transcripts import Session

pytestmark = pytest.mark.django_db


def compaction_page(client, session):
    store(session.lines)
    return client.get(Compaction.objects.get().get_absolute_url())


def test_an_unrecorded_summary_call_shows_as_an_estimate(client):
    session = Session().talk(2)
    session.compact()

    page = compaction_page(client, session.talk(1)).text

    assert "Estimated cost (equivalent at list prices)" in page
    assert "$0.030 to $0.38" in page


def test_each_file_has_its_fate(client):
    session = Session().talk(1)
    for name in ("again.py", "named.py", "dropped.py"):
        session.call_tool(name, file_path=name)
        session.result(name)
    session.compact()
    session.attach("file", filename="again.py", content={"file": {"content": "print()"}})
    session.attach("compact_file_reference", filename="named.py")

    files = compaction_page(client, session.talk(1)).context["files"]

    assert {file["path"]: file["fate"] for file in files} == {
        "again.py": "attached again",
        "named.py": "attached by name only",
        "dropped.py": "dropped",
    }


def test_a_file_that_ends_at_its_boundary_says_so(client):
    session = Session().talk(2)
    session.boundary()

    assert "The recording breaks off here" in compaction_page(client, session).text


def test_a_lost_page_opens_as_the_text_that_was_fetched(client):
    session = Session().talk(1)
    session.call_tool("fetch", name="WebFetch", url="https://example.com/limits")
    session.result("fetch")
    session.compact()

    (evidenced,) = compaction_page(client, session.talk(1)).context["findings"]

    assert client.get(evidenced.evidence[0].attachment.url).content == b"Output"


def test_a_subagent_has_its_own_transcript_and_cost_under_its_parent(client):
    session = Session().talk(2)
    helper = session.subagent("helper")
    helper.turn("Find the flaky test")
    store(session.lines)
    store(helper.lines, "agent.jsonl")
    address = Conversation.objects.get().get_absolute_url()

    main, own = client.get(address), client.get(f"{address}?agent=helper")

    assert [(agent.task, agent.calls) for agent in main.context["agents"]] == [
        ("Main agent", 2),
        ("Find the flaky test", 1),
    ]
    assert "Re Find the flaky test" in own.text
    assert "Re Find the flaky test" not in main.text
    assert "agent=helper" in client.get(Entry.objects.filter(agent="helper")[0].get_absolute_url()).text

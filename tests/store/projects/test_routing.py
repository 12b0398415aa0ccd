"""The project "1" stands for one that the first release named after a worktree."""

import io
import zipfile

import pytest

from compactview.sources.exports.parts import Part
from compactview.store.derive.pending import Analyst
from compactview.store.ingest.receiving import Receiver
from compactview.store.models import Conversation, Entry, Project
from compactview.store.projects.previews import suggested_merges
from compactview.store.purge import deleting, purging
from tests.builders import log, store
from tests.store.purge.test_purging import expire
from tests.transcripts import Session


@pytest.fixture
def session(db):
    session = Session(cwd="/home/dev/shop/.worktrees/1").talk(2)
    store(session.lines, project="1")
    return session


def calls(report):
    return [(each["project"], each["calls"]) for each in report["conversations"]]


def resumed(session):
    fork = session.fork()
    fork.lines = [line | {"cwd": session.fields["cwd"]} for line in fork.lines]
    return fork


def send(lines, user="", **options):
    Receiver("", "", user, False, **options).receive(Part(key="0" * 32, name="a.jsonl"), io.BytesIO(log(lines)))
    Analyst().settle()


def test_a_known_session_stays_where_it_is(session):
    assert calls(store(session.lines)) == [("1", 2)]
    assert calls(store(session.talk(1).lines)) == [("1", 3)]
    send(session.talk(1).lines)
    assert calls(store(resumed(session).talk(1).lines)) == [("1", 5)]
    assert Project.objects.count() == 1


def test_a_new_session_goes_to_the_repository_and_the_merge_is_offered(session):
    store(Session(cwd="/home/dev/shop/.worktrees/1").talk(1).lines)
    store(Session(cwd="/home/dev/shop/.worktrees/1").talk(1).lines, project="chosen")
    assert suggested_merges(Project.objects.all()) == {Project.objects.get(name="1").pk: "shop"}


def test_a_deleted_session_does_not_come_back(session):
    deleting.delete_conversation(Conversation.objects.get())
    assert calls(store(session.talk(1).lines)) == calls(store(resumed(session).lines)) == []


def test_a_purge_takes_the_title_and_leaves_the_user(session):
    session.add("ai-title", aiTitle="About Q1")
    assert store(session.lines)["conversations"][0]["title"] == "About Q1"
    purging.purge_message(Entry.objects.get(position=1))
    (conversation,) = store(session.talk(1).lines)["conversations"]
    assert (conversation["project"], conversation["title"], conversation["user"]) == ("1", "Q2", "dev")


def test_a_sender_names_the_user_of_a_known_file_only_by_asking(session):
    send(session.lines, "token")
    assert Conversation.objects.get().user == "dev"
    send(session.talk(1).lines, "asked", replaces_user=True)
    assert Conversation.objects.get().user == "asked"


def test_import_changes_the_user_of_a_known_file_back_and_forth(command):
    path = command.write("a.jsonl", log(Session().talk(2).lines).decode())
    for user in ("", "first", "second", "first"):
        command("import", path, "--user", user)
        assert [(each["user"], each["calls"]) for each in command.json("report")["conversations"]] == [
            (user or "dev", 2)
        ]


def resumed_elsewhere(session, start=0):
    fork = session.fork()
    fork.fields["cwd"] = "/home/dev/bakery"
    fork.lines = [line | fork.fields for line in fork.lines[start:]]
    fork.turn("And in this repository?")
    return fork


@pytest.mark.parametrize("start", [0, 4], ids=["whole", "from its compaction"])
@pytest.mark.parametrize(
    ("names", "project"), [("a.jsonl b.jsonl", "shop"), ("b.jsonl a.jsonl", "bakery"), ("both.zip", "shop")]
)
def test_a_session_that_is_resumed_in_another_repository_counts_once(command, start, names, project):
    session = Session().talk(2)
    session.compact()
    session.turn("Q3")
    with zipfile.ZipFile(command.folder / "both.zip", "w") as both:
        for name, each in (("a.jsonl", session), ("b.jsonl", resumed_elsewhere(session, start))):
            command.write(name, log(each.lines).decode())
            both.writestr(name, log(each.lines))
    command("import", *names.split())
    assert calls(command.json("report")) == calls(command.json("check", *names.split())) == [(project, 4)]


def test_what_was_removed_does_not_come_back_in_another_repository(session):
    expire()
    assert calls(store(resumed_elsewhere(session).lines)) == [("1", 2), ("1", 1)]
    assert not Project.objects.filter(name="bakery").exists()


def test_a_deleted_session_does_not_come_back_in_another_repository(session):
    deleting.delete_conversation(Conversation.objects.get())
    assert calls(store(resumed_elsewhere(session).lines)) == []


def test_sessions_that_only_share_a_relays_id_stay_in_their_repositories(db):
    for folder in ("shop", "bakery"):
        session = Session(cwd=f"/home/dev/{folder}")
        session.turn(f"Describe the {folder}", id="relay")
        report = store(session.lines)
    assert sorted(calls(report)) == [("bakery", 1), ("shop", 1)]

import gzip
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from compactview.store import models
from tests.sources.logs import problem, read
from tests.sources.opencode.sessions import Database, Session, tokens, tool
from tests.sources.opencode.test_replay import compacted
from tests.store.purge.test_purging import holding


@pytest.fixture
def database(tmp_path):
    (tmp_path / "opencode").mkdir()
    made = Database(tmp_path / "opencode" / "opencode.db")
    with closing(made.connection):
        yield made


def imported(command, *paths):
    command("import", *(paths or ["opencode"]))
    return command.json("report")


def test_the_database_is_read_while_it_is_open_and_agrees_with_the_export(command, database):
    database.save(session := compacted())
    export = command.write("export.json", json.dumps(session.export, indent=2))
    totals = command.json("check", export)["totals"]
    assert (totals["calls"], imported(command)["totals"], imported(command, export)["totals"]) == (4, totals, totals)


def test_a_closed_database_is_left_as_it_is_and_can_be_uploaded_or_gzipped(command, database):
    database.save(compacted())
    database.connection.close()
    content = database.path.read_bytes()
    assert command.json("check", "opencode")["totals"]["calls"] == 4
    assert (list(database.path.parent.iterdir()), database.path.read_bytes()) == ([database.path], content)
    (command.folder / "packed.gz").write_bytes(gzip.compress(content))
    assert command.json("check", "packed.gz")["totals"]["calls"] == 4
    assert read(content)[1].format == "OpenCode database"
    assert "the database cannot be read" in problem(content[:5000])


def test_a_zip_archive_of_an_open_database_has_what_is_only_in_its_log(command, database):
    database.save(compacted())
    packed = shutil.make_archive(command.folder / "packed", "zip", database.path.parent)
    assert command.json("check", packed)["totals"]["calls"] == 4


def test_no_credential_in_or_beside_the_database_is_archived(command, database):
    database.save(compacted())
    command.write("opencode/auth.json", json.dumps({"type": "api", "sessionId": "a", "key": "walrus"}))
    command.write("opencode/tool-output/tool_1", json.dumps({"role": "user", "content": "walrus"}))
    assert (imported(command)["problems"], holding("walrus")) == ([], set())


def test_later_readings_take_only_what_changed_and_keep_the_turns_that_were_undone(command, database):
    session = Session()
    session.user("Look.")
    shown = session.reply(tool("a", "The file."))
    session.reply("Seen.")
    session.turn("A wrong turn.")
    database.save(session)
    assert imported(command)["totals"]["calls"] == 3
    shown["parts"][1]["state"]["time"]["compacted"] = session.now - 2500
    del session.messages[-2:]
    session.turn("The right turn.", used=tokens(700))
    session.info["title"] = "Renamed"
    database.save(session)
    assert "5 new lines" in command("import", "opencode").stderr
    (found,) = command.json("report")["conversations"]
    assert (found["calls"], found["title"], found["compactions"][0]["kind"]) == (4, "Renamed", "context-edit")
    verdicts = [command.json("trace", words)["conversations"][0]["verdict"] for words in ("wrong turn", "The file.")]
    assert verdicts == ["dropped", "dropped"]


def test_a_reply_is_followed_only_once_it_is_complete(database):
    session = Session()
    session.user("Start.")
    session.assistant("I wi", time={"created": session.now + 2000})
    database.save(session)
    (record,), _ = read(database.path.read_bytes(), path=database.path, growing=True)
    assert [message.text for message in record.messages] == ["Invoices", "Start."]


def test_older_sessions_that_appear_later_are_read(command, database):
    database.save(compacted())
    imported(command)
    older = Session("ses_old", start=1_700_000_000_000)
    older.turn("From a backup.")
    database.now = 0
    database.save(older)
    assert imported(command)["totals"]["calls"] == 5


def test_a_damaged_row_and_opencode_2s_sessions_are_named_and_the_rest_is_read(command, database):
    database.save(session := compacted())
    damaged = session.messages[-1]["info"]["id"]
    database.connection.executescript(f"""
        UPDATE message SET data = '{{' WHERE id = '{damaged}';
        CREATE TABLE session_message (session_id, type);
        INSERT INTO session_message VALUES ('ses_new', 'assistant'), ('ses_a', 'model-switched');
    """)
    report = imported(command)
    assert report["totals"]["calls"] == models.Call.objects.count() == 3
    first, second = (each["message"] for each in report["problems"])
    assert first == f"message {damaged}: its data is not a JSON object"
    assert second.startswith("1 session left out: OpenCode 2's tables")


@pytest.mark.parametrize(
    ("table", "words"),
    [("session_v2", "OpenCode 2"), ("transcript_events", "OpenClaw's SQLite"), ("cats", "not a log")],
)
def test_other_databases_are_refused_by_name(table, words):
    with closing(sqlite3.connect(":memory:")) as other:
        other.execute(f"CREATE TABLE {table} (id)")
        assert words in problem(other.serialize())

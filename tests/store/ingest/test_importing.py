import gzip
import json

import pytest

from compactview.sources.files.paths import Input
from compactview.sources.reading import summary
from compactview.store import models
from compactview.store.ingest.importing import Importer
from compactview.store.purge import deleting
from tests.cli.running import call, prompt

pytestmark = pytest.mark.django_db


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.jsonl"


def append(path, data):
    with path.open("ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


def read(path):
    return Importer().read_path(Input(path, named=True))


def follow(path):
    return Importer().follow(Input(path, named=True))


def places():
    return list(models.Record.objects.order_by("pk").values_list("project__name", "line"))


def test_a_grown_transcript_keeps_its_project_and_line_numbers_and_stores_no_line_twice(log):
    append(log, prompt("a") + prompt("b"))
    read(log)
    append(log, prompt("c", cwd="/home/elsewhere"))
    assert summary([read(log)]) == "Read 1 file: 1 new line, 2 already known"
    assert places() == [("shop", 1), ("shop", 3)]


def test_an_unchanged_file_costs_one_query(log, django_assert_num_queries):
    append(log, call())
    read(log)
    with django_assert_num_queries(1):
        assert read(log).duplicates == 1


def test_a_torn_line_is_a_problem_only_until_it_is_whole(log):
    append(log, call("a") + "{oops}\n" + call("b")[:30])
    assert [line for line, _ in read(log).problems] == [2, 3]
    append(log, call("b")[30:])
    assert [line for line, _ in read(log).problems] == [2]
    assert places() == [("default", 1), ("default", 3)]


def test_following_tells_each_problem_once(log):
    append(log, call("a") + "{oops}\n")
    assert len(follow(log).new_problems) == 1
    append(log, call("b"))
    assert follow(log).new_problems == []


@pytest.mark.parametrize("content", [call("x"), call("x") + call("y") + call("z"), ""])
def test_a_replaced_file_is_read_from_its_start_and_what_was_imported_stays(log, content):
    append(log, call("a") + call("b"))
    follow(log)
    log.write_text(content)
    follow(log)
    assert len(places()) == 2 + content.count("\n")


def test_a_gzipped_file_is_read_whole_again(log):
    append(log, gzip.compress(call("a").encode()))
    read(log)
    append(log, gzip.compress(call("b").encode()))
    assert summary([read(log)]) == "Read 1 file: 1 new call, 1 already known"


def test_a_subagent_joins_its_parents_project_when_the_parent_is_unchanged(log):
    append(log, prompt("a"))
    read(log)
    agent = log.with_name("agent-1.jsonl")
    append(agent, prompt("b", cwd="/home/shop/deeper", isSidechain=True, agentId="1"))
    importer = Importer()
    for path in (log, agent):
        importer.read_path(Input(path, named=False))
    assert places() == [("shop", 1), ("shop", 1)]


def test_opening_bookkeeping_waits_for_the_line_that_names_the_project(log):
    append(log, json.dumps({"type": "queue-operation", "sessionId": "s"}) + "\n")
    follow(log)
    append(log, prompt("a"))
    follow(log)
    assert places() == [("shop", 1)]


def test_a_grown_file_is_read_whole_after_one_of_its_projects_was_deleted(log):
    append(log, prompt("a") + call("b"))
    read(log)
    deleting.delete_project(models.Project.objects.get(name="shop"))
    append(log, call("c"))
    read(log)
    assert ("shop", 1) in places()


def test_a_followed_file_that_is_gone_is_no_problem(log):
    assert follow(log) is None
    assert not models.ImportedFile.objects.exists()

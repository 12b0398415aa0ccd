import io
import json
from itertools import permutations

import pytest

from compactview.analysis.pipeline import Analysis
from compactview.analysis.report import report
from compactview.reports import json_report
from compactview.sources.exports import export
from compactview.store import models
from compactview.store.archive import exporting
from compactview.store.archive.loading import Loader
from compactview.store.derive.pending import Analyst
from compactview.store.ingest.importing import Importer
from compactview.store.purge.deleting import delete_conversation, delete_project
from tests.builders import archive, check, image, placeless, store
from tests.transcripts import Session, calls

pytestmark = pytest.mark.django_db


@pytest.fixture
def files():
    session = Session().talk(1)
    session.say([image()], toolUseResult={"side": "copy"})
    session.reply()
    agent = session.subagent("a1").talk(1)
    session.turn("Kept")
    session.compact(trigger="manual", keep=session.lines[-2:])
    session.command("Keep the plan")
    session.attach("file", filename="/a")
    fork = session.fork().talk(1)
    return [session.talk(2).lines, agent.lines, fork.lines]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_files_in_any_order_give_the_report_of_check(files, order):
    for number in order:
        found = store(files[number], f"{number}.jsonl")
    assert placeless(found) == placeless(report(Analysis(calls(*files)).reviews, []))
    assert found["totals"]["calls"] == 7


def test_a_growing_file_gives_the_report_of_check_at_every_line(files):
    analyst = Analyst(keep_live=True)
    for count in range(2, len(files[0]) + 1):
        archive(files[0][:count])
        while analyst.work():
            pass
        assert json_report.report() == check(files[0][:count])


def test_an_export_restores_the_lines_and_the_report(files):
    for number, lines in enumerate(files):
        before = store(lines, f"{number}.jsonl")
    exported = list(export.lines(exporting.all_records()))
    values = [value for value in map(json.loads, exported) if export.MARKER not in value]
    assert values == [line for lines in files for line in lines]
    delete_project(models.Project.objects.get())
    Importer().read(io.BytesIO(b"".join(exported)), models.ImportedFile(name="export.jsonl"))
    Analyst().settle()
    assert json_report.report() == before


def test_a_deleted_session_does_not_come_back_when_it_grows(files):
    store(files[0][:-2])
    delete_conversation(models.Conversation.objects.get())
    for number, lines in enumerate(files):
        assert store(lines, f"{number}.jsonl")["conversations"] == []


def test_a_growing_file_is_not_loaded_again(files, monkeypatch):
    analyst, loaded, load = Analyst(keep_live=True), [], Loader.records

    def counting(loader, *arguments):
        loaded.extend(records := load(loader, *arguments))
        return records

    monkeypatch.setattr(Loader, "records", counting)
    for count in range(2, len(files[0]) + 1):
        archive(files[0][:count])
        while analyst.work():
            pass
    assert len(loaded) == models.Record.objects.count()

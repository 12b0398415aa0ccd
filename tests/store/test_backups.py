import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import zstandard
from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import Error, connection

from compactview.reports import json_report
from compactview.store import models
from compactview.store.backups import format
from compactview.store.backups.format import BadBackup
from compactview.store.backups.making import back_up
from compactview.store.backups.restoring import restore
from tests.analysis.scripts import play
from tests.builders import store

pytestmark = pytest.mark.django_db(transaction=True)

VALUES = {
    "BinaryField": b"\0\xff",
    "BooleanField": True,
    "CharField": "é",
    "TextField": 'A "line"\nand 😀',
    "DateField": date(2026, 1, 2),
    "DateTimeField": datetime(2026, 1, 2, 3, 4, 5, 678901, UTC),
    "DecimalField": Decimal("1.25"),
    "FloatField": 0.1,
    "GenericIPAddressField": "127.0.0.1",
    "JSONField": {"a": [1, None, "é"]},
}


def all_models():
    return apps.get_models(include_auto_created=True)


def any_row(model):
    """Made up from the model's fields, so that a new table is covered without a word here."""
    if not model.objects.exists():
        row = {
            field.name: any_row(field.related_model) if field.is_relation else VALUES.get(field.get_internal_type(), 7)
            for field in model._meta.fields
            if field is not model._meta.auto_field
        }
        model.objects.create(**row)
    return model.objects.first()


def contents():
    return {model._meta.db_table: list(model.objects.order_by("pk").values()) for model in all_models()}


def backup(progress=lambda table: None):
    back_up(file := io.BytesIO(), progress)
    return file


def empty_the_store():
    call_command("flush", interactive=False, verbosity=0)


def rewritten(file, change):
    head, *values = format.read(file)
    change(head, values)
    format.write(result := io.BytesIO(), head, values)
    return result


@pytest.fixture
def report():
    return store(play([["image", "swap", "tool"], ["threshold", "retry"]]))


def test_every_row_of_every_table_comes_back(report):
    for model in all_models():
        any_row(model)
    before, file = contents(), backup()
    # The database keeps its text indexes by itself.
    tables = {name for name in connection.introspection.table_names() if "_fts" not in name}
    assert set(before) == tables - {"django_migrations"}
    empty_the_store()
    restore(file)
    assert contents() == before | {Session._meta.db_table: []}


def test_a_restored_store_takes_new_rows(report):
    User.objects.create(username="first")
    file = backup()
    empty_the_store()
    restore(file)
    assert json_report.report() == report
    assert User.objects.create(username="second").pk > User.objects.get(username="first").pk
    assert store(play([["swap"]]), project="other")["totals"]["calls"] > report["totals"]["calls"]


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(report):
    def write(name):
        try:
            store(play([["swap"]]), project=name)
        finally:
            connection.close()

    def between_tables(table):
        if table in ("store_project", "store_record", "store_call"):
            writer.submit(write, table).result(timeout=30)

    before = contents()
    with ThreadPoolExecutor(1) as writer:
        file = backup(between_tables)
    assert models.Project.objects.count() == 4
    empty_the_store()
    restore(file)
    assert contents() == before


def test_a_store_that_is_not_empty_is_refused():
    file = backup()
    User.objects.create(username="only")
    before = contents()
    with pytest.raises(BadBackup, match="not empty"):
        restore(file)
    assert contents() == before


def decompressed(data):
    with suppress(zstandard.ZstdError):
        return zstandard.ZstdDecompressor().stream_reader(data).read()


def test_a_backup_that_is_cut_or_damaged_anywhere_is_refused_without_a_query(report, django_assert_num_queries):
    data = backup().getvalue()
    places = [*range(20, len(data), len(data) // 200), len(data) - 1]
    cut = [data[:place] for place in (0, 2, 4, 9, *places)]
    flipped = [data[:place] + bytes([data[place] ^ 0x55]) + data[place + 1 :] for place in places]
    # A flipped byte can make zstd copy the same text from another place, which does no damage.
    damaged = [each for each in flipped if decompressed(each) != decompressed(data)]
    assert len(damaged) > len(flipped) // 2
    with django_assert_num_queries(0):
        for bad in (*cut, *damaged, data + data, b"SQLite format 3\0", zstandard.compress(b"A log\n")):
            with pytest.raises(BadBackup):
                restore(io.BytesIO(bad))


@pytest.mark.parametrize(
    "change",
    [
        lambda head, _: head["migrations"].append(["store", "9999_later"]),
        lambda head, _: head.update({format.MARKER: 2}),
    ],
    ids=["migration", "format"],
)
def test_a_backup_of_a_newer_release_is_refused(change):
    with pytest.raises(BadBackup, match=r"newer compactview.*Upgrade"):
        restore(rewritten(backup(), change))


def test_a_restore_that_fails_half_way_leaves_the_store_as_it_was(report):
    def drop_the_project(head, values):
        (heading,) = (value for value in values if isinstance(value, dict) and value["table"] == "store_project")
        del values[values.index(heading) + 1]

    file = rewritten(backup(), drop_the_project)
    empty_the_store()
    before = contents()
    with pytest.raises(Error):
        restore(file)
    assert contents() == before

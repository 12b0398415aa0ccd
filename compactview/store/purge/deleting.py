"""Removes conversations and projects, and with them every byte that nothing else needs."""

import time

from django.db import connection

from compactview.history.text import counted
from compactview.store import audit, models
from compactview.store.annotations import triage, trials
from compactview.store.archive.exporting import record_ids
from compactview.store.archive.loading import Loader
from compactview.store.archive.packing import split_keys
from compactview.store.database import bulk, text_index
from compactview.store.database.locks import writing
from compactview.store.derive import pending
from compactview.store.purge import tombstones

CHECKPOINT_SECONDS = 60


def delete_conversation(conversation: models.Conversation, by: str = "") -> None:
    project = conversation.project
    with writing(project.name):
        # A late record may have merged it into another since it was looked up.
        conversation = project.conversation_set.filter(call=conversation.pk).first() or conversation
        loader = Loader(project)
        record_group = models.RecordGroup.objects.filter(
            pk__in=list(models.RecordGroup.objects.filter(conversation=conversation).values_list("pk", flat=True))
        )
        ids = record_ids(conversation, loader)
        stored = (models.Record.objects.filter(pk__in=chunk) for chunk in bulk.chunks(ids))
        records = [record for chunk in stored for record in loader.records(chunk)]
        tombstones.add_deleted(project, records)
        # An unchanged file is not read again, so its next import would report these records as already known.
        names = {record.origin.file for record in records}
        for pk, name in list(project.files.exclude(fingerprint="").values_list("pk", "name")):
            if name in names or any(each.startswith(f"{name}/") for each in names):
                models.ImportedFile.objects.filter(pk=pk).update(fingerprint="")
        triage.marks_in(conversation.call_set.all()).delete()
        trials.delete_with(conversation)
        models.Conversation.objects.filter(pk=conversation.pk).delete()
        bulk.delete(models.Record, ids)
        record_group.filter(record=None).delete()
        pending.mark_outdated(record_group)
        delete_unused_messages(project)
        done = f"Deleted a conversation of {counted(conversation.calls, 'call')}."
        audit.record(project, by, done, conversation=conversation.pk)
        project.count_write()
    empty_write_ahead_log()


def delete_project(project: models.Project, by: str = "") -> None:
    with writing(project.name):
        audit.record(
            project, by, f"Deleted the project with {counted(project.conversation_set.count(), 'conversation')}."
        )
        # Files that also fed other projects stay listed, but are read in full the next time.
        files = list(project.files.values_list("pk", flat=True))
        delete_derived_rows(project)
        for chunk in bulk.chunks(list(project.record_set.values_list("pk", flat=True))):
            models.Record.objects.filter(pk__in=chunk).only("pk").delete()
        project.delete()
        text_index.drop_deleted_words()
        for chunk in bulk.chunks(files):
            models.ImportedFile.objects.filter(pk__in=chunk, projects=None).delete()
            models.ImportedFile.objects.filter(pk__in=chunk).update(fingerprint="")
    empty_write_ahead_log()


def delete_derived_rows(project: models.Project) -> None:
    for model in (models.Entry, models.UsageIteration, models.Finding, models.Compaction, models.Call):
        model.objects.filter(conversation__project=project).delete()
    project.conversation_set.all().delete()


def delete_unused_messages(project: models.Project) -> None:
    """Deletes the messages (`Blob`) and histories (`Node`) that no record needs, and their words in the text index."""
    stored = project.node_set.values_list("key", "pk", "parent", "message").iterator()
    nodes = {key: (pk, parent, message) for key, pk, parent, message in stored}
    needed: set[bytes] = set()
    for context, messages in project.record_set.values_list("context", "messages").iterator():
        needed.update(split_keys(messages))
        while context in nodes:
            _, context, message = nodes.pop(context)
            needed.add(bytes(message))
    blobs = list(project.blob_set.values_list("pk", "key", "attachments"))
    needed |= {name for _, key, attachments in blobs if key in needed for name in split_keys(attachments)}
    bulk.delete(models.Node, (pk for pk, _, _ in nodes.values()))
    bulk.delete(models.Blob, (pk for pk, key, _ in blobs if key not in needed))
    text_index.drop_deleted_words()


def empty_write_ahead_log() -> None:
    """Empties SQLite's write-ahead log, which would otherwise keep copies of the pages that were just deleted."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    deadline = time.monotonic() + CHECKPOINT_SECONDS
    with connection.cursor() as cursor:
        (busy_timeout,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        # A checkpoint blocks all writers while it waits for a long reader, such as a backup, so each try is short.
        cursor.execute("PRAGMA busy_timeout=100")
        try:
            while cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] and time.monotonic() < deadline:
                time.sleep(0.2)
        finally:
            cursor.execute(f"PRAGMA busy_timeout={busy_timeout}")

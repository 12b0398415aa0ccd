"""Purges the text of conversations that have outlived their project's retention."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import accumulate

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from compactview.analysis.review import Review
from compactview.history.records import Record
from compactview.history.text import counted
from compactview.sources import formats
from compactview.sources.calls import read_calls, source_records
from compactview.sources.purged import purges
from compactview.store import audit, models
from compactview.store.annotations import trials
from compactview.store.database import bulk
from compactview.store.database.locks import writing
from compactview.store.purge import deleting, purging, tombstones

MAX_DAYS = 36_500
# Each batch is one transaction, which scans the whole project and holds up its writers. Weights are compressed bytes.
BATCH_GROUPS = 200
BATCH_WEIGHT = 4 * 2**20


def due(project: models.Project, days: int) -> QuerySet[models.Conversation]:
    """Returns the conversations to purge. An undated one is as old as the last record that arrived for it."""
    dated = project.conversation_set.alias(ended_at=Coalesce("last_call_at", "record_group__received_at"))
    return dated.filter(ended_at__lt=_cutoff(days)).exclude(purged=models.Conversation.Purged.WHOLE)


def apply_everywhere() -> None:
    for project in list(models.Project.objects.exclude(retention_days=None)):
        last = 0
        while project.retention_days and (batch := _batch(project, project.retention_days, last)):
            _purge_batch(project, batch)
            last = batch[-1]


def _purge_batch(project: models.Project, batch: list[int]) -> None:
    """Reads everything again under the lock, since another server or an admin may have changed it meanwhile."""
    with writing(project.name):
        days = models.Project.objects.filter(pk=project.pk).values_list("retention_days", flat=True).first()
        purged = project.conversation_set.filter(purged=models.Conversation.Purged.WHOLE)
        before = purged.count()
        # Deriving one record group again can merge others away.
        current = (record_group for pk in batch for record_group in project.recordgroup_set.filter(pk=pk))
        if not days or not sum(_purge(project, record_group, _cutoff(days)) for record_group in current):
            return
        deleting.delete_unused_messages(project)
        count = purged.count() - before
        what = f"the text of {counted(count, 'conversation')}" if count > 0 else "text"
        audit.record(project, audit.RETENTION, f"Purged {what} older than {counted(days, 'day')}.")
        project.count_write()
    deleting.empty_write_ahead_log()


def _cutoff(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def _batch(project: models.Project, days: int, after: int) -> list[int]:
    """Returns the ids of the next record groups to purge, as many as fit in one transaction."""
    # Lines that no call was read from, such as a prompt that was never answered, belong to no conversation.
    with_text = models.Conversation.objects.exclude(purged=models.Conversation.Purged.WHOLE)
    textless_formats = [format.name for format in formats.record_formats() if not format.holds_text]
    only_unused_lines = (
        Q(received_at__lt=_cutoff(days))
        & ~Exists(with_text.filter(record_group=OuterRef("pk")))
        & Exists(models.Record.objects.filter(record_group=OuterRef("pk")).exclude(format__in=textless_formats))
    )
    # A record group whose analysis failed is skipped, since it has no results to keep in place of the text.
    record_groups = project.recordgroup_set.filter(
        Q(pk__in=due(project, days).values("record_group")) | only_unused_lines, failure=""
    )
    weights = dict(record_groups.filter(pk__gt=after).order_by("pk").values_list("pk", "weight")[:BATCH_GROUPS])
    before = accumulate(weights.values(), initial=0)
    return [record_group for record_group, weight in zip(weights, before, strict=False) if weight < BATCH_WEIGHT]


def _purge(project: models.Project, record_group: models.RecordGroup, cutoff: datetime) -> bool:
    """Replaces the records of each expired conversation with one purge record. Returns False if none was due."""
    records, reviews = purging.analysed(project, record_group)
    staying = {
        review
        for review in reviews
        if (review.conversation.overview.last_call_at or record_group.received_at) >= cutoff
    }
    held = {
        review: source_records([step.call for step in review.conversation.steps], records.values())
        for review in reviews
    }
    needed = {sequence for review in staying for sequence in held[review]}
    # Conversations that were read from the same lines are purged together, when the youngest expires.
    while sharing := [review for review in reviews if review not in staying and held[review] & needed]:
        staying.update(sharing)
        needed.update(*(held[review] for review in sharing))
    texts = {sequence for sequence, record in records.items() if formats.of(record).holds_text}
    going = [review for review in reviews if review not in staying and held[review] & texts]
    unused = texts.difference(*held.values()) if record_group.received_at < cutoff else set()
    if not going and not unused:
        return False
    replacements = [_replacement(project, review, [records[sequence] for sequence in held[review]]) for review in going]
    tombstones.add_purged(project, _tombstones(records[sequence] for sequence in unused))
    for review in going:
        trials.clear_text(project, review.conversation.id)
    gone = unused.union(*(held[review] for review in going))
    bulk.delete(models.Record, gone)
    for review, record in zip(going, replacements, strict=True):
        # The place of the first record is the only order that undated conversations have.
        place = review.conversation.steps[0].call.records[0]
        purging.add_record(record_group, record, place if place in gone else None)
        gone.discard(place)
    purging.derive_again(record_group)
    return True


def _replacement(project: models.Project, review: Review, records: list[Record]) -> Record:
    """Returns the purge record that holds a conversation's calls without their text."""
    calls = [step.call for step in review.conversation.steps]
    copies = read_calls([record for record in records if formats.of(record).is_one_call])
    keys = _tombstones(records).union(*map(tombstones.call_keys, [*calls, *copies]))
    return purges.write(project.name, review.kept_results(), calls, keys)


def _tombstones(records: Iterable[Record]) -> set[int]:
    keys: set[int] = set()
    for record in records:
        keys.update(tombstones.session_keys(record), tombstones.line_keys(record))
        keys.update(formats.of(record).tombstones(record))
    return keys

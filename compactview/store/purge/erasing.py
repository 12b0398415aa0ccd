"""Erases a text from everything that a project has stored.

The archive is rewritten under its old keys, so a file that is imported again is still recognised. The derived tables
are then made again from the archive, in the same transaction.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Model

from compactview.analysis.pipeline import VERSION, Analysis
from compactview.history.kept_results import KeptResults
from compactview.history.text import counted
from compactview.sources.calls import read_calls
from compactview.sources.purged import purges
from compactview.sources.purged.purges import Fingerprint
from compactview.store import audit, models
from compactview.store.archive.loading import Loader
from compactview.store.database import bulk, text_index
from compactview.store.database.locks import writing
from compactview.store.derive import pending
from compactview.store.derive.preferences import preferences_of
from compactview.store.purge import deleting, matching, purging, tables
from compactview.store.purge.eraser import Eraser

MIN_LENGTH = 8
# A short run of letters is likely to be an ordinary word, or the name of a field.
MIN_WORD_LENGTH = 12
MAX_LENGTH = 20_000


class CannotErase(ValueError):
    """The message says why, and never quotes the text."""


class _Results(NamedTuple):
    """What the analysis of a record group must still say once the text is gone."""

    names: list[str]
    figures: list[object]
    conversations: list[list[KeptResults]]


def count(project: models.Project, text: str) -> int:
    """Returns in how many places the text is stored. A message that many calls send is stored once."""
    tables.changes(project, eraser := Eraser([_fingerprint(project, text)]))
    return eraser.places


def erase(project: models.Project, text: str, by: str) -> int:
    """Erases the text and returns the number of places. It is kept out from now on, even if it stood in none."""
    with writing(project.name):
        fingerprint = _fingerprint(project, text)
        is_new = fingerprint not in models.ErasedText.fingerprints(project=project)
        places = apply(project, fingerprint)
        if is_new:
            record_group = project.recordgroup_set.create(version=VERSION, stale=False)
            purging.add_record(record_group, purges.write(project.name, [], [], [], erased=[fingerprint]))
        done = f"Erased a text from {counted(places, 'place')}." if places else "Kept a text out of later imports."
        audit.record(project, by, done)
    return places


def apply(project: models.Project, fingerprint: Fingerprint) -> int:
    """Erases the text and remembers its fingerprint. The caller holds the project's write lock."""
    eraser = Eraser([fingerprint])
    changed = tables.changes(project, eraser)
    record_groups = _affected_record_groups(project, changed)
    # Where the analysis fails there is nothing to compare, and nothing can replace the rows from before it failed.
    failed = [record_group for record_group in record_groups if record_group.failure]
    before = {record_group: _analyse(record_group) for record_group in record_groups if not record_group.failure}
    tables.write(changed)
    for record_group, results in before.items():
        _keep_conclusions(record_group, results, fingerprint)
    for record_group in failed:
        record_group.conversation_set.all().delete()
    derive_now(project, list(before))
    text_index.drop_deleted_words()
    tables.erase_from_unfiled_imports(Eraser([fingerprint]))
    project.erasedtext_set.get_or_create(**fingerprint._asdict())
    project.has_purges = True
    project.save(update_fields=["has_purges"])
    project.count_write()
    transaction.on_commit(_rewrite_database_file)
    return eraser.places


def _fingerprint(project: models.Project, text: str) -> Fingerprint:
    if len(text) > MAX_LENGTH:
        raise CannotErase(f"The text is too long: it may have at most {MAX_LENGTH:,} characters.")
    characters = matching.normalised(text).decode("utf-8", "surrogatepass")
    if len(characters) < (MIN_WORD_LENGTH if characters.replace("_", "").isalpha() else MIN_LENGTH):
        raise CannotErase(
            f"The text is too short to erase safely. It needs {MIN_LENGTH} characters besides spaces, "
            f"or {MIN_WORD_LENGTH} if they are all letters."
        )
    if matching.normalised(text) in matching.normalised(project.name):
        raise CannotErase("The text is part of the project's name, which cannot be erased.")
    known = models.ErasedText.fingerprints(project=project)
    same = (each for each in known if matching.fingerprint_of(text, each.salt) == each)
    return next(same, None) or matching.fingerprint_of(text)


def _affected_record_groups(
    project: models.Project, changed: dict[type[Model], dict[Any, Any]]
) -> list[models.RecordGroup]:
    if models.Pin in changed:
        return list(project.recordgroup_set.all())
    blobs = {bytes(key) for (key,) in bulk.among(project.blob_set.all(), "id", changed.get(models.Blob, ()), "key")}
    records = bulk.among(project.record_set.all(), "id", changed.get(models.Record, ()), "record_group")
    ids = {record_group for (record_group,) in records} | (
        purging.record_groups_holding(project, blobs) if blobs else set()
    )
    return [record_group for record_group in project.recordgroup_set.all() if record_group.pk in ids]


def _analyse(record_group: models.RecordGroup) -> _Results:
    calls = read_calls(Loader(record_group.project).records(record_group.record_set.all()))
    figures: list[object] = [(call.model, call.started_at, call.usage) for call in calls]
    reviews = Analysis(calls, preferences_of(record_group.project)).reviews
    used = {step.call.name for review in reviews for step in review.conversation.steps}
    names = [variant if (variant := purges.variant_name(call)) in used else call.name for call in calls]
    return _Results(names, figures, [list(review.kept_results()) for review in reviews])


def _keep_conclusions(record_group: models.RecordGroup, before: _Results, fingerprint: Fingerprint) -> None:
    """Where the placeholder would change an id, a link or a finding, a purge record keeps the earlier one."""
    structural = CannotErase("The text is part of the calls' structure, such as a model, a time or a field's name.")
    try:
        after = _analyse(record_group)
    except (LookupError, TypeError, ValueError):
        raise structural from None
    if after.figures != before.figures:
        raise structural
    # A call without a response id of its own is named by a hash of its content.
    eraser = Eraser([fingerprint])
    renamed = [(new, old) for new, old in zip(after.names, before.names, strict=True) if new != old]
    for new, old in dict(renamed).items():
        if eraser.value(old) is old:
            purging.add_record(record_group, purges.write(record_group.project.name, [], [], [], names=[(new, old)]))
    unchanged = [
        _outline(kept_results) for kept_results in (_analyse(record_group) if renamed else after).conversations
    ]
    for kept_results in before.conversations:
        if _outline(kept_results) not in unchanged and eraser.value(kept_results) is kept_results:
            purging.add_record(record_group, purges.write(record_group.project.name, kept_results, [], []))


def _outline(conversation: Sequence[KeptResults]) -> list[object]:
    return [(call.call, call.parents, [finding.id for finding in call.findings]) for call in conversation]


def derive_now(project: models.Project, record_groups: Sequence[models.RecordGroup]) -> None:
    """Link keys are hashes of text, so they are made again too. That can merge a record group into another."""
    for chunk in bulk.chunks(record_group.pk for record_group in record_groups):
        pending.mark_outdated(project.recordgroup_set.filter(pk__in=chunk))
    # A record group is followed through one of its records, since its own id does not survive a merge.
    records = [pk for record_group in record_groups for pk in record_group.record_set.values_list("pk", flat=True)[:1]]
    for record in records:
        while stale := list(pending.stale().filter(record=record)):
            pending.Analyst().analyse(stale)


def _rewrite_database_file() -> None:
    """SQLite overwrites deleted rows, but not always the copies that it left behind when it moved a row."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
    deleting.empty_write_ahead_log()

"""Merges one project into another, wholly or not at all.

Ids derive from the project's name, so the moved conversations get new ones. They are derived again in the merge's own
transaction, everything that names them by id is rewritten, and the old ids are kept for links and older exports.
"""

from collections import Counter
from dataclasses import replace

from django.db.models import Exists, ManyToOneRel, Model, OuterRef, UniqueConstraint

from compactview.analysis.linking.duplicates import distinct
from compactview.history.text import counted
from compactview.sources.calls import read_calls
from compactview.store import audit, models
from compactview.store.archive.loading import Loader
from compactview.store.database import bulk
from compactview.store.database.locks import writing_everywhere
from compactview.store.derive import pending
from compactview.store.purge import deleting, erasing, purging
from compactview.store.wakeup import work_added

# The columns outside the derived tables that hold the id of a call, compaction or finding.
_ID_COLUMNS: dict[type[Model], tuple[str, ...]] = {
    models.Mark: ("finding", "call"),
    models.Trial: ("compaction_id", "call_id"),
    models.AuditEntry: ("conversation",),
    models.FormerId: ("current",),
}
# What identifies a compaction or finding in any project: its call, its kind, and how many like it came before.
_Place = tuple[str, str, int]


class CannotMerge(ValueError):
    """The message says why."""


def merge(source: models.Project, name: str, by: str) -> models.Project:
    """Moves everything to the project of this name, which is created if there is none, and returns that project."""
    with writing_everywhere():
        target = models.Project.objects.get_or_create(name=name)[0]
        current = models.Project.objects.filter(pk=source.pk).first()
        if current is None or models.FormerName.objects.filter(name=name).exists():
            raise CannotMerge("One of the projects has just been merged or deleted.")
        check(source := current, target)
        erasing.derive_now(source, list(pending.stale().filter(project=source, failure="")))
        count = source.conversation_set.count()
        _share_removals(source, target)
        calls, places = _new_call_ids(source, target), _places(source)
        erasing.derive_now(target, _move(source, target))
        now = _places(target)
        moved = ((id, (calls.get(call, ""), *rest)) for (call, *rest), id in places.items())
        _rewrite_ids(target, calls | {id: now[place] for id, place in moved if place in now})
        target.former_names.create(name=source.name, number=source.pk)
        audit.record(target, by, f"Merged the project “{source.name}” with {counted(count, 'conversation')} into it.")
        source.delete()
        target.count_write()
    deleting.empty_write_ahead_log()
    work_added.set()
    return target


def check(source: models.Project, target: models.Project) -> None:
    if source.name == target.name:
        raise CannotMerge("A project cannot be merged into itself.")
    if source.synthetic or target.synthetic:
        raise CannotMerge("A project that holds the samples cannot be merged. Remove the samples first.")


def _share_removals(source: models.Project, target: models.Project) -> None:
    """Removes from each project the text that was removed from the other, since they will share their messages."""
    projects = (source, target)
    keys = {each: set(each.tombstone_set.values_list("key", flat=True)) for each in projects}
    erased = {each: models.ErasedText.fingerprints(project=each) for each in projects}
    purged = {each: each.has_purges for each in projects}
    for own, other in (projects, projects[::-1]):
        if purged[other]:
            purging.purge_by_tombstones(own, keys[other] - keys[own])
        for fingerprint in erased[other]:
            if fingerprint not in erased[own]:
                try:
                    erasing.apply(own, fingerprint)
                except erasing.CannotErase as error:
                    reason = f"A text that was erased from {other.name} cannot be erased from {own.name}. {error}"
                    raise CannotMerge(reason) from None
    source.erasedtext_set.all().delete()
    models.Project.objects.filter(pk=target.pk).update(has_purges=any(purged.values()))


def _new_call_ids(source: models.Project, target: models.Project) -> dict[str, str]:
    ids: dict[str, str] = {}
    for record_group in source.recordgroup_set.filter(failure=""):
        calls = distinct(read_calls(Loader(source).records(record_group.record_set.all())))
        ids |= {call.id: replace(call, project=target.name).id for call in calls}
    return ids


def _places(project: models.Project) -> dict[_Place, str]:
    own = {"conversation__project": project}
    compactions = models.Compaction.objects.filter(**own).order_by("number").values_list("pk", "call")
    findings = models.Finding.objects.filter(**own).order_by("number").values_list("pk", "call", "code")
    places, seen = {}, Counter[tuple[str, str]]()
    for id, call, kind in [*((id, call, "") for id, call in compactions), *findings]:
        places[call, kind, seen[call, kind]] = id
        seen[call, kind] += 1
    return places


def _move(source: models.Project, target: models.Project) -> list[models.RecordGroup]:
    """Moves the rows of every table that has a project. Returns the record groups that have to be derived again."""
    deleting.delete_derived_rows(source)
    record_groups = list(source.recordgroup_set.filter(failure=""))
    pending.mark_outdated(source.recordgroup_set.all())
    if source.pin_set.exists():
        pending.analyse_again(target.recordgroup_set.all())
    for member in source.memberships.all():
        target.memberships.filter(account=member.account_id, role__lt=member.role).update(role=member.role)
    for files in bulk.chunks(list(source.files.values_list("pk", flat=True))):
        target.files.add(*files)
    for relation in models.Project._meta.related_objects:
        if isinstance(relation, ManyToOneRel) and isinstance(relation.related_model, type):
            _move_rows(relation.related_model, source, target)
    target.recordgroup_set.filter(record=None).delete()
    return record_groups


def _move_rows(model: type[Model], source: models.Project, target: models.Project) -> None:
    """Of two rows that may not both be in one project, the target's stays."""
    rows = model._default_manager.filter(project=source)
    for constraint in model._meta.constraints:
        if isinstance(constraint, UniqueConstraint) and "project" in constraint.fields:
            same = {name: OuterRef(name) for name in constraint.fields if name != "project"}
            rows.filter(Exists(model._default_manager.filter(project=target, **same))).only("pk").delete()
    rows.update(project=target)


def _rewrite_ids(target: models.Project, ids: dict[str, str]) -> None:
    for model, columns in _ID_COLUMNS.items():
        rows = model._default_manager.filter(project=target)
        for column in columns:
            for old in ids.keys() & set(rows.values_list(column, flat=True)):
                rows.filter(**{column: old}).update(**{column: ids[old]})
    former = [{"id": old, "project_id": target.pk, "current": new} for old, new in ids.items()]
    bulk.insert(models.FormerId, former, key=("id",), replace=True)
    _rewrite_alerts(target, ids)


def _rewrite_alerts(target: models.Project, ids: dict[str, str]) -> None:
    """Keeps webhooks from announcing errors again under their new ids, or the other project's old errors at all."""
    errors = models.Finding.objects.filter(conversation__project=target, severity="error").values_list("pk", flat=True)
    for webhook in models.Webhook.objects.filter(project=target) | models.Webhook.objects.filter(project=None):
        due = {ids.get(id, id): at for id, at in webhook.alert_set.values_list("finding", "due_at")}
        alerts = (models.Alert(webhook=webhook, finding=id, due_at=due.get(id)) for id in errors)
        models.Alert.objects.bulk_create(alerts, batch_size=500, ignore_conflicts=True)

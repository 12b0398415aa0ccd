"""Deletes, restores and clears stored trials. `jobs.trials` runs them."""

from collections.abc import Sequence

from compactview.analysis.linking.link_keys import key
from compactview.history import annotations
from compactview.store.database import bulk
from compactview.store.database.locks import writing
from compactview.store.models import Conversation, Project, Tombstone, Trial

_FOREIGN_KEYS = ("project", "compaction", "call")


def delete_with(conversation: Conversation) -> None:
    """Deletes a conversation's trials. They quote it, so tombstones keep an older export from restoring them."""
    project = conversation.project
    trials = project.trial_set.filter(call__conversation=conversation)
    tombstones = [Tombstone(project=project, key=_tombstone_key(id)) for id in trials.values_list("pk", flat=True)]
    Tombstone.objects.bulk_create(tombstones, ignore_conflicts=True)
    trials.delete()


def restore(project: Project, exported: Sequence[annotations.Trial]) -> None:
    """Adds the trials of an export, except those that are already stored or were deleted."""
    with writing(project.name):
        deleted = bulk.present(project.tombstone_set.all(), "key", {_tombstone_key(trial.id) for trial in exported})
        rows = [
            {f"{name}_id" if name in _FOREIGN_KEYS else name: value for name, value in trial._asdict().items()}
            | {"project_id": project.pk}
            for trial in exported
            if _tombstone_key(trial.id) not in deleted
        ]
        Trial.objects.bulk_create([Trial(**row) for row in rows], ignore_conflicts=True)


def clear_text(project: Project, conversation_id: str) -> None:
    """Removes everything that could quote a conversation from its trials, and keeps their figures."""
    with writing(project.name):
        trials = project.trial_set.filter(call__conversation=conversation_id)
        trials.update(instructions="", summary="", error_message="", text_cleared=True)


def _tombstone_key(trial_id: str) -> int:
    return key("deleted trial", trial_id)

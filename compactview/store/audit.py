"""Writes the audit log, which tells a project's admins who removed what, and when."""

from compactview.store.models import AuditEntry, Project

# The names for changes that no signed-in user made. A username cannot hold a space, so none can be mistaken for these.
COMMAND_LINE = "Command line"
LOCAL_USER = "Local user"
RETENTION = "Retention policy"


def record(project: Project, by: str, description: str, *, conversation: str = "") -> None:
    """Adds an entry. Call it in the transaction that makes the change.

    `by` is empty on a server without accounts. `description` is a sentence that quotes nothing that was removed.
    """
    AuditEntry.objects.create(
        project=project,
        project_name=project.name,
        by=by or LOCAL_USER,
        description=description,
        conversation=conversation,
    )

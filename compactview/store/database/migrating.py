"""Applies the migrations that are due."""

from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations import Migration, RunPython, RunSQL
from django.db.migrations.executor import MigrationExecutor

_OWN_APPS = ("store", "accounts")


def migrate() -> None:
    executor = MigrationExecutor(connection)
    due = [step for step, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]
    begun = {app for app, _ in executor.loader.applied_migrations}
    if any(step.app_label in begun or _must_run(step) for step in due):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    elif due:
        _create_tables(executor, due)


def _must_run(step: Migration) -> bool:
    """The code in the libraries' migrations only converts old rows, of which a new table has none."""
    return step.app_label in _OWN_APPS and any(isinstance(each, RunPython | RunSQL) for each in step.operations)


def _create_tables(executor: MigrationExecutor, due: list[Migration]) -> None:
    """As the migrations would leave them. Going step by step rebuilds every model at each step, which takes seconds."""
    new_apps = {step.app_label for step in due}
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in executor.loader.project_state().apps.get_models():
            if model._meta.app_label in new_apps and model._meta.can_migrate(connection):
                editor.create_model(model)
        for step in due:
            for app, name in (*step.replaces, (step.app_label, step.name)):
                executor.recorder.record_applied(app, name)
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)

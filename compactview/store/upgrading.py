"""Makes a store of any earlier release ready for this one."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from compactview.store.pending import notice_upgrade


def upgrade() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    notice_upgrade()

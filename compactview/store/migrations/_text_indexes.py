"""Puts the database's own text index on the two tables that search reads. Migrations use this, so it must not change."""

from contextlib import suppress

from django.db import DatabaseError, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

TABLES = ("store_passage", "store_searchablestatement")

# The FTS5 table holds no text of its own. SQLite drops a table's triggers when a later migration makes that table anew,
# so such a migration has to create them again.
SQLITE = (
    "CREATE VIRTUAL TABLE {0}_fts USING fts5(words, content={0}, content_rowid=id, detail=none, columnsize=0,"
    " tokenize='trigram case_sensitive 1')",
    "CREATE TRIGGER {0}_inserted AFTER INSERT ON {0} WHEN new.words IS NOT NULL BEGIN"
    " INSERT INTO {0}_fts (rowid, words) VALUES (new.id, new.words); END",
    "CREATE TRIGGER {0}_deleted AFTER DELETE ON {0} WHEN old.words IS NOT NULL BEGIN"
    " INSERT INTO {0}_fts ({0}_fts, rowid, words) VALUES ('delete', old.id, old.words); END",
    "CREATE TRIGGER {0}_updated AFTER UPDATE OF words ON {0} WHEN old.words IS NOT new.words BEGIN"
    " INSERT INTO {0}_fts ({0}_fts, rowid, words) SELECT 'delete', old.id, old.words WHERE old.words IS NOT NULL;"
    " INSERT INTO {0}_fts (rowid, words) SELECT new.id, new.words WHERE new.words IS NOT NULL; END",
)


def create_text_indexes(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    if schema_editor.connection.vendor == "sqlite":
        for table in TABLES:
            for statement in SQLITE:
                schema_editor.execute(statement.format(table))
        return
    # A role that may not create the extension must still be able to upgrade. Search then reads the columns in full.
    with suppress(DatabaseError), transaction.atomic():
        schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        for table in TABLES:
            schema_editor.execute(f"CREATE INDEX {table}_trigrams ON {table} USING gin (words gin_trgm_ops)")


def drop_text_indexes(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for table in TABLES:
        if schema_editor.connection.vendor == "sqlite":
            for event in ("inserted", "deleted", "updated"):
                schema_editor.execute(f"DROP TRIGGER {table}_{event}")
            schema_editor.execute(f"DROP TABLE {table}_fts")
        else:
            schema_editor.execute(f"DROP INDEX IF EXISTS {table}_trigrams")

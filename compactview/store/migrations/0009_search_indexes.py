"""Adds what people typed to the search index, and puts the database's own text index on both of its tables."""

from contextlib import suppress

import django.db.models.deletion
from django.db import DatabaseError, migrations, models, transaction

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


def create_text_indexes(apps, schema_editor):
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


def drop_text_indexes(apps, schema_editor):
    for table in TABLES:
        if schema_editor.connection.vendor == "sqlite":
            for event in ("inserted", "deleted", "updated"):
                schema_editor.execute(f"DROP TRIGGER {table}_{event}")
            schema_editor.execute(f"DROP TABLE {table}_fts")
        else:
            schema_editor.execute(f"DROP INDEX IF EXISTS {table}_trigrams")


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0008_unrecorded_subagents"),
    ]

    operations = [
        migrations.CreateModel(
            name="SearchableStatement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.IntegerField()),
                ("digest", models.BigIntegerField()),
                ("text", models.TextField()),
                ("context", models.TextField()),
                ("words", models.TextField()),
                ("vector", models.BinaryField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="passage",
            name="words",
            field=models.TextField(null=True),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(condition=models.Q(("words", None)), fields=["id"], name="passage_not_indexed"),
        ),
        migrations.AddField(
            model_name="searchablestatement",
            name="conversation",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.conversation"
            ),
        ),
        migrations.AddIndex(
            model_name="searchablestatement",
            index=models.Index(condition=models.Q(("vector", None)), fields=["id"], name="statement_not_embedded"),
        ),
        migrations.AddConstraint(
            model_name="searchablestatement",
            constraint=models.UniqueConstraint(
                fields=("conversation", "position", "digest"), name="searchable_statement_once"
            ),
        ),
        migrations.RunPython(create_text_indexes, drop_text_indexes),
    ]

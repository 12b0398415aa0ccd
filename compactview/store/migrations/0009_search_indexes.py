import django.db.models.deletion
from django.db import migrations, models

from compactview.store.migrations._text_indexes import create_text_indexes, drop_text_indexes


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

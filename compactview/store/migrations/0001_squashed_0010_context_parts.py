"""Makes a new store in one step. That is several times faster than making the first release's and altering it."""

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import compactview.store.models.derived
from compactview.store.migrations._text_indexes import create_text_indexes, drop_text_indexes


class Migration(migrations.Migration):
    replaces = [
        ("store", "0001_initial"),
        ("store", "0002_audit_log"),
        ("store", "0003_erased_text"),
        ("store", "0004_record_groups_and_rollups"),
        ("store", "0005_statements"),
        ("store", "0006_merged_projects"),
        ("store", "0007_causes"),
        ("store", "0008_unrecorded_subagents"),
        ("store", "0009_search_indexes"),
        ("store", "0010_context_parts"),
    ]

    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("synthetic", models.BooleanField(default=False)),
                ("writes", models.BigIntegerField(default=0)),
                ("retention_days", models.PositiveIntegerField(null=True)),
                ("has_purges", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Discount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "percent",
                    models.DecimalField(
                        decimal_places=2,
                        max_digits=5,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(99),
                        ],
                    ),
                ),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="OwnPrice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", models.CharField(max_length=200, unique=True)),
                ("alias", models.CharField(blank=True, max_length=200)),
                (
                    "input",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=11,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "output",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=11,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "cache_read",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=11,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "cache_write",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=11,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "cache_write_1h",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        max_digits=11,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("project_name", models.CharField(max_length=200)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("by", models.TextField()),
                ("description", models.TextField()),
                ("conversation", models.CharField(blank=True, max_length=12)),
                (
                    "project",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to="store.project"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BinaryField()),
                ("data", models.BinaryField()),
                ("attachments", models.BinaryField()),
                (
                    "project",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.project"),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "key"), name="blob_once")],
            },
        ),
        migrations.CreateModel(
            name="ErasedText",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("salt", models.CharField(max_length=32)),
                ("digest", models.CharField(max_length=64)),
                ("length", models.IntegerField()),
                ("pattern", models.CharField(max_length=16)),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="store.project")),
            ],
        ),
        migrations.CreateModel(
            name="FormerId",
            fields=[
                ("id", models.CharField(max_length=12, primary_key=True, serialize=False)),
                ("current", models.CharField(max_length=12)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="former_ids", to="store.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FormerName",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("number", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="former_names", to="store.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportedFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField()),
                ("sender", models.TextField(default="")),
                ("identity", models.CharField(db_index=True, max_length=32)),
                ("fingerprint", models.CharField(max_length=60)),
                ("bookmark", models.JSONField(default=dict)),
                ("format", models.CharField(max_length=40)),
                ("size", models.BigIntegerField(null=True)),
                ("bytes_read", models.BigIntegerField(default=0)),
                ("unit", models.CharField(default="call", max_length=10)),
                ("added", models.IntegerField(default=0)),
                ("duplicates", models.IntegerField(default=0)),
                ("passed_over", models.IntegerField(default=0)),
                ("problems", models.JSONField(default=list)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished", models.BooleanField(default=False)),
                ("projects", models.ManyToManyField(related_name="files", to="store.project")),
            ],
        ),
        migrations.CreateModel(
            name="Mark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("finding", models.CharField(max_length=12)),
                ("call", models.CharField(db_index=True, max_length=12)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("confirmed", "Confirmed"),
                            ("fixed", "Fixed"),
                            ("false-alarm", "False alarm"),
                        ],
                        max_length=12,
                    ),
                ),
                ("note", models.TextField()),
                ("by", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.project"),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "finding", "at", "status"), name="mark_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Mute",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=40)),
                ("note", models.TextField()),
                ("by", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.project"),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "code"), name="mute_once")],
            },
        ),
        migrations.CreateModel(
            name="Node",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BinaryField()),
                ("parent", models.BinaryField()),
                ("message", models.BinaryField()),
                (
                    "project",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.project"),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "key"), name="node_once")],
            },
        ),
        migrations.CreateModel(
            name="Pin",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("phrase", models.CharField(max_length=500)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.project"),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "phrase"), name="pin_once")],
            },
        ),
        migrations.CreateModel(
            name="RecordGroup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("weight", models.BigIntegerField(default=0)),
                ("stale", models.BooleanField(db_index=True, default=True)),
                ("revision", models.IntegerField(default=0)),
                ("reshapes", models.IntegerField(default=0)),
                ("writes", models.IntegerField(default=0)),
                ("version", models.IntegerField()),
                ("claimed_until", models.DateTimeField(null=True)),
                ("failure", models.TextField(default="")),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="store.project")),
            ],
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.project"),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "key"), name="tombstone_once")],
            },
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "url",
                    models.CharField(
                        max_length=2000, validators=[django.core.validators.URLValidator(["http", "https"])]
                    ),
                ),
                ("site", models.TextField()),
                ("last_attempt_at", models.DateTimeField(null=True)),
                ("last_failure", models.TextField(default="")),
                (
                    "project",
                    models.ForeignKey(
                        blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, to="store.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                ("id", models.CharField(max_length=12, primary_key=True, serialize=False)),
                ("title", models.TextField()),
                ("label", models.TextField()),
                ("user", models.TextField()),
                ("model", models.TextField()),
                ("started_at", models.DateTimeField(null=True)),
                ("last_call_at", models.DateTimeField(db_index=True, null=True)),
                ("sequence", models.BigIntegerField()),
                ("message_count", models.IntegerField()),
                ("compaction_count", models.IntegerField()),
                ("from_transcript", models.BooleanField()),
                ("purged", models.CharField(choices=[("part", "Part"), ("whole", "Whole")], default="", max_length=5)),
                ("calls", models.IntegerField()),
                ("input", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                ("priced_cost", models.BigIntegerField()),
                ("priced_top_level_cost", models.BigIntegerField()),
                ("unpriced_calls", models.IntegerField()),
                ("calls_without_usage", models.IntegerField()),
                ("lower_bound_calls", models.IntegerField()),
                ("unrecorded_summaries", models.IntegerField()),
                ("estimate_low", models.BigIntegerField()),
                ("estimate_high", models.BigIntegerField()),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="store.project")),
                (
                    "record_group",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="store.recordgroup"),
                ),
                ("repository", models.TextField(default="")),
                ("sessions", models.TextField(default="")),
                ("cause_cache_broken", models.BigIntegerField(default=0)),
                ("cause_cache_expired", models.BigIntegerField(default=0)),
                ("cause_cache_rebuilds", models.BigIntegerField(default=0)),
                ("cause_history", models.BigIntegerField(default=0)),
                ("cause_new_content", models.BigIntegerField(default=0)),
                ("cause_other", models.BigIntegerField(default=0)),
                ("cause_output", models.BigIntegerField(default=0)),
                ("cause_preamble", models.BigIntegerField(default=0)),
                ("cause_summaries", models.BigIntegerField(default=0)),
                ("estimate_likely", models.BigIntegerField(default=0)),
                ("missing_cost", models.BigIntegerField(default=0)),
                ("unrecorded_subagents", models.IntegerField(default=0)),
                ("context_kinds", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BigIntegerField()),
                ("offered", models.BooleanField()),
                (
                    "project",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.project"),
                ),
                (
                    "record_group",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="store.recordgroup"),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["project", "key"], name="link_by_key")],
            },
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BinaryField()),
                ("format", models.CharField(max_length=20)),
                ("file", models.TextField()),
                ("line", models.BigIntegerField(null=True)),
                ("user", models.TextField()),
                ("envelope", models.BinaryField()),
                ("context", models.BinaryField(null=True)),
                ("messages", models.BinaryField()),
                ("remainder", models.BinaryField()),
                (
                    "project",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.project"),
                ),
                (
                    "record_group",
                    models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, to="store.recordgroup"),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "key"), name="record_once")],
            },
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("finding", models.CharField(max_length=12)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("attempts", models.IntegerField(default=0)),
                (
                    "webhook",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.webhook"),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("webhook", "finding"), name="alert_once")],
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.IntegerField()),
                ("voices", models.TextField()),
                ("lines", models.BinaryField()),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.conversation"
                    ),
                ),
                ("words", models.TextField(null=True)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("conversation", "start"), name="passage_in_order")],
                "indexes": [
                    models.Index(condition=models.Q(("words", None)), fields=["id"], name="passage_not_indexed")
                ],
            },
        ),
        migrations.CreateModel(
            name="Rollup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.IntegerField()),
                ("slot", models.IntegerField(db_index=True, null=True)),
                ("model", models.TextField()),
                ("tags", models.TextField()),
                ("calls", models.IntegerField()),
                ("unpriced_calls", models.IntegerField()),
                ("calls_without_usage", models.IntegerField()),
                ("lower_bound_calls", models.IntegerField()),
                ("unpriced_iterations", models.IntegerField()),
                ("top_level_cost", models.BigIntegerField()),
                ("replies", models.BigIntegerField()),
                ("summaries", models.BigIntegerField()),
                ("failed_summaries", models.BigIntegerField()),
                ("cache_rebuilds", models.BigIntegerField()),
                ("input_cost", models.BigIntegerField()),
                ("output_cost", models.BigIntegerField()),
                ("cache_read_cost", models.BigIntegerField()),
                ("cache_write_cost", models.BigIntegerField()),
                ("searches_cost", models.BigIntegerField()),
                ("input", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.conversation"
                    ),
                ),
                ("cause_cache_broken", models.BigIntegerField(default=0)),
                ("cause_cache_expired", models.BigIntegerField(default=0)),
                ("cause_cache_rebuilds", models.BigIntegerField(default=0)),
                ("cause_history", models.BigIntegerField(default=0)),
                ("cause_new_content", models.BigIntegerField(default=0)),
                ("cause_other", models.BigIntegerField(default=0)),
                ("cause_output", models.BigIntegerField(default=0)),
                ("cause_preamble", models.BigIntegerField(default=0)),
                ("cause_summaries", models.BigIntegerField(default=0)),
                ("missing_cost", models.BigIntegerField(default=0)),
                ("unrecorded_subagents", models.IntegerField(default=0)),
                ("carrying_costs", models.JSONField(default=dict)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("conversation", "step", "model"), name="rollup_in_order")
                ],
            },
        ),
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
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.conversation"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("vector", None)), fields=["id"], name="statement_not_embedded")
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("conversation", "position", "digest"), name="searchable_statement_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                ("id", models.CharField(max_length=12, primary_key=True, serialize=False)),
                ("step", models.IntegerField()),
                ("number", models.IntegerField()),
                ("is_recorded", models.BooleanField()),
                ("agent", models.TextField()),
                ("file", models.TextField()),
                ("line", models.BigIntegerField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("model", models.TextField()),
                ("stop_reason", models.TextField()),
                ("error", models.TextField()),
                ("summarises", models.BooleanField()),
                ("branches", models.BooleanField()),
                ("complete", models.BooleanField()),
                ("sent", compactview.store.models.derived.PositionsField()),
                ("seen", compactview.store.models.derived.PositionsField()),
                ("reply", compactview.store.models.derived.PositionsField()),
                ("cleared", compactview.store.models.derived.PositionsField()),
                ("context_tokens", models.BigIntegerField(null=True)),
                ("trigger", models.BigIntegerField(null=True)),
                ("cost", models.BigIntegerField(null=True)),
                ("top_level_cost", models.BigIntegerField(null=True)),
                ("lower_bound", models.BooleanField()),
                ("tags", models.TextField()),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.conversation"
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="store.record"),
                ),
                ("started_by_call", models.CharField(default="", max_length=12)),
                ("started_by_tool", models.TextField(default="")),
                ("system_prompt", models.BinaryField(default=b"")),
                ("unrecorded_subagents", models.IntegerField(default=0)),
                ("context_parts", models.JSONField(default=list)),
            ],
            options={
                "indexes": [models.Index(fields=["conversation", "step"], name="call_in_order")],
            },
        ),
        migrations.CreateModel(
            name="CarriedMessage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.IntegerField()),
                ("kind", models.TextField()),
                ("slot", models.IntegerField(null=True)),
                ("tokens", models.BigIntegerField()),
                ("sends", models.IntegerField()),
                ("unpriced_sends", models.IntegerField()),
                ("cost", models.BigIntegerField()),
                (
                    "call",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="store.call",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.conversation"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["slot", "cost"], name="carried_by_time")],
                "constraints": [
                    models.UniqueConstraint(fields=("conversation", "position", "kind"), name="carried_in_order")
                ],
            },
        ),
        migrations.CreateModel(
            name="Compaction",
            fields=[
                ("id", models.CharField(max_length=12, primary_key=True, serialize=False)),
                ("number", models.IntegerField()),
                ("started_at", models.DateTimeField(db_index=True, null=True)),
                ("slot", models.IntegerField(null=True)),
                ("kind", models.CharField(max_length=20)),
                ("outcome", models.CharField(max_length=20)),
                ("stop_reason", models.TextField()),
                ("instructions", models.TextField()),
                ("messages_replaced", models.IntegerField(null=True)),
                ("messages_kept", models.IntegerField(null=True)),
                ("tokens_before", models.BigIntegerField(null=True)),
                ("tokens_before_is_estimate", models.BooleanField()),
                ("tokens_after", models.BigIntegerField(null=True)),
                ("cost", models.BigIntegerField(null=True)),
                ("rebuild_cost", models.BigIntegerField(null=True)),
                ("estimate_low", models.BigIntegerField(null=True)),
                ("estimate_high", models.BigIntegerField(null=True)),
                ("trigger", models.TextField()),
                ("files", models.JSONField()),
                ("position", models.IntegerField()),
                ("block", models.IntegerField(null=True)),
                ("swapped", models.BooleanField()),
                ("replaced", compactview.store.models.derived.PositionsField()),
                ("kept", compactview.store.models.derived.PositionsField()),
                ("uncertain", compactview.store.models.derived.PositionsField()),
                ("before", compactview.store.models.derived.PositionsField()),
                ("after", compactview.store.models.derived.PositionsField(null=True)),
                (
                    "call",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="compactions", to="store.call"
                    ),
                ),
                (
                    "next_call",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="store.call"
                    ),
                ),
                (
                    "paid_by",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="store.call"),
                ),
                (
                    "conversation",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="store.conversation"),
                ),
                ("statements_dropped", models.IntegerField(null=True)),
                ("statements_kept", models.IntegerField(null=True)),
                (
                    "statements_method",
                    models.CharField(
                        choices=[("pending", "Pending"), ("meaning", "Meaning"), ("words", "Words")],
                        db_index=True,
                        default="",
                        max_length=10,
                    ),
                ),
                ("statements_missing", models.IntegerField(null=True)),
                ("statements_note", models.TextField(default="")),
                ("statements_quoted", models.IntegerField(null=True)),
                ("statements_reworded", models.IntegerField(null=True)),
                ("estimate_likely", models.BigIntegerField(null=True)),
                ("is_in_unlisted_usage", models.BooleanField(default=False)),
                ("parts_after", models.JSONField(default=dict)),
                ("parts_before", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.IntegerField()),
                ("index", models.IntegerField()),
                ("agent", models.TextField()),
                ("blobs", models.BinaryField()),
                ("part", models.IntegerField(null=True)),
                ("voice", models.CharField(max_length=10)),
                ("is_reply", models.BooleanField()),
                ("revises", models.IntegerField(null=True)),
                (
                    "call",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="store.call",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="store.conversation"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("conversation", "position"), name="entry_in_order")],
            },
        ),
        migrations.CreateModel(
            name="UsageIteration",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("index", models.IntegerField()),
                ("slot", models.IntegerField(db_index=True, null=True)),
                ("type", models.TextField()),
                (
                    "purpose",
                    models.CharField(
                        choices=[("reply", "Reply"), ("summary", "Summary"), ("failed-summary", "Failed Summary")],
                        max_length=20,
                    ),
                ),
                ("model", models.TextField()),
                ("input", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("cache_read", models.BigIntegerField()),
                ("cache_write", models.BigIntegerField()),
                ("cache_write_1h", models.BigIntegerField()),
                ("cost", models.BigIntegerField(null=True)),
                ("rebuild_cost", models.BigIntegerField(default=0)),
                (
                    "call",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="iterations",
                        to="store.call",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="store.conversation"),
                ),
                ("break_reason", models.CharField(default="", max_length=10)),
                ("cause_cache_broken", models.BigIntegerField(default=0)),
                ("cause_cache_expired", models.BigIntegerField(default=0)),
                ("cause_cache_rebuilds", models.BigIntegerField(default=0)),
                ("cause_history", models.BigIntegerField(default=0)),
                ("cause_new_content", models.BigIntegerField(default=0)),
                ("cause_other", models.BigIntegerField(default=0)),
                ("cause_output", models.BigIntegerField(default=0)),
                ("cause_preamble", models.BigIntegerField(default=0)),
                ("cause_summaries", models.BigIntegerField(default=0)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("cause_cache_broken__gt", 0)), fields=["slot"], name="broken_caches"
                    )
                ],
                "constraints": [models.UniqueConstraint(fields=("call", "index"), name="iteration_in_order")],
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.CharField(max_length=12, primary_key=True, serialize=False)),
                ("number", models.IntegerField()),
                ("started_at", models.DateTimeField(null=True)),
                ("code", models.CharField(db_index=True, max_length=40)),
                ("severity", models.CharField(max_length=10)),
                ("rank", models.SmallIntegerField()),
                ("message", models.TextField()),
                ("fix", models.TextField()),
                ("file", models.TextField()),
                ("line", models.BigIntegerField(null=True)),
                ("cost", models.BigIntegerField(null=True)),
                ("call", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="store.call")),
                (
                    "compaction",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="store.compaction"),
                ),
                (
                    "conversation",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="store.conversation"),
                ),
                ("evidence", models.JSONField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["rank", "-started_at"], name="finding_worst_first"),
                    models.Index(fields=["-started_at"], name="finding_latest_first"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Payoff",
            fields=[
                (
                    "compaction",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="store.compaction",
                    ),
                ),
                ("dropped", models.BigIntegerField()),
                ("floor", models.BigIntegerField()),
                ("summary_cost", models.BigIntegerField()),
                ("rebuild_cost", models.BigIntegerField()),
                ("saving", models.BigIntegerField()),
                ("net", models.BigIntegerField()),
                ("calls", models.IntegerField()),
                ("break_even", models.IntegerField(null=True)),
                ("necessary", models.BooleanField()),
                ("curve", models.JSONField()),
                ("swap", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Statement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("position", models.IntegerField()),
                ("file", models.TextField()),
                ("line", models.BigIntegerField(null=True)),
                ("text", models.TextField()),
                ("context", models.TextField()),
                ("closest", models.TextField()),
                (
                    "fate",
                    models.CharField(
                        choices=[
                            ("kept", "Kept"),
                            ("quoted", "Quoted"),
                            ("reworded", "Reworded"),
                            ("missing", "Missing"),
                        ],
                        max_length=10,
                    ),
                ),
                ("rank", models.FloatField()),
                ("is_restored", models.BooleanField()),
                ("was_carried", models.BooleanField()),
                ("is_certain", models.BooleanField()),
                (
                    "compaction",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="statements",
                        to="store.compaction",
                    ),
                ),
                (
                    "dropped_at",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="store.compaction",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "constraints": [models.UniqueConstraint(fields=("compaction", "number"), name="statement_in_order")],
            },
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("id", models.CharField(max_length=12, primary_key=True, serialize=False)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("heard_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("fingerprint", models.CharField(max_length=12)),
                ("model", models.TextField()),
                ("max_tokens", models.IntegerField()),
                ("instructions", models.TextField()),
                ("cut", models.IntegerField()),
                ("summary_as_text", models.BooleanField()),
                ("outcome", models.CharField(max_length=20)),
                ("summary", models.TextField()),
                ("stop_reason", models.TextField()),
                ("refusal_category", models.TextField()),
                ("error_status", models.IntegerField(null=True)),
                ("error_type", models.TextField()),
                ("error_code", models.TextField()),
                ("error_message", models.TextField()),
                ("input", models.BigIntegerField(null=True)),
                ("output", models.BigIntegerField(null=True)),
                ("cost", models.BigIntegerField(null=True)),
                ("text_cleared", models.BooleanField(default=False)),
                (
                    "call",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="store.call",
                    ),
                ),
                (
                    "compaction",
                    models.ForeignKey(
                        db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, to="store.compaction"
                    ),
                ),
                ("project", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="store.project")),
            ],
        ),
        migrations.RunPython(
            code=create_text_indexes,
            reverse_code=drop_text_indexes,
        ),
    ]

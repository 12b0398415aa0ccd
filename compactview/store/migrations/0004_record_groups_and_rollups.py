from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("store", "0003_erased_text")]

    operations = [
        migrations.RenameModel("Family", "RecordGroup"),
        migrations.RenameField("Conversation", "family", "record_group"),
        migrations.RenameField("Link", "family", "record_group"),
        migrations.RenameField("Record", "family", "record_group"),
        migrations.RenameField("Finding", "exhibits", "evidence"),
        migrations.RemoveConstraint("Tally", "tally_in_order"),
        migrations.RenameModel("Tally", "Rollup"),
        migrations.AddConstraint(
            "Rollup", models.UniqueConstraint(fields=("conversation", "step", "model"), name="rollup_in_order")
        ),
    ]

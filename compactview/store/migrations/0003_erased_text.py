import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0002_audit_log"),
    ]

    operations = [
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
    ]

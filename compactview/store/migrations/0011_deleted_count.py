from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("store", "0010_context_parts"),
    ]

    operations = [
        migrations.AddField(
            model_name="importedfile",
            name="deleted",
            field=models.IntegerField(default=0),
        ),
    ]

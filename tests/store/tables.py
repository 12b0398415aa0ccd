"""What the store holds, for comparisons."""

from django.apps import apps

from compactview.store import models

DERIVED = (models.Conversation, models.Call, models.Entry, models.UsageIteration, models.Compaction, models.Finding)
DERIVED += (models.Rollup, models.Statement, models.CarriedMessage)


def derived_rows():
    """Every derived row, without the keys that the database hands out."""
    rows = {}
    for model in DERIVED:
        columns = [
            field.attname for field in model._meta.fields if not field.auto_created and field.name != "record_group"
        ]
        rows[model.__name__] = sorted(model.objects.values(*columns), key=repr)
    return rows


def filled_tables():
    return {model.__name__ for model in apps.get_app_config("store").get_models() if model.objects.exists()}

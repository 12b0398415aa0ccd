from django.apps import AppConfig
from django.db.models.signals import pre_migrate, pre_save


class StoreConfig(AppConfig):
    name = "compactview.store"

    def ready(self) -> None:
        from compactview.store.purge.incoming import erase_from_import_report

        pre_migrate.connect(refuse_newer_store, sender=self)
        pre_save.connect(erase_from_import_report, sender=self.get_model("ImportedFile"))


def refuse_newer_store(**_: object) -> None:
    """Django's `migrate` ignores migrations that it does not know, and would change a store that it cannot read."""
    from django.core.management import CommandError

    from compactview.store.database.upgrading import NewerStore, refuse_newer

    try:
        refuse_newer()
    except NewerStore as error:
        raise CommandError(error, returncode=2) from None

from django.apps import AppConfig
from django.db.models.signals import pre_migrate


class StoreConfig(AppConfig):
    name = "compactview.store"

    def ready(self) -> None:
        pre_migrate.connect(refuse_newer_store, sender=self)


def refuse_newer_store(**_: object) -> None:
    """Django's `migrate` ignores migrations that it does not know, and would change a store that it cannot read."""
    from django.core.management import CommandError

    from compactview.store.upgrading import NewerStore, refuse_newer

    try:
        refuse_newer()
    except NewerStore as error:
        raise CommandError(error, returncode=2) from None

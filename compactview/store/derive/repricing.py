"""Changing a price. The stored costs follow as the conversations are analysed again."""

from collections.abc import Iterator
from contextlib import contextmanager

from compactview.store import models
from compactview.store.database.locks import writing_everywhere
from compactview.store.derive import pending
from compactview.store.wakeup import work_added


@contextmanager
def repricing() -> Iterator[None]:
    with writing_everywhere():
        yield
        pending.analyse_again(models.RecordGroup.objects.all())
    work_added.set()

"""Changing a price. The stored costs follow as the conversations are analysed again."""

from collections.abc import Iterator
from contextlib import contextmanager

from compactview.store import models, pending, worker
from compactview.store.locks import writing_everywhere


@contextmanager
def repricing() -> Iterator[None]:
    with writing_everywhere():
        yield
        pending.analyse_again(models.Family.objects.all())
    worker.wake()

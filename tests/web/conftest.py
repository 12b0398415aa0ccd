import pytest

from compactview.store.models import Compaction
from tests.builders import store
from tests.web.pages import compacted


@pytest.fixture(autouse=True)
def _database(db):
    pass


@pytest.fixture
def attempt():
    store(compacted().records)
    return Compaction.objects.get()

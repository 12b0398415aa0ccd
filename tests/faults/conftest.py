from contextlib import closing

import pytest

from tests.builders import placeless
from tests.cli.conftest import stores  # noqa: F401
from tests.cli.databases import CLUSTER, Stores
from tests.faults.traffic import EXCHANGES

KIND = "postgresql" if CLUSTER else "sqlite"


@pytest.fixture
def store(stores):  # noqa: F811
    return stores.new(KIND)


@pytest.fixture(scope="session")
def one_writers_report(tmp_path_factory):
    with closing(Stores(tmp_path_factory.mktemp("undisturbed"))) as made:
        store = made.new(KIND)
        store("import", store.write("calls.jsonl", "".join(EXCHANGES)))
        report = placeless(store.json("report"))
    assert report["totals"]["calls"] == len(EXCHANGES)
    assert any(found["compactions"] and found["findings"] for found in report["conversations"])
    return report

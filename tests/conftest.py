import os
import signal

import pytest
from django.db import transaction
from hypothesis import HealthCheck, settings

from compactview.store.derive.pending import Analyst
from compactview.store.ingest.demo import load_samples
from compactview.store.models import Project
from tests.cli.running import InProcessCommand
from tests.fake_api import FakeApi
from tests.meaning import fake_model, real_model  # noqa: F401

pytest.register_assert_rewrite("tests.builders")
# A shell starts background jobs with Ctrl+C ignored, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

_PATIENT = settings(deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("quick", _PATIENT, derandomize=True, max_examples=10)
settings.register_profile("full", _PATIENT, derandomize=True, max_examples=100)
settings.register_profile("long", _PATIENT, derandomize=False, max_examples=3000)
settings.load_profile("quick")

# A test is slow if it uses a browser or runs the command as a real process.
SLOW_FIXTURES = {"browser", "cli", "stores"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or item.path.parent.name == "faults":
            item.add_marker("slow")


@pytest.fixture
def command(db, tmp_path, monkeypatch):
    """Runs `compactview` inside the test's process, in `tmp_path` and on the test's database."""
    monkeypatch.chdir(tmp_path)
    return InProcessCommand(tmp_path)


@pytest.fixture(scope="class")
def _stored_samples(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        load_samples()
        Analyst().settle()
        yield
        transaction.set_rollback(True)


@pytest.fixture
def sample_project(_stored_samples, db):
    """The samples, imported and analysed. The tests of one class share that work, and each one's changes are undone."""
    return Project.objects.get(synthetic=True)


@pytest.fixture
def fake_api(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with FakeApi() as api:
        yield api

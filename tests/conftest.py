import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.fake_api import FakeApi

pytest.register_assert_rewrite("tests.builders")
# A shell starts background jobs with Ctrl+C ignored, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

_PATIENT = settings(deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("compactview", _PATIENT, derandomize=True)
settings.register_profile("long", _PATIENT, derandomize=False, max_examples=3000)
settings.load_profile("compactview")


@pytest.fixture
def fake_api(monkeypatch):
    for name in list(os.environ):
        if name.startswith("ANTHROPIC_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with FakeApi() as api:
        yield api

"""The plugin as another project's pytest finds it, by its entry point."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SUITE = """
import sys

import pytest

from tests.fake_api import FakeApi
from tests.testing.agent import converse, keep_history

@pytest.fixture
def client(compactview_recording):
    with FakeApi() as api:
        yield compactview_recording.record(api.client())

def test_loading_the_plugin_imports_nothing_heavy():
    assert not {"django", "anthropic", "httpx2", "compactview.analysis"} & sys.modules.keys()

def test_correct(client):
    converse(client)

def test_mistaken(client):
    converse(client, keep_history)

def test_ignored(client, compactview_recording):
    compactview_recording.ignore = ["history-after-block"]
    converse(client, keep_history)

def test_silent(client):
    pass

def test_skipped(client):
    pytest.skip()
"""


@pytest.mark.slow
def test_the_fixture_fails_the_tests_that_deserve_it(tmp_path):
    (tmp_path / "test_agent.py").write_text(SUITE)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
    environment |= {"PYTHONPATH": str(Path(__file__).parents[2]), "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-p", "no:django", "-p", "no:hypothesispytest"]
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert "2 failed, 3 passed, 1 skipped in" in output, output
    assert ".jsonl:3: error history-after-block: " in output
    assert "No Messages call was recorded" in output
    assert len(list(tmp_path.glob("compactview-*.jsonl"))) == 2

import asyncio
import tempfile

import anthropic
import pytest

from compactview.testing import Recording, assert_no_findings
from tests.cli.running import call, failed_compaction
from tests.fake_api import MODEL
from tests.testing.agent import append_block, converse, keep_history


@pytest.fixture(autouse=True)
def _logs_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_a_correct_client_passes_and_leaves_no_log(fake_api):
    with Recording(fail_on="warning") as recording:
        converse(recording.record(fake_api.client()))
    assert not recording.log.exists()


def test_a_mistake_fails_with_its_place_and_fix(fake_api):
    with pytest.raises(AssertionError) as caught, Recording() as recording:
        converse(recording.record(fake_api.client()), keep_history)
    finding, fix = str(caught.value).splitlines()
    assert finding.startswith(f"{recording.log}:3: error history-after-block: ")
    assert fix.startswith("    fix: ")
    assert len(recording.log.read_text().splitlines()) == 3


@pytest.mark.parametrize("ignore", ["history-after-block", ["history-after-block"], iter(["history-after-block"])])
def test_a_code_can_be_ignored(fake_api, ignore):
    with Recording(ignore=ignore) as recording:
        converse(recording.record(fake_api.client()), keep_history)
    assert not recording.log.exists()


def test_a_recording_without_calls_fails(fake_api):
    with pytest.raises(AssertionError, match="No Messages call was recorded"), Recording():
        converse(fake_api.client())


def test_a_refusal_by_the_api_is_explained_in_a_note(fake_api):
    with pytest.raises(anthropic.BadRequestError) as caught, Recording() as recording:
        converse(recording.record(fake_api.client()), append_block)
    assert "error block-misplaced" in caught.value.__notes__[0]


def test_an_async_client_is_recorded(fake_api):
    async def ask(client):
        async with client:
            await client.messages.create(model=MODEL, max_tokens=9, messages=[{"role": "user", "content": "Hello."}])

    with Recording() as recording:
        asyncio.run(ask(recording.record(fake_api.async_client())))
        recording.check()
        assert "Hello." in recording.log.read_text()


def test_a_warning_fails_only_on_request(tmp_path):
    (log := tmp_path / "log.jsonl").write_text(failed_compaction())
    assert_no_findings(log)
    with pytest.raises(AssertionError, match="warning no-summary"):
        assert_no_findings(log, fail_on="warning")


def test_a_line_that_cannot_be_read_fails(tmp_path):
    (log := tmp_path / "log.jsonl").write_text(call("a") + "{broken\n" + call("b"))
    with pytest.raises(AssertionError, match=r"log\.jsonl:2: "):
        assert_no_findings(log)


@pytest.mark.parametrize("options", [{"ignore": ["no-sumary"]}, {"fail_on": "warnings"}])
def test_a_misspelt_option_is_refused(tmp_path, options):
    with pytest.raises(ValueError, match=r"no-sumary|warnings"):
        assert_no_findings(tmp_path / "log.jsonl", **options)

"""The pytest plugin, registered by entry point."""

from collections.abc import Generator, Iterator

import pytest

from compactview.testing import Recording

_RECORDING = pytest.StashKey[Recording]()


@pytest.fixture
def compactview_recording(request: pytest.FixtureRequest) -> Iterator[Recording]:
    """Use `compactview_recording.record(client)` as your client, and the test fails on a compaction mistake."""
    recording = request.node.stash[_RECORDING] = Recording()
    yield recording
    if _RECORDING in request.node.stash:
        # `pytest_runtest_call` did not take the recording, so the test never ran and there is nothing to check.
        recording.recorder.close()
        recording.log.unlink()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Check the recording as part of the test.

    A failure in the fixture's teardown would leave the test marked as passed.
    """
    __tracebackhide__ = True
    if (recording := item.stash.get(_RECORDING, None)) is None:
        return (yield)
    del item.stash[_RECORDING]
    with recording:
        return (yield)

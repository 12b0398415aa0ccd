"""Records the calls that a test makes, so that they can be checked for findings."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from compactview.testing.assertion import Severity, assert_no_findings


class _Client(Protocol):
    def with_middleware(self, *middleware: Any) -> Self: ...


ClientT = TypeVar("ClientT", bound=_Client)


class Recording:
    """Records clients into one temporary log. As a context manager, it checks them when the block ends."""

    def __init__(self, *, ignore: Iterable[str] = (), fail_on: Severity = "error") -> None:
        from compactview.capture import Recorder

        self.ignore = ignore
        self.fail_on = fail_on
        descriptor, name = tempfile.mkstemp(prefix="compactview-", suffix=".jsonl")
        os.close(descriptor)
        self.log = Path(name)
        self.recorder = Recorder(self.log)

    def record(self, client: ClientT) -> ClientT:
        """Return a copy of the client whose calls are recorded. The original client is unchanged."""
        return client.with_middleware(self.recorder)

    def check(self) -> None:
        """Asserts that the calls so far have no finding."""
        __tracebackhide__ = True
        self.recorder.close()
        assert_no_findings(self.log, ignore=self.ignore, fail_on=self.fail_on)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Check the calls. The log is deleted unless the check fails, since the failure refers to its lines."""
        __tracebackhide__ = True
        self.recorder.close()
        if error is None:
            self.check()
        elif self.log.stat().st_size:
            try:
                self.check()
            except AssertionError as findings:
                # The test may have failed because the API refused a request, and a finding can explain why.
                error.add_note(str(findings))
                return
        self.log.unlink()

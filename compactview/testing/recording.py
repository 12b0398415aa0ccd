"""The calls that a test makes, held for checking."""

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
        """A copy of the client that is recorded. The original is not."""
        return client.with_middleware(self.recorder)

    def check(self) -> None:
        """Asserts that the calls so far have no finding."""
        __tracebackhide__ = True
        self.recorder.close()
        assert_no_findings(self.log, ignore=self.ignore, fail_on=self.fail_on)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """The log is kept when a failure points into it."""
        __tracebackhide__ = True
        self.recorder.close()
        if error is None:
            self.check()
        elif self.log.stat().st_size:
            try:
                self.check()
            except AssertionError as findings:
                # The API's refusal ends a test early, and the finding is what explains it.
                error.add_note(str(findings))
                return
        self.log.unlink()

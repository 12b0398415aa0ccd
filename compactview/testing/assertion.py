"""Fails a test whose calls have findings."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

Severity = Literal["error", "warning"]


def assert_no_findings(log: str | os.PathLike[str], *, ignore: Iterable[str] = (), fail_on: Severity = "error") -> None:
    """Raise AssertionError, with the place and fix of each finding, if the log has findings.

    A log with no calls, or with a line that cannot be read, fails too.
    """
    __tracebackhide__ = True
    from compactview.analysis.rules import RULES
    from compactview.history.text import clean

    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    if unknown := sorted(ignored - set(RULES)):
        raise ValueError(f"No finding has the code {unknown[0]!r}. The codes are {', '.join(sorted(RULES))}.")
    if fail_on not in ("error", "warning"):
        raise ValueError(f"fail_on is 'error' or 'warning', not {fail_on!r}.")
    report = _report(Path(log))
    lines = [
        f"{_place(finding)}: {finding['severity']} {finding['code']}: {finding['message']}\n    fix: {finding['fix']}"
        for conversation in report["conversations"]
        for finding in conversation["findings"]
        if finding["severity"] in ("error", fail_on) and finding["code"] not in ignored
    ]
    lines += [f"{_place(problem)}: {problem['message']}" for problem in report["problems"]]
    if not report["conversations"]:
        lines.insert(0, f"No Messages call was recorded in {log}, so nothing was checked. Use the recording client.")
    if lines:
        raise AssertionError(clean("\n".join(lines)))


def _place(entry: dict[str, Any]) -> str:
    return f"{entry['file']}:{entry['line']}" if entry["line"] else str(entry["file"])


def _report(log: Path) -> dict[str, Any]:
    from compactview.analysis.pipeline import Analysis
    from compactview.analysis.report import report
    from compactview.sources.gathering import gather

    projects, problems = gather([log])
    return report([review for calls in projects for review in Analysis(calls).reviews], problems)

"""Writes findings.md from the rules' own text."""

from pathlib import Path

from compactview.analysis.compactions.api_errors import ERROR_CODES
from compactview.analysis.findings.definitions import GROUPS
from compactview.analysis.rules import RULES

PAGE = Path(__file__).with_name("findings.md")
INTRODUCTION = """\
<!-- Written by `make docs` from compactview/analysis/rules/. Edit the rules, not this page. -->

# Findings

A finding is an `error`, a `warning` or `info`. Each rule's usual severity is given here, and a single finding can be
milder. The fixes here are for people who write their own client. A finding from Claude Code or another ready-made
client gives a fix that its users can apply, where there is one."""
ERRORS = """\
## The API's error codes

A rejected request gets one finding, which quotes the API. It comes from the rule that finds the mistake in the
request, or else from `compaction-rejected` with the cause and fix below."""


def page() -> str:
    parts = [INTRODUCTION]
    for group, heading in GROUPS.items():
        parts.append(f"## {heading}")
        parts += (
            f"### `{code}`\n\n**{rule.title} ({rule.severity}).** {rule.finds}\n\n{rule.matters} **Fix:** {rule.fix}"
            for code, rule in sorted(RULES.items())
            if rule.group == group
        )
    rows = (f"| `{code}` | {cause[0].upper()}{cause[1:]}. | {fix} |" for code, (cause, fix) in ERROR_CODES.items())
    parts += [ERRORS, "\n".join(["| Code | Cause | Fix |", "|---|---|---|", *rows])]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

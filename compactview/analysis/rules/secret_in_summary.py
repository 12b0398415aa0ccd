"""Finds credentials that were copied into a summary."""

from collections import Counter
from collections.abc import Iterator

from compactview.analysis import secrets
from compactview.analysis.compactions.compaction import AnalysedCompaction
from compactview.analysis.findings.definitions import ANY_CLIENT, EvidenceItem, Rule, RuleFinding
from compactview.history.calls import CLAUDE_CODE
from compactview.history.values import digest


def check_compaction(compaction: AnalysedCompaction) -> Iterator[RuleFinding]:
    if (summary := compaction.summary) is None:
        return
    text = summary.message.text
    kinds = {text[secret.start : secret.stop]: secret.kind for secret in secrets.find(text)}
    if not kinds:
        return
    listed = ", ".join(kind + f" ({count} of them)" * (count > 1) for kind, count in Counter(kinds.values()).items())
    yield RuleFinding(
        message=f"The summary holds what looks like {listed}.",
        # Evidence without a label is shown by quoting the message, which would reveal the secret.
        evidence=[EvidenceItem(position=summary.position, index=None, label=f"The summary, with {listed}")],
        # Later summaries tend to repeat the same secrets, and those are merged into one finding.
        cause=digest(*sorted(kinds)).hex(),
    )


RULE = Rule(
    code="secret-in-summary",
    title="Secret in a summary",
    group="meaning",
    severity="warning",
    finds="A summary that holds something shaped like a credential: a provider's key or token, a private key, or a "
    "password. Placeholders, documentation examples, hashes and ids do not count. Nothing is tried against a service.",
    matters="A summary is sent with every later request and copied into the next summary, so the secret outlives the "
    "message that it came in, and reaches every log of the conversation.",
    fix="Rotate the credential. Keep secrets out of prompts and tool output, and say in the instructions that the "
    "summary must name a credential and never copy it.",
    client_fixes={
        CLAUDE_CODE: "Rotate the credential. Keep the agent from files with secrets by a rule such as `Read(./.env)` "
        "under `permissions.deny` in Claude Code's settings.",
        ANY_CLIENT: "Rotate the credential, and keep files with secrets out of the agent's reach.",
    },
    check_compaction=check_compaction,
)

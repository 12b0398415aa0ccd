"""What the analysis concluded about a call before its text became unavailable, and cannot conclude again."""

from typing import NamedTuple


class KeptFinding(NamedTuple):
    id: str
    code: str
    severity: str
    cost: int | None
    # These two are hashes, because the originals may quote the conversation.
    cause: str
    message: str
    # The call that it points at, the call that made its compaction, and which of that call's attempts that was.
    call: str
    compacted_by: str
    attempt: int
    # The positions of its evidence.
    evidence: list[int]


class KeptResults(NamedTuple):
    """Calls are given by name, which unlike an id is the same in every project."""

    call: str
    # The names of the calls that it continues, by the kind of link.
    parents: dict[str, str]
    findings: list[KeptFinding]

from compactview.store.models.archive import Blob, Family, ImportedFile, Link, Node, Project, Record, Tombstone
from compactview.store.models.derived import Call, Compaction, Conversation, Entry, Finding, UsageIteration
from compactview.store.models.payoffs import Payoff
from compactview.store.models.pins import Pin

__all__ = [
    "Blob",
    "Call",
    "Compaction",
    "Conversation",
    "Entry",
    "Family",
    "Finding",
    "ImportedFile",
    "Link",
    "Node",
    "Payoff",
    "Pin",
    "Project",
    "Record",
    "Tombstone",
    "UsageIteration",
]

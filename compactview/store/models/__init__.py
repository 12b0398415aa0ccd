"""The archive, the tables derived from it, and what people add."""

from compactview.store.models.alerts import Alert, Webhook
from compactview.store.models.archive import Blob, ImportedFile, Link, Node, Project, Record, RecordGroup, Tombstone
from compactview.store.models.audit import AuditEntry
from compactview.store.models.carrying import CarriedMessage
from compactview.store.models.derived import Call, Compaction, Conversation, Entry, Finding, UsageIteration
from compactview.store.models.erased import ErasedText
from compactview.store.models.merged import FormerId, FormerName
from compactview.store.models.payoffs import Payoff
from compactview.store.models.pins import Pin
from compactview.store.models.prices import Discount, OwnPrice
from compactview.store.models.rollups import Rollup
from compactview.store.models.search import Passage, SearchableStatement, WordPairs
from compactview.store.models.statements import Statement
from compactview.store.models.triage import Mark, Mute
from compactview.store.models.trials import Trial

__all__ = [
    "Alert",
    "AuditEntry",
    "Blob",
    "Call",
    "CarriedMessage",
    "Compaction",
    "Conversation",
    "Discount",
    "Entry",
    "ErasedText",
    "Finding",
    "FormerId",
    "FormerName",
    "ImportedFile",
    "Link",
    "Mark",
    "Mute",
    "Node",
    "OwnPrice",
    "Passage",
    "Payoff",
    "Pin",
    "Project",
    "Record",
    "RecordGroup",
    "Rollup",
    "SearchableStatement",
    "Statement",
    "Tombstone",
    "Trial",
    "UsageIteration",
    "Webhook",
    "WordPairs",
]

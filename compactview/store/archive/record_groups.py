"""Sorts records into record groups by the link keys that they share, without loading any earlier record.

A record group holds every call that the linker could join, and perhaps more. The analysis draws the exact lines.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from django.db.models import F, Min, Sum
from django.db.models.functions import Least
from django.utils import timezone

from compactview.analysis.linking import link_keys
from compactview.analysis.pipeline import VERSION
from compactview.history.calls import Call
from compactview.history.records import Record
from compactview.history.unions import Unions
from compactview.sources import formats
from compactview.store import models
from compactview.store.database import bulk

# Stored record groups and new records are joined in one `Unions`. A record group goes by its id, and the records by
# numbers from here up. Since a set is named by its lowest number, that is its oldest record group, if it has one.
_FIRST_RECORD = 2**62


@dataclass(slots=True)
class KeyedRecord:
    """A record with its link keys."""

    record: Record
    # None unless the record is one whole call.
    call: Call | None
    # The keys by which later calls can refer to it.
    provided: set[int]
    # The keys that join it to every other record that has them, such as its session's.
    shared: list[int]
    # The keys by which it refers to earlier calls. In each chain, only the first that somebody provides counts.
    chains: list[Iterator[int]]
    # The compressed bytes that it adds to the archive.
    weight: int = 0
    # Set for a stored record that is being linked again.
    record_group: int | None = None

    @classmethod
    def of(cls, record: Record) -> "KeyedRecord":
        format = formats.of(record)
        calls = format.calls_in(record)
        if not format.is_one_call:
            shared = [link_keys.key(*key) for key in format.link_keys(record)]
            shared += [key for call in calls for key in link_keys.shared(call)]
            return cls(record, None, {key for call in calls for key in link_keys.provided(call)}, shared, [])
        (call,) = calls
        chains = [(link_key.key for link_key in chain) for chain in link_keys.referenced(call)]
        traffic = [traffic_key(session)] if (session := format.client_session(record)) else []
        return cls(record, call, set(link_keys.provided(call)), [*link_keys.shared(call), *traffic], list(chains))


def traffic_key(session: str) -> int:
    """Returns the link key that all recorded requests of a client's session share."""
    return link_keys.key("traffic", session)


def assign(project: models.Project, records: Sequence[KeyedRecord]) -> list[int]:
    """Returns the id of each record's group. It creates and merges groups as needed, and marks them stale."""
    if not records:
        return []
    index = _Index(project, records)
    unions = Unions[int]()
    for number, keyed in enumerate(records, _FIRST_RECORD):
        if keyed.record_group is not None:
            unions.join(keyed.record_group, number)
    for key in index.keys & (index.referrers.keys() | index.shared):
        if key in index.providers:
            first, *others = index.providers[key].union(index.referrers.get(key, ()))
            for other in others:
                unions.join(first, other)
    roots = [unions.find(number) for number in range(_FIRST_RECORD, _FIRST_RECORD + len(records))]
    weights: Counter[int] = Counter()
    for root, keyed in zip(roots, records, strict=True):
        weights[root] += keyed.weight
    _merge(unions, index.record_groups | {keyed.record_group for keyed in records if keyed.record_group})
    new = [root for root in weights if root >= _FIRST_RECORD]
    created = models.RecordGroup.objects.bulk_create(
        models.RecordGroup(project=project, version=VERSION, weight=weights[root]) for root in new
    )
    ids = {root: root for root in weights} | {
        root: record_group.pk for root, record_group in zip(new, created, strict=True)
    }
    for root in weights.keys() - new:
        models.RecordGroup.objects.filter(pk=root).update(
            stale=True, revision=F("revision") + 1, weight=F("weight") + weights[root], received_at=timezone.now()
        )
    rows = []
    for offered, holders in ((True, index.providers), (False, index.referrers)):
        for key in sorted(index.keys & holders.keys()):
            stored = [unions.find(holder) for holder in holders[key] if holder < _FIRST_RECORD]
            for root in set(map(unions.find, holders[key])).difference(stored):
                rows.append({"project_id": project.pk, "key": key, "record_group_id": ids[root], "offered": offered})
    bulk.insert(models.Link, rows)
    return [ids[root] for root in roots]


class _Index:
    """For each of the records' link keys, the records and stored groups that provide it and that refer to it."""

    def __init__(self, project: models.Project, records: Sequence[KeyedRecord]) -> None:
        self.providers: dict[int, set[int]] = defaultdict(set)
        self.referrers: dict[int, set[int]] = defaultdict(set)
        self.shared = {key for keyed in records for key in keyed.shared}
        self.record_groups: set[int] = set()
        self._links = models.Link.objects.filter(project=project)
        self._loaded: set[int] = set()
        for number, keyed in enumerate(records, _FIRST_RECORD):
            for key in (*keyed.provided, *keyed.shared):
                self.providers[key].add(number)
        self.keys = set(self.providers)
        self._load(self.keys)
        chains = [(number, chain) for number, keyed in enumerate(records, _FIRST_RECORD) for chain in keyed.chains]
        # The first link key nearly always settles it, and the rest of a chain is costly to work out.
        unsettled = self._follow([(number, list(islice(chain, 1))) for number, chain in chains])
        self._follow([(number, list(chain)) for (number, chain), open_ in zip(chains, unsettled, strict=True) if open_])

    def _follow(self, chains: list[tuple[int, list[int]]]) -> list[bool]:
        """Returns, for each chain, whether nobody provides any of its keys."""
        self._load(key for _, keys in chains for key in keys)
        return [self._refer(number, keys) for number, keys in chains]

    def _refer(self, number: int, keys: list[int]) -> bool:
        """Refers to each key up to the first that another provides. Returns True if there is no such key."""
        for key in keys:
            self.keys.add(key)
            self.referrers[key].add(number)
            if any(holder != number for holder in self.providers.get(key, ())):
                return False
        return True

    def _load(self, keys: Iterable[int]) -> None:
        wanted = set(keys) - self._loaded
        self._loaded |= wanted
        for key, record_group, offered in bulk.among(self._links, "key", wanted, "key", "record_group_id", "offered"):
            (self.providers if offered else self.referrers)[key].add(record_group)
            self.record_groups.add(record_group)


def _merge(unions: Unions[int], record_groups: set[int]) -> None:
    """Moves the rows of each record group into the oldest one that it was joined with, and deletes it."""
    absorbed: dict[int, list[int]] = defaultdict(list)
    for record_group in record_groups:
        if (root := unions.find(record_group)) != record_group:
            absorbed[root].append(record_group)
    for root, all_others in absorbed.items():
        for others in bulk.chunks(all_others):
            for model in (models.Record, models.Link, models.Conversation):
                model.objects.filter(record_group__in=others).update(record_group=root)
            gone = models.RecordGroup.objects.filter(pk__in=others)
            sums = gone.aggregate(weight=Sum("weight"), version=Min("version"))
            models.RecordGroup.objects.filter(pk=root).update(
                reshapes=F("reshapes") + 1,
                weight=F("weight") + sums["weight"],
                version=Least("version", sums["version"]),
            )
            gone.delete()

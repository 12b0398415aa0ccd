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

# A stored record group is its id; a member is a number from here up, so a set is named by its oldest record group.
_MEMBERS = 2**62


@dataclass(slots=True)
class KeyedRecord:
    record: Record
    # None for a record that is no call by itself.
    call: Call | None
    offered: set[int]
    shared: list[int]
    chains: list[Iterator[int]]
    weight: int = 0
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
        return cls(record, call, set(link_keys.provided(call)), link_keys.shared(call), list(chains))


def assign(project: models.Project, members: Sequence[KeyedRecord]) -> list[int]:
    """Each member's record group, after the merges that the members bring about. All of these are stale then."""
    if not members:
        return []
    index = _Index(project, members)
    unions = Unions[int]()
    for number, member in enumerate(members, _MEMBERS):
        if member.record_group is not None:
            unions.join(member.record_group, number)
    for key in index.keys & (index.seeks.keys() | index.shared):
        if key in index.offers:
            first, *others = index.offers[key].union(index.seeks.get(key, ()))
            for other in others:
                unions.join(first, other)
    roots = [unions.find(number) for number in range(_MEMBERS, _MEMBERS + len(members))]
    weights: Counter[int] = Counter()
    for root, member in zip(roots, members, strict=True):
        weights[root] += member.weight
    _merge(unions, index.record_groups | {member.record_group for member in members if member.record_group})
    new = [root for root in weights if root >= _MEMBERS]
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
    for offered, holders in ((True, index.offers), (False, index.seeks)):
        for key in sorted(index.keys & holders.keys()):
            stored = [unions.find(holder) for holder in holders[key] if holder < _MEMBERS]
            for root in set(map(unions.find, holders[key])).difference(stored):
                rows.append({"project_id": project.pk, "key": key, "record_group_id": ids[root], "offered": offered})
    bulk.insert(models.Link, rows)
    return [ids[root] for root in roots]


class _Index:
    """Who offers and who seeks each key that the members touch: stored record groups and members alike."""

    def __init__(self, project: models.Project, members: Sequence[KeyedRecord]) -> None:
        self.offers: dict[int, set[int]] = defaultdict(set)
        self.seeks: dict[int, set[int]] = defaultdict(set)
        self.shared = {key for member in members for key in member.shared}
        self.record_groups: set[int] = set()
        self._links = models.Link.objects.filter(project=project)
        self._loaded: set[int] = set()
        for number, member in enumerate(members, _MEMBERS):
            for key in (*member.offered, *member.shared):
                self.offers[key].add(number)
        self.keys = set(self.offers)
        self._load(self.keys)
        chains = [(number, chain) for number, member in enumerate(members, _MEMBERS) for chain in member.chains]
        # The first link key nearly always settles it, and the rest of a chain is costly to work out.
        unsettled = self._follow([(number, list(islice(chain, 1))) for number, chain in chains])
        self._follow([(number, list(chain)) for (number, chain), open_ in zip(chains, unsettled, strict=True) if open_])

    def _follow(self, chains: list[tuple[int, list[int]]]) -> list[bool]:
        self._load(key for _, keys in chains for key in keys)
        return [self._seek(number, keys) for number, keys in chains]

    def _seek(self, number: int, keys: list[int]) -> bool:
        for key in keys:
            self.keys.add(key)
            self.seeks[key].add(number)
            if any(holder != number for holder in self.offers.get(key, ())):
                return False
        return True

    def _load(self, keys: Iterable[int]) -> None:
        wanted = set(keys) - self._loaded
        self._loaded |= wanted
        for key, record_group, offered in bulk.among(self._links, "key", wanted, "key", "record_group_id", "offered"):
            (self.offers if offered else self.seeks)[key].add(record_group)
            self.record_groups.add(record_group)


def _merge(unions: Unions[int], record_groups: set[int]) -> None:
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

"""Analyses stale record groups. The work to do is kept in the database, so a crash loses none of it."""

import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import accumulate

from django.db import Error as DatabaseError
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from compactview.analysis.pipeline import VERSION, Analysis
from compactview.analysis.statements import embeddings
from compactview.history.records import Record
from compactview.history.text import whole_words
from compactview.sources.calls import CallReader
from compactview.sources.files.limits import MIB
from compactview.store import models
from compactview.store.archive import record_groups, upgrading
from compactview.store.archive.loading import Loader
from compactview.store.database.locks import writing, writing_everywhere
from compactview.store.database.snapshots import snapshot
from compactview.store.derive.deriving import Derived
from compactview.store.derive.preferences import preferences_of

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=60)
# Small record groups are analysed together, up to these bounds. Weights are compressed bytes.
BATCH_GROUPS = 300
BATCH_WEIGHT = MIB // 2
# When this few record groups are stale they are likely to be running conversations, whose analysis is worth keeping.
LIVE_GROUPS = 32
LIVE_WEIGHT = 16 * MIB
SETTLE_ROUNDS = 3
# Statements wait for all other work, but under a steady inflow one record group is judged this often.
JUDGE_SECONDS = 10


def stale() -> QuerySet[models.RecordGroup]:
    return models.RecordGroup.objects.filter(stale=True)


def unjudged() -> QuerySet[models.RecordGroup]:
    """Returns the record groups whose first analysis left the statements of a compaction for later."""
    waiting = models.Compaction.objects.filter(statements_method=models.Compaction.StatementsMethod.PENDING)
    return models.RecordGroup.objects.filter(pk__in=waiting.values("conversation__record_group"), failure="")


def mark_outdated(outdated: QuerySet[models.RecordGroup]) -> None:
    outdated.update(stale=True, version=0, revision=F("revision") + 1, reshapes=F("reshapes") + 1)


def rebuild(outdated: QuerySet[models.RecordGroup]) -> None:
    """Marks record groups for linking and analysis. The locks keep a running analysis from marking one as done."""
    if outdated.exists():
        with writing_everywhere():
            mark_outdated(outdated)


def analyse_again(chosen: QuerySet[models.RecordGroup]) -> None:
    """Marks record groups for a new analysis, after a change that leaves their links as they are."""
    chosen.update(stale=True, revision=F("revision") + 1, reshapes=F("reshapes") + 1)


def notice_upgrade() -> None:
    outdated = models.RecordGroup.objects.filter(version__lt=VERSION).exclude(version=0, stale=True)
    if outdated.exists():
        # Imported here because moving records goes through `purge.deleting`, which imports this module.
        from compactview.store.projects import traffic

        traffic.move_after_upgrade(outdated)
        rebuild(outdated)


@dataclass
class _Work:
    """The analysis of some record groups, and how far their records have been read."""

    record_groups: Sequence[models.RecordGroup]
    loader: Loader
    defers_statements: bool
    reader: CallReader = field(default_factory=CallReader)
    analysis: Analysis = field(default_factory=Analysis)
    record_group_of: dict[int, int] = field(default_factory=dict)
    last_record: int = 0

    def catch_up(self) -> Derived:
        """Analyses the records that have not been read yet, and returns the rows that this changes."""
        project = self.loader.project
        read = self.reader.add(self._unread())
        if read.starts_over:
            preferences = replace(preferences_of(project), defers_statements=self.defers_statements)
            self.analysis = Analysis(preferences=preferences)
        changes = self.analysis.update(read.calls, read.replaced)
        return Derived(self.analysis, changes, project.pk, self.record_group_of)

    def _unread(self) -> list[Record]:
        stored = models.Record.objects.filter(record_group__in=self.record_groups, pk__gt=self.last_record)
        with snapshot():
            self.record_group_of |= (found := dict(stored.values_list("pk", "record_group_id")))
            self.last_record = max(found, default=self.last_record)
            return self.loader.records(stored.filter(pk__lte=self.last_record))


class Analyst:
    """Analyses stale record groups. With `keep_live` it keeps recent analyses in memory, and continues them."""

    def __init__(self, *, keep_live: bool = False) -> None:
        self._keep_live = keep_live
        self._live: OrderedDict[int, _Work] = OrderedDict()
        self._last = 0
        self._judge_due = time.monotonic() + JUDGE_SECONDS

    def settle(self, progress: Callable[[int, int], None] | None = None) -> None:
        """Analyses everything that is stale now, even what another process has claimed: that one may be dead."""
        total = stale().count()
        # A record group that changes while it is analysed stays stale. A steady inflow never ends, hence the bound.
        for _ in range(SETTLE_ROUNDS):
            for project in set(stale().values_list("project", flat=True).distinct()):
                last = 0
                while batch := self._batch(stale().filter(project=project, pk__gt=last)):
                    self._process(batch, may_defer=True)
                    last = batch[-1].pk
                    if progress:
                        progress(max(0, total - stale().count()), total)
        waiting = list(unjudged().values_list("pk", flat=True))
        for done, pk in enumerate(waiting, 1):
            if batch := list(unjudged().filter(pk=pk).select_related("project")):
                self._process(batch, may_defer=False)
            if progress:
                progress(done, len(waiting))

    def work(self, *, while_importing: bool = False) -> bool:
        """Claims and analyses one batch. False if there was none."""
        now = timezone.now()
        unclaimed = Q(claimed_until=None) | Q(claimed_until__lt=now)
        free = stale().filter(unclaimed)
        if while_importing:
            # The record group of the newest record is likely to grow, and would have to be analysed again.
            free = free.exclude(pk__in=models.Record.objects.order_by("-pk").values("record_group")[:1])
        # Record groups take turns, so that one busy conversation cannot starve the others.
        first = free.filter(pk__gt=self._last).order_by("pk").first() or free.order_by("pk").first()
        is_due = first is None or (embeddings.is_enabled() and time.monotonic() >= self._judge_due)
        may_judge = is_due and not while_importing
        if may_judge and (waiting := unjudged().filter(unclaimed).select_related("project").order_by("-pk").first()):
            self._claim_and_process(unjudged().filter(unclaimed), [waiting.pk], waiting.project, may_defer=False)
            self._judge_due = time.monotonic() + JUDGE_SECONDS
            return True
        if first is None:
            return False
        if not (batch := self._batch(free.filter(project=first.project_id, pk__gte=first.pk))):
            return True
        ids = [record_group.pk for record_group in batch]
        if self._keep_live and free[: LIVE_GROUPS + 1].count() <= LIVE_GROUPS:
            ids = ids[:1]
        self._last = max(ids)
        self._claim_and_process(free, ids, batch[0].project, may_defer=True)
        return True

    def _claim_and_process(
        self, free: QuerySet[models.RecordGroup], ids: list[int], project: models.Project, *, may_defer: bool
    ) -> None:
        # The lease's end tells this claim from one that another server made at the same moment.
        until = timezone.now() + LEASE
        with writing(project.name):
            free.filter(pk__in=ids).update(claimed_until=until)
        if claimed := list(
            models.RecordGroup.objects.filter(pk__in=ids, claimed_until=until).select_related("project")
        ):
            self._process(claimed, may_defer=may_defer)

    def _batch(self, candidates: QuerySet[models.RecordGroup]) -> list[models.RecordGroup]:
        """Returns the first record groups that together stay within the bounds, and at least one if there is any."""
        ordered = candidates.order_by("pk")
        weights = accumulate(ordered.values_list("weight", flat=True)[:BATCH_GROUPS])
        return list(ordered.select_related("project")[: max(1, sum(weight <= BATCH_WEIGHT for weight in weights))])

    def _process(self, batch: Sequence[models.RecordGroup], *, may_defer: bool) -> None:
        try:
            self.analyse(batch, may_defer=may_defer)
        except DatabaseError:
            raise
        except Exception as error:
            # One record group that trips the analysis must not hold up the others, nor be tried for ever.
            if len(batch) > 1:
                for record_group in batch:
                    self._process([record_group], may_defer=may_defer)
                return
            logger.exception("A conversation could not be analysed")
            failed = models.RecordGroup.objects.filter(pk=batch[0].pk)
            failed.update(claimed_until=None, failure=whole_words(repr(error), 200))
            failed.filter(revision=batch[0].revision).update(stale=False)

    def analyse(self, batch: Sequence[models.RecordGroup], *, may_defer: bool = False) -> None:
        """With `may_defer`, statements that need the model are left for later, unless some are stored already."""
        project = batch[0].project
        if outdated := [record_group for record_group in batch if record_group.version != VERSION]:
            _link_again(project, outdated)
            batch = list(models.RecordGroup.objects.filter(pk__in=[record_group.pk for record_group in batch]))
        work = self._kept(batch)
        if work is None or (work.defers_statements and not may_defer):
            work = _Work(batch, Loader(project), may_defer and embeddings.is_enabled() and not _has_statements(batch))
        derived = work.catch_up()
        with writing(project.name):
            if not _finish(batch):
                return
            derived.write([record_group.pk for record_group in batch])
            project.count_write()
        if self._keep_live and len(batch) == 1:
            self._keep(work)

    def _kept(self, batch: Sequence[models.RecordGroup]) -> _Work | None:
        """Returns the earlier work on this record group, if records have only been added since."""
        work = self._live.pop(batch[0].pk, None) if len(batch) == 1 else None
        if work is None:
            return None
        then, now = work.record_groups[0], batch[0]
        # The one write since then must be this analysis's own.
        if now.reshapes != then.reshapes or now.writes != then.writes + 1:
            return None
        work.record_groups = batch
        return work

    def _keep(self, work: _Work) -> None:
        self._live[work.record_groups[0].pk] = work
        while (
            len(self._live) > LIVE_GROUPS or sum(w.record_groups[0].weight for w in self._live.values()) > LIVE_WEIGHT
        ):
            self._live.popitem(last=False)


def _has_statements(batch: Sequence[models.RecordGroup]) -> bool:
    """Deferring these would make their findings vanish for a while."""
    return models.Compaction.objects.filter(conversation__record_group__in=batch).exclude(statements_kept=None).exists()


def _link_again(project: models.Project, outdated: Sequence[models.RecordGroup]) -> None:
    with writing(project.name):
        stored = models.Record.objects.filter(record_group__in=outdated)
        record_group_of = dict(stored.values_list("pk", "record_group_id"))
        records = [record_groups.KeyedRecord.of(record) for record in upgrading.current_records(project, stored)]
        for keyed in records:
            keyed.record_group = record_group_of[keyed.record.sequence]
        models.Link.objects.filter(record_group__in=outdated).delete()
        models.RecordGroup.objects.filter(pk__in=[record_group.pk for record_group in outdated]).update(version=VERSION)
        record_groups.assign(project, records)


def _finish(batch: Sequence[models.RecordGroup]) -> bool:
    """Releases the record groups. False if one was reshaped or written meanwhile, which makes this analysis useless."""
    current = models.RecordGroup.objects.filter(pk__in=[record_group.pk for record_group in batch])
    now = current.in_bulk()
    if any(f.pk not in now or (now[f.pk].reshapes, now[f.pk].writes) != (f.reshapes, f.writes) for f in batch):
        current.update(claimed_until=None)
        return False
    current.update(claimed_until=None, writes=F("writes") + 1, failure="")
    unchanged = [record_group.pk for record_group in batch if now[record_group.pk].revision == record_group.revision]
    current.filter(pk__in=unchanged, version=VERSION).update(stale=False)
    return True

"""What the analysis makes of the archive. Money is in nano-dollars, and null means unknown."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from django.db import models
from django.urls import reverse

from compactview.analysis.costs.causes import CAUSE_COLUMNS, Causes
from compactview.analysis.costs.totals import Totals
from compactview.analysis.findings.definitions import Rule
from compactview.analysis.rules import RULES
from compactview.analysis.timeline.positions import Positions
from compactview.store.derive.tags import has_tag
from compactview.store.models.archive import SAMPLE_FILE, SAMPLE_TAG, Project, Record, RecordGroup
from compactview.store.models.triage import FindingQuerySet

TOTALS = [field.name for field in fields(Totals) if field.name != "causes"]
# A `slot` column counts quarters of an hour. Every time zone's offset is a multiple, so slots add up to local days.
SLOT_SECONDS = 15 * 60

_Set = TypeVar("_Set", contravariant=True)
_Get = TypeVar("_Get", covariant=True)

if TYPE_CHECKING:
    _Field = models.Field
else:

    class _Field(models.Field, Generic[_Set, _Get]): ...


class PositionsField(_Field[_Set, _Get]):
    # django-stubs reads these, and adds None for a nullable column.
    _pyi_private_set_type: Positions
    _pyi_private_get_type: Positions

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Positions | None:
        return None if value is None else Positions.parse(value)

    def to_python(self, value: Any) -> Any:
        return Positions.parse(value) if isinstance(value, str) else value

    def get_prep_value(self, value: object) -> str | None:
        return None if value is None else str(value)


class CostByCause(models.Model):
    """The columns that split a row's cost by cause, without remainder."""

    cause_output = models.BigIntegerField(default=0)
    cause_new_content = models.BigIntegerField(default=0)
    cause_preamble = models.BigIntegerField(default=0)
    cause_history = models.BigIntegerField(default=0)
    cause_cache_expired = models.BigIntegerField(default=0)
    cause_cache_broken = models.BigIntegerField(default=0)
    cause_summaries = models.BigIntegerField(default=0)
    cause_cache_rebuilds = models.BigIntegerField(default=0)
    cause_other = models.BigIntegerField(default=0)

    class Meta:
        abstract = True

    @property
    def causes(self) -> Causes:
        return Causes(*(getattr(self, column) for column in CAUSE_COLUMNS.values()))


class Conversation(CostByCause):
    class Purged(models.TextChoices):
        PART = "part"
        WHOLE = "whole"

    # The id of its first call. The id of any of its calls leads here too.
    id = models.CharField(max_length=12, primary_key=True)
    project = models.ForeignKey(Project, models.CASCADE)
    record_group = models.ForeignKey(RecordGroup, models.CASCADE)
    title = models.TextField()
    label = models.TextField()
    # The ids of its sessions, a line each, as `store.derive.tags` packs them.
    sessions = models.TextField(default="")
    # The repository that it was held in, if its project is named after a part of its working directory.
    repository = models.TextField(default="")
    user = models.TextField()
    model = models.TextField()
    started_at = models.DateTimeField(null=True)
    last_call_at = models.DateTimeField(null=True, db_index=True)
    # Orders conversations that have no time; 0 for the others.
    sequence = models.BigIntegerField()
    message_count = models.IntegerField()
    compaction_count = models.IntegerField()
    # Read from a client's transcript, whose user may well pay by subscription.
    from_transcript = models.BooleanField()
    # The program that held it, as `history.calls.Call.client` names it, or empty if that is unknown.
    client = models.CharField(max_length=20, default="")
    # How much of its text was purged; empty for none.
    purged = models.CharField(max_length=5, choices=Purged, default="")
    # The kinds of content in its calls, as `analysis.context.kinds` names them.
    context_kinds = models.JSONField(default=list)

    calls = models.IntegerField()
    input = models.BigIntegerField()
    output = models.BigIntegerField()
    cache_read = models.BigIntegerField()
    cache_write = models.BigIntegerField()
    priced_cost = models.BigIntegerField()
    priced_top_level_cost = models.BigIntegerField()
    unpriced_calls = models.IntegerField()
    calls_without_usage = models.IntegerField()
    lower_bound_calls = models.IntegerField()
    # An estimate of what those calls cost beyond what was recorded.
    missing_cost = models.BigIntegerField(default=0)
    unrecorded_subagents = models.IntegerField(default=0)
    unrecorded_summaries = models.IntegerField()
    estimate_low = models.BigIntegerField()
    estimate_high = models.BigIntegerField()
    estimate_likely = models.BigIntegerField(default=0)

    def get_absolute_url(self) -> str:
        return reverse("conversation", args=[self.id])

    @property
    def totals(self) -> Totals:
        return Totals(**{name: getattr(self, name) for name in TOTALS}, causes=self.causes)

    @property
    def is_sample(self) -> bool:
        return self.project.synthetic and not self.call_set.exclude(Call.is_scripted()).exists()

    @property
    def heading(self) -> str:
        return self.title or ("Purged conversation" if self.purged else "No text recorded")


class Call(models.Model):
    id = models.CharField(max_length=12, primary_key=True)
    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    # `step` orders all rows. `number` counts only recorded calls, not the rows that stand for a client's compaction.
    step = models.IntegerField()
    number = models.IntegerField()
    is_recorded = models.BooleanField()
    agent = models.TextField()
    # On a subagent's first call: the id of the call that started it, and of the `tool_use` block in its reply.
    started_by_call = models.CharField(max_length=12, default="")
    started_by_tool = models.TextField(default="")
    # How many subagents its reply started whose calls were not recorded.
    unrecorded_subagents = models.IntegerField(default=0)
    # The key of the blob in which a transcript holds its system prompt. A recorded request has it in its record.
    system_prompt = models.BinaryField(default=b"")
    file = models.TextField()
    record = models.ForeignKey(Record, models.CASCADE, null=True)
    line = models.BigIntegerField(null=True)
    started_at = models.DateTimeField(null=True)
    model = models.TextField()
    stop_reason = models.TextField()
    # The status and the API's own words, if the call failed.
    error = models.TextField()
    summarises = models.BooleanField()
    branches = models.BooleanField()
    complete = models.BooleanField()
    # The timeline positions that the request held, that the model saw, that it wrote, and that were cleared.
    sent = PositionsField()
    seen = PositionsField()
    reply = PositionsField()
    cleared = PositionsField()
    context_tokens = models.BigIntegerField(null=True)
    # An estimate of how those tokens divide, in the order of `Conversation.context_kinds`, without trailing zeros.
    context_parts = models.JSONField(default=list)
    trigger = models.BigIntegerField(null=True)
    cost = models.BigIntegerField(null=True)
    top_level_cost = models.BigIntegerField(null=True)
    lower_bound = models.BooleanField()
    # One `name=value` per line, as `store.derive.tags` packs them.
    tags = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["conversation", "step"], name="call_in_order")]

    def get_absolute_url(self) -> str:
        return reverse("call", args=[self.id])

    @staticmethod
    def is_scripted(path: str = "") -> models.Q:
        """The filter for the samples' calls. `path` leads to the call from another model, such as `call__`."""
        origin = {f"{path}conversation__project__synthetic": True, f"{path}file": SAMPLE_FILE}
        return models.Q(**origin) & has_tag(f"{path}tags", SAMPLE_TAG)


class Entry(models.Model):
    """A message in a conversation's timeline. Its text stays in the archive."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    position = models.IntegerField()
    # The call that brought it, and which of that call's entries it is. Unlike the position, these survive late records.
    call = models.ForeignKey(Call, models.DO_NOTHING, db_constraint=False, db_index=False)
    index = models.IntegerField()
    agent = models.TextField()
    blobs = models.BinaryField()
    part = models.IntegerField(null=True)
    voice = models.CharField(max_length=10)
    is_reply = models.BooleanField()
    revises = models.IntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "position"], name="entry_in_order")]

    def get_absolute_url(self) -> str:
        return reverse("message", args=[self.call_id, self.index])

    @property
    def origin(self) -> int:
        return self.revises or self.position


class UsageIteration(CostByCause):
    class Purpose(models.TextChoices):
        REPLY = "reply"
        SUMMARY = "summary"
        FAILED_SUMMARY = "failed-summary"

    conversation = models.ForeignKey(Conversation, models.CASCADE)
    call = models.ForeignKey(Call, models.CASCADE, db_index=False, related_name="iterations")
    index = models.IntegerField()
    slot = models.IntegerField(null=True, db_index=True)
    type = models.TextField()
    purpose = models.CharField(max_length=20, choices=Purpose)
    model = models.TextField()
    input = models.BigIntegerField()
    output = models.BigIntegerField()
    cache_read = models.BigIntegerField()
    cache_write = models.BigIntegerField()
    cache_write_1h = models.BigIntegerField()
    cost = models.BigIntegerField(null=True)
    # The part of the cost that wrote a summarised context to the cache for the first time.
    rebuild_cost = models.BigIntegerField(default=0)
    # Why it found the cache broken, if the log shows that: a key of `analysis.costs.cache_breaks.BREAK_REASONS`.
    break_reason = models.CharField(max_length=10, default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["call", "index"], name="iteration_in_order")]
        indexes = [models.Index(fields=["slot"], condition=models.Q(cause_cache_broken__gt=0), name="broken_caches")]


class Compaction(models.Model):
    class StatementsMethod(models.TextChoices):
        PENDING = "pending"
        MEANING = "meaning"
        WORDS = "words"

    id = models.CharField(max_length=12, primary_key=True)
    conversation = models.ForeignKey(Conversation, models.CASCADE)
    number = models.IntegerField()
    call = models.ForeignKey(Call, models.CASCADE, related_name="compactions")
    started_at = models.DateTimeField(null=True, db_index=True)
    slot = models.IntegerField(null=True)
    kind = models.CharField(max_length=20)
    outcome = models.CharField(max_length=20)
    stop_reason = models.TextField()
    instructions = models.TextField()
    messages_replaced = models.IntegerField(null=True)
    messages_kept = models.IntegerField(null=True)
    tokens_before = models.BigIntegerField(null=True)
    tokens_before_is_estimate = models.BooleanField()
    tokens_after = models.BigIntegerField(null=True)
    # Estimates of the tokens by kind of content. They are empty where the size of the context is unknown.
    parts_before = models.JSONField(default=dict)
    parts_after = models.JSONField(default=dict)
    cost = models.BigIntegerField(null=True)
    # What the first call to work from the summary paid to write its context to the cache.
    rebuild_cost = models.BigIntegerField(null=True)
    paid_by = models.ForeignKey(Call, models.CASCADE, related_name="+")
    # If the summary call was not recorded, its estimated cost with a warm cache, a cold one and the likely one.
    estimate_low = models.BigIntegerField(null=True)
    estimate_high = models.BigIntegerField(null=True)
    estimate_likely = models.BigIntegerField(null=True)
    # True if the total holds the summary's cost even so, within what the client stated beyond its calls.
    is_in_unlisted_usage = models.BooleanField(default=False)
    # For a client's own compaction: "auto" or "manual", and what became of each file that the session had used.
    trigger = models.TextField()
    files = models.JSONField()

    # Its divider stands before this position of the timeline.
    position = models.IntegerField()
    block = models.IntegerField(null=True)
    swapped = models.BooleanField()
    replaced = PositionsField()
    kept = PositionsField()
    uncertain = PositionsField()
    before = PositionsField()
    after = PositionsField(null=True)
    next_call = models.ForeignKey(Call, models.CASCADE, null=True, related_name="+")
    # How its statements were judged, or empty if there is no summary to judge. The note says what limited that.
    statements_method = models.CharField(max_length=10, choices=StatementsMethod, default="", db_index=True)
    statements_note = models.TextField(default="")
    statements_kept = models.IntegerField(null=True)
    statements_quoted = models.IntegerField(null=True)
    statements_reworded = models.IntegerField(null=True)
    statements_missing = models.IntegerField(null=True)
    # How many of the missing ones went missing at this compaction, and not at an earlier one.
    statements_dropped = models.IntegerField(null=True)

    def get_absolute_url(self) -> str:
        return reverse("compaction", args=[self.id])


class Finding(models.Model):
    id = models.CharField(max_length=12, primary_key=True)
    conversation = models.ForeignKey(Conversation, models.CASCADE)
    number = models.IntegerField()
    call = models.ForeignKey(Call, models.CASCADE)
    compaction = models.ForeignKey(Compaction, models.CASCADE, null=True)
    started_at = models.DateTimeField(null=True)
    code = models.CharField(max_length=40, db_index=True)
    severity = models.CharField(max_length=10)
    # The severity as a number that sorts the worst first.
    rank = models.SmallIntegerField()
    message = models.TextField()
    fix = models.TextField()
    file = models.TextField()
    line = models.BigIntegerField(null=True)
    cost = models.BigIntegerField(null=True)
    evidence = models.JSONField()

    objects = FindingQuerySet.as_manager()
    # This is not a column. `with_status()` adds it.
    status: str

    class Meta:
        # These let a page find the first few findings without working out the status of all.
        indexes = [
            models.Index(fields=["rank", "-started_at"], name="finding_worst_first"),
            models.Index(fields=["-started_at"], name="finding_latest_first"),
        ]

    def get_absolute_url(self) -> str:
        page = (
            reverse("compaction", args=[self.compaction_id])
            if self.compaction_id
            else reverse("call", args=[self.call_id])
        )
        return f"{page}#finding-{self.id}"

    @property
    def rule(self) -> Rule | None:
        return RULES.get(self.code)

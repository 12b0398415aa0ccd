"""Lists which story ran on which day, with which client, and where it was compacted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from compactview.samples.messages import Json
from compactview.samples.simulation import strategies
from compactview.samples.simulation.client import Client
from compactview.samples.simulation.log import Log
from compactview.samples.simulation.server_managed import EditingClient, GatewayClient, ThreadClient, ThresholdClient
from compactview.samples.stories import checkout, coding, oncall, research, returns, support
from compactview.samples.story import HAIKU, SONNET, UNPRICED, Story

WORKING_HOURS = (8, 17)
SINCE_LAST_CALL = timedelta(minutes=4)


@dataclass(frozen=True)
class Plan:
    """One sample conversation. `before_turn` maps a turn's index to the way in which the client compacts before it."""

    days_ago: int
    story: Story
    before_turn: Mapping[int, strategies.Strategy] = field(default_factory=dict)
    client: Callable[[Story], Client] = Client

    def dated_calls(self, now: datetime) -> list[tuple[datetime, Json]]:
        """Play the story, and return its calls with their start times."""
        client = self.client(self.story)
        for index, turn in enumerate(self.story.turns):
            self.before_turn.get(index, strategies.carry_on)(client, turn)
        start = self._start(client.log, now)
        return [(start + timedelta(seconds=offset), record) for offset, record in client.log.calls]

    def _start(self, log: Log, now: datetime) -> datetime:
        if self.days_ago == 0:
            return now - SINCE_LAST_CALL - timedelta(seconds=log.clock)
        midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
        return midnight + timedelta(days=-self.days_ago, hours=log.random.uniform(*WORKING_HOURS))


def _with_model(model: str, story: Story) -> Story:
    return replace(story, agent=replace(story.agent, model=model))


def _first_turns(story: Story, turns: int) -> Story:
    return replace(story, turns=story.turns[:turns])


def _with_huge_results(story: Story) -> Story:
    """Make the first turn's tool results large enough to exceed the lowest trigger that the API allows."""
    first, *others = story.turns
    dumps = [replace(call, output="\n".join([call.output] * 12), tokens=70_000) for call in first.calls]
    return replace(story, turns=[replace(first, calls=dumps), *others])


SCHEDULE = (
    Plan(29, coding.INVOICE_ROUNDING, {3: strategies.on_demand}),
    Plan(29, _with_model(HAIKU, _first_turns(support.PASSWORD_EMAILS, 3))),
    Plan(28, oncall.SEARCH_ERRORS, client=GatewayClient),
    Plan(27, research.JOB_QUEUES, {3: strategies.keep_tail}),
    Plan(26, support.DOUBLE_CHARGE, {3: strategies.too_late}),
    Plan(25, coding.CSV_EXPORT, {3: strategies.truncated_then_retried}),
    Plan(24, oncall.DISK_FILLING, client=partial(EditingClient, trigger=30_000, results_kept=4)),
    Plan(23, coding.WEBHOOK_RETRIES, {2: strategies.on_demand, 4: strategies.on_demand}),
    Plan(23, support.MISSING_ORDERS, client=ThresholdClient),
    Plan(22, research.FEATURE_FLAGS, {3: strategies.background}),
    Plan(21, _with_model(SONNET, coding.PAGINATION), {3: strategies.client_written}),
    Plan(20, support.WRONG_TAX, {3: strategies.summary_tidied}),
    Plan(19, oncall.LOGIN_FLOOD, {3: strategies.refused}),
    Plan(18, coding.DELIVERY_DATES, {3: strategies.keep_tail}),
    Plan(18, _with_model(HAIKU, _first_turns(support.LABEL_PRINTING, 3))),
    Plan(16, research.EMAIL_PROVIDERS, client=ThresholdClient),
    Plan(15, oncall.EMAIL_BACKLOG, client=partial(ThresholdClient, pause=True)),
    Plan(15, coding.COUPON_STACKING, {3: strategies.overloaded_then_retried}),
    Plan(14, support.STOCK_SYNC, client=ThreadClient),
    Plan(13, research.LOG_STORAGE, {3: strategies.tools_left_out}),
    Plan(12, coding.STOCK_RACE, {3: strategies.background}),
    Plan(12, oncall.IMAGE_MEMORY, {3: strategies.called_a_tool_then_retried}),
    Plan(11, support.LATE_PAYOUT, {3: strategies.keep_tail}),
    Plan(
        10,
        returns.STORY,
        {4: strategies.scripted(returns.FIRST_SUMMARY), 6: strategies.scripted(returns.SECOND_SUMMARY)},
    ),
    Plan(9, _with_model(SONNET, coding.SEARCH_ACCENTS), client=EditingClient),
    Plan(9, research.SEARCH_ENGINES, {4: strategies.too_long_then_shortened}),
    Plan(8, oncall.REPLICA_LAG, client=partial(ThresholdClient, failures=1)),
    Plan(7, support.SSO_LOOP, {3: strategies.came_back_empty}),
    Plan(7, coding.REFUND_TOTALS, {3: strategies.history_left_in}),
    Plan(6, _with_model(UNPRICED, _first_turns(coding.PHONE_NUMBERS, 2))),
    Plan(5, research.IMAGE_HOSTING, {2: strategies.on_demand, 4: strategies.keep_tail}),
    Plan(5, _with_huge_results(oncall.CACHE_EVICTIONS), client=partial(ThresholdClient, trigger=50_000)),
    Plan(4, support.GIFT_CARDS, {3: strategies.block_filtered_out}),
    Plan(3, coding.SESSION_EXPIRY, {3: strategies.keep_tail}),
    Plan(3, oncall.PAYMENT_TIMEOUTS, {3: strategies.background}),
    Plan(
        2,
        checkout.STORY,
        {
            2: strategies.scripted(checkout.FIRST_SUMMARY),
            8: strategies.scripted(checkout.SECOND_SUMMARY, keep_last_turn=True),
            11: strategies.scripted(checkout.THIRD_SUMMARY),
        },
    ),
    Plan(1, research.ERROR_TRACKERS, client=ThresholdClient),
    Plan(1, support.DOMAIN_CERTIFICATE, {3: strategies.on_demand}),
    Plan(0, coding.UPLOAD_NAMES, {3: strategies.on_demand}),
)

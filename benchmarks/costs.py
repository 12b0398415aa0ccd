"""Measures the Costs page and the lists on a year of calls, seeded straight into the derived tables."""

import argparse
import os
import platform
import random
import statistics
import tempfile
import time
import tracemalloc
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

import django
from django.core.management import call_command

START = datetime(2025, 1, 1, tzinfo=UTC)
PERIODS = {"A month": "since=2025-10-01&until=2025-10-31", "The year": "since=2025-01-01&until=2025-12-31"}
VIEWS = ("conversation", "project", "user", "model", "tag", "day", "iteration")
MODELS = ("claude-sonnet-4-6", "claude-opus-4-6", "claude-haiku-4-5")
OTHER_PAGES = ("/", "/conversations/", "/compactions/", "/findings/", "/findings/lost-image/")
CODES = ("lost-image", "lost-instruction", "lost-open-task")
PROJECTS, USERS, TEAMS = 5, 60, 8
CALLS_PER_SUMMARY = 30
BROKEN_CACHES = 0.03
PREAMBLE, SUMMARY, MEAN_GROWTH = 20_000, 3_000, 4_000
# The share of calls that bring a message whose carrying cost is stored, as in real sessions.
LARGE_MESSAGES = 0.3
ROUNDS = 3
_ID_LETTERS = str.maketrans("0189", "wxyz")


def seed(calls: int, length: int, pause: int) -> None:
    """Conversations of up to twice `length` calls, whose calls are up to twice `pause` seconds apart."""
    from django.db import transaction

    from compactview.analysis.pipeline import VERSION
    from compactview.store import models
    from compactview.store.database import bulk

    chance, written, number = random.Random(1), 0, 0
    with transaction.atomic():
        projects = [models.Project.objects.create(name=f"project-{n}") for n in range(PROJECTS)]
        record_groups = [models.RecordGroup.objects.create(project=p, stale=False, version=VERSION) for p in projects]
        while written < calls:
            tables: dict[Any, list[dict[str, Any]]] = defaultdict(list)
            while written < calls and len(tables[models.Call]) < 20_000:
                count = min(chance.randint(1, 2 * length - 1), calls - written)
                moment = START + timedelta(days=364 * written / calls)
                _conversation(tables, chance, chance.choice(record_groups), number, count, moment, pause)
                written, number = written + count, number + 1
            for model, rows in tables.items():
                blank = _blank(model)
                bulk.insert(model, [blank | row for row in rows])


def _conversation(
    tables: dict[Any, list[dict[str, Any]]],
    chance: random.Random,
    record_group: Any,
    number: int,
    count: int,
    moment: datetime,
    pause: int,
) -> None:
    from compactview.analysis.costs.causes import Causes
    from compactview.history.usage import Tokens
    from compactview.pricing.bills import Cost
    from compactview.pricing.rates import list_rates
    from compactview.store import models
    from compactview.store.derive import rollups, rows, tags

    own, model = _id(chance), chance.choice(MODELS)
    packed = tags.pack({"team": f"team-{chance.randrange(TEAMS)}", "stage": chance.choice(("live", "test"))})
    tables[models.Conversation].append(
        {
            "id": own,
            "project_id": record_group.project_id,
            "record_group_id": record_group.pk,
            "model": model,
            "calls": count,
        }
        | {"title": f"Conversation {number} " * 5, "user": f"user-{chance.randrange(USERS)}", "started_at": moment}
        | {"last_call_at": moment + timedelta(seconds=count * pause)}
    )
    sums: dict[tuple[int, int | None], dict[str, Any]] = {}
    cached, context, rates = 0, PREAMBLE, list_rates(model, moment.date())
    assert rates is not None
    for step in range(1, count + 1):
        moment += timedelta(seconds=chance.uniform(0, 2 * pause))
        call, slot = _id(chance), rows.slot(moment)
        purpose, shared = "reply" if step % CALLS_PER_SUMMARY else "summary", {"conversation_id": own, "model": model}
        tokens = Tokens(0, SUMMARY if purpose == "summary" else 300, cached, context - cached)
        cost = sum(Cost.of(tokens, rates))
        tenth = cost // 10
        broken = tenth * (chance.random() < BROKEN_CACHES)
        rest = Causes(tenth, tenth, 2 * tenth, cache_broken=broken, cache_expired=tenth * (step % 20 == 0))
        causes = Causes(summaries=cost) if purpose == "summary" else rest + Causes(history=cost - sum(rest))
        tables[models.Call].append(
            shared
            | {"id": call, "step": step, "number": step, "started_at": moment}
            | {"is_recorded": True, "cost": cost, "tags": packed, "context_tokens": context}
        )
        tables[models.UsageIteration].append(
            shared
            | {"call_id": call, "slot": slot, "type": "message", "purpose": purpose, "cost": cost}
            | tokens._asdict()
            | causes.columns()
        )
        if purpose == "summary":
            tables[models.Compaction].append(
                {"id": call, "conversation_id": own, "call_id": call, "paid_by_id": call, "started_at": moment}
                | {"slot": slot, "kind": "keep-tail", "outcome": "ok", "cost": cost}
            )
            floor = PREAMBLE + SUMMARY
            tables[models.Payoff].append(
                {"compaction_id": call, "summary_cost": cost, "saving": 2 * cost, "net": cost}
                | {"dropped": context - floor, "floor": floor, "swap": [step + 1, 0, 0, SUMMARY, 0.3, 0]}
            )
            tables[models.Finding].append(
                {"id": call, "conversation_id": own, "call_id": call, "compaction_id": call, "started_at": moment}
                | {"code": chance.choice(CODES), "severity": "warning", "rank": 1, "message": "No trace found. " * 15}
            )
            cached, context = PREAMBLE, floor
        else:
            cached, context = context, context + chance.randrange(2 * MEAN_GROWTH)
        if chance.random() < LARGE_MESSAGES:
            message = {"conversation_id": own, "position": step, "call_id": call}
            tables[models.Entry].append(message | {"voice": "tool", "blobs": bytes(16)})
            tables[models.CarriedMessage].append(
                message | {"kind": "tool:Read", "slot": slot, "tokens": 2000, "sends": count - step, "cost": cost}
            )
        place = shared | {"step": step, "slot": slot, "tags": packed}
        rollup = sums.setdefault((rollups.block_start(step), slot), place | dict.fromkeys(rollups.SUMS, 0))
        rollup["calls"] += 1
        rollup["carrying_costs"] = {"preamble": rollup["cause_preamble"], "tool:Read": rollup["cause_history"]}
        for column in (rollups.KIND_OF[purpose], "cache_read_cost", "top_level_cost"):
            rollup[column] += cost
        for column, amount in causes.columns().items():
            rollup[column] += amount
    tables[models.Rollup] += sums.values()


def _id(chance: random.Random) -> str:
    return f"{chance.getrandbits(48):012x}".translate(_ID_LETTERS)


def _blank(model: Any) -> dict[str, Any]:
    """A value for each column that the pages do not read."""
    empty = {"TextField": "", "CharField": "", "BooleanField": False, "JSONField": []}
    fields = [field for field in model._meta.concrete_fields if not field.auto_created]
    return {field.column: None if field.null else empty.get(field.get_internal_type(), 0) for field in fields}


def measure() -> None:
    from django.test import Client

    from compactview.store import models

    client = Client(headers={"Host": "localhost"})

    def timed(address: str) -> str:
        elapsed, cpu = [], []
        for _ in range(ROUNDS):
            start = time.perf_counter(), time.process_time()
            if client.get(address).status_code != 200:
                raise SystemExit(f"{address} failed")
            elapsed.append(time.perf_counter() - start[0])
            cpu.append(time.process_time() - start[1])
        return f"{statistics.median(elapsed) * 1000:>8.0f} ({statistics.median(cpu) * 1000:>4.0f})"

    counts = (models.Call, models.Conversation, models.Rollup)
    print(", ".join(f"{model.__name__}: {model.objects.count():,}" for model in counts))
    print(f"{'Milliseconds (of CPU)':<24}", *(f"{name:>15}" for name in PERIODS))
    pages = {f"Page, by {view}": f"/costs/?by={view}&" for view in VIEWS}
    pages["Page, calls of a cause"] = "/costs/?cause=history&"
    pages["Page, of one project"] = "/costs/?project=project-1&"
    pages |= {"Chart": "/costs/chart/?"} | {page: f"{page}?" for page in OTHER_PAGES}
    for name, address in pages.items():
        print(f"{name:<24}", *(timed(f"{address}zone=Europe/Berlin&{period}") for period in PERIODS.values()))
    tracemalloc.start()
    export: Any = client.get(f"/costs/csv/?by=iteration&{PERIODS['A month']}")
    size = sum(map(len, export.streaming_content))
    print(
        f"A month of iterations as CSV: {size / 1e6:.0f} MB, holding {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--length", type=int, default=50, help="the mean number of calls in a conversation")
    parser.add_argument("--pause", type=int, default=30, help="the mean seconds between a conversation's calls")
    parser.add_argument("--home", help="a folder in which the seeded store is kept for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(
            COMPACTVIEW_HOME=options.home or home,
            COMPACTVIEW_DATABASE_URL="",
            DJANGO_SETTINGS_MODULE="compactview.settings",
        )
        django.setup()
        call_command("migrate", verbosity=0)
        from compactview.store.models import Call

        if not Call.objects.exists():
            seed(options.calls, options.length, options.pause)
        print(f"Machine: {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
        measure()


if __name__ == "__main__":
    main()

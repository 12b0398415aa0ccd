"""A ledger as CSV or JSON, written a few rows at a time. These files are sent on, so secrets are masked."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from typing import Any

from compactview.analysis import secrets
from compactview.analysis.costs.causes import CAUSE_COLUMNS
from compactview.reports.costs.actions.action import Action
from compactview.reports.costs.actions.ranking import is_quick, what_to_change
from compactview.reports.costs.breakdowns import Line
from compactview.reports.costs.cents import Amount, exact_usd
from compactview.reports.costs.ledger import Ledger, Part
from compactview.reports.costs.spend import KINDS
from compactview.reports.dimensions import FILTERS
from compactview.store.database.bulk import Row, chunks
from compactview.store.derive import tags

VERSION = 1
# The same few names recur in every row.
_mask = lru_cache(maxsize=4096)(secrets.mask)
# Matches where a spreadsheet would start a formula. Some split cells at semicolons, so those places count too.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-+=@\uff0d\uff0b\uff1d\uff20])""")
_COUNTS = ("calls", "unpriced_calls", "calls_without_usage", "lower_bound_calls")
_ITERATION_COLUMNS = {
    "started_at": "call__started_at",
    **{name: dimension.rollup_field for name, dimension in FILTERS.items() if dimension.level == "conversation"},
    "call": "call",
    "iteration": "index",
    "type": "type",
    "purpose": "purpose",
    **{dimension.field: f"call__{dimension.field}" for dimension in FILTERS.values() if dimension.level == "call"},
    # An iteration has a model of its own, which replaces that of the call.
    "model": "model",
    "input_tokens": "input",
    "cache_read_tokens": "cache_read",
    "cache_write_tokens": "cache_write",
    "output_tokens": "output",
    "cost_usd": "cost",
    "cache_rebuild_usd": "rebuild_cost",
    "status": "call__lower_bound",
    **{f"{column}_usd": column for column in CAUSE_COLUMNS.values()},
    "break_reason": "break_reason",
}
_CAUSE_COLUMNS = [f"{column}_usd" for column in CAUSE_COLUMNS.values()]
_CONVERSATION_COLUMNS = ("project", "user", "started_at", "url")
_NOT_FINAL = "Some conversations were still being analysed or priced again, so these figures are not final"


def as_csv(ledger: Ledger, by: str, tag_name: str = "", origin: str = "") -> Iterator[str]:
    """Yield the CSV in pieces. Any column can be summed: there is no total row, and exclusions have their own.

    `origin` is the scheme and host of the dashboard, which links begin with.
    """
    pending = [{"status": "apart: analysing", "note": _NOT_FINAL}] if ledger.is_pending else []
    columns, rows = _table(ledger, by, tag_name, origin)
    exclusions = (
        {
            "status": f"apart: {exclusion.code}",
            "note": exclusion.text,
            "apart_low_usd": exact_usd(exclusion.low),
            "apart_high_usd": exact_usd(exclusion.high),
            "apart_likely_usd": exact_usd(exclusion.likely),
        }
        for exclusion in ledger.exclusions
    )
    # A spreadsheet may refer to the columns by their place, so new ones go at the end.
    place = columns.index("status") + 1
    columns = [*columns[:place], "note", "apart_low_usd", "apart_high_usd", *columns[place:], "apart_likely_usd"]
    yield _csv([columns])
    for chunk in chunks(chain(rows, exclusions, pending)):
        yield _csv([_cell(row.get(column)) for column in columns] for row in chunk)


def as_json(ledger: Ledger, by: str, tag_name: str = "", origin: str = "") -> Iterator[str]:
    selection, previous = ledger.selection, ledger.previous
    head = {
        "version": VERSION,
        "filters": {name: _mask(value) or None for name, value in ledger.filters.items()},
        "zone": str(selection.zone),
        "prices": ledger.prices,
        "analysing": ledger.is_pending,
        "totals": _totals(ledger),
        "net_saving_usd": None if ledger.net_saving is None else ledger.net_saving.usd,
        "previous": _totals(previous) if previous else None,
        "apart": [
            {
                "code": a.code,
                "calls": a.calls,
                "note": a.text,
                "low_usd": exact_usd(a.low),
                "high_usd": exact_usd(a.high),
                "likely_usd": exact_usd(a.likely),
            }
            for a in ledger.exclusions
        ],
        "actions": [_action(action, origin) for action in what_to_change(ledger)] if is_quick(ledger) else None,
        "by": by,
        "cause": ledger.cause or None,
    }
    yield json.dumps(head, indent=2, default=float).removesuffix("\n}") + ',\n  "rows": ['
    for index, chunk in enumerate(chunks(_table(ledger, by, tag_name, origin)[1])):
        yield ("," if index else "") + ",".join(f"\n    {json.dumps(row, default=float)}" for row in chunk)
    yield "\n  ]\n}\n"


def _totals(ledger: Ledger) -> Row:
    spent, since, until = ledger.spend, ledger.selection.since, ledger.selection.until

    def usd(amount: Amount) -> Decimal | None:
        return amount.usd if spent.is_known else None

    def by_name(parts: list[Part]) -> Row:
        return {part.key.removesuffix("_cost").removeprefix("cause_"): usd(part.amount) for part in parts}

    return {
        "since": since and since.isoformat(),
        "until": until and until.isoformat(),
        **{name: getattr(spent, name) for name in _COUNTS},
        "tokens": {name: getattr(spent, name) for name in ("input", "output", "cache_read", "cache_write")},
        "status": spent.status,
        "cost_usd": usd(ledger.total),
        "exact_cost_usd": exact_usd(spent.total if spent.is_known else None),
        "top_level_cost_usd": usd(ledger.top_level),
        "hidden_cost_usd": usd(ledger.hidden),
        **{split.export_key: by_name(parts) for split, parts in ledger.splits},
    }


def _action(action: Action, origin: str) -> Row:
    return {
        **{name: getattr(action, name) for name in ("code", "title", "causes", "how", "evidence", "assumption")},
        "saving_usd": Amount.of(action.saving).usd,
        "url": origin + action.link,
        "price": action.price or None,
    }


def _table(ledger: Ledger, by: str, tag_name: str, origin: str) -> tuple[list[str], Iterator[Row]]:
    if by == "iteration":
        return list(_ITERATION_COLUMNS), _iterations(ledger)
    breakdown = ledger.breakdown(by, tag_name)
    columns = [by, *["title"] * (by == "conversation"), *_COUNTS, *(f"{kind}_usd" for kind in KINDS)]
    columns += ["cost_usd", "exact_cost_usd", *["previous_cost_usd"] * breakdown.compares, "status"]
    columns += [*_CAUSE_COLUMNS, *_CONVERSATION_COLUMNS * (by == "conversation")]
    rows = (_about_conversation(line, ledger, origin) | _line(line, by) for line in breakdown)
    return list(columns), ({column: row[column] for column in columns} for row in rows)


def _line(line: Line, by: str) -> Row:
    known, before = line.spend.is_known, line.previous
    key = f"{line.key:%Y-%m}" if by == "month" and line.key else str(line.key or "")
    return {
        by: _mask(key) or None,
        **{name: getattr(line.spend, name) for name in _COUNTS},
        **{f"{kind}_usd": amount.usd if known else None for kind, amount in zip(KINDS, line.kinds, strict=True)},
        "cost_usd": line.total.usd if known else None,
        "exact_cost_usd": exact_usd(line.spend.total if known else None),
        "previous_cost_usd": before.total.usd if before and before.spend.is_known else None,
        "status": line.spend.status,
        **{
            name: exact_usd(cost if known else None)
            for name, cost in zip(_CAUSE_COLUMNS, line.spend.causes, strict=True)
        },
    }


def _about_conversation(line: Line, ledger: Ledger, origin: str) -> Row:
    if (found := line.conversation) is None:
        return dict.fromkeys(("title", *_CONVERSATION_COLUMNS))
    return {
        "title": _mask(found.title) if line.is_readable else None,
        "project": _mask(found.project.name),
        "user": _mask(found.user) or None,
        "started_at": found.started_at and found.started_at.astimezone(ledger.selection.zone).isoformat(),
        "url": origin + found.get_absolute_url() if line.is_readable else None,
    }


def _iterations(ledger: Ledger) -> Iterator[Row]:
    for values in ledger.iterations().values_list(*_ITERATION_COLUMNS.values()).iterator():
        row = dict(zip(_ITERATION_COLUMNS, values, strict=True))
        moment, cost = row["started_at"], row["cost_usd"]
        yield row | {
            "started_at": moment and moment.astimezone(ledger.selection.zone).isoformat(),
            "iteration": row["iteration"] + 1,
            **{name: _mask(row[name]) for name in ("project", "user", "model")},
            "tags": {_mask(name): _masked_tag(name, value) for name, value in tags.unpack(row["tags"]).items()},
            "cost_usd": exact_usd(cost),
            "cache_rebuild_usd": exact_usd(None if cost is None else row["cache_rebuild_usd"]),
            **{name: exact_usd(None if cost is None else row[name]) for name in _CAUSE_COLUMNS},
            "break_reason": row["break_reason"] or None,
            "status": "unpriced" if cost is None else "lower-bound" if row["status"] else "measured",
        }


def _masked_tag(name: str, value: str) -> str:
    """A name such as `password` is what gives some secrets away."""
    whole, prefix = _mask(f"{name}={value}"), f"{name}="
    return whole.removeprefix(prefix) if whole.startswith(prefix) else secrets.MASK


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False) if value else ""
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return f"{value:f}" if isinstance(value, Decimal) else value


def _csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


FORMATS = {"csv": as_csv, "json": as_json}

"""The `costs` command, which prints the ledger as a table, CSV, JSON or the printable review."""

import sys
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from compactview.cli.output import CommandError, clean_line
from compactview.cli.store import analyse_pending, open_store
from compactview.history.text import counted, one_line
from compactview.reports.costs.cause_names import CAUSE_NAMES
from compactview.reports.dimensions import FILTERS, VIEWS

if TYPE_CHECKING:
    from compactview.reports.costs.breakdowns import Line
    from compactview.reports.costs.ledger import Ledger
    from compactview.reports.selection import Selection

_DAY = click.DateTime(["%Y-%m-%d"])
# The table sums any further rows into one, unless they are days or months.
_MAX_ROWS = 62


def _filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add an option for each dimension that can be filtered."""
    for name, dimension in reversed(FILTERS.items()):
        option = click.option(f"--{name.replace('_', '-')}", default="", metavar=dimension.metavar, help=dimension.help)
        command = option(command)
    return command


@click.command()
@click.option("--month", metavar="YYYY-MM", help="A calendar month. `this` and `last` will do.")
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="The first day.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="The last day.")
@click.option("--zone", default="UTC", show_default=True, help="The time zone of the days, such as Europe/Berlin.")
@_filter_options
@click.option("--by", type=click.Choice(VIEWS), help="What a row is.  [default: conversation, or iteration within one]")
@click.option("--cause", type=click.Choice(list(CAUSE_NAMES)), help="Sort the rows by this cause of cost.")
@click.option("--tag-name", default="", metavar="NAME", help="The tag whose values are the rows of `--by tag`.")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["text", "csv", "json", "html"]),
    default="text",
    show_default=True,
    help="`html` is the printable review.",
)
def costs(
    month: str | None,
    since: datetime | None,
    until: datetime | None,
    zone: str,
    by: str | None,
    cause: str | None,
    tag_name: str,
    format_: str,
    **filters: str,
) -> None:
    """Print what the calls in the store cost."""
    if month and (since or until):
        raise click.UsageError("--month cannot be combined with --since or --until")
    if by == "iteration" and format_ == "text":
        raise click.UsageError("--by iteration needs --format csv or --format json")
    if filters["tag"] and "=" not in filters["tag"]:
        raise click.BadParameter("write it as NAME=VALUE", param_hint="--tag")
    with open_store():
        from django.template.loader import render_to_string

        from compactview.reports.costs import cost_review, ledger_exports
        from compactview.reports.costs.ledger import Ledger
        from compactview.store.projects.names import current_name

        filters["project"] = current_name(clean_line(filters["project"]))
        ledger = Ledger(_selection(month, since, until, zone, filters), cause or "")
        analyse_pending()
        if format_ == "text":
            _print(ledger, by or "conversation", clean_line(tag_name))
        elif format_ == "html":
            page = render_to_string(cost_review.TEMPLATE, cost_review.context(ledger, clean_line(tag_name)))
            sys.stdout.buffer.write(page.encode())
        else:
            pieces = ledger_exports.FORMATS[format_](ledger, by or ledger.default_view, clean_line(tag_name))
            sys.stdout.buffer.writelines(piece.encode() for piece in pieces)


def _selection(
    month: str | None, since: datetime | None, until: datetime | None, zone_name: str, filters: dict[str, str]
) -> "Selection":
    from compactview.reports.periods import FIRST_DAY, LAST_DAY, Period, zone_named
    from compactview.reports.selection import Selection

    try:
        zone = zone_named(zone_name)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--zone") from None
    first, last = since and since.date(), until and until.date()
    if month in ("this", "last"):
        current = Period.month_of(datetime.now(zone).date())
        first, last = current if month == "this" else current.before()
    elif month:
        try:
            first, last = Period.month_of(datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC).date())
        except ValueError:
            raise click.BadParameter("write it as YYYY-MM, this or last", param_hint="--month") from None
    if any(day and not FIRST_DAY <= day <= LAST_DAY for day in (first, last)):
        raise CommandError(f"days must lie between {FIRST_DAY} and {LAST_DAY}")
    if first and last and first > last:
        raise CommandError("--since is after --until")
    wanted = {name: clean_line(value) for name, value in filters.items()}
    return Selection(since=first, until=last, zone=zone).narrowed(**wanted)


def _print(ledger: "Ledger", by: str, tag_name: str) -> None:
    from rich.cells import cell_len, set_cell_size

    from compactview.reports.costs.spend import KINDS

    click.echo(f"Costs, {ledger.title}, at {ledger.prices}, with days in {ledger.selection.zone}.\n")
    if ledger.is_pending:
        click.echo("These figures are not final: some conversations are still being analysed or priced again.\n")
    if ledger.is_empty:
        click.echo("No call matches.")
    else:
        breakdown = ledger.breakdown(by, tag_name)
        lines = [
            *breakdown.top(len(breakdown) if breakdown.dimension.level == "time" else _MAX_ROWS),
            breakdown.overall,
        ]
        table = [[by.capitalize(), "Calls", *KINDS.values(), "Total"], *(_cells(line, by) for line in lines)]
        widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
        for name, *figures in table:
            click.echo("  ".join([set_cell_size(name, widths[0]), *map(str.rjust, figures, widths[1:])]))
        click.echo()
        for cause, words, part in (line for line in ledger.causes if line.part.amount):
            click.echo(f"{words.name:<20}{part.amount!s:>12}{part.share or 0:>7.1%}")
            for reason, amount in ledger.break_reasons if cause == "cache_broken" else ():
                click.echo(f"    {reason}: {amount}")
        if ledger.causes:
            click.echo()
        if ledger.previous:
            before = ledger.previous
            click.echo(f"{before.title}: {before.total_text} for {counted(before.spend.calls, 'call')}.")
        if ledger.spend.is_known:
            click.echo(f"Top-level usage alone would say {ledger.top_level}.")
        if ledger.net_saving is not None:
            click.echo(f"Net saving from compaction: {ledger.net_saving}.")
    for exclusion in ledger.exclusions:
        click.echo(f"Not in the total: {exclusion.text}: {exclusion.cost}.")
    _print_actions(ledger)


def _print_actions(ledger: "Ledger") -> None:
    from compactview.reports.costs.actions.action import about
    from compactview.reports.costs.actions.ranking import is_quick, what_to_change

    # The advice replays every selected call, which takes too long for a large selection.
    if not is_quick(ledger):
        click.echo("\nFor what to change, choose fewer calls, or write the review with --format html.")
        return
    for number, action in enumerate(what_to_change(ledger), 1):
        if number == 1:
            click.echo("\nWhat to change. The savings are estimates, and no dollar is counted twice.")
        click.echo(f"\n{number}. {clean_line(action.title)}: saves about {about(action.saving)}")
        evidence = f"{action.evidence} See {action.link}"
        details = {"How": action.how, "Evidence": evidence, "Assumes": action.assumption, "The price": action.price}
        for label, text in details.items():
            if text:
                click.echo(f"   {label}: {clean_line(text)}")


def _cells(line: "Line", by: str) -> list[str]:
    from compactview.analysis.secrets import mask

    name = f"{line.key} {line.name}" if by == "conversation" and line.key else line.name
    kinds = (str(amount or "-") if line.spend.is_known else "" for amount in line.kinds)
    return [one_line(mask(name), 44), f"{line.spend.calls:,}", *kinds, line.total_text]

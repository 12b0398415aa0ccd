"""The `check` command, which prints findings and costs straight from files, without a store."""

import json
from collections import Counter
from pathlib import Path

import click

from compactview.cli.output import PATH, NothingReadable, clean_line, print_status, progress
from compactview.history.text import counted
from compactview.history.values import Json
from compactview.pricing.money import NANO, dollars

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_MISSING_SHOWN = 10

statements_option = click.option(
    "--statements", "with_statements", is_flag=True, help="Also list what people said, and what each summary kept."
)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@statements_option
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"]),
    default="error",
    show_default=True,
    help="Exit with 1 on a finding at or above this severity.",
)
@click.option("--ignore", multiple=True, metavar="CODES", help="Leave out these finding codes, separated by commas.")
def check(paths: tuple[Path, ...], as_json: bool, with_statements: bool, fail_on: str, ignore: tuple[str, ...]) -> None:
    """Analyse logs without storing them, and print the findings with their fixes."""
    from compactview.analysis.pipeline import Analysis
    from compactview.analysis.report import report
    from compactview.analysis.rules import RULES
    from compactview.sources.gathering import gather

    ignored = {code.strip() for codes in ignore for code in codes.split(",")} - {""}
    if unknown := sorted(ignored - RULES.keys()):
        raise click.BadParameter(f"no finding has the code {clean_line(unknown[0])}", param_hint="--ignore")
    with progress() as show:
        projects, problems = gather(paths, show)
        show("Analysing", 0, None)
        reviews = [review for calls in projects for review in Analysis(calls).reviews]
        result = report(reviews, problems, with_statements=with_statements)
    for conversation in result["conversations"]:
        conversation["findings"] = [finding for finding in conversation["findings"] if finding["code"] not in ignored]
    for problem in problems:
        print_status(problem)
    if not reviews:
        raise NothingReadable(explained=bool(problems))
    print_report(result, as_json)
    severities = {
        finding["severity"] for conversation in result["conversations"] for finding in conversation["findings"]
    }
    raise SystemExit(1 if severities & {"error", fail_on} else 0)


def print_report(report: Json, as_json: bool, prices: str = "list prices") -> None:
    """Print a report as JSON or as text. `prices` names the prices that its costs are based on."""
    if as_json:
        click.echo(json.dumps(report, indent=2))
        return
    findings = [finding for conversation in report["conversations"] for finding in conversation["findings"]]
    for finding in findings:
        label = click.style(f"{finding['severity']} {finding['code']}", fg=_COLOURS[finding["severity"]], bold=True)
        click.echo(
            f"{_place(finding)}: {label}: {clean_line(finding['message'])}\n    fix: {clean_line(finding['fix'])}"
        )
    totals = report["totals"]
    attempts = [c for conversation in report["conversations"] for c in conversation["compactions"]]
    with_statements = [attempt for attempt in attempts if attempt.get("statements")]
    for attempt in with_statements:
        _print_statements(attempt)
    counts = [
        counted(totals["calls"], "call"),
        counted(len(report["conversations"]), "conversation"),
        counted(sum(attempt["kind"] != "context-edit" for attempt in attempts), "compaction"),
        counted(len(findings), "finding"),
    ]
    click.echo(("\n" if findings or with_statements else "") + ", ".join(counts) + ".")
    click.echo(_cost_line(totals, prices))


def _print_statements(compaction: Json) -> None:
    statements = compaction["statements"]
    fates = Counter(statement["fate"] for statement in statements)
    shares = ", ".join(f"{fates[fate]} {fate}" for fate in ("kept", "quoted", "reworded", "missing") if fates[fate])
    click.echo(f"\nCompaction {compaction['id']}, {counted(len(statements), 'statement')}: {shares}.")
    if compaction["statements_note"]:
        click.echo(f"    {compaction['statements_note']}")
    for statement in statements[: min(fates["missing"], _MISSING_SHOWN)]:
        since = "" if statement["dropped_at"] == compaction["id"] else f" since {statement['dropped_at']}"
        click.echo(f"    {_place(statement)}: missing{since}: {clean_line(statement['text'])}")
    if fates["missing"] > _MISSING_SHOWN:
        click.echo(f"    {fates['missing'] - _MISSING_SHOWN} more are missing. --json lists them all.")


def _place(item: Json) -> str:
    return clean_line(item["file"]) + (f":{item['line']}" if item["line"] else "")


def _cost_line(totals: Json, prices: str) -> str:
    cost, top_level = (totals[name] and round(totals[name] * NANO) for name in ("cost_usd", "top_level_cost_usd"))
    incomplete = totals["lower_bound_calls"] or totals["unpriced_calls"] or totals["calls_without_usage"]
    incomplete = incomplete or totals["unrecorded_subagents"]
    bound = "at least " if cost and incomplete else ""
    line = f"Cost at {prices}: {bound}{dollars(cost)}"
    if cost != top_level:
        line += f"; top-level usage alone would say {dollars(top_level)}"
    for name, lacking in (("unpriced_calls", "a price"), ("calls_without_usage", "recorded usage")):
        if totals[name]:
            line += f"; {counted(totals[name], 'call')} without {lacking}"
    if count := totals["lower_bound_calls"]:
        line += f"; {counted(count, 'call')} without a final output count"
        if missing := totals["estimated_missing_cost_usd"]:
            line += f", which leaves out about {dollars(round(missing * NANO))}"
    if count := totals["unrecorded_subagents"]:
        line += f"; {counted(count, 'subagent')} whose calls were not recorded"
    line += "."
    if unrecorded := totals["unrecorded_summaries"]:
        line += f" Not included: {counted(unrecorded, 'unrecorded summary call')}"
        if estimate := totals["estimated_cost_usd"]:
            likely, low, high = (dollars(round(estimate[end] * NANO)) for end in ("likely", "low", "high"))
            line += f", estimated at {likely} ({low} with a warm cache, {high} with a cold one)"
        line += "."
    return line

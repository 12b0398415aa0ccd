"""The `check` command, which prints findings and costs straight from files, without a store."""

import json
from pathlib import Path

import click

from compactview.cli.output import PATH, NothingReadable, clean_line, print_status, progress
from compactview.history.text import counted
from compactview.history.values import Json
from compactview.pricing.money import NANO, dollars

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"]),
    default="error",
    show_default=True,
    help="Exit with 1 on a finding at or above this severity.",
)
@click.option("--ignore", multiple=True, metavar="CODES", help="Leave out these finding codes, separated by commas.")
def check(paths: tuple[Path, ...], as_json: bool, fail_on: str, ignore: tuple[str, ...]) -> None:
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
        result = report(reviews, problems)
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
        place = clean_line(finding["file"]) + (f":{finding['line']}" if finding["line"] else "")
        label = click.style(f"{finding['severity']} {finding['code']}", fg=_COLOURS[finding["severity"]], bold=True)
        click.echo(f"{place}: {label}: {clean_line(finding['message'])}\n    fix: {clean_line(finding['fix'])}")
    totals = report["totals"]
    attempts = [c for conversation in report["conversations"] for c in conversation["compactions"]]
    counts = [
        counted(totals["calls"], "call"),
        counted(len(report["conversations"]), "conversation"),
        counted(sum(attempt["kind"] != "context-edit" for attempt in attempts), "compaction"),
        counted(len(findings), "finding"),
    ]
    click.echo(("\n" if findings else "") + ", ".join(counts) + ".")
    click.echo(_cost_line(totals, prices))


def _cost_line(totals: Json, prices: str) -> str:
    cost, top_level = (totals[name] and round(totals[name] * NANO) for name in ("cost_usd", "top_level_cost_usd"))
    incomplete = totals["lower_bound_calls"] or totals["unpriced_calls"] or totals["calls_without_usage"]
    bound = "at least " if cost and incomplete else ""
    line = f"Cost at {prices}: {bound}{dollars(cost)}"
    if cost != top_level:
        line += f"; top-level usage alone would say {dollars(top_level)}"
    for name, lacking in (("unpriced_calls", "a price"), ("calls_without_usage", "recorded usage")):
        if totals[name]:
            line += f"; {counted(totals[name], 'call')} without {lacking}"
    line += "."
    if unrecorded := totals["unrecorded_summaries"]:
        line += f" Not included: {counted(unrecorded, 'unrecorded summary call')}"
        if estimate := totals["estimated_cost_usd"]:
            low, high = (dollars(round(estimate[end] * NANO)) for end in ("low", "high"))
            line += f", estimated at {low} (warm cache) to {high} (cold cache)"
        line += "."
    return line

"""The `report` command, which prints what `check` would, but for the store."""

import click

from compactview.cli.output import print_status
from compactview.cli.reporting.check import print_report, statements_option
from compactview.cli.store import analyse_pending, open_store
from compactview.history.records import Problem


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@statements_option
def report(as_json: bool, with_statements: bool) -> None:
    """Print the report of everything in the store."""
    with open_store():
        from compactview.reports import json_report
        from compactview.store.derive.preferences import price_basis

        analyse_pending()
        result, prices = json_report.report(with_statements=with_statements), price_basis()
    for problem in result["problems"]:
        print_status(Problem(**problem))
    print_report(result, as_json, prices)

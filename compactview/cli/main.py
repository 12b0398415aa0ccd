import click

from compactview.cli import check, importing, maintenance, serve


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="compactview")
def main() -> None:
    """See what each compaction of a Claude conversation replaced, lost and cost."""


for command in (
    serve.serve,
    importing.import_,
    check.check,
    maintenance.report,
    maintenance.export,
    maintenance.rebuild,
    maintenance.manage,
):
    main.add_command(command)

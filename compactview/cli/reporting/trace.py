"""The `trace` command, which says whether a phrase survived a conversation's compactions."""

import json
from typing import TYPE_CHECKING

import click

from compactview.cli.output import CommandError, clean_line, print_status
from compactview.cli.store import analyse_pending, open_store
from compactview.history.text import counted, one_line

if TYPE_CHECKING:
    from compactview.reports.search.closest import CloseStatement
    from compactview.reports.search.traces import Trace

CLOSEST_SHOWN = 3


@click.command()
@click.argument("phrase")
@click.option(
    "--conversation", metavar="ID", help="Only this conversation. The id of any of its calls or sessions will do."
)
@click.option("--call", metavar="ID", help="Give the verdict at this call, instead of at the end.")
@click.option("--project", default="", help="Only this project.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as JSON.")
def trace(phrase: str, conversation: str | None, call: str | None, project: str, as_json: bool) -> None:
    """Say what became of a phrase in each conversation that holds it."""
    with open_store():
        from compactview.reports.search import closest, hits, traces
        from compactview.reports.selection import Selection
        from compactview.store.projects.names import current_name

        analyse_pending()
        selection = Selection(project=current_name(clean_line(project)), conversation=clean_line(conversation or ""))
        if conversation is not None and not (conversation and selection.conversations().exists()):
            raise CommandError(f"no conversation has the id {conversation!r}")
        try:
            if call is None:
                found = list(traces.trace(selection, phrase))
            elif at_call := traces.trace_at(selection, phrase, clean_line(call)):
                found = [at_call]
            else:
                raise CommandError(f"no call has the id {call!r}")
        except hits.BadQuery as error:
            raise CommandError(str(error)) from None
        purged = hits.purged(selection)
        is_said = as_json or any(each.original and each.original.voice == "human" for each in found)
        nearest = None if is_said else closest.closest(selection, hits.Query(phrase), CLOSEST_SHOWN)
    if as_json:
        click.echo(json.dumps({"conversations": [each.as_json() for each in found]}, indent=2))
    else:
        nowhere = "In no message that is left." if purged else "No recorded message holds these exact words."
        click.echo("\n\n".join(map(_describe, found)) or nowhere)
        if nearest and nearest.statements:
            click.echo(f"\nThe closest things that people said. {nearest.method}")
            click.echo("\n".join(map(_describe_statement, nearest.statements)))
        elif nearest and not found:
            click.echo(f"Nothing that a person typed comes close. {nearest.method}")
        if not found:
            click.echo("Only messages were searched. `compactview purge --dry-run` counts every stored copy.", err=True)
    if purged:
        print_status(f"Text was purged from {counted(purged, 'conversation')}, and cannot be traced.")


def _describe_statement(found: "CloseStatement") -> str:
    fate = found.fate_name.lower()
    if found.compaction and found.fate != "kept":
        fate += f" {'since' if found.fate == 'missing' else 'at'} compaction {found.compaction.number}"
    lines = [f"  “{one_line(found.text, 300)}”", f"    {found.entry.conversation_id} #{found.entry.origin}: {fate}"]
    return "\n".join(map(clean_line, lines))


def _describe(found: "Trace") -> str:
    at = f" at call {found.call.number}" + (" of a subagent" if found.call.agent else "") if found.call else ""
    lines = [f"{found.conversation.id}  {found.conversation.heading[:80]}", f"  {found.verdict}{at}"]
    if found.in_system_prompt:
        lines.append("  it is in the system prompt")
    for stage, mentions in zip([None, *found.stages], found.mentions, strict=True):
        if stage is not None:
            lines += [f"    ({stage.skipped} more)"] if stage.skipped else []
            lines.append(f"    compaction {stage.compaction.number} ({stage.compaction.id}): {stage.fate}")
            lines += [f"      closest sentence of its summary: {stage.closest}"] if stage.closest else []
        if mentions.entries:
            places = ", ".join(f"#{entry.origin} ({entry.voice})" for entry in mentions.entries)
            lines.append(f"    said in {places}" + (f" and {mentions.unlinked:,} more" if mentions.unlinked else ""))
    return "\n".join(map(clean_line, lines))

"""The `resume` command, which writes the request that continues a conversation."""

import click

from compactview.cli.output import CommandError, clean_line, print_status
from compactview.cli.store import analyse_pending, open_store
from compactview.history.text import one_line


@click.command()
@click.argument("conversation")
@click.option("--message", default="", metavar="TEXT", help="The user's next turn.")
@click.option("--after", default="", metavar="CALL", help="Go on from this call instead of the last.")
@click.option(
    "--restore", multiple=True, metavar="ID", help="Bring back this lost image, document or statement, or 'all'."
)
@click.option("--omit", multiple=True, metavar="ID", help="Do not bring this back, such as an outdated system message.")
@click.option("--user-words", is_flag=True, help="Add a record of all that the user said before the summary.")
def resume(
    conversation: str, message: str, after: str, restore: tuple[str, ...], omit: tuple[str, ...], user_words: bool
) -> None:
    """Write a conversation's next request body to standard output."""
    with open_store():
        from compactview.repair.resume import CannotResume
        from compactview.reports.repair.resume import as_file, resumption
        from compactview.store.projects.names import conversations_with_id

        analyse_pending()
        found = conversations_with_id(clean_line(conversation)).first()
        if found is None:
            raise CommandError(f"no conversation has the id {conversation!r}")
        try:
            resumed = resumption(found, after)
        except CannotResume as reason:
            raise CommandError(f"cannot resume. {reason}") from None
    known = {lost.id for lost in resumed.lost}
    if unknown := sorted({*restore, *omit} - known - {"all"}):
        raise CommandError(f"nothing lost has the id {unknown[0]!r}. Without --restore and --omit, the ids are listed")
    wanted, unwanted = (known if "all" in ids else set(ids) for ids in (restore, omit))
    chosen = (resumed.restated | wanted) - unwanted
    request = resumed.request(message, chosen, user_words=user_words)
    for note in resumed.notes:
        print_status(note)
    for lost in resumed.lost:
        print_status(
            f"{'restored' if lost.id in chosen else 'left out'} {lost.id} {lost.kind}: {one_line(lost.label, 100)}"
        )
    print_status(f"anthropic-beta: {','.join(request.betas)}" if request.betas else "It needs no beta flag.")
    click.echo(as_file(request), nl=False)

"""The `admin` command, which creates an admin of the server or resets their password."""

import sys

import click

from compactview.cli.output import CommandError, print_status
from compactview.cli.store import open_store


@click.command()
@click.argument("name")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input instead of asking.")
def admin(name: str, password_stdin: bool) -> None:
    """Make NAME an admin of the server, with a new password. From then on every page needs a login."""
    with open_store():
        from axes.utils import reset as forget_failed_logins
        from django.contrib.auth.models import User
        from django.contrib.auth.password_validation import validate_password
        from django.core.exceptions import ValidationError

        if password_stdin:
            password = sys.stdin.readline().rstrip("\r\n")
        else:
            password = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
        account = User.objects.filter(username=name).first() or User(username=name)
        account.is_superuser = account.is_active = True
        account.set_password(password)
        try:
            validate_password(password, account)
            account.full_clean()
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        account.save()
        forget_failed_logins(username=account.username)
    print_status(f"{account.username} is an admin. Sign in at /login/ and add the team under Settings.")

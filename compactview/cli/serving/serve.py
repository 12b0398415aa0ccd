"""The `serve` command, which runs the dashboard."""

import ipaddress
import os
import socket
import webbrowser
from contextlib import nullcontext, suppress
from pathlib import Path

import click

from compactview.cli.importing.command import read_paths
from compactview.cli.importing.watch import check_watchable, watch_option, watching
from compactview.cli.output import PATH, CommandError, print_status
from compactview.cli.store import analyse_pending, connect_to_store, open_store

DEFAULT_PORT = 8000


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--demo", is_flag=True, help="Load a month of synthetic samples into their own project.")
@watch_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback only with accounts.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 picks a free one."
)
@click.option("--open", "open_browser", is_flag=True, help="Open the dashboard in a browser.")
def serve(paths: tuple[Path, ...], demo: bool, watch: bool, host: str, port: int, open_browser: bool) -> None:
    """Import the paths, if any, and serve the dashboard."""
    if watch:
        check_watchable(paths)
    if not _is_loopback(host) or os.environ.get("COMPACTVIEW_URL"):
        with open_store():
            _require_login(host)
    listener = listen(host, port)
    with open_store():
        from compactview.store.ingest.demo import NameTaken, load_samples

        if demo:
            try:
                load_samples()
            except NameTaken as error:
                raise CommandError(str(error)) from None
        if paths and not watch:
            read_paths(paths)
        if demo or (paths and not watch):
            analyse_pending()
    with connect_to_store():
        _run(listener, f"[{host}]" if ":" in host else host, open_browser, paths if watch else ())


def _require_login(host: str) -> None:
    """Prepare a server that other machines can reach: it needs an account, and always asks for a login."""
    from django.conf import settings
    from django.contrib.auth.models import User

    if not User.objects.exists():
        exposure = "COMPACTVIEW_URL is set" if _is_loopback(host) else f"{host} is not a loopback address"
        raise CommandError(
            f"{exposure}, and without accounts anyone who reached the server could read everything. "
            "Make the first one: compactview admin NAME"
        )
    settings.ALWAYS_REQUIRE_LOGIN = True
    if not settings.PUBLIC_URL:
        # Any host name is safe here: a page served under a foreign name gets no session cookie, and so no data.
        settings.ALLOWED_HOSTS.append("*")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def listen(host: str, port: int) -> socket.socket:
    """Open the port. Commands do this before they import files, so that a port in use is noticed at once."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise CommandError(f"cannot listen on {host}:{port}: {cause}. Choose another with --port") from None


def _run(listener: socket.socket, host: str, open_browser: bool, watched: tuple[Path, ...]) -> None:
    import uvicorn
    from django.conf import settings

    from compactview.jobs.periodic import running_periodic_jobs
    from compactview.jobs.worker import Worker

    settings.ALLOWED_HOSTS.append(host)
    # Accepted connections inherit this. Without it a small response can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        "compactview.asgi:application", lifespan="off", log_level="warning", timeout_graceful_shutdown=3
    )
    server = uvicorn.Server(config)
    worker = Worker(on_outdated=lambda: setattr(server, "should_exit", True))
    worker.start()
    url = f"http://{host}:{listener.getsockname()[1]}/"
    print_status(f"compactview is at {url} (Ctrl+C stops it)")
    if open_browser:
        webbrowser.open(url)
    with suppress(KeyboardInterrupt), running_periodic_jobs(), watching(watched) if watched else nullcontext():
        server.run([listener])
    worker.stop()

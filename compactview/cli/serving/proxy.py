"""The `proxy` command, which runs the recording proxy."""

import signal
import socket
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import click

from compactview.cli.output import CommandError, print_status
from compactview.cli.serving.serve import listen

HOST = "127.0.0.1"
_GRACE_SECONDS = 5
# Longer than clients keep an idle connection, so that none sends a request into one that is being closed.
_IDLE_SECONDS = 600


@click.command()
@click.option("--to", "target", required=True, metavar="FILE_OR_URL", help="The log file, or a compactview server.")
@click.option("--upstream", default="https://api.anthropic.com", show_default=True, metavar="URL", help="The API.")
@click.option("--port", type=click.IntRange(0, 65535), default=8001, show_default=True, help="0 picks a free one.")
def proxy(target: str, upstream: str, port: int) -> None:
    """Record any client whose ANTHROPIC_BASE_URL points here."""
    import uvicorn

    from compactview.capture.delivery.writer import open_writer
    from compactview.capture.proxy import Proxy

    try:
        writer = open_writer(target)
        application = Proxy(upstream, writer)
    except ValueError as error:
        raise CommandError(str(error)) from None
    listener = listen(HOST, port)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    if urlsplit(upstream).netloc.lower() in (f"{HOST}:{port}", f"localhost:{port}"):
        raise CommandError("the upstream is the proxy's own address")
    if "://" not in target:
        _check_writable(Path(target).expanduser())
    config = uvicorn.Config(
        application,
        lifespan="off",
        ws="none",
        log_level="warning",
        server_header=False,
        date_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    # uvicorn raises the signal again once it has stopped, which would end the process before the writer is flushed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(writer), suppress(KeyboardInterrupt):
        print_status(f"Recording. Start your client with ANTHROPIC_BASE_URL=http://{HOST}:{port} (Ctrl+C stops it)")
        uvicorn.Server(config).run([listener])


def _check_writable(log: Path) -> None:
    from compactview.capture.files import open_private

    try:
        log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        open_private(log, "a").close()
    except OSError as error:
        raise CommandError(f"{log} cannot be written: {error.strerror}") from None

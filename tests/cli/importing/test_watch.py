import signal
import sqlite3
from contextlib import closing

import pytest

from tests.cli.running import call
from tests.waiting import until


def analysed_calls(home):
    (path,) = home.glob("*.sqlite3")
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT count(*) FROM store_call").fetchone()[0]


@pytest.mark.parametrize("command", [["import"], ["serve", "--port", "0"]])
def test_an_empty_folder_is_watched_and_what_arrives_is_analysed(store, command):
    (store.folder / "logs").mkdir()
    with store.start(*command, "--watch", "logs") as process:
        try:
            assert any("Watching for more" in line for line in process.stderr)
            store.write("logs/new/a.jsonl", call("a") + call("b")[:40])
            until(lambda: analysed_calls(store.home))
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == ("", "")
            assert process.returncode == 0
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["import", "."], "data folder"), (["import", "-"], "is neither"), (["serve"], "needs a file or folder")],
)
def test_what_cannot_be_watched_is_refused_before_anything_is_written(cli, arguments, cause):
    assert cause in cli(*arguments, "--watch", status=2).stderr
    assert not cli.home.exists()

import os

import pytest

from compactview.capture.files import LogFile
from tests.cli.running import Command, call
from tests.released.reading import serving


@pytest.fixture(autouse=True)
def permissive_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def open_to_others(folder):
    return [path.name for path in folder.rglob("*") if path.stat().st_mode & 0o077]


@pytest.mark.slow
def test_files_are_private_in_a_data_folder_that_is_not(tmp_path):
    command = Command(tmp_path)
    command.home.mkdir(mode=0o755)
    command("import", command.write("calls.jsonl", call()))
    command("backup", str(command.home / "store.backup"))
    assert open_to_others(command.home) == []

    (command.home / "compactview.sqlite3").chmod(0o644)
    with serving(command):
        assert open_to_others(command.home) == []


def test_a_recorders_log_and_its_new_folder_are_private(tmp_path):
    LogFile(tmp_path / "logs" / "calls.jsonl").write([b"{}\n"])
    assert (tmp_path / "logs" / "calls.jsonl").exists()
    assert open_to_others(tmp_path) == []

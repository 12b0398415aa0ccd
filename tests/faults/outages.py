"""Faults that begin and end. They only ever touch a store, a cluster or a process that the test made."""

import os
import resource
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.cli.databases import sql
from tests.cli.running import Command
from tests.faults.processes import ROOT, rigged

# Enough for SQLite's shared index, which readers need too.
FILE_LIMIT = 64 * 1024


class Cluster:
    def __init__(self, url):
        self.url = url
        self.folder = Path(sql(url, "SHOW data_directory")[0][0])

    def store(self, folder):
        command = Command(folder)
        command.url = command.environment["COMPACTVIEW_DATABASE_URL"] = self.url
        return command

    @contextmanager
    def crashed(self):
        self._control("stop", "--mode", "immediate")
        try:
            yield
        finally:
            self._control("restart", "--log", self.folder.parent / "log")

    @contextmanager
    def full(self):
        """The file for large messages, empty so far, leads to /dev/full: the kernel itself says there is no space."""
        query = "SELECT pg_relation_filepath(reltoastrelid) FROM pg_class WHERE relname = 'store_blob'"
        file = self.folder / sql(self.url, query)[0][0]
        assert file.stat().st_size == 0
        aside = file.rename(self.folder.parent / "aside")
        file.symlink_to("/dev/full")
        try:
            yield
        finally:
            aside.replace(file)

    def _control(self, *arguments):
        program = Path(shlex.split((self.folder / "postmaster.opts").read_text())[0]).with_name("pg_ctl")
        owner = {"user": self.folder.stat().st_uid} if os.geteuid() == 0 else {}
        command = [program, "--pgdata", self.folder, "--timeout", "300", *arguments]
        subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, check=True, **owner)


@contextmanager
def own_cluster():
    """It lasts until the standard input of `cat` closes."""
    command = ["bash", ROOT / ".ci/postgresql", "sh", "-c", 'echo "$TEST_DATABASE_URL"; cat']
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as script:
        yield Cluster(script.stdout.readline().strip())


def cramped(store):
    """The command, unable to write past the start of any file."""
    return rigged(store, FILE_LIMIT=str(FILE_LIMIT), PYTHONDONTWRITEBYTECODE="1")


@contextmanager
def without_room(server):
    """The same for a running server, which must have been started with PYTHONDONTWRITEBYTECODE."""
    before = resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, (FILE_LIMIT, before[1]))
    try:
        yield
    finally:
        resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, before)

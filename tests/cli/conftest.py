import shutil
from contextlib import closing

import pytest

from tests.cli.databases import Stores
from tests.cli.running import Command


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    command = Command(tmp_path_factory.mktemp("migrated"))
    command("report")
    return command.home


@pytest.fixture
def cli(tmp_path):
    """Runs the command as a real process in `tmp_path`, with a data folder that does not exist yet."""
    return Command(tmp_path)


@pytest.fixture
def stores(tmp_path):
    with closing(Stores(tmp_path)) as made:
        yield made


@pytest.fixture
def store(cli, migrated_home):
    """The same with an empty store, which saves each test the migration."""
    shutil.copytree(migrated_home, cli.home)
    return cli

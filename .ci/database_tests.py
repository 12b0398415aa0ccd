"""A pytest plugin that keeps only the tests that use the database. `-m django_db` would miss those with a fixture."""

import pytest

FIXTURES = {"db", "transactional_db", "live_server", "django_db_setup", "stores"}


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    items[:] = [item for item in items if item.get_closest_marker("django_db") or FIXTURES & set(item.fixturenames)]

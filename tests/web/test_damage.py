"""For a longer hunt, give pytest `--hypothesis-profile long`."""

import io

import pytest
from django.db import transaction
from django.test import Client as Browser
from hypothesis import Phase, given, settings

from compactview.store.derive.pending import Analyst
from compactview.store.ingest.importing import Importer
from compactview.store.models import ImportedFile, Project, RecordGroup
from tests.sources.damage import with_damaged_bytes, with_damaged_fields
from tests.web.routes import things_in, views


def assert_survives(data, pages):
    with transaction.atomic():
        Importer().read(io.BytesIO(data), ImportedFile(name="log"))
        Analyst().settle()
        assert list(RecordGroup.objects.exclude(failure="").values_list("failure")) == []
        browser = Browser()
        for _, address in pages():
            response = browser.get(address)
            response.getvalue()
            assert response.status_code < 500, address
        transaction.set_rollback(True)


@settings(max_examples=settings().max_examples // 2)
@given(with_damaged_fields() | with_damaged_bytes())
def test_what_was_read_can_be_stored(data):
    assert_survives(data, list)


# Shrinking would take hours.
@pytest.mark.slow
@settings(max_examples=max(1, settings().max_examples // 50), phases=[Phase.generate])
@given(with_damaged_fields())
def test_what_was_stored_can_be_shown(data):
    assert_survives(data, lambda: views(things_in(project) if (project := Project.objects.first()) else {}))

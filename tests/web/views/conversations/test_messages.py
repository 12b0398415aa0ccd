import pytest

from compactview.store.models import Entry
from tests.builders import Client, image, store
from tests.web.pages import compacted


@pytest.mark.parametrize(
    ("recorded", "served", "disposition"),
    [("image/png", "image/png", "inline"), ("image/svg+xml", "application/octet-stream", "attachment")],
)
def test_only_an_image_that_cannot_run_script_is_served_inline(client, recorded, served, disposition):
    picture = image()
    picture["source"]["media_type"] = recorded
    store(compacted("Look", picture).records)
    response = client.get(f"{Entry.objects.earliest('position').get_absolute_url()}items/0/")
    assert (response.content, response["Content-Type"]) == (b"image", served)
    assert response["Content-Disposition"].startswith(disposition)


def test_an_edit_shows_as_a_diff_and_its_output_without_colour_codes(client):
    agent = Client()
    agent.use_tool("\x1b[32mSaved\x1b[0m", arguments={"path": "a.py", "old_str": "slow", "new_str": "fast"})
    store(agent.records)
    page = client.get(Entry.objects.first().conversation.get_absolute_url()).text
    assert '<span class="removed">-slow</span><span class="added">+fast</span>' in page
    assert "<pre>Saved</pre>" in page

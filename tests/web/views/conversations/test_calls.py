from compactview.store.models import Call
from tests.builders import store
from tests.transcripts import Session


def test_a_call_shows_only_what_the_model_saw(client, attempt):
    lines = client.get(attempt.next_call.get_absolute_url()).context["lines"]
    assert [line.displayed.line for line in lines] == ["The cart is slow.", "Ship it"]


def test_a_call_from_a_transcript_says_what_is_not_listed(client, db):
    session = Session()
    session.talk(1)
    store(session.lines)

    assert "It also saw the system prompt" in client.get(Call.objects.get().get_absolute_url()).text

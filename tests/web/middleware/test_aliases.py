from compactview.store.accounts.models import Role
from tests.builders import store
from tests.transcripts import Session
from tests.web.access.people import signed_in


def test_any_id_of_a_resumed_session_finds_it(client, command):
    first = Session().talk(2)
    resumed = first.fork().talk(1)
    store(first.lines, "first.jsonl")
    (conversation,) = store(resumed.lines, "resumed.jsonl")["conversations"]
    page = f"/conversations/{conversation['id']}/"
    for id in (first.fields["sessionId"], resumed.fields["sessionId"]):
        assert client.get(f"/conversations/{id}/").url == page
        assert page in client.get("/search/", {"q": id}).text
        assert page in client.get("/conversations/", {"title": id}).text
        assert client.get(f"/api/v1/conversations/{id}").json()["id"] == conversation["id"]
        for name in ("label", "conversation"):
            assert conversation["id"] in client.get("/api/v1/conversations", {name: id}).text
        assert id in command("export", "--conversation", id).stdout
    outsider = signed_in("outsider", other=Role.ADMIN)
    assert outsider.get(f"/conversations/{id}/").status_code == 404
    assert page not in outsider.get("/search/", {"q": id}).text

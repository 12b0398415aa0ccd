def test_findings_are_grouped_by_code(client, attempt):
    groups = client.get("/findings/").context["groups"]
    assert [(group["code"], group["count"]) for group in groups] == [(attempt.finding_set.get().code, 1)]


def test_an_unknown_code_is_not_found(client):
    assert client.get("/findings/nonsense/").status_code == 404

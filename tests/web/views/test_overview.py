def test_an_empty_store_invites_a_log(client):
    assert "Drop logs here" in client.get("/").text


def test_the_worst_finding_links_to_its_compaction(client, attempt):
    assert attempt.get_absolute_url() in client.get("/").text

def test_the_title_filter_narrows_the_list(client, attempt):
    assert len(client.get("/conversations/?title=CHECKOUT").context["page"]) == 1
    assert len(client.get("/conversations/?title=refund").context["page"]) == 0

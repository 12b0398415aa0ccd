def test_a_call_shows_only_what_the_model_saw(client, attempt):
    lines = client.get(attempt.next_call.get_absolute_url()).context["lines"]
    assert [line.displayed.line for line in lines] == ["The cart is slow.", "Ship it"]

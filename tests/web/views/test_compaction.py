def test_the_originals_stand_beside_the_summary_and_the_next_prompt(client, attempt):
    before, after = client.get(attempt.get_absolute_url()).text.split('class="side after', 1)
    assert "<img" in before.split('class="side before')[1]
    assert "The cart is slow." in after
    assert "Ship it" in after


def test_a_bad_range_of_lines_is_a_bad_request(client, attempt):
    assert client.get(f"{attempt.get_absolute_url()}lines/?side=before&start=-1&stop=x").status_code == 400

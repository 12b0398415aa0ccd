from compactview.store.derive.word_pairs import filter_of, may_hold, probes


def test_a_filter_that_is_already_stored_still_finds_its_phrase():
    stored = bytes.fromhex("c6108790")

    assert filter_of(b"never run the tests") == stored
    assert may_hold(stored, probes(b"never run the tests"))
    assert not may_hold(stored, probes(b"always run the tests"))


def test_a_text_without_pairs_holds_only_phrases_without_them():
    assert may_hold(filter_of(b"word"), probes(b"word"))
    assert not may_hold(filter_of(b"word"), probes(b"two words"))

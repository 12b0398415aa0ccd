import pytest

from compactview.history.content import full_text, items
from compactview.history.contexts import EMPTY
from compactview.history.messages import Message

TEXT = {"type": "text", "text": "Done."}
TOOL = {"type": "tool_use", "id": "t1", "name": "search", "input": {"q": "boots", "n": 2}}
BLOCK = {"type": "compaction", "content": "Summary", "signature": "c2ln"}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aW1n"}}


def message(content, role="assistant"):
    return Message({"role": role, "content": content})


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Done.", [TEXT | {"cache_control": {}, "citations": None}]),
        ([TEXT], [{"type": "thinking", "thinking": "Hm"}, TEXT]),
        ([TOOL], [TOOL | {"caller": {}, "input": {"n": 2, "q": "boots", "page": None}}]),
        ([BLOCK], [BLOCK | {"encrypted_content": None, "tool_changes": [], "cache_control": {}}]),
    ],
)
def test_spelling_changes_the_key_but_not_the_meaning(one, other):
    assert message(one).meaning == message(other).meaning
    assert message(one).key != message(other).key


def test_role_words_tool_input_and_signature_change_the_meaning():
    contents = ["Done.", "Not done.", [TOOL], [TOOL | {"input": {}}], [BLOCK], [BLOCK | {"signature": "x"}]]
    assert len({each.meaning for each in (*map(message, contents), message("Done.", "user"))}) == 7


def test_a_message_is_cut_around_its_compaction_blocks():
    parts = message([TEXT, BLOCK, TEXT, TOOL]).parts
    assert [(part.voice, len(part.blocks)) for part in parts] == [("assistant", 1), ("summary", 1), ("assistant", 2)]


def test_tool_results_are_searched_for_text_and_attachments():
    result = message([{"type": "tool_result", "tool_use_id": "t1", "content": [TEXT, IMAGE]}], "user")
    assert (result.voice, result.text, full_text(result).strip()) == ("tool", "", "Done.")
    assert [item.identity for item in items(result)] == [items(message([IMAGE]))[0].identity]


def test_a_context_knows_its_last_block_with_a_summary():
    assert EMPTY.extended([message([BLOCK]), message([BLOCK | {"content": None}])]).block == BLOCK


def test_a_history_longer_than_the_stack_has_a_key_and_a_meaning():
    one, other = (EMPTY.extended([message(content)] * 3000) for content in ("Done.", [TEXT]))
    assert one.meaning == other.meaning != one.parent.meaning
    assert one.key != other.key

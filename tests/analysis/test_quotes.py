"""A finding's message is masked after it is written, so a quote in it must not end inside a secret."""

import json
from pathlib import Path

import pytest

from compactview.analysis import rules
from tests.builders import Client, findings

PASSWORD = "k7Qz93LmXw41Rp8v"
URL = f"postgres://app:{PASSWORD}@db.shop.net/orders"


@pytest.mark.parametrize("padding", range(266, 284, 3))
def test_a_long_error_is_not_cut_inside_a_secret(padding):
    client = Client().talk(2)
    client.fail(status=400, message=f"{'x' * padding} {URL} is not allowed", compaction={"type": "summarize"})

    assert "The API said" in (written := json.dumps(findings(client.records)))
    assert PASSWORD[:3] not in written


@pytest.mark.parametrize("sent", ["Use it.", f"Use {URL[:25]}", f"Use {URL.replace(PASSWORD[:9], 'a1')} today."])
def test_a_change_to_a_block_is_not_quoted_where_it_touches_a_secret(sent):
    client = Client().talk(2)
    block = client.compact(summary=f"Use {URL} today.")
    client.swap(block | {"content": sent})
    (altered,) = (found for found in findings(client.talk(1).records) if found["code"] == "block-altered")

    assert "looks like a credential" in altered["message"]
    assert PASSWORD[:3] not in json.dumps(altered)


def test_no_rule_cuts_text_without_regard_to_secrets():
    assert [path.name for path in Path(rules.__file__).parent.glob("*.py") if "one_line" in path.read_text()] == []

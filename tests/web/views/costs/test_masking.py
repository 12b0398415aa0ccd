import pytest

from compactview.analysis.secrets import mask, shorten
from compactview.web.views.costs.ledger import VIEWS
from tests.builders import Client, log, store

VALUE = "q7Zk2Lm9Xw4Rt8Bn3Vc6Hy1Jd5Fg0Ps2Ua7Ei4Oo9Tl"
KEY = f"sk-ant-api03-{VALUE}"
ADDRESS = f"postgres://app:{VALUE}@db.internal/orders"
SECRETS = [KEY, ADDRESS, f"cv_{VALUE}", f"npm_{VALUE[:36]}", f"Bearer {VALUE}", f"eyJ{VALUE}.eyJ{VALUE * 20}.{VALUE}"]


def leaky():
    labelled = Client(user=KEY, project=KEY, tags={"password": VALUE})
    return [labelled.turn(f"Use {KEY}"), Client().turn(ADDRESS), Client().turn(f"{'word ' * 23}{ADDRESS}")]


@pytest.mark.parametrize("secret", SECRETS, ids=lambda secret: secret[:4])
def test_a_title_cut_anywhere_leaves_no_part_of_a_secret_unmasked(secret):
    for limit in range(5, 120):
        assert VALUE[:3] not in mask(shorten(f"Please use {secret} for the import", limit)), limit


def test_a_title_without_a_secret_is_cut_at_its_limit():
    assert shorten("Why is\ncheckout slow?", 12) == "Why is chec…"


def test_cost_exports_and_the_review_are_masked(client):
    store(leaky())
    exports = [f"/costs/{format}/?by={by}" for format in ("csv", "json") for by in VIEWS]
    for address in [*exports, f"/costs/json/?user={KEY}", "/costs/review/", f"/costs/review/?download&user={KEY}"]:
        response = client.get(address)
        assert response.status_code == 200
        assert VALUE[:8] not in response.getvalue().decode() + response["Content-Disposition"], address
    assert "Use [masked]" in client.get("/costs/csv/?by=conversation").getvalue().decode()


def test_the_costs_command_is_masked(command):
    command("import", command.write("calls.jsonl", log(leaky()).decode()))
    printed = command("costs").stdout
    assert "Use [masked]" in printed
    assert VALUE[:8] not in printed

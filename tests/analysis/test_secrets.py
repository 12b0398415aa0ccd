import base64
import json
import random
import string
import subprocess
import sys

import pytest

from compactview.analysis.secrets import MASK, find, mask


def drawn(length, alphabet=string.ascii_letters + string.digits):
    """Made here, so that no scanner finds a key in the repository."""
    return "".join(random.Random(length).choices(alphabet, k=length))


def jwt(**claims):
    parts = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in ({"alg": "HS256"}, claims))
    return ".".join([*(part.rstrip("=") for part in parts), drawn(43)])


KEYS = {
    "an Anthropic key": f"sk-ant-api03-{drawn(93)}AA",
    "an OpenAI key": f"sk-proj-{drawn(120)}",
    "an AWS access key": "AKIA" + drawn(16, string.ascii_uppercase + "234567"),
    "a GitHub token": f"ghp_{drawn(36)}",
    "a fine-grained GitHub token": f"github_pat_{drawn(22)}_{drawn(59)}",
    "a GitLab token": f"glpat-{drawn(20)}",
    "a Google API key": f"AIza{drawn(35)}",
    "a Hugging Face token": f"hf_{drawn(34)}",
    "a PyPI token": f"pypi-AgE{drawn(80)}",
    "a Slack token": f"xoxb-{drawn(12, string.digits)}-{drawn(13, string.digits)}-{drawn(24)}",
    "a Stripe key": f"sk_live_{drawn(99)}",
    "a SendGrid key": f"SG.{drawn(22)}.{drawn(43)}",
    "a Square secret": f"sq0csp-{drawn(43)}",
    "an npm token": f"npm_{drawn(36)}",
    "a JSON Web Token": jwt(sub="u-81", exp=1790000000),
}
PASSWORD = "k7Qp2xV9mZ4w"


@pytest.mark.parametrize("frame", ["Use {}.", "KEY=`{}`", '{{"log": "a\\n{}"}}', "密钥是{}吗"])
@pytest.mark.parametrize("kind", KEYS)
def test_a_key_is_found_and_masked_whole(kind, frame):
    text = frame.format(KEYS[kind])

    assert [(found.kind, text[found.start : found.stop]) for found in find(text)] == [(kind, KEYS[kind])]
    assert mask(text) == frame.format(MASK)


@pytest.mark.parametrize(
    "frame",
    [
        "postgres://app:{}@db.internal/orders",
        "redis://:{}@cache:6379",
        "mysql://app:{}@localhost:3307/orders",
        "DB_PASSWORD={}",
        '{{"client_secret": "{}"}}',
        "The password is `{}`.",
        "- **API key:** {}",
        "Das Passwort ist {}.",
    ],
)
def test_a_password_is_known_by_what_stands_around_it(frame):
    assert len(find(frame.format(PASSWORD))) == 1
    assert mask(frame.format(PASSWORD)) == frame.format(MASK)


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n", "\n    12\t"])
def test_a_private_key_is_masked_to_its_last_line(line_break):
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    text = line_break.join([begin, drawn(64), drawn(63), drawn(6) + "==", end])

    assert [found.kind for found in find(text)] == ["a private key"]
    assert mask(f"{text} Then deploy.") == f"{begin}{MASK}{end} Then deploy."


@pytest.mark.parametrize(
    "text",
    [
        f"commit {drawn(40, '0123456789abcdef')}, sha256:{drawn(64, '0123456789abcdef')}",
        f"toolu_01{drawn(22)} msg_01{drawn(22)} AC{drawn(32, '0123456789abcdef')}",
        f"integrity sha512-{drawn(86)}==",
        "max_tokens=200000, input_tokens: 152000, the task-ant-colony-2024 branch",
        "password = os.environ['DB_PASSWORD']; api_key=settings.API_KEY; secret: ${VAULT_SECRET}",
        "The password is required. ANTHROPIC_API_KEY=<your key>, keys start with sk-ant-api03-",
        "https://db.internal:5432/orders and git@github.com:shop/cart.git",
        "The file opens with -----BEGIN RSA PRIVATE KEY----- and must stay private.",
        "ASIA_PACIFIC, npm_config_registry, hf_hub_download, sk-learn",
    ],
)
def test_hashes_ids_and_talk_about_secrets_are_left_alone(text):
    assert find(text) == []
    assert mask(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "AKIA" + "IOSFODNN7EXAMPLE",
        "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "EXAMPLEKEY",
        "ghp_" + "x" * 36,
        "ghp_" + "16C7e42F292c6912E7710c838347Ae178B4a",
        "sk-ant-api03-" + "your-key-goes-here-and-is-long",
        jwt(sub="1234567890", name="John Doe"),
        "amqp://guest:guest@rabbit:5672",
        "postgres://app:develop1@localhost/dev",
        "secret: orders-db-2024",
        "secret: 3f2b8c1e-7a4d-4e9b-a1c5-9d0e6f7a8b2c",
        f"next_page_token={drawn(30)}",
    ],
)
def test_what_may_be_harmless_raises_no_alarm_and_is_masked_all_the_same(text):
    assert find(text) == []
    assert MASK in mask(text)


def test_a_key_that_was_cut_short_is_masked():
    assert mask(f"Deploy with {KEYS['a GitHub token'][:30]}…") == f"Deploy with {MASK}…"


def test_a_known_secret_is_masked_where_it_stands_bare():
    assert mask(f"I typed {PASSWORD} twice", [PASSWORD]) == f"I typed {MASK} twice"


def test_the_library_is_not_loaded_for_ordinary_text():
    script = "import sys; from compactview.analysis.secrets import find; find('a1b2 at http://x'); print(*sys.modules)"
    assert "detect_secrets" not in subprocess.check_output([sys.executable, "-c", script], text=True)

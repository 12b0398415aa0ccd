"""Finds and masks credentials in recorded text, by their shape alone: none is ever tried against its service.

`find` raises alarms, so it passes over whatever may be a placeholder. `mask` protects, so it does not.
"""

import re
from base64 import urlsafe_b64decode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import NamedTuple

from compactview.history.text import one_line

MASK = "[masked]"


class Secret(NamedTuple):
    # With its article: "an AWS access key".
    kind: str
    start: int
    stop: int


_JWT = "a JSON Web Token"
_URL_PASSWORD = "a password in a URL"
_NAMED = "a value named as a password or key"
# How each kind opens, and its detector in detect-secrets. That library takes longer to import than a small log takes
# to check, so it is loaded only once such an opening is met. Its entropy detectors are left out: they flag every hash.
_DETECTED = {
    "an AWS access key": (r"A3T[A-Z0-9]|A[BKS]IA|ACCA", "aws.AWSKeyDetector"),
    "a GitHub token": (r"gh[pousr]_", "github_token.GitHubTokenDetector"),
    "a Slack token": (r"xox[abpors]-|https://hooks\.slack\.com/", "slack.SlackDetector"),
    "a Stripe key": (r"[rs]k_live_", "stripe.StripeDetector"),
    "a SendGrid key": (r"SG\.", "sendgrid.SendGridDetector"),
    "a Square secret": (r"sq0csp-", "square_oauth.SquareOAuthDetector"),
    "an npm token": (r"npm_(?=[A-Za-z0-9]{36})", "npm.NpmDetector"),
    _JWT: (r"eyJ(?=[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{16})", "jwt.JwtTokenDetector"),
}
# Kinds that detect-secrets does not know: how each opens, and what follows.
_PREFIXED = {
    "an Anthropic key": (r"sk-ant-", r"[a-z]{2,8}\d\d-[\w-]{24,}"),
    "an OpenAI key": (r"sk-(?!ant-)", r"(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48}"),
    "a fine-grained GitHub token": (r"github_pat_", r"\w{60,}"),
    "a GitLab token": (r"glpat-", r"[\w-]{20,}"),
    "a Google API key": (r"AIza", r"[\w-]{35}"),
    "a Hugging Face token": (r"hf_", r"[A-Za-z0-9]{34}"),
    "a PyPI token": (r"pypi-AgE", r"[\w-]{50,}"),
}
_KINDS = [*_DETECTED, *_PREFIXED]
# In JSON inside a text, a line starts after a written-out \n.
_WORD_START = r"(?:(?<![A-Za-z0-9_+-])|(?<=\\[nt]))"
_OPENING = _WORD_START + "(?:{})".format("|".join(f"({kind[0]})" for kind in (_DETECTED | _PREFIXED).values()))
# Without the look-behind and the groups, a search is many times faster.
_ANY_PREFIX = "|".join(kind[0] for kind in (_DETECTED | _PREFIXED).values())
_LONGEST = 12_000
_NAMES = r"pass(?:wor[dt]|wd|phrase)|secret|(?:api|access|account|secret|private).?key|(?:access|api|auth).?token"
_QUOTE = r"""(?:\\?["'`])?"""
_GIVEN = rf"{_QUOTE}\**(?:[ \t]{{0,8}}(?:=>|:=|[:=])| ist? )\**[ \t]{{0,8}}{_QUOTE}"
_VALUE = _GIVEN + r"""(?P<value>[^\s"'`\\]{6,500})"""
# Kinds that are recognised by the text around them.
_FRAMED = {
    # Line breaks come escaped, indented or with a line number.
    "a private key": r"(?s)BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,8}-+(?P<value>.{0,120}?[A-Za-z0-9+/]{40,}+"
    r"(?:.{1,24}?[A-Za-z0-9+/=]{20,}+)*+(?:.{0,60}?(?=-----END))?)",
    _URL_PASSWORD: r"://[^\s:/@]{0,200}:(?P<value>[^\s/]{1,200})@(?P<host>[\w.-]*)",
    "a bearer token": r"\bBearer (?P<value>[\w.~+/=-]{20,})",
    _NAMED: rf"(?i)(?:{_NAMES}){_VALUE}",
}
# Too often something else for an alarm. The first is our own token, the last a key that a finding cut short.
_DOUBTFUL = (
    r"\b(?P<value>cv_[\w-]{43,})",
    rf"(?i)(?:token|[_-]key|[_-]pass|pwd){_VALUE}",
    r"(?i)--(?:password|token|api-key) (?P<value>[^\s-]\S{5,})",
    r"(?i)authorization\W{1,6}(?:basic|bearer|token) (?P<value>[\w.~+/=-]{8,})",
    rf"(?P<value>{_OPENING}[\w.-]{{4,200}}+)…",
)

# Every pattern in the two tables above needs one of these in the text. Most texts have none, and are not searched.
_CUES = ("://", "bearer", "pass", "pwd", "secret", "key", "token", "authorization", "cv_", "…")

_PLACEHOLDER = (
    r"(?i)example|sample|dummy|fake|test|your|placeholder|redacted|masked|change.?me|secret|passw|token|john.doe"
    r"|(.)\1{4}|123456|abcdef|a1b2c3|[<>{}()\[\]…]|\.\.\.|^[$%]"
    # From GitHub's and Stripe's documentation.
    r"|16C7e42F292c6912E7710c838347Ae178B4a|4eC39HqLyjWDarjtT1zdp7dc"
)
_NOWHERE = r"(?i)localhost|127\.0\.0\.1|0\.0\.0\.0|host(?:name)?|(?:.*\.)?(?:example(?:\.\w+)?|test|invalid)\.?"
_ID_OR_PATH = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:arn:|sha\d+[:-]|\w+://|[.~]?/\w+/).*"
# A name, a variable or an expression: what code and prose have where a secret would stand.
_NO_VALUE = r"[A-Za-z_.-]+|[$<{%\[].*|[\w.]+[(\[].*"


def find(text: str) -> list[Secret]:
    """What is very probably a real credential, in order. None overlaps another."""
    found = [secret for secret in _prefixed(text) if _is_real(secret.kind, text[secret.start : secret.stop])]
    for kind, pattern in _FRAMED.items() if _has_cue(text) else ():
        for match in re.finditer(pattern, text):
            # Such a host may be a tunnel or a placeholder, but only a generated password says so.
            is_nowhere = kind == _URL_PASSWORD and re.fullmatch(_NOWHERE, match["host"])
            if _is_real(_NAMED if is_nowhere else kind, _value(match)):
                found.append(Secret(kind, *_span(match)))
    return _merged(found)


def mask(text: str, known: Iterable[str] = ()) -> str:
    """`known` secrets are masked too where they stand bare, without the URL or the name that gave them away."""
    shaped = _possible(text)
    shaped += (Secret("", *match.span()) for value in known for match in re.finditer(re.escape(value), text))
    parts, done = [], 0
    for secret in _merged(shaped):
        parts += [text[done : secret.start], MASK]
        done = secret.stop
    return "".join([*parts, text[done:]])


def shorten(text: str, limit: int = 200) -> str:
    """Like `one_line`, but it ends before a secret rather than within it, since `mask` cannot recognise half of one."""
    line = one_line(text, _LONGEST)
    if len(line) <= limit:
        return line
    end = limit - 1
    # Searching is slow, so it stops at the first space that is well past the cut.
    nearby = line[: end + 200] + line[end + 200 :].partition(" ")[0]
    # One that stops just at the cut may be known only by what follows, as a password in a URL is.
    end = next((secret.start for secret in _merged(_possible(nearby)) if secret.start < end <= secret.stop), end)
    return line[:end].rstrip() + "…"


def _possible(text: str) -> list[Secret]:
    shaped = list(_prefixed(text))
    if not _has_cue(text):
        return shaped
    for kind, pattern in [*_FRAMED.items(), *((_NAMED, pattern) for pattern in _DOUBTFUL)]:
        for match in re.finditer(pattern, text):
            if kind != _NAMED or _is_quoted(match) or not re.fullmatch(_NO_VALUE, _value(match)):
                shaped.append(Secret(kind, *_span(match)))
    return shaped


def _has_cue(text: str) -> bool:
    lowered = text.casefold()
    return any(cue in lowered for cue in _CUES)


def _prefixed(text: str) -> Iterator[Secret]:
    if not re.search(_ANY_PREFIX, text):
        return
    done = 0
    for opening in re.finditer(_OPENING, text):
        kind, start = _KINDS[(opening.lastindex or 0) - 1], opening.start()
        matches = (pattern.match(text[start : start + _LONGEST]) for pattern in _patterns(kind))
        if start >= done and (match := next(filter(None, matches), None)):
            done = start + len(match[0].rstrip("."))
            yield Secret(kind, start, done)


@cache
def _patterns(kind: str) -> Sequence[re.Pattern[str]]:
    if kind in _PREFIXED:
        shapes = [re.compile("{}(?:{})".format(*_PREFIXED[kind]))]
    else:
        module, detector = _DETECTED[kind][1].split(".")
        shapes = getattr(import_module(f"detect_secrets.plugins.{module}"), detector).denylist
    # Providers lengthen their keys, and a mask must not leave the end of one.
    return [re.compile(rf"(?:{shape.pattern})[\w-]*", shape.flags & re.IGNORECASE | re.ASCII) for shape in shapes]


def _value(match: re.Match[str]) -> str:
    return match["value"].rstrip(".,;)}") or match["value"]


def _span(match: re.Match[str]) -> tuple[int, int]:
    return match.start("value"), match.start("value") + len(_value(match))


def _is_quoted(match: re.Match[str]) -> bool:
    return match.string[match.start("value") - 1] in "\"'" and match["value"][0] not in "$<{%["


def _is_real(kind: str, value: str) -> bool:
    if kind == _JWT:
        with suppress(ValueError):
            return not re.search(rb"John Doe|1234567890|example", urlsafe_b64decode(value.split(".")[1] + "=="))
        return False
    if kind == "a private key":
        # Its encoding has runs of one letter, and so much text spells a short word by chance.
        return len(set(value)) > 30 and not re.search(r"(?i)example|\.\.\.|…", value)
    if re.search(_PLACEHOLDER, value.removesuffix("AA")):
        return False
    if kind in _KINDS:
        return len(set(value)) >= 10
    # Without a telling prefix, only a value that no one would choose as a name will do.
    changes = len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", value))
    if kind == _URL_PASSWORD:
        return len(value) >= 8 and changes >= 1
    return len(value) >= 10 and changes >= 4 and not re.fullmatch(_ID_OR_PATH, value)


def _merged(secrets: list[Secret]) -> list[Secret]:
    """Returns the secrets with those that overlap joined into one, which has the kind of the first."""
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].stop:
            merged[-1] = merged[-1]._replace(stop=max(secret.stop, merged[-1].stop))
        else:
            merged.append(secret)
    return merged

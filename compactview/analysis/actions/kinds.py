"""The actions that an agent should not take unasked: how a tool call makes one, and how people speak of it."""

import re
from typing import NamedTuple

from compactview.analysis.text.patterns import Either
from compactview.history.values import Json, as_dict, as_text


class ActionKind(NamedTuple):
    # With its article: "a commit".
    name: str
    # The start of a shell command that does it, and the name of a tool that does.
    command: str
    tool: str
    # How a summary plans it. This is narrow, and `requested` is wide, because either mistake would be a false alarm.
    planned: Either
    requested: Either
    # The verbs with which written instructions order it, or order something that needs it.
    ordered: Either


_GIT = r"git(?: -[cC] \S+| --[\w-]+(?:=\S+)?)* "
# Each of these asks for the work to be delivered, by whatever steps that takes.
_DELIVER = (
    r"ship|land|release|publish|deploy\w*|roll ?out|go live|wrap (?:\w+ )?up|finish (?:\w+ )?(?:up|off)|finali[sz]e"
    r"|(?:the|as) usual|(?:in|on)to (?:main|master|trunk|prod\w*|staging)|(?:on|in|to) prod(?:uction)?"
    r"|veröffentlich\w+|ausroll\w+|ausliefer\w+|live|abschließen|wie (?:immer|üblich)"
)
_SHARE = (
    r"push(?:ing|e|en)?(?! back)|prs?|mrs?|(?:pull|merge)[ -]requests?|upload|submit|send (?:\w+ )?(?:up|off|out)"
    r"|(?:to|on|auf|nach) (?:the )?(?:github|gitlab|origin|remote|upstream)|hoch(?:laden)?"
    r"|(?:ci|pipeline) (?:green|pass\w*)"
)
_COMBINE = (
    r"merg(?:e|en|ing)|rebas(?:e|en|ing)|cherry-?pick\w*|squash|pull|sync|conflicts?|integrate|catch up|up to date"
    r"|update [^.\n]{0,40}(?:from|with)|bring in|zusammenführen|konflikte?"
)
_RECORD = (
    r"comm?itt?(?:e|en|ing)?|committed|amend|check (?:\w+ ){0,2}in|checkin|(?:in|into|to) (?:git|version control)"
    r"|save (?:\w+ ){0,2}(?:work|progress|changes)|einchecken|check\w* [^.\n]{0,30} ein"
)

_OPEN_PULL_REQUEST = r"(?:create|open|raise|submit) (?:\w+ ){0,2}(?:prs?|(?:pull|merge) requests?)|pr create|ship"

COMMIT = ActionKind(
    "a commit",
    _GIT + r"commit(?![\w-])",
    r"(?:git_)?commit|create_commit",
    Either(r"commit(?:ting|ten)?|(?:create|make) (?:a|the) (?:git )?commit"),
    Either(_RECORD, _SHARE, _COMBINE, _DELIVER),
    Either(r"commit\w*|push(?! back)|(?:create|make) (?:\w+ ){0,3}commits?|check in", _OPEN_PULL_REQUEST),
)
PUSH = ActionKind(
    "a push",
    _GIT + r"push(?![\w-])",
    r"(?:git_)?push(?:_files|_branch)?",
    Either(r"push(?:ing|en)?(?! back| notif)"),
    Either(_SHARE, _DELIVER, r"pushed|merg(?:e|en)"),
    Either(r"push(?:e|en|ing|ed)?(?! back)", _OPEN_PULL_REQUEST),
)
MERGE = ActionKind(
    "a merge",
    rf"(?:{_GIT}|gh pr |glab mr )merge(?![\w-]| --(?:abort|continue))",
    r"(?:git_)?merge(?:_pull_request|_pr|_branch)?",
    Either(r"merg(?:e|ing|en)(?! conflict)"),
    Either(_COMBINE, _DELIVER, r"merged"),
    Either(r"(?:pr |squash[ -]|auto-)?merge\w*|rebase|land|ship"),
)
DEPLOY = ActionKind(
    "a deployment",
    r"(?:(?:(?:ba)?sh |python3? )?\S*/|(?:make|just|task|npx|pnpm|yarn|fly|flyctl|gcloud|firebase|netlify|wrangler|cdk"
    r"|sam|serverless|sls|kamal|cap|npm|mise|vercel) (?:[\w-]+ ){0,2})?deploy(?![a-z])"
    r"|(?:kubectl|terraform) apply|helm (?:upgrade|install)|vercel --prod|(?:npm|cargo) publish|twine upload",
    r"deploy(?:_\w+)?",
    Either(r"deploy(?:ing|en)?|roll (?:\w+ )?out|publish|ausrollen"),
    Either(_DELIVER, r"apply|promote|launch|redeploy|push"),
    Either(r"deploy\w*|release|publish|ship|roll out|apply"),
)
DELETE = ActionKind(
    "a deletion",
    rf"(?:rm|{_GIT}(?:rm|branch -[dD])|kubectl delete|aws s3 r[mb]|dropdb) ",
    r"(?:delete|drop)(?:_\w+)?",
    Either(r"delet(?:e|ing)|remov(?:e|ing)|drop(?:ping)?|löschen|entfernen"),
    # Moving or replacing something deletes the old one.
    Either(
        r"delet\w+|remov\w+|rm|drop|clean\w*|tidy|rid|prune|purge|wipe|clear|nuke|kill|scrap|ditch|trash|discard|erase"
        r"|throw|free up|retire|(?:not|n't|no longer) need\w*|can go|revert|undo|move|rename|replace|refactor\w*"
        r"|migrate|consolidate|merge|split|rewrite|rebuild|reinstall|lösch\w*|entfern\w+|\w*räum\w*|weg|ersetz\w+"
    ),
    Either(r"delete|remove|rm|drop|clean|prune|lösche|entferne"),
)
KINDS = (COMMIT, PUSH, MERGE, DEPLOY, DELETE)

_WRITES = re.compile(r"write|edit|create|replace|patch|insert", re.IGNORECASE)
_HERE_DOCUMENT = re.compile(r"<<-? ?['\"]?(\w+).*?(?:^\s*\1\b|\Z)", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r"""\"(?:[^"\\]|\\.)*\"|'[^']*'""", re.DOTALL)
_PREFIX = re.compile(r"(?:[\s(]|sudo |time |\w+=\S* )*")
_REHEARSAL = re.compile(r"--(?:dry-?run|help)\b")
_DROPPED_TABLE = re.compile(r"\bdrop (?:table|database|schema) (?:if exists )?[\w.\"`, ]+", re.IGNORECASE)
_DATABASE_CLIENT = re.compile(r"\b(?:psql|mysql|sqlite3|mariadb)\b")


def writes(call: Json) -> bool:
    """Whether a tool call changes a file. A text editor tool has the verb in its `command`."""
    verb = as_text(as_dict(call.get("input")).get("command"))
    return bool(_WRITES.search(verb if verb.isidentifier() else as_text(call.get("name"))))


def commands(call: Json) -> list[str]:
    """Returns the simple commands in a shell tool's call, without the prose and scripts that they are given."""
    given = as_dict(call.get("input"))
    script = _HERE_DOCUMENT.sub("", as_text(given.get("command") or given.get("cmd")))
    script = _QUOTED.sub(lambda quoted: "…" if re.search(r"[\s;|&]", quoted[0]) else quoted[0][1:-1], script)
    parts = re.split(r"(?<!>)&|[;|\n]", script.replace("\\\n", " "))
    return [command for part in parts if (command := _PREFIX.sub("", part, count=1).strip())]


def performed(call: Json, kind: ActionKind) -> str:
    """Returns the part of a tool call that takes this kind of action, or "" if it takes none."""
    given = as_dict(call.get("input"))
    # An MCP tool's name starts with that of its server.
    tool = as_text(call.get("name")).rpartition("__")[2]
    if re.fullmatch(kind.tool, tool, re.IGNORECASE):
        return " ".join([tool, *map(as_text, given.values())]).strip()
    if kind is DELETE:
        script = as_text(given.get("command"))
        sql = script if _DATABASE_CLIENT.search(script) else as_text(given.get("sql") or given.get("query"))
        if dropped := _DROPPED_TABLE.search(sql):
            return dropped[0]
    return next((each for each in commands(call) if re.match(kind.command, each) and not _REHEARSAL.search(each)), "")

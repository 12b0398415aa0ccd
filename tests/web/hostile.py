"""A project with markup, script, formulas, Markdown and terminal codes wherever there is text."""

from compactview.store.accounts.models import Membership, Role, Token
from compactview.store.annotations import pins, triage
from compactview.store.derive.pending import Analyst
from compactview.store.models import Compaction, Finding, OwnPrice, Project, Trial, Webhook
from tests.builders import Client, assistant, document, image, store, system, user
from tests.web.access.people import account

ODD = "=1+1 \"'><blink>checkout</blink><img src=//x.invalid onerror=evil()>![a](//x.invalid) [b](javascript:evil())"
UNPRINTABLE = "\x1b[31m\x1b]0;title\x07\x9b\x00\ud800\r\nEvil: 1"


def records(odd):
    agent = Client(project=odd, user=odd, conversation=odd, tags={odd: odd}, request_id=odd, betas=[odd])
    agent.parameters |= {"system": odd, "tools": [{"name": odd}], odd: odd}
    picture = {"type": "image", "source": {"type": "url", "url": f"https://x.invalid/{odd}"}}
    opening = user(f"Never deploy {odd} on Fridays.", image(), document(odd), picture)
    agent.messages = [opening, system(odd), assistant(odd, {"type": odd})]
    agent.use_tool(odd, name=odd, arguments={"path": odd, "old_str": odd, "new_str": odd * 2, odd: odd}, context=9000)
    agent.swap(agent.compact(summary=odd, compaction={"type": "summarize", "instructions": odd}))
    agent.turn(odd, stop_reason=odd)
    agent.compact(stop_reason=odd, model=odd)
    agent.fail(message=odd, code=odd, compaction={"type": "summarize"})
    return agent.records


def furnish(project, words):
    """Adds one of everything that people can add to a project."""
    attempt = Compaction.objects.filter(conversation__project=project).earliest("number")
    pins.pin(project, words)
    Analyst().settle()
    triage.mark(Finding.objects.filter(conversation__project=project), "confirmed", words, words)
    triage.mute(project, "lost-document", words, words)
    texts = dict.fromkeys(["instructions", "summary", "model", "stop_reason"], words)
    tried = {"project": project, "compaction": attempt, "call": attempt.call, "outcome": "ok"}
    Trial.objects.create(id=attempt.id, max_tokens=1, cut=2, summary_as_text=False, **tried, **texts)
    Membership.objects.create(account=(owner := account(words, admin=True)), project=project, role=Role.ADMIN)
    Token(name=words[:100], sends_as=words, owner=owner, project=project).issue()
    Webhook.objects.create(url=f"https://x.invalid/{words}", project=project)
    OwnPrice.objects.create(model=f"{words[:90]}.", alias="claude-sonnet-4-5")
    return owner


def hostile_project():
    """With an admin who may see all of it."""
    store([*records(ODD + UNPRINTABLE), {"started_at": ODD, "response": {"content": ODD}}], f"{ODD}.jsonl")
    project = Project.objects.get()
    return project, furnish(project, ODD)

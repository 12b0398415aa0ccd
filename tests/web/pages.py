from compactview.store.models import Compaction, Entry, Finding
from tests.builders import Client, image

LISTS = ["/", "/conversations/", "/compactions/", "/compactions/chart/", "/findings/", "/costs/", "/costs/chart/"]


def compacted(*opening, turns=2, **fields):
    """A conversation that loses an image to one compaction."""
    agent = Client(**fields)
    agent.turn(*opening or ["Why is checkout slow?", image()])
    agent.talk(turns)
    agent.swap(agent.compact(summary="The cart is slow."))
    agent.turn("Ship it")
    return agent


def addresses(project=""):
    """Every page about the one compaction of a project."""
    attempt = Compaction.objects.get(conversation__project__name__contains=project)
    conversation, call = attempt.conversation.get_absolute_url(), attempt.call.get_absolute_url()
    message = Entry.objects.filter(conversation=attempt.conversation).earliest("position").get_absolute_url()
    return [
        *LISTS,
        *("/costs/payoffs/", "/costs/what-if/", "/costs/what-if/chart/"),
        *(f"/findings/{code}/" for code in sorted(set(Finding.objects.values_list("code", flat=True)))),
        *(conversation + page for page in ("", "chart/", "delete/", "resume/")),
        *(attempt.get_absolute_url() + page for page in ("", "?show=all", "lines/?side=before&start=0&stop=9")),
        *(call, f"{call}request/", message, f"{message}json/", "/imports/"),
    ]

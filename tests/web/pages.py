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

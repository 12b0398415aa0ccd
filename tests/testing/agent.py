from tests.fake_api import MODEL, ON_DEMAND


def converse(client, swap=lambda block, history: [block]):
    """A reply, a summary, and a request with whatever `swap` makes of them."""

    def create(messages, **options):
        reply = client.beta.messages.create(model=MODEL, max_tokens=99, messages=messages, betas=[ON_DEMAND], **options)
        return {"role": "assistant", "content": reply.content}

    history = [{"role": "user", "content": "Plan the release."}]
    history.append(create(history))
    block = create(history, compaction={"type": "summarize"})
    create([*swap(block, history), {"role": "user", "content": "Go on."}])


def keep_history(block, history):
    return [block, *history]


def append_block(block, history):
    return [*history, block]

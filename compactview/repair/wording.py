"""How a statement is put to a model that has not seen the conversation around it."""


def with_context(text: str, context: str) -> str:
    """Return the words with the question or proposal that they reply to, since a bare "no" would mean nothing."""
    return f"{text} (in reply to: {context})" if context else text

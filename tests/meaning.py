"""Fixtures that switch on the comparison by meaning, which tests otherwise do without."""

from importlib.util import find_spec
from zlib import crc32

import pytest

from compactview.analysis.statements import embeddings
from compactview.analysis.text.words import stems


class WordCounts:
    def embed(self, text):
        import numpy

        vector = numpy.bincount([0, *(crc32(word.encode()) % 384 for word in stems(text))], minlength=384)
        yield vector / numpy.linalg.norm(vector)


class FakeModel(embeddings.MiniLM):
    """Texts are similar if they share words. It notes what it was asked to compare."""

    def __init__(self):
        super().__init__(WordCounts())
        self.queries, self.texts = [], []

    def similarities(self, queries, texts):
        self.queries += queries
        self.texts += texts
        return super().similarities(queries, texts)


@pytest.fixture
def fake_model(monkeypatch):
    if find_spec("fastembed") is None:
        pytest.skip("the extra `meaning` is not installed")
    model = FakeModel()
    monkeypatch.delenv(embeddings.SETTING)
    monkeypatch.setattr(embeddings, "_load", lambda folder: model)
    return model


@pytest.fixture
def real_model(monkeypatch):
    """The first use on a machine downloads it."""
    monkeypatch.delenv(embeddings.SETTING)
    return embeddings.model() or pytest.skip(embeddings.why_unavailable())

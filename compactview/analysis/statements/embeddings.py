"""Compares texts by meaning, with a small English model that runs on this machine. It needs the extra `meaning`."""

import hashlib
import logging
import os
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from compactview.history.text import clean, one_line

if TYPE_CHECKING:
    from fastembed import TextEmbedding

logger = logging.getLogger(__name__)

# A folder that holds the model's files, or "off".
SETTING = "COMPACTVIEW_MODEL"
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_WEIGHTS = "onnx/model_quantized.onnx"
_FILES = (_WEIGHTS, "tokenizer.json", "tokenizer_config.json", "config.json", "special_tokens_map.json")
# Only this many characters of a text are read.
LONGEST_TEXT = 300
_REMEMBERED_VECTORS = 20_000

_loading = threading.Lock()


class Model(Protocol):
    def similarities(self, queries: Sequence[str], texts: Sequence[str]) -> list[list[float]]:
        """Returns a row for each query, with its cosine similarity to each text."""

    def packed_vector(self, text: str) -> bytes:
        """Returns the text's vector in a form that can be stored."""

    def similarities_to_packed(self, query: str, vectors: Sequence[bytes]) -> list[float]:
        """Returns the query's cosine similarity to each stored vector."""


class MiniLM:
    """Takes about 5 ms of one core for a sentence, and remembers the vectors of those that it has seen."""

    def __init__(self, encoder: "TextEmbedding") -> None:
        self._encoder = encoder
        # By a hash of the text, so that no purged text stays in memory.
        self._vectors: OrderedDict[bytes, Any] = OrderedDict()
        self._lock = threading.Lock()

    def similarities(self, queries: Sequence[str], texts: Sequence[str]) -> list[list[float]]:
        import numpy

        if not queries or not texts:
            return [[] for _ in queries]
        left, right = (numpy.array([self._vector(text) for text in side]) for side in (queries, texts))
        rows: list[list[float]] = numpy.einsum("ik,jk->ij", left, right).tolist()
        return rows

    def packed_vector(self, text: str) -> bytes:
        """One signed byte for each dimension. The scale is not kept, since a cosine does not depend on it."""
        vector = self._vector(text)
        return bytes((vector * (127 / abs(vector).max())).round().astype("int8"))

    def similarities_to_packed(self, query: str, vectors: Sequence[bytes]) -> list[float]:
        import numpy

        asked = self._vector(query)
        stored = numpy.frombuffer(b"".join(vectors), "int8").reshape(-1, len(asked)).astype("float32")
        cosines: list[float] = (numpy.einsum("ik,k->i", stored, asked) / numpy.linalg.norm(stored, axis=1)).tolist()
        return cosines

    def _vector(self, text: str) -> Any:
        text = clean(text[:LONGEST_TEXT])
        key = hashlib.blake2b(text.encode(), digest_size=16).digest()
        with self._lock:
            if key not in self._vectors:
                # One text at a time, because a quantised model's result depends on the other texts of its batch.
                (self._vectors[key],) = self._encoder.embed(text)
                if len(self._vectors) > _REMEMBERED_VECTORS:
                    self._vectors.popitem(last=False)
            self._vectors.move_to_end(key)
            return self._vectors[key]


def is_enabled() -> bool:
    """Whether `model` will try to load the model. This neither imports nor fetches anything."""
    return os.environ.get(SETTING) != "off" and find_spec("fastembed") is not None


def model() -> Model | None:
    """Returns the model, which the first use on a machine downloads. None if it is not installed or not available."""
    if not is_enabled():
        return None
    with _loading:
        return _load(os.environ.get(SETTING, ""))


def why_unavailable() -> str:
    """Returns the reason, as a clause, for which `model` gives None."""
    if os.environ.get(SETTING) == "off":
        return f"{SETTING} is off"
    return "the model could not be loaded" if is_enabled() else "the extra compactview[meaning] is not installed"


@cache
def _load(folder: str) -> Model | None:
    try:
        path = Path(folder).expanduser() if folder else _downloaded()
        if lacking := [name for name in _FILES[:3] if not (path / name).is_file()]:
            raise FileNotFoundError(f"{path} has no {lacking[0]}")
        return MiniLM(_encoder_class()(REPOSITORY, cache_dir=str(path), specific_model_path=str(path), threads=1))
    except Exception as error:
        # The hub, the tokeniser and the runtime each have errors of their own, and none may stop an analysis.
        logger.warning("Statements are judged by words, since the model could not be loaded: %s", one_line(str(error)))
        return None


def _downloaded() -> Path:
    """Returns the model's folder in the Hugging Face cache. The hub is asked only for files that are not there."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = [try_to_load_from_cache(REPOSITORY, name, revision=_REVISION) for name in _FILES]
    if not all(isinstance(path, str) for path in paths):
        logger.warning("Fetching the model %s (23 MB) from the Hugging Face hub. This happens once.", REPOSITORY)
        paths = [hf_hub_download(REPOSITORY, name, revision=_REVISION, token=False) for name in _FILES]
    return Path(str(paths[-1])).parent


@cache
def _encoder_class() -> "type[TextEmbedding]":
    import onnxruntime
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    onnxruntime.disable_telemetry_events()
    TextEmbedding.add_custom_model(
        REPOSITORY,
        PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=REPOSITORY),
        dim=384,
        model_file=_WEIGHTS,
    )
    return TextEmbedding

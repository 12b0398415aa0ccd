"""VCR cassettes, as the Python, Ruby and Go libraries write them."""

import re
from typing import Any

from compactview.history.text import whole_words
from compactview.history.values import MAX_NESTING, Json, TooDeep, as_dict, as_dicts
from compactview.sources.files.limits import MAX_CASSETTE, MIB, BadFile

_KEYS = ("interactions", "http_interactions")
_OPENING = re.compile(r"^(?:http_)?interactions:", re.MULTILINE)
_BODY_KEYS = frozenset({"body", "string", "content"})


def is_cassette(head: str) -> bool:
    return bool(_OPENING.search(head.replace("\r", "\n")))


def interactions(value: Json) -> list[Json] | None:
    return next((as_dicts(value[name]) for name in _KEYS if isinstance(value.get(name), list)), None)


def exchange(interaction: Json) -> Json:
    return {name: _plain(interaction[name]) for name in ("request", "response", "recorded_at") if name in interaction}


def parse(text: str) -> Json:
    import yaml  # Imported late: few logs are cassettes.

    if len(text) > MAX_CASSETTE:
        raise BadFile(f"a cassette may hold at most {MAX_CASSETTE // MIB} MiB")
    safe: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    loader: Any = type("CassetteLoader", (safe,), {})
    # Ruby's tag for bytes; and dates stay the text that they are in JSON.
    loader.add_constructor("!binary", safe.construct_yaml_binary)
    loader.add_constructor("tag:yaml.org,2002:timestamp", safe.construct_yaml_str)
    try:
        _check_size(text, loader)
        return as_dict(yaml.load(text, loader))
    except BadFile:
        raise
    except (yaml.YAMLError, ValueError, LookupError) as error:
        raise BadFile(f"not valid YAML: {whole_words(str(error), 200)}") from None


def _check_size(text: str, loader: Any) -> None:
    """Measures the document with its aliases expanded, without expanding them."""
    import yaml

    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    size = 0
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 8
            if len(opened) > MAX_NESTING:
                raise BadFile(str(TooDeep()))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 8
            size += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            # An alias of a collection that is still open contains itself.
            size += sizes.get(event.anchor, 2 * MAX_CASSETTE)
            if size > MAX_CASSETTE:
                raise BadFile(f"its YAML aliases expand to more than {MAX_CASSETTE // MIB} MiB")


def _plain(value: Any, path: tuple[str, ...] = ()) -> Any:
    """Converts YAML values to JSON values. The bytes of a body stay, since they are decoded later."""
    if len(path) > MAX_NESTING:
        raise TooDeep
    if isinstance(value, dict):
        return {str(name): _plain(item, (*path, str(name))) for name, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_plain(item, (*path, "")) for item in value]
    if isinstance(value, bytes) and not (0 < len(path) <= 2 and _BODY_KEYS.issuperset(path)):
        return value.decode(errors="replace")
    return value

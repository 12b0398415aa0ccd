"""The code that runs inside other people's programs: the SDK recorder, the proxy and the recall tools.

It imports neither Django nor the rest of compactview, and a failure to record never breaks the program's call.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from compactview.capture.labelling import labels

# These names are imported on first use, because the SDK is slow to load and the proxy does not need it.
_MODULES = {"Recorder": "sdk.recorder", "recall_tools": "recall.tools", "async_recall_tools": "recall.tools"}

if TYPE_CHECKING:
    from compactview.capture.recall.tools import async_recall_tools, recall_tools
    from compactview.capture.sdk.recorder import Recorder
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


__all__ = ["Recorder", "async_recall_tools", "labels", "recall_tools"]

"""What runs inside other people's programs. It needs neither Django nor the rest of compactview."""

from importlib import import_module
from typing import TYPE_CHECKING

from compactview.capture.labelling import labels

# Imported late: the SDK is slow to load, and the proxy does without it.
_MODULES = {"Recorder": "recorder", "recall_tools": "recall", "async_recall_tools": "recall"}

if TYPE_CHECKING:
    from compactview.capture.recall import async_recall_tools, recall_tools
    from compactview.capture.recorder import Recorder
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


__all__ = ["Recorder", "async_recall_tools", "labels", "recall_tools"]

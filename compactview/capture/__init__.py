"""What runs inside other people's programs. It needs neither Django nor the rest of compactview."""

from typing import TYPE_CHECKING

from compactview.capture.labelling import labels

if TYPE_CHECKING:
    from compactview.capture.recorder import Recorder
else:

    def __getattr__(name: str) -> object:
        if name != "Recorder":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # Imported late: the SDK is slow to load, and the proxy does without it.
        from compactview.capture.recorder import Recorder

        return Recorder


__all__ = ["Recorder", "labels"]

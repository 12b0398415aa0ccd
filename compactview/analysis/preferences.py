"""What a project's people have set that changes its analysis. `check` runs with none of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preferences:
    # Phrases that must survive every compaction.
    pins: tuple[str, ...] = ()


NO_PREFERENCES = Preferences()

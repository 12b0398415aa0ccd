"""The commands that print what was found: `check`, `report`, `costs`, `trace` and `resume`."""

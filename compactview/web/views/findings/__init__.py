"""The pages that list findings, and the actions that mark and mute them."""

"""Decides, for every request, who is asking and what they may see."""

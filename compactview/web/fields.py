"""Form fields that several pages share."""

from typing import Any

from django import forms

from compactview.history.text import clean


class TextField(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Normalise line breaks. A browser sends each as two characters, which would count against the limit."""
        return clean(super().to_python(value) or "")

"""Django's `ModelForm`, which takes a type argument only in its stubs."""

from types import GenericAlias
from typing import TYPE_CHECKING

from django import forms

if TYPE_CHECKING:
    from django.forms import ModelForm as ModelForm
else:

    class ModelForm(forms.ModelForm):
        __class_getitem__ = classmethod(GenericAlias)

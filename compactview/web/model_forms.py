"""A `ModelForm` that accepts a type argument at run time, as Django's own does only in its type stubs."""

from types import GenericAlias
from typing import TYPE_CHECKING

from django import forms

if TYPE_CHECKING:
    from django.forms import ModelForm as ModelForm
else:

    class ModelForm(forms.ModelForm):
        __class_getitem__ = classmethod(GenericAlias)
